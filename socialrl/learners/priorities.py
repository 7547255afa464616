"""Prioritised replay (Schaul et al. 2016): surprising turns are drawn more often.

A turn's weight is (|TD error| + a little) ** exponent. A game is drawn in proportion to its turns'
mean weight and then a turn in proportion to its own, so an exponent near 0 gives plain replay.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, part

LEAST_PRIORITY = 1e-3  # So that no turn is never drawn again.


class Prioritising(Record):
    exponent: float
    correction: float
    teacher_bonus: float
    highest: float  # The greatest weight so far, which a new turn starts with.


@part
class Priorities(NamedTuple):
    """`tree` sums the games' mean weights: node n is the sum of nodes 2n and 2n + 1.

    Node 2 is above the games of one buffer, and node 3 above the other's.
    """

    how: Prioritising
    turns: np.ndarray
    tree: np.ndarray

    @classmethod
    def new(cls, how: Prioritising, places: int, games: int) -> "Priorities":
        """`games` is the size of the larger buffer."""
        if not how.exponent:
            places = games = 1
        return cls(how, np.zeros(places), np.zeros(4 << (games - 1).bit_length()))

    def leaf(self, buffer: int, game: int) -> int:
        return (2 + buffer) * (len(self.tree) // 4) + game

    def weight_of(self, surprise: float, is_teachers: bool) -> float:
        bonus = self.how.teacher_bonus if is_teachers else 0.0
        return (surprise + LEAST_PRIORITY + bonus) ** self.how.exponent

    def sum_up(self, leaf: int, start: int, length: int) -> None:
        """After a change to the weights of the game that lies at `start`."""
        summed = 0.0
        for place in range(start, start + length):
            summed += self.turns[place]
        self.tree[leaf], node = summed / length, leaf // 2
        while node > 1:
            self.tree[node] = self.tree[2 * node] + self.tree[2 * node + 1]
            node //= 2

    def draw_game(self, buffer: int, dice: Dice) -> int:
        node = 2 + buffer
        roll = dice.random() * self.tree[node]
        while node < len(self.tree) // 2:
            left = self.tree[2 * node]
            goes_right = (roll >= left) & (self.tree[2 * node + 1] > 0)
            node, roll = 2 * node + goes_right, roll - left * goes_right
        return node - self.leaf(buffer, 0)

    def draw_turn(self, leaf: int, start: int, length: int, dice: Dice) -> int:
        roll = dice.random() * self.tree[leaf] * length
        for turn in range(length - 1):
            roll -= self.turns[start + turn]
            if roll < 0:
                return turn
        return length - 1

    def importance(self, weight: float, buffer: int, games: int) -> float:
        """(its chance under plain replay / its chance now) ** correction."""
        return (self.tree[2 + buffer] / games / weight) ** self.how.correction

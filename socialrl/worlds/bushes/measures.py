"""What is counted in each game, and what an analysis may know of each turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, inline, part

FACTS = ("x", "y", "food dx", "food dy", "wolf dx", "wolf dy")


def measure_names(foods: Sequence[str]) -> tuple[str, ...]:
    each_kind = [f"bites:{name}" for name in foods] if len(foods) > 1 else []
    return ("bites", *each_kind, "cells_visited", "wolf_distance")


class Totals(Record):
    turns: int
    wolf_distance: int


@part
class Tally(NamedTuple):
    totals: Totals
    bites: np.ndarray  # Of each kind.
    trail: np.ndarray  # The cell in which each action was chosen, as y * width + x.
    visited: np.ndarray  # For each cell. All false, except while `write` counts.

    @classmethod
    def new(cls, kinds: int, turns: int, cells: int) -> "Tally":
        trail = np.zeros(turns + 1, np.uint32)
        return cls(Totals(), np.zeros(kinds, np.int64), trail, np.zeros(cells, np.bool_))

    def begin(self) -> None:
        self.totals.turns = self.totals.wolf_distance = 0
        for kind in range(len(self.bites)):
            self.bites[kind] = 0

    def note_turn(self, cell: int, wolf_distance: int) -> None:
        totals = self.totals
        if totals.turns + 1 < len(self.trail):  # A caller may step a game that has ended.
            self.trail[totals.turns] = cell
            totals.turns += 1
            totals.wolf_distance += wolf_distance

    def write(self, last_cell: int, hunted: bool, values: np.ndarray) -> None:
        """In the order of `measure_names`."""
        totals, kinds = self.totals, len(self.bites)
        values[0] = 0
        for kind in range(kinds):
            values[0] += self.bites[kind]
            if kinds > 1:
                values[1 + kind] = self.bites[kind]
        after_bites = 1 + kinds if kinds > 1 else 1
        values[after_bites] = self.cells_visited(last_cell)
        has_distance = hunted and totals.turns > 0
        values[after_bites + 1] = totals.wolf_distance / totals.turns if has_distance else np.nan

    def cells_visited(self, last_cell: int) -> int:
        self.trail[self.totals.turns] = last_cell
        trail, count = self.trail[: self.totals.turns + 1], 0
        for cell in trail:
            count += not self.visited[cell]
            self.visited[cell] = True
        for cell in trail:
            self.visited[cell] = False
        return count


@inline
def write_nearest(things: np.ndarray, x: int, y: int, pair: np.ndarray) -> None:
    """The offset of the nearest thing that has energy, in sight or not; NaN if there is none."""
    pair[0] = pair[1] = np.nan
    least = np.inf
    for thing in things:
        dx, dy = thing.x - x, thing.y - y
        if thing.energy and abs(dx) + abs(dy) < least:
            pair[0], pair[1], least = dx, dy, abs(dx) + abs(dy)

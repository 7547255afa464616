"""Sequences drawn from replay, side by side, and the gradient that the losses give them."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, part
from socialrl.compiled.vectors import padded

WHOLE_GAME = 0  # As a window length.
NOW, LATER, LATER_ONLINE = range(3)  # Sets of Q-values. The target network gives those of LATER.


class Reading(Record):
    """Steps of a batch that a network reads from a blank memory."""

    first: int
    steps: int
    first_wanted: int  # Counted from `first`: the Q-values before this step are not needed.


class Shape(Record):
    sequences: int
    window: int
    every_step: bool
    n_step: int


@part
class Batch(NamedTuple):
    """Row `step * width + k` is a step of sequence k. Sequences are padded by repeating an end.

    The steps of `now` come first. Those of `later`, which lead to the states that the targets
    need, overlap them wherever they can.
    """

    shape: Shape
    width: int  # The number of sequences, rounded up for the matrix kernel.
    now: Reading
    later: Reading
    places: np.ndarray  # Where in the replay each row came from.
    actions: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    ends: np.ndarray  # For each sequence: the place of its game's last observation.
    importance: np.ndarray  # For each sequence.
    weights: np.ndarray  # Each row's weight in the loss, which is zero for padding.
    surprise: np.ndarray  # The size of each row's TD error.
    dq: np.ndarray  # The loss's derivative by each row's Q-values.

    @classmethod
    def new(cls, shape: Shape, max_turns: int, slots: int, actions: int) -> "Batch":
        width = padded(int(shape.sequences), 4)
        rows = most_steps(shape, max_turns) * width
        return cls(
            shape,
            width,
            Reading(),
            Reading(),
            np.zeros(rows, np.int64),
            np.zeros(rows, np.int64),
            np.zeros((rows, slots), np.int32),
            np.zeros((rows, slots), np.float32),
            np.zeros(width, np.int64),
            np.ones(width),
            np.zeros(rows),
            np.zeros(rows),
            np.zeros((rows, actions), np.float32),
        )

    def first_scored_row(self) -> int:
        return self.now.first_wanted * self.width

    def end_row(self) -> int:
        return self.now.steps * self.width

    def is_real(self, row: int) -> bool:
        """Whether this row is a turn that was played, rather than padding."""
        next_step = self.places[row + self.width]
        return next_step == self.places[row] + 1

    def has_own_later_steps(self) -> bool:
        """Whether `later` is a window of its own, rather than the same sequence read on."""
        return self.shape.n_step > 1 and not self.shape.every_step

    def later_row(self, row: int, turns: int) -> int:
        """Among the Q-values of `later`: those of the state so many turns after this row's."""
        if self.has_own_later_steps():
            return row
        return row + (turns - self.later.first) * self.width

    def lay_out(self, steps: int) -> None:
        now, later, shape = self.now, self.later, self.shape
        now.steps, now.first_wanted = steps, 0 if shape.every_step else steps - 1
        if shape.window == WHOLE_GAME:  # A whole game is always read from its first turn.
            later.first, later.steps, later.first_wanted = 0, steps + 1, 1
        elif self.has_own_later_steps():
            later.first, later.steps, later.first_wanted = steps + 1, steps, steps - 1
        else:
            later.first, later.steps = 1, steps + shape.n_step - 1
            later.first_wanted = now.first_wanted


def most_steps(shape: Shape, max_turns: int) -> int:
    if shape.window == WHOLE_GAME:
        return max_turns + 1
    if shape.n_step > 1 and not shape.every_step:
        return int(2 * shape.window + 1)
    return int(shape.window + shape.n_step)

"""The Gaussian-kernel prior (Wang and Taylor 2019, section 3.1)."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, inline, kernel, part_like
from socialrl.compiled.vectors import (
    LANES,
    Vector,
    at_most,
    load,
    matrix,
    padded,
    store,
    total,
    zeros,
)
from socialrl.teachers.base import Teacher
from socialrl.teachers.classifiers import advice_from
from socialrl.teachers.demonstrations import Examples

FAR = 1e15  # Where the padding lies, out of every kernel's reach.
REMEMBERED = 2**16


@inline
def _decay(x: Vector) -> Vector:
    """exp(-x) for x >= 0, to five digits: a short series for exp(-x / 32), squared five times."""
    y = at_most(x, 40.0) * (-1 / 32)
    power = 1.0 + y * (
        1.0 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720)))))
    )
    for _ in range(5):
        power = power * power
    return power


@part_like(Teacher)
class GaussianPrior(NamedTuple):
    scale: np.ndarray
    points: np.ndarray  # A column for each distinct example, grouped by action.
    shares: np.ndarray  # How much of its action's examples each column is: 1 / N_a for one.
    starts: np.ndarray  # Where each action's columns start.
    distances: np.ndarray
    nearest: np.ndarray
    asked: np.ndarray  # Recent observations and their answers: grid worlds repeat themselves.
    answers: np.ndarray
    samples: bool = False

    @classmethod
    def fit(cls, examples: Examples, actions: int, scale: np.ndarray) -> "GaussianPrior":
        """`scale` turns features into units in which the kernel is exp(-distance ** 2)."""
        groups = [
            np.unique(examples.seen[examples.actions == action], axis=0, return_counts=True)
            for action in range(actions)
        ]
        starts = np.cumsum([0, *(padded(len(counts)) for _, counts in groups)], dtype=np.int64)
        points, shares = matrix(len(scale), starts[-1]), matrix(1, starts[-1])
        points[:] = FAR
        for start, (distinct, counts) in zip(starts, groups, strict=False):
            points[:, start : start + len(counts)] = (distinct * scale).T
            shares[0, start : start + len(counts)] = counts / max(1, counts.sum())
        asked = np.full((REMEMBERED, len(scale)), np.nan, np.float32)
        scratch = matrix(1, starts[-1]), matrix(1, LANES)
        return cls(scale, points, shares, starts, *scratch, asked, np.zeros((REMEMBERED, actions)))

    @kernel
    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        slot = 0
        for value in seen:
            slot = (slot * 1021 + int(value * 997)) % (REMEMBERED - 15)
        known = True
        for feature in range(len(seen)):
            known &= self.asked[slot, feature] == seen[feature]
            self.asked[slot, feature] = seen[feature]
        if not known:
            self.weigh(seen, self.answers[slot])
        return advice_from(self.answers[slot], self.samples, dice)

    @kernel
    def weigh(self, seen: np.ndarray, support: np.ndarray) -> None:
        """Each action's mean kernel, up to a common factor."""
        least = zeros() + FAR * FAR
        for column in range(0, self.points.shape[1], LANES):
            squared = zeros()
            for feature in range(len(seen)):
                gap = load(self.points, feature, column) - seen[feature] * self.scale[feature]
                squared += gap * gap
            store(self.distances, 0, column, squared)
            least = at_most(least, squared)
        store(self.nearest, 0, 0, least)
        # Measured from the nearest example, the kernels cannot all underflow far from the data.
        floor = self.nearest[0, 0]
        for value in self.nearest[0]:
            floor = min(floor, value)
        for action in range(len(self.starts) - 1):
            summed = zeros()
            for column in range(self.starts[action], self.starts[action + 1], LANES):
                summed += load(self.shares, 0, column) * _decay(
                    load(self.distances, 0, column) - floor
                )
            support[action] = total(summed)

"""Tile coding: an observation as one table row in each of several shifted grids."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, kernel, part
from socialrl.compiled.vectors import BLOCK, LANES, load, matrix, store, zeros
from socialrl.worlds import Spaces

DEFAULT_ROWS = 2**18


class Axis(Record):
    feature: int
    edges: int
    stride: int
    shifted: bool


@part
class Tiles(NamedTuple):
    axes: np.ndarray
    knots: np.ndarray  # For each axis: the feature's lowest value, its edges, its highest.
    shifts: np.ndarray
    origins: np.ndarray  # Where each tiling starts in the table.
    rows: int
    located: np.ndarray  # The observation that `cells` belongs to.
    cells: np.ndarray
    sums: np.ndarray

    @classmethod
    def new(
        cls,
        spaces: Spaces,
        edges: Mapping[str, Sequence[float]],
        tilings: int = 1,
        max_rows: int = DEFAULT_ROWS,
        others: bool = True,
    ) -> "Tiles":
        """Cut features at `edges`; with `others`, cut the rest where the world suggests."""
        cuts = [edges.get(f.name, f.cuts() if others else ()) for f in spaces.features]
        used = [index for index, at in enumerate(cuts) if len(at)]
        axes = Axis.array(len(used))
        knots = np.zeros((len(used), max(map(len, cuts)) + 2))
        for axis, row, index in zip(axes, knots, used, strict=True):
            feature = spaces.features[index]
            axis.feature, axis.edges = index, len(cuts[index])
            axis.shifted = tilings > 1 and not feature.categorical
            row[: axis.edges + 2] = feature.low, *cuts[index], feature.high

        bins = [int(axis.edges + 1 + axis.shifted) for axis in axes]
        needed = tilings * math.prod(bins)
        rows = 1 << (min(needed, max_rows) - 1).bit_length()
        if needed <= rows:
            axes["stride"] = tilings * np.cumprod([1, *bins])[:-1]
            origins = np.arange(tilings)
        else:  # Too many tiles for a row each: random strides hash them into the table.
            random = np.random.RandomState(0)  # NumPy never changes this generator's numbers.
            axes["stride"] = random.randint(rows, size=len(axes), dtype=np.int64) | 1
            origins = random.randint(rows, size=tilings, dtype=np.int64)
        # Odd multiples keep the tilings off the diagonal (Sutton and Barto 2018, section 9.5.4).
        odd = 2 * np.cumsum(axes["shifted"]) - 1
        shifts = np.outer(odd, np.arange(tilings)) % tilings / tilings
        nowhere = spaces.blank() + np.nan
        return cls(
            axes,
            knots,
            shifts,
            origins,
            rows,
            nowhere,
            np.zeros(tilings, np.int64),
            matrix(1, BLOCK),
        )

    @kernel
    def locate(self, seen: np.ndarray) -> None:
        """Set `cells` to the rows of this observation."""
        cells, known = self.cells, True
        for index in range(len(seen)):
            known &= self.located[index] == seen[index]
            self.located[index] = seen[index]
        if known:
            return
        common = 0
        for tiling in range(len(cells)):
            cells[tiling] = self.origins[tiling]
        for k in range(len(self.axes)):
            axis, knots = self.axes[k], self.knots[k]
            x, stride, passed = seen[axis.feature], axis.stride, 0
            for edge in range(axis.edges):
                passed += int(x >= knots[edge + 1])
            common += passed * stride
            if axis.shifted:
                within = (x - knots[passed]) / (knots[passed + 1] - knots[passed])
                for tiling in range(len(cells)):
                    cells[tiling] += stride if within + self.shifts[k, tiling] >= 1 else 0
        for tiling in range(len(cells)):
            cells[tiling] = (cells[tiling] + common) & (self.rows - 1)

    @kernel
    def read(self, table: np.ndarray, seen: np.ndarray, out: np.ndarray) -> None:
        """The value of each of the table's columns at this observation."""
        self.locate(seen)
        for first in range(0, len(out), LANES):
            summed = zeros()
            for cell in self.cells:
                summed += load(table, cell, first)  # Lanes past the row's end are not used.
            store(self.sums, 0, 0, summed)
            for column in range(first, min(len(out), first + LANES)):
                out[column] = self.sums[0, column - first]

    def new_table(self, columns: int) -> np.ndarray:
        """Zeros, with spare rows so that a vector can be read from the last one."""
        return matrix(self.rows + BLOCK, columns)

    @kernel
    def copy_cells(self, seen: np.ndarray, cells: np.ndarray) -> None:
        self.locate(seen)
        for tiling in range(len(cells)):
            cells[tiling] = self.cells[tiling]


@kernel
def move_toward(
    table: np.ndarray, cells: np.ndarray, column: int, target: float, rate: float
) -> None:
    """value <- (1 - rate) * value + rate * target, shared among the value's tiles."""
    value = 0.0
    for cell in cells:
        value += table[cell, column]
    change = rate * (target - value) / len(cells)
    for cell in cells:
        table[cell, column] += change

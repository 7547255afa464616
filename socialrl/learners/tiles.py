"""Tile coding: an observation as one table row in each of several shifted grids."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Record, inline, kernel, part
from socialrl.compiled.dice import nth
from socialrl.compiled.vectors import BLOCK, LANES, load, matrix, store, zeros
from socialrl.errors import BadInput
from socialrl.worlds import Spaces
from socialrl.worlds.encoding import ExactSpaces

DEFAULT_ROWS = 2**18
EVERY_VALUE = -1  # As an axis's number of edges: each whole number is a bin.
KEY_COLUMNS, KEY_BITS = 3, 21  # A 63-bit key, in pieces that float32 holds exactly.
LONGEST_SEARCH = 1024  # Rows. A search gets this long when a table is about nine tenths full.
NO_ROOM = -1


class Axis(Record):
    feature: int
    edges: int
    stride: int
    shifted: bool


def _axes(
    spaces: Spaces, cuts: Sequence[Sequence[float] | None], tilings: int
) -> tuple[np.ndarray, np.ndarray]:
    """The axes and their knots. A feature whose cuts are None has a bin for every value."""
    used = [index for index, at in enumerate(cuts) if at is None or len(at)]
    axes = Axis.array(len(used))
    knots = np.zeros((len(used), max(0 if at is None else len(at) for at in cuts) + 2))
    for axis, row, index in zip(axes, knots, used, strict=True):
        feature, at = spaces.features[index], cuts[index]
        axis.feature, axis.edges = index, EVERY_VALUE if at is None else len(at)
        if at is not None:
            axis.shifted = tilings > 1 and not feature.categorical
            row[: axis.edges + 2] = feature.low, *at, feature.high
    return axes, knots


def _shifts(axes: np.ndarray, tilings: int) -> np.ndarray:
    # Odd multiples keep the tilings off the diagonal (Sutton and Barto 2018, section 9.5.4).
    odd = 2 * np.cumsum(axes["shifted"]) - 1
    return np.outer(odd, np.arange(tilings)) % tilings / tilings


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
    ) -> Any:
        """Cut features at `edges`; with `others`, cut the rest where the world suggests.

        For `ExactSpaces` with more tiles than rows, the result is `KeyedTiles`.
        """
        if isinstance(spaces, ExactSpaces):
            keyed = KeyedTiles.new(spaces, edges, tilings, max_rows, others)
            if keyed is not None:
                return keyed
        cuts = [edges.get(f.name, f.cuts() if others else ()) for f in spaces.features]
        axes, knots = _axes(spaces, cuts, tilings)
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
        nowhere = spaces.blank() + np.nan
        return cls(
            axes,
            knots,
            _shifts(axes, tilings),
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


@part
class KeyedTiles(NamedTuple):
    """Tiles that never share a row, for worlds with far more possible states than real ones.

    The table is a hash table with open addressing: a row's last columns hold the key of its tile,
    so the table alone is all that need be saved. A tile gets a row when it is first learned about,
    never by being read. Two of a million tiles have the same key less than once in 10**7 runs.
    """

    axes: np.ndarray
    knots: np.ndarray
    shifts: np.ndarray
    rows: int
    cells: np.ndarray  # Keys, which are negative so that `move_toward` can tell them from rows.

    @classmethod
    def new(
        cls,
        spaces: ExactSpaces,
        edges: Mapping[str, Sequence[float]],
        tilings: int,
        max_rows: int,
        others: bool,
    ) -> "KeyedTiles | None":
        """None if the plain `Tiles` would have a row for every tile."""
        cuts: list[Sequence[float] | None] = []
        needed, has_counts = tilings, False
        for feature in spaces.features:
            is_count = feature.name in spaces.counts
            if others and feature.name not in edges and (feature.categorical or is_count):
                cuts.append(None)
                has_counts |= is_count
                is_open = feature.name in spaces.unbounded
                needed *= max_rows if is_open else int(feature.high - feature.low) + 1
            else:
                cuts.append(at := edges.get(feature.name, feature.cuts() if others else ()))
                shifted = tilings > 1 and not feature.categorical
                needed *= len(at) + 1 + shifted if len(at) else 1
        rows = 1 << (min(2 * needed, max_rows) - 1).bit_length()
        if needed <= rows and not has_counts:
            return None
        axes, knots = _axes(spaces, cuts, tilings)
        return cls(axes, knots, _shifts(axes, tilings), rows, np.zeros(tilings, np.int64))

    @kernel
    def copy_cells(self, seen: np.ndarray, cells: np.ndarray) -> None:
        """Set `cells` to the keys of this observation: each mixes the keys of its bins."""
        common = 0
        for tiling in range(len(cells)):
            cells[tiling] = nth(len(self.axes), tiling)
        for k in range(len(self.axes)):
            axis, knots = self.axes[k], self.knots[k]
            x, passed = seen[axis.feature], 0
            if axis.edges == EVERY_VALUE:
                passed = int(x) % 2**32
            for edge in range(axis.edges):
                passed += int(x >= knots[edge + 1])
            if axis.shifted:
                within = (x - knots[passed]) / (knots[passed + 1] - knots[passed])
                for tiling in range(len(cells)):
                    cells[tiling] ^= nth(k, passed + int(within + self.shifts[k, tiling] >= 1))
            else:
                common ^= nth(k, passed)
        for tiling in range(len(cells)):
            cells[tiling] = ~(cells[tiling] ^ common)

    @kernel
    def read(self, table: np.ndarray, seen: np.ndarray, out: np.ndarray) -> None:
        self.copy_cells(seen, self.cells)
        for column in range(len(out)):
            out[column] = 0
        for key in self.cells:
            row = _row_for(table, key)
            if row != NO_ROOM:  # A free row holds zeros.
                for column in range(len(out)):
                    out[column] += table[row, column]

    def new_table(self, columns: int) -> np.ndarray:
        return matrix(self.rows, columns + KEY_COLUMNS)


@inline
def _piece(key: int, number: int) -> int:
    """Part of a key, counted from 1 because 0 marks a free row."""
    return (key >> (KEY_BITS * number)) % 2**KEY_BITS + 1


@inline
def _row_for(table: np.ndarray, key: int) -> int:
    """The row that has this key, or else the free row where it belongs, or else NO_ROOM."""
    rows, first = len(table), table.shape[1] - KEY_COLUMNS
    for tried in range(min(rows, LONGEST_SEARCH)):
        row, same = (key + tried) & (rows - 1), True
        for number in range(KEY_COLUMNS):
            same &= table[row, first + number] == _piece(key, number)
        if same or table[row, first] == 0:
            return row
    return NO_ROOM


@inline
def _claim_rows(table: np.ndarray, cells: np.ndarray) -> None:
    """Replace each key in `cells` with its row."""
    for tiling in range(len(cells)):
        row = _row_for(table, cells[tiling])
        if row == NO_ROOM:
            raise BadInput(
                "learner.rows: the table is full, and another state would have to share a row. "
                "Raise it."
            )
        for number in range(KEY_COLUMNS):
            table[row, table.shape[1] - KEY_COLUMNS + number] = _piece(cells[tiling], number)
        cells[tiling] = row


@kernel
def move_toward(
    table: np.ndarray, cells: np.ndarray, column: int, target: float, rate: float
) -> None:
    """value <- (1 - rate) * value + rate * target, shared among the value's tiles."""
    if cells[0] < 0:
        _claim_rows(table, cells)
    value = 0.0
    for cell in cells:
        value += table[cell, column]
    change = rate * (target - value) / len(cells)
    for cell in cells:
        table[cell, column] += change

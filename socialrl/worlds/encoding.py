"""An observation as a network's input: mostly zeros, so kept as (index, value) pairs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, kernel, part
from socialrl.worlds.base import Map, Spaces

NUMBER, CATEGORY, MARK, OFFSET_NUMBER, LOGARITHM, DIGIT = range(6)
LARGEST_WHOLE = 2**24  # Beyond this, float32 cannot hold every whole number.
DIGIT_BITS = 5
BASE = 2**DIGIT_BITS
MOST_SPELLED_OUT = 100  # More counts than this are a picture, whose pixels' digits mean little.


@dataclass(frozen=True)
class ExactSpaces(Spaces):
    """A world whose features were not chosen with our learners in mind.

    A table gives each of its states a row of its own, and a network gets its numbers rescaled.
    """

    counts: frozenset[str] = frozenset()
    """Features that are whole numbers, with too many values to be categories."""
    unbounded: frozenset[str] = frozenset()
    """Features whose range is only a guess."""


class Slot(Record):
    """The recipe for one (index, value) pair."""

    kind: int
    first: int  # The first input that it can set.
    x: int
    y: int  # A MARK's second feature, or the bits below a DIGIT.
    low: float
    high: float


def _kind_of_number(spaces: Spaces, name: str, low: float, high: float) -> int:
    if not isinstance(spaces, ExactSpaces):
        return NUMBER
    if name in spaces.counts and name in spaces.unbounded:
        return LOGARITHM
    # Dividing alone would leave 1000 and 1001 alike.
    return OFFSET_NUMBER if low > 0 or high < 0 else NUMBER


def _digits(spaces: Spaces) -> list[tuple[int, int]]:
    """(feature, bits below) for each digit of each count, so that neighbouring counts differ."""
    if not isinstance(spaces, ExactSpaces) or len(spaces.counts) > MOST_SPELLED_OUT:
        return []
    digits = []
    for index, (name, low, high, *_) in enumerate(spaces.features):
        if name in spaces.counts:
            span = LARGEST_WHOLE if name in spaces.unbounded else min(high - low, LARGEST_WHOLE)
            digits += [(index, bits) for bits in range(0, int(span).bit_length(), DIGIT_BITS)]
    return digits


@part
class Encoder(NamedTuple):
    slots: np.ndarray
    inputs: int

    @classmethod
    def new(cls, spaces: Spaces) -> "Encoder":
        slots: list[tuple[float, ...]] = []
        first, at = 0, {name: index for index, name in enumerate(spaces.names)}.__getitem__
        for shown in spaces.inputs or spaces.names:
            if isinstance(shown, Map):
                reach = shown.radius
                slots += [(MARK, first, at(x), at(y), -reach, reach) for x, y in shown.marks]
                first += (2 * reach + 1) ** 2
            else:
                _, low, high, _, categorical = spaces.features[at(shown)]
                kind = CATEGORY if categorical else _kind_of_number(spaces, shown, low, high)
                slots.append((kind, first, at(shown), 0, low, high))
                first += int(high - low) + 1 if categorical else 1
        for feature, bits_below in _digits(spaces):
            slots.append((DIGIT, first, feature, bits_below, 0, 0))
            first += BASE
        return cls(np.array(slots, Slot.array(0).dtype), first)

    @kernel
    def encode(self, seen: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
        for k in range(len(self.slots)):
            slot = self.slots[k]
            x, index, value = seen[slot.x], 0, 0.0
            if slot.kind == NUMBER:
                # Scaled to at most 1 in size, with zero left where it is.
                value = x / max(abs(slot.low), abs(slot.high))
            elif slot.kind == CATEGORY or slot.kind == MARK:
                # Without a branch on what is in sight, which the processor would often guess wrong.
                is_inside, place = (slot.low <= x) & (x <= slot.high), int(x - slot.low)
                if slot.kind == MARK:
                    place += int((seen[slot.y] - slot.low) * (slot.high - slot.low + 1))
                index, value = place * is_inside, 1.0 * is_inside
            elif slot.kind == OFFSET_NUMBER:
                value = (x - slot.low) / (slot.high - slot.low)
            elif slot.kind == LOGARITHM:
                value = math.copysign(math.log1p(abs(float(x))) / math.log(1000), x)
            else:
                index, value = (int(x) >> slot.y) % BASE, 1.0
            indices[k] = slot.first + index
            values[k] = value

    @kernel
    def expand(
        self, seen: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray
    ) -> None:
        """Write the whole input vector into `out`."""
        self.encode(seen, indices, values)
        for index in range(len(out)):
            out[index] = 0
        for k in range(len(indices)):
            out[indices[k]] += values[k]

    def dense(self, seen: np.ndarray) -> np.ndarray:
        """The whole input vector, newly allocated. For plain Python only."""
        out = np.zeros(self.inputs, np.float32)
        self.expand(
            seen, np.empty(len(self.slots), np.int32), np.empty(len(self.slots), np.float32), out
        )
        return out

"""An observation as a network's input: mostly zeros, so kept as (index, value) pairs."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, kernel, part
from socialrl.worlds.base import Map, Spaces

NUMBER, CATEGORY, MARK = range(3)


class Slot(Record):
    """The recipe for one (index, value) pair."""

    kind: int
    first: int  # The first input that it can set.
    x: int
    y: int
    low: float
    high: float


@part
class Encoder(NamedTuple):
    slots: np.ndarray
    inputs: int

    @classmethod
    def new(cls, spaces: Spaces) -> "Encoder":
        slots: list[tuple[float, ...]] = []
        first, at = 0, spaces.names.index
        for shown in spaces.inputs or spaces.names:
            if isinstance(shown, Map):
                reach = shown.radius
                slots += [(MARK, first, at(x), at(y), -reach, reach) for x, y in shown.marks]
                first += (2 * reach + 1) ** 2
            else:
                _, low, high, _, categorical = spaces.features[at(shown)]
                slots.append((CATEGORY if categorical else NUMBER, first, at(shown), 0, low, high))
                first += int(high - low) + 1 if categorical else 1
        return cls(np.array(slots, Slot.array(0).dtype), first)

    @kernel
    def encode(self, seen: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
        for k in range(len(self.slots)):
            slot = self.slots[k]
            x, index, value = seen[slot.x], 0, 0.0
            if slot.kind == NUMBER:
                # Scaled to at most 1 in size, with zero left where it is.
                value = x / max(abs(slot.low), abs(slot.high))
            elif slot.low <= x <= slot.high:
                index, value = int(x - slot.low), 1.0
                if slot.kind == MARK:
                    index += int((seen[slot.y] - slot.low) * (slot.high - slot.low + 1))
            indices[k] = slot.first + index
            values[k] = value

    @kernel
    def expand(
        self, seen: np.ndarray, indices: np.ndarray, values: np.ndarray, out: np.ndarray
    ) -> None:
        self.encode(seen, indices, values)
        for k in range(len(indices)):
            out[indices[k]] += values[k]

    def dense(self, seen: np.ndarray) -> np.ndarray:
        """The whole input vector, newly allocated. For plain Python only."""
        out = np.zeros(self.inputs, np.float32)
        self.expand(
            seen, np.empty(len(self.slots), np.int32), np.empty(len(self.slots), np.float32), out
        )
        return out

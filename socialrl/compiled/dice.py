"""Random numbers that compiled code can reseed, so that each game has a stream of its own.

The generator is SplitMix64 (Steele, Lea and Flood 2014). Its keys come from `SeedSequence`.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled.parts import Record, inline, kernel, part

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inline
def _scramble(bits: np.uint64) -> np.uint64:
    # The ufuncs wrap around silently, compiled or not; `*` would warn in plain Python.
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return bits ^ (bits >> np.uint64(31))


@kernel
def nth(key: int, position: int) -> int:
    """The 63-bit number at `position` in the stream that `key` names."""
    offset = np.multiply(np.uint64(position + 1), _STRIDE)
    return np.int64(_scramble(np.add(np.uint64(key), offset)) >> np.uint64(1))  # type: ignore[return-value]


def key_for(seed: int, *purpose: int) -> int:
    """A key unrelated to that of any other seed or purpose."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0] >> 1)


class Stream(Record):
    key: int
    drawn: int


@part
class Dice(NamedTuple):
    stream: Stream

    @classmethod
    def new(cls, key: int = 0) -> "Dice":
        return cls(Stream(key=key))

    def reseed(self, key: int) -> None:
        self.stream.key = key
        self.stream.drawn = 0

    @kernel
    def random(self) -> float:
        """Uniform in [0, 1)."""
        self.stream.drawn += 1
        return (nth(self.stream.key, self.stream.drawn) >> 10) * 2.0**-53

    def below(self, limit: int) -> int:
        """Uniform over 0, 1, ..., limit - 1."""
        return int(self.random() * limit)

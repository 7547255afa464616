"""Repeatable games in worlds that draw on the global generators of `numpy.random` and `random`."""

import ctypes
import random
from typing import Any, NamedTuple

import numpy as np
from numpy.random import get_bit_generator, set_bit_generator  # type: ignore[attr-defined]

_MT19937_BYTES = 4 * 625  # Its 624 words and its place among them.


class _Globals(NamedTuple):
    generator: np.random.BitGenerator
    memory: bytes | None
    numpy: Any
    python: Any


def _read_globals(last: _Globals | None) -> _Globals:
    generator, memory = get_bit_generator(), None
    if isinstance(generator, np.random.MT19937):
        memory = ctypes.string_at(generator.ctypes.state_address, _MT19937_BYTES)
    # `get_state` takes longer than most worlds' turns, so it is skipped when nothing has moved.
    if last and memory and memory == last.memory and not last.numpy["has_gauss"]:
        return _Globals(generator, memory, last.numpy, random.getstate())
    return _Globals(generator, memory, np.random.get_state(legacy=False), random.getstate())


def _set_globals(state: _Globals) -> None:
    set_bit_generator(state.generator)
    if state.numpy["has_gauss"]:  # Normals come in pairs, and the line above drops the spare one.
        np.random.set_state(state.numpy)
    random.setstate(state.python)


class Chance:
    """A world's own copy of the global generators, which is in force inside `with`.

    Call `seed` before each game, and put each call to the world in a `with` block. Each block goes
    on where the last one stopped, and outside them the caller's generators are as it left them.
    """

    def __init__(self, seed: int = 0) -> None:
        self._callers: _Globals | None = None
        self._own = _Globals(np.random.MT19937(0), None, {"has_gauss": 0}, random.getstate())
        self.seed(seed)

    def seed(self, seed: int) -> None:
        seed = int(seed) % 2**64
        with self:
            random.seed(seed)
            # Both are Mersenne Twisters, which without the 1 would give the same numbers.
            np.random.seed([seed % 2**32, seed >> 32, 1])
        self._seeded = self._own

    @property
    def drawn(self) -> bool:
        """Whether either generator has been used since `seed`."""
        return (self._own.memory, self._own.python) != (self._seeded.memory, self._seeded.python)

    def __enter__(self) -> None:
        self._callers = _read_globals(self._callers)
        _set_globals(self._own)

    def __exit__(self, *error: object) -> None:
        assert self._callers is not None
        self._own = _read_globals(self._own)
        _set_globals(self._callers)

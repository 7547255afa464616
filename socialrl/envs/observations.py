"""A Gymnasium observation as a row of features, checked against its space."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from socialrl.compiled import kernel
from socialrl.envs.families import largest_codes
from socialrl.errors import BadInput
from socialrl.worlds import Feature
from socialrl.worlds.encoding import LARGEST_WHOLE

MAX_FEATURES = 10_000
MOST_CATEGORIES = 64  # An integer Box with more values than this holds counts.
NO_BOUND = 1e30  # Environments write the largest float32, or part of it, for "unbounded".
OVERSHOOT = 0.1  # The share of its range by which a continuous feature may pass its bounds.
PRECISION = 1e-3  # The share of its range by which float32 may round a continuous feature.
ARRAYS = spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete

Keys = tuple[Any, ...]


class Leaf(NamedTuple):
    """A part of the observation that has no parts."""

    keys: Keys
    space: Any
    place: slice
    is_plain: bool  # Whether it is a number or an array already.


def members(space: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each innermost space, with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from members(part, (*keys, key))
    else:
        yield keys, space


def pick(observation: Any, keys: Keys) -> Any:
    for key in keys:
        observation = observation[key]
    return observation


def name_of(keys: Keys) -> str:
    return " ".join(map(str, ("observation", *keys)))


def is_text(space: Any) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


@kernel
def _first_misfit(values: np.ndarray, limits: np.ndarray, ended: bool) -> int:
    for k in range(len(values)):
        value, low, high, rounding = values[k], limits[k, 0], limits[k, 1], limits[k, 2]
        if rounding == 0:
            fits = low <= value <= high and value == np.floor(value)
        else:  # What ends a game is often a step out of bounds, and nothing is learned there.
            fits = (ended or low <= value <= high) and abs(np.float32(value) - value) <= rounding
        if not fits:
            return k
    return -1


class Layout:
    """Which feature holds each number of an environment's observations."""

    def __init__(self, env: Any, bound: float, exact: bool, characters: bool) -> None:
        self.bound, self.exact = bound, exact
        self.features: list[Feature] = []
        self.leaves: list[Leaf] = []
        self.left_out: list[Keys] = []
        self.counts: set[str] = set()
        self.unbounded: set[str] = set()
        self._limits: list[tuple[float, float, float]] = []
        for keys, space in members(env.observation_space):
            if is_text(space) and not (characters and isinstance(space, spaces.Text)):
                self.left_out.append(keys)
                continue
            first = len(self.features)
            self._add(env, keys, space)
            is_plain = isinstance(space, ARRAYS | spaces.Discrete)
            self.leaves.append(Leaf(keys, space, slice(first, len(self.features)), is_plain))
        if not self.features:
            raise ValueError(
                f"its observations, {env.observation_space}, hold no numbers. "
                'For a Text space, set text = "characters"'
            )
        self.limits = np.array(self._limits, np.float64)
        """For each feature: the least and greatest values accepted, and how far it may round."""

    def _add(self, env: Any, keys: Keys, space: Any) -> None:
        if isinstance(space, spaces.Discrete):
            self._add_category(name_of(keys), int(space.start), int(space.n))
        elif isinstance(space, spaces.MultiDiscrete):
            self._make_room(space.nvec.size)
            for index in np.ndindex(space.shape):
                name = name_of((*keys, *index))
                self._add_category(name, int(space.start[index]), int(space.nvec[index]))
        else:
            try:
                size = spaces.flatdim(space)
            except (NotImplementedError, ValueError):
                raise ValueError(
                    f"{name_of(keys)} is {space}, which is not a fixed number of numbers"
                ) from None
            self._make_room(size)
            box: Any = spaces.flatten_space(space)
            codes = largest_codes(env, space) if self.exact else None
            highs = box.high if codes is None else codes.ravel()
            for k, (low, high) in enumerate(zip(box.low.tolist(), highs.tolist(), strict=True)):
                self._add_number(name_of((*keys, k)), float(low), float(high), box.dtype)

    def _make_room(self, more: int) -> None:
        if (count := len(self.features) + more) > MAX_FEATURES:
            raise ValueError(f"it has {count:,} features, and the limit is {MAX_FEATURES:,}")

    def _add_category(self, name: str, low: int, values: int) -> None:
        high = low + values - 1
        if self.exact and values > LARGEST_WHOLE:
            raise ValueError(
                f"{name} has {values:,} values, and float32 features can tell apart only "
                f"{LARGEST_WHOLE:,}. Split it into several numbers"
            )
        self.features.append(Feature(name, low, high, categorical=True))
        self._limits.append((max(low, -LARGEST_WHOLE), min(high, LARGEST_WHOLE), 0))

    def _add_number(self, name: str, low: float, high: float, dtype: np.dtype) -> None:
        whole = dtype.kind in "biu"
        if not self.exact:
            no_low, no_high = low < -1e6, high > 1e6
        elif whole:  # Gymnasium stores an integer's infinity as the end of its type.
            no_low, no_high = low <= -(2**31) + 2, high >= 2**31 - 2
        else:
            no_low, no_high = low < -NO_BOUND, high > NO_BOUND
        start = min(-self.bound, high - self.bound) if no_low else low
        end = max(self.bound, start + self.bound) if no_high else high
        end = end if end > start else start + 1
        if no_low or no_high:
            self.unbounded.add(name)
        whole &= self.exact
        categorical = whole and name not in self.unbounded and high - low < MOST_CATEGORIES
        self.features.append(Feature(name, start, end, categorical=categorical))
        if whole:
            if not categorical:
                self.counts.add(name)
            self._limits.append((max(low, -LARGEST_WHOLE), min(high, LARGEST_WHOLE), 0))
        else:
            margin = OVERSHOOT * (end - start)
            least, most = -np.inf if no_low else low - margin, np.inf if no_high else high + margin
            self._limits.append((least, most, PRECISION * (end - start)))

    def read(self, observation: Any) -> np.ndarray:
        """The observation's numbers, before they are rounded to float32."""
        values = np.empty(len(self.features))
        for keys, space, place, is_plain in self.leaves:
            try:
                member = pick(observation, keys)
                numbers: Any = np.asarray(member) if is_plain else spaces.flatten(space, member)
                fits = numbers.size == place.stop - place.start
                values[place] = numbers.ravel()
            except (LookupError, TypeError, ValueError):
                fits = False
            if not fits:
                raise BadInput(
                    f"{name_of(keys)} should be in {space}, but it gave {observation!r:.200}."
                )
        return values

    def check(self, values: np.ndarray, ended: bool) -> None:
        """Refuse values that a learner would take for other ones."""
        if (k := _first_misfit(values, self.limits, ended)) < 0:
            return
        (name, low, high, *_), value = self.features[k], values[k]
        least, most, rounding = self.limits[k]
        if not np.isfinite(value):
            reason = "which is not a finite number"
        elif rounding == 0 and abs(value) > LARGEST_WHOLE:
            reason = (
                f"and float32 features cannot tell whole numbers beyond {LARGEST_WHOLE:,} apart. "
                "Subtract an offset, or split it into several numbers"
            )
        elif rounding == 0 and value != int(value):
            reason = "but its space holds whole numbers"
        elif not least <= value <= most:
            below = value < least
            reason = (
                f"outside its space, which {'starts' if below else 'ends'} at "
                f"{low if below else high:.15g}. Correct its observation_space"
            )
        else:
            reason = (
                f"which float32 features would round to {np.float32(value):.15g}: too coarse for "
                f"a range of {high - low:g}. Subtract an offset, or declare its true range"
            )
        raise BadInput(f"{name} was {value:.15g}, {reason}.")

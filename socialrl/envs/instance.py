"""One live Gymnasium environment, whose games depend on nothing but their seed and actions."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socialrl.envs.observations import Layout
from socialrl.errors import BadInput
from socialrl.worlds.chance import Chance


@dataclass(frozen=True)
class Handling:
    """How an environment is to be read and played."""

    layout: Layout
    actions: list[Any]
    checked: bool
    fresh: bool
    own_chance: bool
    """Whether it gets its own copy of the global generators."""
    seed_bits: int = 64

    def narrow(self, seed: int) -> int:
        """The seed that the environment is given. Ours are int64, so 2**63 and up are negative."""
        return int(seed) % 2**self.seed_bits


class Step(NamedTuple):
    values: np.ndarray
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


class Episode(NamedTuple):
    seed: int
    actions: list[int]
    steps: list[Step]
    """The reset, then one for each action."""


class Instance:
    def __init__(self, make: Callable[[], Any], handling: Handling) -> None:
        self.make, self.handling = make, handling
        self.env, self.is_new = make(), True
        self.chance = Chance() if handling.own_chance else None
        self.guard = self.chance or nullcontext()
        self.observation: Any = None

    def reset(self, seed: int) -> Step:
        if self.handling.fresh and not self.is_new:
            self.env.close()
            self.env = self.make()
        seed, self.is_new = self.handling.narrow(seed), False
        if self.chance:
            self.chance.seed(seed)
        with self.guard:
            self.observation, _ = self.env.reset(seed=seed)
        return Step(self._read(False))

    def step(self, action: int) -> Step:
        chosen = self.handling.actions[action]
        if not isinstance(chosen, int):
            chosen = deepcopy(chosen)  # The environment may keep it, or change it.
        with self.guard:
            self.observation, reward, terminated, truncated, _ = self.env.step(chosen)
        if not math.isfinite(reward := float(reward)):
            raise BadInput(f"a reward was {reward}, which is not a finite number.")
        return Step(self._read(bool(terminated)), reward, bool(terminated), bool(truncated))

    def _read(self, terminated: bool) -> np.ndarray:
        values = self.handling.layout.read(self.observation)
        if self.handling.checked:
            self.handling.layout.check(values, terminated)
        return values

    def difference(self, episode: Episode) -> str | None:
        """Play the episode again, and say what first comes out otherwise."""
        for turn, then in enumerate(episode.steps):
            now = self.step(episode.actions[turn - 1]) if turn else self.reset(episode.seed)
            when = f"on turn {turn}" if turn else "at the start"
            if (unlike := now.values != then.values).any():
                k = int(unlike.argmax())
                name = self.handling.layout.features[k].name
                return f"{name} {when} was {then.values[k]:.15g}, then {now.values[k]:.15g}"
            if now.reward != then.reward:
                return f"the reward {when} was {then.reward:.15g}, then {now.reward:.15g}"
            if (now.terminated, now.truncated) != (then.terminated, then.truncated):
                return f"only one of them ended {when}"
        return None

    def close(self) -> None:
        self.env.close()

"""Any Gymnasium environment with discrete actions, as a world."""

import json
from functools import cache
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple, flatten, flatten_space
from pydantic import Field, model_validator

from socialrl.settings import Table
from socialrl.worlds import PLAYING, Feature, Spaces, World, WorldSettings
from socialrl.worlds.base import MAX_TURNS

TERMINATED, TRUNCATED = 1, 2
MAX_FEATURES = 10_000


def _members(space: Any) -> list[Any]:
    return list(space.spaces if isinstance(space, Dict) else range(len(space)))


def _features(space: Any, name: str, bound: float) -> list[Feature]:
    if isinstance(space, Discrete):
        return [Feature(name, int(space.start), int(space.start + space.n - 1), categorical=True)]
    if isinstance(space, Dict | Tuple | MultiDiscrete):
        return [f for key in _members(space) for f in _features(space[key], f"{name} {key}", bound)]
    box: Any = flatten_space(space)
    low = np.where(box.low < -1e6, np.minimum(-bound, box.high - bound), box.low).tolist()
    high = np.where(box.high > 1e6, np.maximum(bound, np.add(low, bound)), box.high).tolist()
    return [
        Feature(f"{name} {k}", a, b if b > a else a + 1)
        for k, (a, b) in enumerate(zip(low, high, strict=True))
    ]


def as_features(space: Any, observation: Any) -> Any:
    if isinstance(space, Discrete):
        return [observation]
    if isinstance(space, Dict | Tuple | MultiDiscrete):
        return np.concatenate(
            [as_features(space[key], observation[key]) for key in _members(space)]
        )
    return flatten(space, observation)


class GymnasiumWorld(World):
    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self, seed: int) -> int:
        self.observation, _ = self.env.reset(seed=int(seed))
        return 0

    def step(self, action: int) -> tuple[float, int, bool]:
        self.observation, reward, terminated, truncated, _ = self.env.step(
            int(self.env.action_space.start + action)
        )
        return (
            float(reward),
            TERMINATED if terminated else TRUNCATED if truncated else PLAYING,
            bool(terminated),
        )

    def observe(self, seen: np.ndarray) -> None:
        seen[:] = as_features(self.env.observation_space, self.observation)


class GymnasiumSettings(WorldSettings):
    """A registered Gymnasium environment with discrete actions. The score is the total reward."""

    kind: str = "gymnasium"
    id: str
    """Its id, such as `FrozenLake-v1`, or `package:Name-v0` to import a package first."""
    options: Table = {}
    """Keyword arguments for `gymnasium.make`."""
    turns: int | None = Field(None, ge=1, le=MAX_TURNS)
    """The time limit. Left out: the environment's own, or else 1,000."""
    bound: float = Field(5, gt=0)
    """The range, plus or minus, assumed of a feature that declares none."""
    max_reward: float = Field(1, gt=0)
    """The largest absolute reward of a turn. Only DRoP's DCU update uses it."""

    shapes_observations = ("kind", "id")
    study_defaults: ClassVar[Table] = {
        "games": 2000,
        "test": {"every": 100, "games": 20, "final_games": 200},
    }
    expert_defaults: ClassVar[Table] = {"games": 2000}

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        self.spaces()
        return self

    def make(self, **more: Any) -> Any:
        env = gymnasium.make(
            self.id, max_episode_steps=self.turns, disable_env_checker=True, **self.options, **more
        )
        return (
            env
            if env.spec and env.spec.max_episode_steps
            else gymnasium.wrappers.TimeLimit(env, 1000)
        )

    def spaces(self) -> Spaces:
        return _spaces(json.dumps(self.dump()))

    def build(self, **more: Any) -> GymnasiumWorld:
        return GymnasiumWorld(self.make(**more))


@cache
def _spaces(dumped: str) -> Spaces:
    settings = GymnasiumSettings.model_construct(**json.loads(dumped))
    try:
        env = settings.make()
        features = _features(env.observation_space, "observation", settings.bound)
    except Exception as error:
        raise ValueError(f"cannot use {settings.id!r}: {str(error).rstrip('.')}") from error
    env.close()
    if not isinstance(env.action_space, Discrete):
        raise ValueError(
            f"{settings.id} has actions {env.action_space}, and only discrete ones work"
        )
    if len(features) > MAX_FEATURES:
        raise ValueError(
            f"{settings.id} has {len(features):,} features, and the limit is {MAX_FEATURES:,}"
        )
    return Spaces(
        features=tuple(features),
        actions=tuple(map(str, range(env.action_space.n))),
        outcomes=("terminated", "truncated"),
        max_turns=env.spec.max_episode_steps,
        max_reward=settings.max_reward,
    )

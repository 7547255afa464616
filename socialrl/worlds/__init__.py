"""Worlds: rules, observations and rewards. They know nothing of learners or pictures."""

from socialrl.worlds.base import PLAYING, Feature, Spaces, World, WorldSettings
from socialrl.worlds.bushes import BushSettings
from socialrl.worlds.cartpole import CartPoleSettings
from socialrl.worlds.platformer import PlatformerSettings

WORLDS: dict[str, type[WorldSettings] | str] = {
    "bushes": BushSettings,
    "cartpole": CartPoleSettings,
    "platformer": PlatformerSettings,
    "gymnasium": "socialrl.envs.external:GymnasiumSettings",
}

__all__ = ["PLAYING", "WORLDS", "Feature", "Spaces", "World", "WorldSettings"]

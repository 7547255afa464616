"""Worlds: rules, observations and rewards. They know nothing of learners or pictures."""

from socialrl.worlds.base import PLAYING, Feature, Spaces, World, WorldSettings
from socialrl.worlds.bushes import BushSettings
from socialrl.worlds.cartpole import CartPoleSettings

WORLDS: dict[str, type[WorldSettings] | str] = {
    "bushes": BushSettings,
    "cartpole": CartPoleSettings,
}

__all__ = ["PLAYING", "WORLDS", "Feature", "Spaces", "World", "WorldSettings"]

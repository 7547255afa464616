"""Reliance rules: who plays this game, or this turn."""

from socialrl.reliance.adaptive import AdaptiveSettings
from socialrl.reliance.base import TURN_BY_TURN, Rule, RuleSettings
from socialrl.reliance.biasing import BiasingSettings
from socialrl.reliance.dagger import DaggerSettings
from socialrl.reliance.drop import DropSettings
from socialrl.reliance.earned import EarnedSettings
from socialrl.reliance.hat import ChatSettings, HatSettings
from socialrl.reliance.jump_start import JumpStartSettings
from socialrl.reliance.requests import RequestSettings
from socialrl.reliance.share import FadingSettings, ShareSettings

RULES = {
    "share": ShareSettings,
    "fading": FadingSettings,
    "drop": DropSettings,
    "hat": HatSettings,
    "chat": ChatSettings,
    "dagger": DaggerSettings,
    "requests": RequestSettings,
    "biasing": BiasingSettings,
    "jump-start": JumpStartSettings,
    "adaptive": AdaptiveSettings,
    "earned": EarnedSettings,
}

__all__ = ["RULES", "TURN_BY_TURN", "Rule", "RuleSettings"]

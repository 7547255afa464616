"""The platformer's settings and shape. `rules.py` describes the game."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice
from socialrl.settings import Reward, Settings, Table
from socialrl.worlds.base import MAX_TURNS, Feature, Spaces, WorldSettings
from socialrl.worlds.platformer.levels import COLUMNS, MAX_ENEMIES, ROWS, Body
from socialrl.worlds.platformer.rules import VIEW, Hero, Payoffs, Platformer

COMPASS = ("up-left", "up", "up-right", "left", "right", "down-left", "down", "down-right")


class PlatformerRewards(Settings):
    win: Reward = 1024
    """For reaching the flag."""
    death: Reward = -512
    """For dying, or running out of time."""
    hurt: Reward = -42
    """For a hit that costs one size."""
    stomp: Reward = 10
    """For landing on a walker."""
    coin: Reward = 16
    """For a coin, loose or from a block."""
    mushroom: Reward = 58
    """For a mushroom, which makes a small player large."""
    flower: Reward = 64
    """For a flower, which adds one size, up to throwing fire."""
    hidden_block: Reward = 24
    """For finding a hidden block."""


class PlatformerSettings(WorldSettings):
    """A side-scroller with a million levels."""

    kind: str = "platformer"
    turns: int = Field(3000, ge=1, le=MAX_TURNS)
    """The time limit, in ticks. A person plays at 24 a second."""
    swapped_controls: bool = False
    """Left leads right, and right left. A phase that sets this puts any teacher out of date."""
    rewards: PlatformerRewards = PlatformerRewards()

    study_defaults: ClassVar[Table] = {
        "games": 5000,
        "snapshots": 1,
        "learner": {"kind": "q-learning", "tilings": 32, "learning_rate": 0.1},
        "test": {"every": 250, "games": 20, "final_games": 200, "explore": 0.1},
    }
    expert_defaults: ClassVar[Table] = {
        "games": 2000,
        "learner": study_defaults["learner"],
        "test": {"every": 25, "games": 100},
    }

    def spaces(self) -> Spaces:
        def flags(*names: str) -> list[Feature]:
            return [Feature(name, 0, 1, categorical=True) for name in names]

        offsets = (-7.5, -3.5, 0.5, 4.5, 8.5, VIEW + 0.5)
        keys = [
            (move, jump, run)
            for run in ("", "run")
            for jump in ("", "jump")
            for move in ("", "left", "right")
        ]
        return Spaces(
            features=(
                *flags("can jump", "on ground", "can shoot"),
                *(Feature(f"moving {axis}", -1, 1, categorical=True) for axis in "xy"),
                *flags(*(f"{ring} enemy {way}" for ring in ("near", "mid") for way in COMPASS)),
                *flags(*(f"solid ahead {up}" for up in range(4))),
                *(Feature(f"enemy {axis}", -VIEW, VIEW + 1, offsets) for axis in "xy"),
            ),
            actions=tuple("+".join(filter(None, held)) or "wait" for held in keys),
            outcomes=("won", "died", "out of time"),
            max_turns=self.turns,
            max_reward=max(map(abs, self.rewards.dump().values())),
            situation=dict.fromkeys(("on ground", "solid ahead 0"), (0.5,)) | {"enemy x": offsets},
            setups=("small", "large", "fire"),
            neighbourhood=tuple((dx, dy) for dx in range(-5, 5) for dy in range(-5, 5)),
        )

    def describe(self) -> str:
        task = "the player runs and jumps past enemies to a flag, in a new level each game"
        return f"socialrl's platformer, where {task}{self.in_brackets()}"

    def build(self) -> Platformer:
        tiles = np.zeros((COLUMNS, ROWS), np.uint8)
        bodies = Body.array(MAX_ENEMIES), Body.array(4), Body.array(2)
        rightward, payoffs = -1 if self.swapped_controls else 1, Payoffs.of(self.rewards)
        return Platformer(
            self.turns, rightward, payoffs, Hero(), Body(), tiles, *bodies, Dice.new()
        )

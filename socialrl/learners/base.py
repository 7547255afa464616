"""What every learner offers.

A learner has a `policy`, which turns observations into Q-values and is all that is saved of it,
and learns through `learn_turn` and `learn_game`.
"""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, Record, inline, kernel
from socialrl.learners.experience import GameLog
from socialrl.learners.tiles import Tiles
from socialrl.settings import Games, Probability, Settings
from socialrl.worlds import Spaces


class Schedule(Record):
    start: float
    end: float
    games: int


@inline
def scheduled(schedule: Schedule, game: int) -> float:
    """A straight line from `start` to `end`, level from then on."""
    return schedule.start + (schedule.end - schedule.start) * min(1.0, game / schedule.games)


@kernel
def best(values: np.ndarray, dice: Dice) -> int:
    """The index of the largest value, with ties broken at random."""
    chosen, ties = 0, 1
    for index in range(1, len(values)):
        if values[index] == values[chosen]:
            ties += 1
            if dice.below(ties) == 0:
                chosen = index
        elif values[index] > values[chosen]:
            chosen, ties = index, 1
    return chosen


@inline
def td_target(reward: float, discount: float, next_value: float, terminal: bool) -> float:
    """A time limit is not terminal: the future it hides still counts."""
    return reward if terminal else reward + discount * next_value


class Learner:
    policy: Any
    explore: Schedule

    def learn_turn(self, log: GameLog) -> None:
        """Learn from the turn just played."""

    def learn_game(self, log: GameLog, dice: Dice) -> None:
        """Learn from the game just ended."""


class Exploration(Settings):
    start: Probability = 0.9
    """The chance of a random action in the first game."""
    end: Probability = 0.1
    """The chance once it has stopped falling."""
    games: Games | None = None
    """Games over which it falls. Left out: the whole run."""

    def schedule(self, run_games: int) -> Schedule:
        return Schedule.of(self, games=self.games or run_games)


class LearnerSettings(Settings):
    kind: str
    discount: float = Field(0.9, ge=0, le=1)
    """The weight of next turn's value against this turn's reward."""

    def check(self, spaces: Spaces, folder: Path) -> None:
        """Raise BadInput if this learner cannot be used in a world of this shape."""

    def policy(self, spaces: Spaces, folder: Path, key: int = 0) -> Any:
        """An untrained policy. `folder` holds any user's code that the settings name."""
        raise NotImplementedError

    def build(self, spaces: Spaces, folder: Path, key: int, games: int) -> Any:
        raise NotImplementedError

    def confidence_tiles(self, spaces: Spaces) -> Tiles:
        """How a reliance rule should divide the world into states beside this learner."""
        return Tiles.new(spaces, spaces.situation, others=not spaces.situation)

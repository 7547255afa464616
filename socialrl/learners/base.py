"""What every learner offers."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, Record, inline, kernel
from socialrl.learners.experience import GameLog
from socialrl.learners.tiles import Tiles
from socialrl.settings import Games, Probability, Settings
from socialrl.storage import Arrays
from socialrl.worlds.base import Map, Spaces


class Schedule(Record):
    start: float
    end: float
    first: int  # The game at which it starts.
    games: int


@inline
def scheduled(schedule: Schedule, game: int) -> float:
    """A straight line from `start` to `end`, level from then on."""
    progress = min(1.0, (game - schedule.first) / schedule.games)
    return schedule.start + (schedule.end - schedule.start) * progress


@kernel
def best(values: np.ndarray, dice: Dice) -> int:
    """The index of the largest value, with ties broken at random."""
    chosen, largest, ties = 0, values[0], 1
    for index in range(1, len(values)):
        if values[index] == largest:
            ties += 1
            if dice.below(ties) == 0:
                chosen = index
        # Written without a branch, which the processor would guess wrong on most turns.
        is_larger = values[index] > largest
        chosen += is_larger * (index - chosen)
        ties += is_larger * (1 - ties)
        largest = max(largest, values[index])
    return chosen


@inline
def first_best(values: np.ndarray) -> int:
    chosen = 0
    for index in range(len(values)):
        chosen = index if values[index] > values[chosen] else chosen
    return chosen


@inline
def log_normaliser(values: np.ndarray, temperature: float) -> float:
    """The softmax gives each value the chance exp(value / temperature - this)."""
    largest, summed = values[first_best(values)] / temperature, 0.0
    for value in values:
        summed += math.exp(value / temperature - largest)
    return largest + math.log(summed)


@kernel
def softmax_choice(values: np.ndarray, temperature: float, dice: Dice) -> int:
    roll, normaliser = dice.random(), log_normaliser(values, temperature)
    for index in range(len(values)):
        roll -= math.exp(values[index] / temperature - normaliser)
        if roll < 0:
            return index
    return first_best(values)


class Policy(Protocol):
    """Turns observations into Q-values. It is all that is saved of a learner."""

    def begin(self) -> None:
        """Forget the last game."""

    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        """See the next observation, and write each action's value into `q`."""

    def to_arrays(self) -> Arrays: ...

    def from_arrays(self, arrays: Arrays) -> None: ...


class Acts(Protocol):
    """What a learner must have for itself."""

    @property
    def policy(self) -> Policy: ...

    @property
    def explore(self) -> Schedule: ...


class Learner(Acts, Protocol):
    def temperature(self, game: int) -> float:
        """Of its own choices in this training game. At zero it takes the best action."""
        return 0.0

    def learn_turn(self, log: GameLog) -> None:
        """Learn from the turn just played."""

    def learn_game(self, log: GameLog, dice: Dice) -> None:
        """Learn from the game just ended."""


@dataclass(frozen=True)
class Tuning:
    """What a learner needs to know of a phase, besides its own settings."""

    explore_games: range
    imitation_games: range
    """The games that each of those schedules runs over."""
    loss: Any = None
    """The term that its `imitation` built."""
    model: Policy | None = None
    """The teacher whose Q-values it imitates."""
    teacher_score: float | None = None
    """That of its teacher in this phase's world, if it needs one and one could be measured."""


class Exploration(Settings):
    start: Probability = 0.9
    """The chance of a random action in the first game."""
    end: Probability = 0.1
    """The chance once it has stopped falling."""
    games: Games | None = None
    """Games over which it falls. Left out: the whole run."""

    def schedule(self, games: range) -> Schedule:
        return Schedule.of(self, first=games.start, games=self.games or len(games))

    def describe(self) -> str:
        if self.start == self.end:
            return f"the chance of a random action was {self.end:g}"
        span = f"{self.games:,} games" if self.games else "training"
        return f"the chance of a random action went from {self.start:g} to {self.end:g} over {span}"


class LearnerSettings(Settings):
    kind: str
    discount: float = Field(0.9, ge=0, le=1)
    """The weight of next turn's value against this turn's reward."""

    rates: ClassVar[tuple[str, ...]] = ()
    """The settings that a phase may change."""

    def check(self, spaces: Spaces, folder: Path) -> None:
        """Raise BadInput if this learner cannot be used in a world of this shape."""

    def require_device(self) -> None:
        """Raise BadInput if this machine lacks what the learner is to be trained on."""

    def policy(self, spaces: Spaces, folder: Path, key: int = 0) -> Policy:
        """An untrained policy. `folder` holds any user's code that the settings name."""
        raise NotImplementedError

    def build(self, spaces: Spaces, folder: Path, key: int, games: int) -> Acts:
        raise NotImplementedError

    def retune(self, learner: Any, tuning: Tuning) -> Acts:
        """`learner` as it goes on in a phase with these settings' `rates`."""
        return learner

    def schedules(self) -> dict[str, Any]:
        """The settings behind its `explore` and `imitation` schedules."""
        return {"explore": None, "imitation": None}

    def inputs(self, spaces: Spaces) -> list[Any]:
        """What its weights stand for. They carry over between worlds in which this is the same."""
        shown = spaces.inputs or spaces.names
        features = dict(zip(spaces.names, spaces.features, strict=True))
        return [
            (each.name, each.radius) if isinstance(each, Map) else features[each] for each in shown
        ]

    def microseconds(self, spaces: Spaces) -> tuple[float, float]:
        """A rough guess at the cost of a turn, and of learning after a game."""
        return 20, 0

    def describe(self) -> str:
        return f"{self.kind}{self.in_brackets()}"

    def confidence_tiles(self, spaces: Spaces) -> Tiles:
        """How a reliance rule should divide the world into states beside this learner."""
        return Tiles.new(spaces, spaces.situation, others=not spaces.situation)

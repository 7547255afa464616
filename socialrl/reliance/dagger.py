"""DAgger (Ross, Gordon and Bagnell 2011), as a baseline in Wang and Taylor (2019).

The teacher labels every state visited, and a classifier is refitted to the growing set. The
learner learns from every turn, but never chooses one.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, part_like
from socialrl.errors import BadInput
from socialrl.learners import EXPLORING, GameLog
from socialrl.reliance.base import Rule, RuleSettings
from socialrl.reliance.labelled import LabelledStates
from socialrl.settings import Probability
from socialrl.teachers import Member, Stage, TeacherSettings
from socialrl.teachers.demonstrations import Examples
from socialrl.teachers.priors import MAX_TURNS, Classifier
from socialrl.worlds import Spaces, World

TEACHER, CLASSIFIER = 1, 2


@part_like(Rule)
class Dagger(NamedTuple):
    decay: float
    first_game: int
    growth: int
    lessons: LabelledStates

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        if log.now.learning:
            seen = log.seen[log.now.turn]
            self.lessons.offer(seen, teachers.ask(TEACHER, seen, dice)[0], dice)
        if log.now.exploring:
            return EXPLORING
        follows = dice.random() < self.decay ** float(log.now.game - self.first_game)
        return TEACHER if follows else CLASSIFIER

    def end_game(self, log: GameLog) -> bool:
        tally = self.lessons.tally
        return tally.offered >= self.growth * tally.at_last_fit and self.lessons.settle()


class DaggerSettings(RuleSettings):
    """Follow the teacher less each game, and otherwise a classifier fitted to its labels."""

    kind: str = "dagger"
    decay: Probability = 0.5
    """The chance of following the teacher in game n is `decay ** n`."""
    growth: int = Field(4, ge=1, le=1000)
    """Refit after a game once the labelled set has grown by this factor. 1: after every game."""
    room: int = Field(50_000, ge=1, le=MAX_TURNS)
    """Labelled states kept. Beyond this, a uniform sample of them."""
    classifier: Classifier = Classifier()

    title = "DAgger (Ross et al., 2011)"

    def check(self, spaces: Spaces, teachers: Mapping[str, TeacherSettings]) -> None:
        if len(teachers) != 1:
            raise BadInput(
                f"reliance.teachers: DAgger takes one teacher, and has {list(teachers)}."
            )

    def build(self, stage: Stage, teachers: int) -> Dagger:
        return Dagger(
            float(self.decay), stage.first_game, self.growth, LabelledStates.new(stage, self.room)
        )

    def refit(self, rule: Dagger, members: list[Member], stage: Stage) -> list[Member]:
        if rule.lessons.tally.at_last_fit:
            fitted = self.classifier.fit(rule.lessons.joined_to(members[0], stage), stage)
        else:  # The teacher plays all of the first game, so any classifier of this kind will do.
            anything = Examples(stage.spaces.blank()[None], np.zeros(1, np.int64))
            fitted = self.classifier.model_copy(update={"updates": 1}).fit(anything, stage)
        name = f"{members[0].name}'s classifier"
        return [members[0], Member(name, TeacherSettings(kind="classifier"), fitted)]

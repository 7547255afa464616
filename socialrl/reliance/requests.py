"""DRoP that asks for demonstrations where it trusts its prior least (section 3.4)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, Record, part_like
from socialrl.errors import BadInput
from socialrl.learners import GameLog
from socialrl.reliance.base import TURN_BY_TURN, Rule
from socialrl.reliance.drop import Drop, DropSettings
from socialrl.reliance.labelled import LabelledStates
from socialrl.settings import Probability
from socialrl.teachers import Member, Stage, TeacherSettings
from socialrl.teachers.priors import MAX_TURNS, PriorSettings
from socialrl.worlds import Spaces, World

PRIOR, DEMONSTRATOR = 1, 2


class Asking(Record):
    first_game: int
    actions: int
    budget: int
    left: int  # Actions still to come in the open request.
    summed: float  # CP over this game's turns.


@part_like(Rule)
class Requests(NamedTuple):
    drop: Drop
    asking: Asking
    lessons: LabelledStates
    offsets: np.ndarray
    nearby: np.ndarray
    nearby_trust: np.ndarray
    spare: Dice  # Never rolled: the lessons have room for the whole budget.

    def player(self, log: GameLog, dice: Dice) -> int:
        self.asking.left, self.asking.summed = 0, 0.0
        return TURN_BY_TURN

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        asking, now = self.asking, log.now
        source = self.drop.choose(world, teachers, log, dice)
        asking.summed += log.trust[now.turn, PRIOR]
        budget = asking.budget - self.lessons.tally.offered
        may_ask = now.learning and now.game >= asking.first_game and budget and not asking.left
        if may_ask and self.local_confidence(world) < asking.summed / (now.turn + 1):
            asking.left = min(asking.actions, budget)
        if asking.left:
            asking.left -= 1
            return DEMONSTRATOR
        return source

    def local_confidence(self, world: World) -> float:
        """The mean CP over the positions around the player."""
        summed, count = 0.0, 0
        for k in range(len(self.offsets)):
            if world.observe_from(self.offsets[k, 0], self.offsets[k, 1], self.nearby):
                self.drop.confidence.look(self.nearby, self.nearby_trust)
                summed += self.nearby_trust[PRIOR]
                count += 1
        return summed / count if count else np.inf

    def learn_turn(self, log: GameLog) -> None:
        self.drop.learn_turn(log)
        turn = log.turns[log.now.turn]
        if turn.source == DEMONSTRATOR:
            self.lessons.offer(log.seen[log.now.turn], turn.action, self.spare)

    def end_game(self, log: GameLog) -> bool:
        return self.lessons.settle()


class RequestSettings(DropSettings):
    """DRoP with one prior, which is refitted after each game in which help was asked for."""

    kind: str = "requests"
    demonstrator: str
    """The teacher that answers requests: an agent, or a `person`."""
    warm_up: Probability = 0.02
    """The share of the run before the first request."""
    actions: int = Field(20, ge=1, le=MAX_TURNS)
    """Actions demonstrated for each request."""
    budget: int = Field(2000, ge=1, le=MAX_TURNS)
    """Demonstrated actions in the whole run."""

    title = "DRoP with demonstration requests (Wang & Taylor, 2019)"

    def sources(self, available: list[str]) -> list[str]:
        others = [name for name in super().sources(available) if name != self.demonstrator]
        return [*others, self.demonstrator]

    def check(self, spaces: Spaces, teachers: Mapping[str, TeacherSettings]) -> None:
        if not spaces.neighbourhood:
            raise BadInput("reliance.kind: requests need a world whose states have neighbourhoods.")
        *priors, _ = teachers
        if len(priors) != 1 or not isinstance(teachers[priors[0]], PriorSettings):
            raise BadInput(
                f"reliance.teachers: requests refit one teacher of kind 'prior', not {priors}."
            )

    def build(self, stage: Stage, teachers: int) -> Requests:
        return Requests(
            super().build(stage, 1),
            Asking.of(
                self,
                first_game=stage.first_game + round(self.warm_up * stage.games),
                left=0,
                summed=0,
            ),
            LabelledStates.new(stage, self.budget),
            np.array(stage.spaces.neighbourhood, np.int64),
            stage.spaces.blank(),
            np.zeros(2),
            Dice.new(),
        )

    def retune(self, rule: Requests, stage: Stage) -> None:
        super().retune(rule.drop, stage)

    def refit(self, rule: Requests, members: list[Member], stage: Stage) -> list[Member]:
        prior, demonstrator = members
        if rule.lessons.tally.at_last_fit:
            assert isinstance(prior.settings, PriorSettings)
            fitted = prior.settings.fit(rule.lessons.joined_to(prior, stage), stage)
            prior = prior._replace(teacher=fitted)
        return [prior, demonstrator]

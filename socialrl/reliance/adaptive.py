"""A share of games set by DRoP's confidences. This rule is our own, and in neither paper.

DRoP hands each turn to whoever would play it better, so a good teacher keeps the turns and the
learner never practises. Here the learner and the teacher each play whole games, and the
teacher's share follows its lead, mean(CP - CQ) / mean(|CP| + |CQ|) over recent turns.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl.compiled import Dice, Record, inline, kernel, part_like
from socialrl.learners import LEARNER, GameLog
from socialrl.reliance.base import Rule
from socialrl.reliance.confidence import Confidence, ConfidenceSettings
from socialrl.reliance.share import Ledger, teacher_is_due
from socialrl.settings import Probability
from socialrl.teachers import Stage


class Bounds(Record):
    least: float
    most: float
    full_lead: float
    memory: int


class Standing(Record):
    """Running means of CP - CQ and of |CP| + |CQ|."""

    gap: float
    scale: float


@inline
def lead(standing: Standing) -> float:
    """From -1 to 1, whatever the scale of the rewards."""
    return standing.gap / standing.scale if standing.scale else 0.0


@inline
def earned_share(bounds: Bounds, ahead: float) -> float:
    return max(bounds.least, bounds.most * min(1.0, ahead / bounds.full_lead))


@part_like(Rule)
class Adaptive(NamedTuple):
    confidence: Confidence
    bounds: Bounds
    standings: np.ndarray  # One for each teacher.
    ledger: Ledger

    def player(self, log: GameLog, dice: Dice) -> int:
        leader = 0
        for teacher in range(len(self.standings)):
            if lead(self.standings[teacher]) > lead(self.standings[leader]):
                leader = teacher
        share = earned_share(self.bounds, lead(self.standings[leader]))
        if not teacher_is_due(self.ledger, share, log, dice):
            return LEARNER
        # All teachers split the least share, so that one who is behind can still prove itself.
        on_trial = dice.random() * share < self.bounds.least
        return 1 + (dice.below(len(self.standings)) if on_trial else leader)

    @kernel
    def learn_turn(self, log: GameLog) -> None:
        trust = log.trust[log.now.turn]
        self.confidence.look(log.seen[log.now.turn], trust)
        for teacher, standing in enumerate(self.standings):
            theirs, ours = trust[1 + teacher], trust[LEARNER]
            standing.gap += (theirs - ours - standing.gap) / self.bounds.memory
            standing.scale += (abs(theirs) + abs(ours) - standing.scale) / self.bounds.memory
        self.confidence.learn_turn(log)


class AdaptiveSettings(ConfidenceSettings):
    """Our own rule: a teacher plays a share of the games that follows its lead in confidence."""

    kind: str = "adaptive"
    rate: float = Field(0.05, gt=0, le=1)
    """The confidences' learning rate, alpha. Their discount is the learner's."""
    least: float = Field(0.02, gt=0, le=1)
    """The share of teachers that are not ahead. Without any games they could never get ahead."""
    most: Probability = 0.5
    """The share of a teacher that is far ahead."""
    full_lead: float = Field(0.35, gt=0, le=1)
    """The lead that earns `most`. A smaller lead earns a share in proportion."""
    memory: int = Field(50_000, ge=1, le=10**9)
    """Turns over which the lead is averaged."""

    title = "socialrl's adaptive share of teacher games"
    whole_games = True

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.least > self.most:
            raise ValueError(f"least = {self.least} should not exceed most = {self.most}")
        return self

    def build(self, stage: Stage, teachers: int) -> Adaptive:
        return Adaptive(
            self.confidence(stage, teachers), Bounds.of(self), Standing.array(teachers), Ledger()
        )

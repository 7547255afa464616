"""Ways of imitating a teacher. Each loss adds its derivative by one turn's Q-values to `dq`.

The engines and the Q-table know nothing of them. docs/extending.md shows how to add one.
"""

import math
from typing import Annotated, ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from socialrl.compiled import part
from socialrl.learners.base import Schedule, log_normaliser
from socialrl.learners.experience import LEARNER, Turn
from socialrl.settings import Games, Settings


class Loss(Protocol):
    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        """`move` has the turn's `source`, `action` and `reward`. The weight is applied later."""


class Fading(Settings):
    """A number that moves along a straight line."""

    start: float = Field(ge=0)
    end: float = Field(ge=0)
    games: Games | None = None


def schedule_of(value: float | Fading, games: range) -> Schedule:
    if isinstance(value, Fading):
        return Schedule.of(value, first=games.start, games=value.games or len(games))
    return Schedule(start=value, end=value, games=1)


def spoken(value: float | Fading) -> str:
    if not isinstance(value, Fading):
        return f"of {value:g}"
    span = f"{value.games:,} games" if value.games else "training"
    return f"going from {value.start:g} to {value.end:g} over {span}"


@part
class NoLoss(NamedTuple):
    unused: int = 0

    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        pass


class NoImitationSettings(Settings):
    """The learner uses a teacher's turns as it does its own: for Q-learning alone."""

    kind: str = "none"


class ImitationSettings(NoImitationSettings):
    weight: Annotated[float, Field(ge=0)] | Fading = 1
    """Its weight beside the TD loss: a number, or `{ start = 1, end = 0, games = 1000 }`."""
    by_lead: bool = False
    """Also multiply the weight by 1 - learner's score / teacher's, from 0 to 1, as QDagger does."""
    teacher: str | None = None
    """Whose Q-values and score count. Left out: the rule's first teacher, or the only one."""

    title: ClassVar[str] = ""
    """Its name in the methods paragraph."""
    needs_teacher_q: ClassVar[bool] = False
    """Whether to run the teacher on every turn, and fill `teacher_q`."""
    shapes_rewards: ClassVar[bool] = False
    """Whether the weight is also a pseudo-reward for each of a teacher's actions."""

    def build(self) -> Loss:
        raise NotImplementedError

    def describe(self) -> str:
        lead = ", multiplied by the teacher's relative lead in score" if self.by_lead else ""
        details = self.in_brackets("weight", "by_lead")
        return f"{self.title or self.kind}{details} with a weight {spoken(self.weight)}{lead}"


@part
class Cloning(NamedTuple):
    temperature: float

    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        """-log softmax(Q / temperature)[the teacher's action]."""
        if move.source > LEARNER:
            normaliser = log_normaliser(q, self.temperature)
            for action in range(len(q)):
                chance = math.exp(q[action] / self.temperature - normaliser)
                dq[action] += (chance - (action == move.action)) / self.temperature


class CloningSettings(ImitationSettings):
    """Behavioural cloning: on a teacher's turns, the cross-entropy of its action."""

    kind: str = "cloning"
    temperature: float = Field(1, gt=0)
    """Of the softmax that turns Q-values into chances."""

    title = "behavioural cloning"

    def build(self) -> Cloning:
        return Cloning(float(self.temperature))


@part
class Margin(NamedTuple):
    margin: float

    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        """max(Q + margin for every action but the teacher's) - Q[the teacher's action]."""
        if move.source > LEARNER:
            rival, highest = move.action, float(q[move.action])
            for action in range(len(q)):
                if action != move.action and q[action] + self.margin > highest:
                    rival, highest = action, q[action] + self.margin
            dq[rival] += 1
            dq[move.action] -= 1


class MarginSettings(ImitationSettings):
    """DQfD's loss: on a teacher's turns, its action should lead every other by a margin."""

    kind: str = "margin"
    margin: float = Field(0.8, ge=0)
    """That lead, in units of Q."""

    title = "a large-margin loss (Hester et al., 2018)"

    def build(self) -> Margin:
        return Margin(float(self.margin))


@part
class Distillation(NamedTuple):
    temperature: float
    teacher_temperature: float

    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        """The Kullback-Leibler divergence from the teacher's softmax to the learner's."""
        own_normaliser = log_normaliser(q, self.temperature)
        teacher_normaliser = log_normaliser(teacher_q, self.teacher_temperature)
        for action in range(len(q)):
            own = math.exp(q[action] / self.temperature - own_normaliser)
            teachers = math.exp(teacher_q[action] / self.teacher_temperature - teacher_normaliser)
            dq[action] += (own - teachers) / self.temperature


class DistillationSettings(ImitationSettings):
    """QDagger's loss: on every turn, whoever played it, match the softmax of a teacher's Q-values.

    The teacher must be a trained learner. It need not play any games.
    """

    kind: str = "distillation"
    temperature: float = Field(1, gt=0)
    """Of the softmax that turns Q-values into chances."""
    teacher_temperature: float | None = Field(None, gt=0)
    """The teacher's, if it learned from rewards of another size. Left out: the same."""

    title = "distillation (Agarwal et al., 2022)"
    needs_teacher_q = True

    def build(self) -> Distillation:
        teachers = self.teacher_temperature or self.temperature
        return Distillation(float(self.temperature), float(teachers))


class ValueShapingSettings(ImitationSettings):
    """Each of a teacher's actions earns a pseudo-reward of `weight` (Najar et al. 2020)."""

    kind: str = "value-shaping"

    title = "value shaping (Najar et al., 2020)"
    shapes_rewards = True

    def build(self) -> NoLoss:
        return NoLoss()


IMITATIONS = {
    "none": NoImitationSettings,
    "cloning": CloningSettings,
    "margin": MarginSettings,
    "distillation": DistillationSettings,
    "value-shaping": ValueShapingSettings,
}

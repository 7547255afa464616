"""A teacher plays a set share of the games (Gelpi, Tang and Cunningham 2022)."""

from typing import NamedTuple

from socialrl.compiled import Dice, Record, inline, part_like
from socialrl.learners import LEARNER, GameLog
from socialrl.learners.base import Schedule, scheduled
from socialrl.reliance.base import Rule, RuleSettings
from socialrl.settings import Games, Probability
from socialrl.teachers import Stage


class Ledger(Record):
    teachers: int
    owed: float  # Games, or a part of one, that the teachers are behind their share.
    handed_over: int


@inline
def teacher_is_due(ledger: Ledger, share: float, log: GameLog, dice: Dice) -> bool:
    """Space teachers' games evenly, so that any stretch of training has the share exactly."""
    if not log.now.learning:
        return dice.random() < share
    ledger.owed += share
    due = ledger.owed >= 1 - 1e-9  # Ten times 0.1 falls just short of 1.
    ledger.owed -= due
    ledger.handed_over += due
    return due


@inline
def next_teacher(ledger: Ledger, log: GameLog, dice: Dice) -> int:
    """Several teachers take turns."""
    if not log.now.learning:
        return 1 + dice.below(ledger.teachers)
    return 1 + (ledger.handed_over - 1) % ledger.teachers


@part_like(Rule)
class Share(NamedTuple):
    share: Schedule
    ledger: Ledger

    def player(self, log: GameLog, dice: Dice) -> int:
        due = teacher_is_due(self.ledger, scheduled(self.share, log.now.game), log, dice)
        return next_teacher(self.ledger, log, dice) if due else LEARNER


def fixed_share(share: float = 0, teachers: int = 0) -> Share:
    return Share(Schedule(start=share, end=share, games=1), Ledger(teachers=teachers))


class ShareSettings(RuleSettings):
    """A teacher plays a fixed share of the games, evenly spaced."""

    kind: str = "share"
    share: Probability = 0
    """The share of training games. 0 is self-directed learning."""

    whole_games = True

    def sources(self, available: list[str]) -> list[str]:
        return super().sources(available) if self.share else []

    def build(self, stage: Stage, teachers: int) -> Share:
        return fixed_share(self.share, teachers)

    def describe(self) -> str:
        if not self.share:
            return "the learner played every training game itself"
        spacing = ", evenly spaced" if self.share < 1 else ""
        return f"a teacher played {100 * self.share:g}% of the training games{spacing}"


class FadingSettings(RuleSettings):
    """A share that changes along a straight line."""

    kind: str = "fading"
    start: Probability = 0.75
    """The share in the first game."""
    end: Probability = 0
    """The share once it has faded."""
    games: Games | None = None
    """Games over which it fades. Left out: the whole run."""

    whole_games = True

    def build(self, stage: Stage, teachers: int) -> Share:
        share = Schedule.of(self, first=stage.first_game, games=self.games or stage.games)
        return Share(share, Ledger(teachers=teachers))

    def describe(self) -> str:
        span = f"{self.games:,} games" if self.games else "that training"
        return (
            f"a teacher's share of the training games went from {100 * self.start:g}% "
            f"to {100 * self.end:g}% over {span}"
        )

"""What every reliance rule offers: who plays this game, or this turn."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

from pydantic import Field

from socialrl.compiled import Dice
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.settings import Settings
from socialrl.teachers import Member, Stage, TeacherSettings
from socialrl.worlds import Spaces, World

TURN_BY_TURN = -2  # In place of one player for a whole game.


class DealsGames(Protocol):
    def player(self, log: GameLog, dice: Dice) -> int:
        """The source that plays all of the coming game, or TURN_BY_TURN to `choose` each turn."""
        return TURN_BY_TURN


class DealsTurns(Protocol):
    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        """The source that plays this turn; EXPLORING for a random action."""
        return EXPLORING if log.now.exploring else LEARNER


class Rule(DealsGames, DealsTurns, Protocol):
    """Subclass this, or write a NamedTuple `part_like(Rule)`, with `player`, `choose` or both.

    The learner is source 0 and teachers are 1, 2, ...
    """

    def learn_turn(self, log: GameLog) -> None:
        """See how a training turn went."""
        return None

    def end_game(self, log: GameLog) -> bool:
        """See how a training game went; True asks for the settings' `refit`."""
        return False


class RuleSettings(Settings):
    kind: str
    teachers: tuple[str, ...] | None = Field(None, max_length=16)
    """The teachers it may use. Left out: all but priors' demonstrators and founders."""

    title: ClassVar[str] = ""
    """Its name in the methods paragraph."""
    whole_games: ClassVar[bool] = False
    """Whether a teacher that plays at all plays from the first turn to the last."""
    learner_acts: ClassVar[bool] = False
    """Whether the learner carries out a teacher's choice itself, and so always sees its reward."""

    def sources(self, available: list[str]) -> list[str]:
        """The names of sources 1, 2, ..."""
        return list(available if self.teachers is None else self.teachers)

    def check(self, spaces: Spaces, teachers: Mapping[str, TeacherSettings]) -> None:
        """Raise BadInput if the rule cannot work with this world and these teachers."""

    def build(self, stage: Stage, teachers: int) -> DealsGames | DealsTurns:
        raise NotImplementedError

    def retune(self, rule: Any, stage: Stage) -> None:
        """Follow the learner's settings into a new phase."""

    def describe(self) -> str:
        """How the teachers were used, as a clause."""
        return f"reliance was set by {self.title or self.kind}{self.in_brackets('teachers')}"

    def refit(self, rule: Any, members: list[Member], stage: Stage) -> list[Member]:
        """The teachers to use now, given those the run began with and what the rule has seen."""
        return members

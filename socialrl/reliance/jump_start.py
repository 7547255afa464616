"""Jump-Start (Uchendu et al. 2023): a teacher plays a game's first turns, and ever fewer."""

from typing import Any, NamedTuple

from pydantic import Field

from socialrl.compiled import Dice, Record, part_like
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.learners.base import Schedule, scheduled
from socialrl.reliance.base import TURN_BY_TURN, Rule, RuleSettings
from socialrl.settings import Games
from socialrl.teachers import Stage
from socialrl.worlds import World
from socialrl.worlds.base import MAX_TURNS


class Handover(Record):
    turn: int  # The first that the learner plays in this game.
    teacher: int


@part_like(Rule)
class JumpStart(NamedTuple):
    turns: Schedule
    random: bool
    teachers: int
    handover: Handover

    def player(self, log: GameLog, dice: Dice) -> int:
        most = round(scheduled(self.turns, log.now.game))
        self.handover.turn = dice.below(most + 1) if self.random else most
        self.handover.teacher = 1 + dice.below(self.teachers)
        return TURN_BY_TURN

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        if log.now.turn < self.handover.turn:
            return self.handover.teacher
        return EXPLORING if log.now.exploring else LEARNER


class JumpStartSettings(RuleSettings):
    """A teacher begins each game and the learner finishes it. The teacher's part shrinks."""

    kind: str = "jump-start"
    start: int | None = Field(None, ge=0, le=MAX_TURNS)
    """The teacher's turns in the first game. Left out: the world's time limit."""
    end: int = Field(0, ge=0, le=MAX_TURNS)
    """Its turns once they have stopped falling."""
    games: Games | None = None
    """Games over which they fall. Left out: the whole run."""
    random: bool = False
    """Draw its turns for each game evenly, from none up to that number."""

    title = "Jump-Start (Uchendu et al., 2023)"

    def build(self, stage: Stage, teachers: int) -> JumpStart:
        turns = Schedule(
            start=stage.spaces.max_turns if self.start is None else self.start,
            end=self.end,
            first=stage.first_game,
            games=self.games or stage.games,
        )
        return JumpStart(turns, self.random, teachers, Handover())

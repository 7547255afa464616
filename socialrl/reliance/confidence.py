"""Confidence in each source of actions, state by state (Wang and Taylor 2019, section 3.2)."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import Record, inline, kernel, part
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.learners.base import first_best
from socialrl.learners.targets import td_target
from socialrl.learners.tiles import Tiles, move_toward
from socialrl.reliance.base import RuleSettings
from socialrl.teachers import Stage


class Update(Record):
    dcu: bool
    dru: bool
    most_trusted: bool
    rate: float
    discount: float
    teacher_scale: float
    learner_scale: float


@inline
def rate_and_reward(
    update: Update, source: int, reward: float, sureness: float
) -> tuple[float, float]:
    """F(alpha) and G(r) of Equation 1."""
    if source == LEARNER:
        return update.rate, reward * update.learner_scale
    if update.dcu:
        return update.rate, reward * update.teacher_scale * sureness
    return update.rate * (sureness if update.dru else 1.0), reward


@part
class Confidence(NamedTuple):
    update: Update
    tiles: Tiles
    table: np.ndarray  # Column 0 is CQ, and the others are each teacher's CP.
    previous: np.ndarray
    after: np.ndarray

    def follow(self, stage: Stage) -> None:
        """Take up the learner's discount, which a phase may change."""
        self.update.discount = stage.learner.discount

    def look(self, seen: np.ndarray, trust: np.ndarray) -> None:
        self.tiles.read(self.table, seen, trust[: len(self.after)])

    @kernel
    def learn_turn(self, log: GameLog) -> None:
        """Equation 1, for the source that acted."""
        turn = log.turns[log.now.turn]
        if turn.source == EXPLORING or turn.source >= len(self.after):
            return
        self.tiles.copy_cells(log.seen[log.now.turn], self.previous)
        self.look(log.seen[log.now.turn + 1], self.after)
        rate, reward = rate_and_reward(self.update, turn.source, turn.reward, turn.sureness)
        successor = first_best(self.after) if self.update.most_trusted else turn.source
        target = td_target(reward, self.update.discount, self.after[successor], turn.terminal)
        move_toward(self.table, self.previous, turn.source, target, rate)


class ConfidenceSettings(RuleSettings):
    update: Literal["dru", "dcu", "plain"] = "dru"
    """Whether a teacher's sureness scales the learning rate (DRU), the reward (DCU) or neither."""
    next_confidence: Literal["own", "most-trusted"] = "own"
    """Whose C(s') a confidence moves toward: the same source's, or the most trusted source's."""
    rate: float = Field(0.2, gt=0, le=1)
    """The confidences' learning rate, alpha. Their discount is the learner's."""
    literal_dcu: bool = False
    """DCU as printed: only the teacher's rewards are divided by the largest reward."""

    def retune(self, rule: Any, stage: Stage) -> None:
        rule.confidence.follow(stage)

    def confidence(self, stage: Stage, teachers: int) -> Confidence:
        dcu, scale = self.update == "dcu", 1 / (stage.spaces.max_reward or 1)
        update = Update(
            dcu=dcu,
            dru=self.update == "dru",
            most_trusted=self.next_confidence == "most-trusted",
            rate=self.rate,
            discount=stage.learner.discount,
            teacher_scale=scale,
            learner_scale=scale if dcu and not self.literal_dcu else 1,
        )
        tiles = stage.learner.confidence_tiles(stage.spaces)
        table = tiles.new_table(1 + teachers)
        return Confidence(update, tiles, table, tiles.cells.copy(), np.zeros(1 + teachers))

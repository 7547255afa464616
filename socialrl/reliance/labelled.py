"""Labelled observations that a rule gathers during a run, for refitting a prior."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, kernel, part
from socialrl.teachers import Member, Stage
from socialrl.teachers.demonstrations import Examples
from socialrl.teachers.priors import PriorSettings


class Tally(Record):
    offered: int
    at_last_fit: int


@part
class LabelledStates(NamedTuple):
    tally: Tally
    seen: np.ndarray
    actions: np.ndarray
    fitted_seen: np.ndarray  # As they stood at the last refit, which a resumed run repeats.
    fitted_actions: np.ndarray

    @classmethod
    def new(cls, stage: Stage, room: int) -> "LabelledStates":
        seen = np.zeros((room, len(stage.spaces.features)), np.float32)
        actions = np.zeros(room, np.int64)
        return cls(Tally(), seen, actions, seen.copy(), actions.copy())

    @kernel
    def offer(self, seen: np.ndarray, action: int, dice: Dice) -> None:
        """Once full, stay a uniform sample of all that was offered."""
        offered, room = self.tally.offered, len(self.actions)
        row = offered if offered < room else dice.below(offered + 1)
        self.tally.offered += 1
        if row < room:
            self.actions[row] = action
            for feature in range(len(seen)):
                self.seen[row, feature] = seen[feature]

    @kernel
    def settle(self) -> bool:
        """Make the lessons so far the ones to fit; False if none is new."""
        if self.tally.offered == self.tally.at_last_fit:
            return False
        self.tally.at_last_fit = self.tally.offered
        for row in range(min(self.tally.offered, len(self.actions))):
            self.fitted_actions[row] = self.actions[row]
            for feature in range(self.seen.shape[1]):
                self.fitted_seen[row, feature] = self.seen[row, feature]
        return True

    def joined_to(self, member: Member, stage: Stage) -> Examples:
        """The settled lessons, after any demonstrations that `member` was fitted to."""
        count = self.tally.at_last_fit
        sets = [Examples(self.fitted_seen[:count], self.fitted_actions[:count])]
        if isinstance(member.settings, PriorSettings):
            sets.insert(0, member.settings.examples(stage))
        return Examples(*map(np.concatenate, zip(*sets, strict=True)))

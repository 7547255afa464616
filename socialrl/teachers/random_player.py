"""A teacher that knows nothing: the control for what advice is worth."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, part_like
from socialrl.teachers.base import Stage, Teacher, TeacherSettings


@part_like(Teacher)
class RandomPlayer(NamedTuple):
    actions: int

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        return dice.below(self.actions), 1 / self.actions


class RandomSettings(TeacherSettings):
    """Any action, with equal chances."""

    kind: str = "random"

    def build(self, stage: Stage) -> RandomPlayer:
        return RandomPlayer(len(stage.spaces.actions))

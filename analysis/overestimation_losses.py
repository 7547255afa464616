"""Two losses for overestimation.toml, which pull overestimation and imitation apart."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import part
from socialrl.learners import ImitationSettings
from socialrl.learners.experience import Turn
from socialrl.learners.losses import MarginSettings

FLOOR = -25  # The worst return there is.


@part
class Pessimism(NamedTuple):
    unused: int = 0

    def add_gradient(
        self, move: Turn, q: np.ndarray, teacher_q: np.ndarray, dq: np.ndarray
    ) -> None:
        """Press every action's value down to the floor. Only the TD loss holds any of them up."""
        for action in range(len(q)):
            if q[action] > FLOOR:
                dq[action] += 1 / len(q)


class PessimismSettings(ImitationSettings):
    def build(self) -> Pessimism:
        return Pessimism()


class InflatedMarginSettings(MarginSettings):
    """The margin loss, with a pseudo-reward that raises the learner's values above its returns."""

    shapes_rewards = True

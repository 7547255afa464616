"""DRoP: each turn goes to the source that has earned more confidence (Wang and Taylor 2019).

Lines 5 and 6 of the paper's Algorithm 2 contradict its Equation 2. We follow the equation, so
the more trusted source is the likelier. In Equation 3 the learner is one of the sources.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from socialrl.compiled import Dice, kernel, part_like
from socialrl.learners import EXPLORING, GameLog
from socialrl.learners.base import best
from socialrl.reliance.base import Rule
from socialrl.reliance.confidence import Confidence, ConfidenceSettings
from socialrl.settings import Probability
from socialrl.teachers import Stage
from socialrl.worlds import World


@kernel
def soft_choice(trust: np.ndarray, roll: float) -> int:
    """Equations 2 and 3: chances in proportion to tanh(C / R) + 1, given a roll in [0, 1)."""
    largest, normaliser = 1e-300, 0.0
    for confidence in trust:
        largest = max(largest, abs(confidence))
    for confidence in trust:
        normaliser += math.tanh(confidence / largest) + 1
    for source in range(len(trust)):
        roll -= (math.tanh(trust[source] / largest) + 1) / normaliser
        if roll < 0:
            return source
    return len(trust) - 1


@part_like(Rule)
class Drop(NamedTuple):
    confidence: Confidence
    softness: float  # The chance of a soft decision: 0 is hard, 1 is soft.

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        trust = log.trust[log.now.turn][: len(self.confidence.after)]
        self.confidence.look(log.seen[log.now.turn], trust)
        if log.now.exploring:
            return EXPLORING
        if dice.random() < self.softness:
            return soft_choice(trust, dice.random())
        return best(trust, dice)

    def learn_turn(self, log: GameLog) -> None:
        self.confidence.learn_turn(log)


class DropSettings(ConfidenceSettings):
    """Dynamic Reuse of Prior, with any number of teachers."""

    kind: str = "drop"
    decision: Literal["soft-hard", "soft", "hard"] = "soft-hard"
    """How confidences become a choice of source."""
    epsilon: Probability = 0.1
    """In `soft-hard`, the chance of a soft decision. It is drawn apart from exploration."""

    title = "DRoP (Wang & Taylor, 2019)"

    def build(self, stage: Stage, teachers: int) -> Any:
        softness = {"hard": 0, "soft": 1, "soft-hard": self.epsilon}[self.decision]
        return Drop(self.confidence(stage, teachers), float(softness))

"""Decision biasing (Najar et al. 2020): the teacher sways the choice, and changes no value."""

from typing import Any, NamedTuple

from socialrl.compiled import Dice, part_like
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.reliance.base import Rule, RuleSettings
from socialrl.settings import Probability
from socialrl.teachers import Stage
from socialrl.worlds import World


@part_like(Rule)
class Biasing(NamedTuple):
    chance: float

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        if dice.random() < self.chance:
            return 1 + dice.below(teachers.teachers)
        return EXPLORING if log.now.exploring else LEARNER


class BiasingSettings(RuleSettings):
    """On each turn the learner copies a teacher with a fixed chance, and sees what that earns."""

    kind: str = "biasing"
    chance: Probability = 0.25
    """That chance. Otherwise it chooses as it would alone, exploration included."""

    title = "decision biasing (Najar et al., 2020)"
    learner_acts = True

    def build(self, stage: Stage, teachers: int) -> Biasing:
        return Biasing(float(self.chance))

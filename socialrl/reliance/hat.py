"""HAT (Taylor, Suay and Chernova 2011) and CHAT (Wang and Taylor 2017): reuse that decays."""

from typing import Any, NamedTuple

from socialrl.compiled import Dice, part_like
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.reliance.base import Rule, RuleSettings
from socialrl.settings import Probability
from socialrl.teachers import Stage
from socialrl.worlds import World


@part_like(Rule)
class Hat(NamedTuple):
    decay: float
    first_game: int
    picks_surest: bool
    threshold: float

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        if log.now.exploring:
            return EXPLORING
        if dice.random() >= self.decay ** float(log.now.game - self.first_game):
            return LEARNER
        if not self.picks_surest:
            return 1 + dice.below(teachers.teachers)
        chosen, surest = LEARNER, self.threshold
        for source in range(1, teachers.teachers + 1):
            _, sureness = teachers.ask(source, log.seen[log.now.turn], dice)
            if sureness > surest:
                chosen, surest = source, sureness
        return chosen


class HatSettings(RuleSettings):
    """Follow a teacher on each turn with a chance that decays from game to game."""

    kind: str = "hat"
    decay: Probability = 0.999
    """The chance of reuse in game n is `decay ** n`."""

    title = "HAT (Taylor et al., 2011)"

    def build(self, stage: Stage, teachers: int) -> Hat:
        return Hat(float(self.decay), stage.first_game, False, 0.0)


class ChatSettings(HatSettings):
    """HAT that follows the surest teacher, and only where it is sure enough."""

    kind: str = "chat"
    threshold: Probability = 0.7
    """The sureness that a teacher must exceed."""

    title = "CHAT (Wang & Taylor, 2017)"

    def build(self, stage: Stage, teachers: int) -> Hat:
        return Hat(float(self.decay), stage.first_game, True, float(self.threshold))

"""One rule twice, in plain Python and compiled: a coin picks who plays each game."""

from typing import NamedTuple

from socialrl.compiled import Dice, part_like
from socialrl.learners import GameLog
from socialrl.reliance import Rule, RuleSettings
from socialrl.teachers import Stage


class PlainCoin(Rule):
    def player(self, log: GameLog, dice: Dice) -> int:
        return int(dice.random() < 0.5)


@part_like(Rule)
class CompiledCoin(NamedTuple):
    chance: float = 0.5

    def player(self, log: GameLog, dice: Dice) -> int:
        return int(dice.random() < self.chance)


class CoinSettings(RuleSettings):
    compiled: bool = False

    whole_games = True

    def build(self, stage: Stage, teachers: int) -> PlainCoin | CompiledCoin:
        return CompiledCoin() if self.compiled else PlainCoin()

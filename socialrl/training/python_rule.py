"""A rule in plain Python, called from the compiled loop only when it has something to say."""

from typing import Any, NamedTuple

from socialrl.compiled import Dice, part
from socialrl.compiled.callbacks import Callback
from socialrl.learners import GameLog
from socialrl.reliance import Rule
from socialrl.training.checks import CheckedRule


@part
class PythonRule(NamedTuple):
    """It serves only the teachers, log and dice that it was made with."""

    on_game: Callback
    on_turn: Callback
    after_turn: Callback
    after_game: Callback
    learns_from_turns: bool

    @classmethod
    def around(cls, checked: CheckedRule, teachers: Any, log: GameLog, dice: Dice) -> "PythonRule":
        learn_turn = getattr(checked.rule.learn_turn, "__func__", None)
        return cls(
            on_game=Callback.to(lambda _: checked.player(log, dice)),
            on_turn=Callback.to(lambda _: checked.choose(checked.world, teachers, log, dice)),
            after_turn=Callback.to(lambda _: checked.learn_turn(log)),
            after_game=Callback.to(lambda _: checked.end_game(log)),
            learns_from_turns=learn_turn is not Rule.learn_turn,
        )

    def player(self, log: GameLog, dice: Dice) -> int:
        return self.on_game.call(0)

    def choose(self, world: Any, teachers: Any, log: GameLog, dice: Dice) -> int:
        return self.on_turn.call(0)

    def learn_turn(self, log: GameLog) -> None:
        if self.learns_from_turns:
            self.after_turn.call(0)

    def end_game(self, log: GameLog) -> bool:
        return bool(self.after_game.call(0))

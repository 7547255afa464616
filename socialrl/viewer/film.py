"""A played game as pictures: the world is dealt its seed and given its actions again."""

from typing import Any

from socialrl.drawing import Moment, Painter
from socialrl.study.stored import Replayed
from socialrl.viewer.overlay import PolicyMap
from socialrl.worlds import PLAYING

KEPT = 64  # States kept for stepping back; further back, the game is dealt again.


class Film:
    def __init__(self, title: str, caption: str, painter: Painter, played: Replayed) -> None:
        self.title, self.caption, self.painter, self.played = title, caption, painter, played
        self.spaces, self.world = painter.settings.spaces(), painter.build()
        self.turns = len(played.game.actions)
        self.reached = self.turns + 1
        self.overlay: PolicyMap | None = None
        self.states: dict[int, Any] = {}

    def _state(self, turn: int) -> Any:
        if turn not in self.states:
            if turn <= self.reached:
                self.world.reset(self.played.game.seed)
                self.reached = 0
            for action in self.played.game.actions[self.reached : turn]:
                self.world.step(action)
            if len(self.states) >= KEPT:
                self.states.pop(next(iter(self.states)))
            self.reached, self.states[turn] = turn, self.painter.capture(self.world)
        return self.states[turn]

    def turn_at(self, time: float) -> int:
        return min(int(time), self.turns - 1)

    def moment(self, time: float) -> Moment:
        """`time` counts turns. Past the end, the last picture stays."""
        turn = self.turn_at(time)
        outcome = self.played.outcome if turn == self.turns - 1 else PLAYING
        action = int(self.played.game.actions[turn])
        return Moment(
            self._state(turn), self._state(turn + 1), min(1.0, time - turn), action, outcome
        )

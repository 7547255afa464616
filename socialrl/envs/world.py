"""A Gymnasium environment behind our `World` interface."""

from contextlib import closing
from typing import Any

import numpy as np

from socialrl.envs.instance import Episode, Instance
from socialrl.errors import BadInput
from socialrl.worlds import PLAYING, World

OUTCOMES = ("terminated", "truncated", "cut short")
TERMINATED, TRUNCATED, CUT_SHORT = 1, 2, 3
FIRST_AUDIT = 32


class GymnasiumWorld(World):
    """`at_limit` is the outcome of a game that reaches `max_turns`, or None if none should.

    Trial games are played at random, and a learner goes where they did not. So games 32, 64, 128
    and so on are audited: played again in a new copy of the environment, where they must agree.
    """

    def __init__(self, name: str, instance: Instance, max_turns: int, at_limit: int | None) -> None:
        self.name, self.instance = name, instance
        self.max_turns, self.at_limit = max_turns, at_limit
        self.games, self.next_audit = 0, FIRST_AUDIT
        self.audited: Episode | None = None

    @property
    def env(self) -> Any:
        return self.instance.env

    def reset(self, seed: int) -> int:
        try:
            self.last = self.instance.reset(seed)
        except BadInput as error:
            raise self._refusal(error) from None
        self.games, self.turn, self.audited = self.games + 1, 0, None
        if self.games == self.next_audit and self.instance.handling.checked:
            self.audited = Episode(int(seed), [], [self.last])
            self.next_audit *= 2
        return 0

    def step(self, action: int) -> tuple[float, int, bool]:
        try:
            step = self.last = self.instance.step(action)
        except BadInput as error:
            raise self._refusal(error) from None
        self.turn += 1
        outcome = TERMINATED if step.terminated else TRUNCATED if step.truncated else PLAYING
        if outcome == PLAYING and self.turn >= self.max_turns:
            if self.at_limit is None:
                raise self._refusal(f"a game outlasted its {self.turn} turns. Set world.turns.")
            outcome = self.at_limit
        if self.audited:
            self.audited.actions.append(int(action))
            self.audited.steps.append(step)
            if outcome != PLAYING:
                self._audit(self.audited)
        return step.reward, outcome, step.terminated

    def observe(self, seen: np.ndarray) -> None:
        seen[:] = self.last.values

    def _audit(self, episode: Episode) -> None:
        with closing(Instance(self.instance.make, self.instance.handling)) as copy:
            difference = copy.difference(episode)
        if difference:
            raise self._refusal(
                f"game {self.games} came out differently in a new copy of it ({difference}). "
                "Either it depends on earlier games, which world.fresh = true prevents, or some "
                "of its chance does not come from the seed."
            )

    def _refusal(self, reason: object) -> BadInput:
        return BadInput(f"world: in {self.name}, {reason}")

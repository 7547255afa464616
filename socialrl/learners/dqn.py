"""The LSTM-DQN of Gelpi, Tang and Cunningham (2022): replay of sequences after each game.

The network is run by one of two engines; the loss and everything else is here, once.
"""

from typing import NamedTuple, Protocol

import numpy as np

from socialrl.compiled import Dice, Record, inline, kernel, part_like
from socialrl.learners.algebra import Adam
from socialrl.learners.base import Learner, Policy, Schedule, first_best, scheduled
from socialrl.learners.batch import LATER, LATER_ONLINE, NOW, Batch
from socialrl.learners.experience import GameLog
from socialrl.learners.imitation import Imitation
from socialrl.learners.replay import Replay
from socialrl.learners.targets import (
    TdMethod,
    has_target,
    n_step_target,
    penalty_slope,
    turns_ahead,
)


class Engine(Protocol):
    """Runs the network on batches, and trains it."""

    @property
    def adam(self) -> Adam: ...

    def predict(self, which: int, batch: Batch, q: np.ndarray) -> None:
        """Write one set of Q-values into `q[which]`, for the steps that are wanted."""

    def backward(self, batch: Batch) -> None:
        """Add to the gradient, from `batch.dq` and the last `predict`."""

    def descend(self) -> None: ...

    def copy_to_target(self) -> None: ...


class Method(Record):
    double: bool
    huber: bool
    updates_per_game: int
    target_every: int


@inline
def weigh_rows(batch: Batch) -> None:
    """The loss is a mean over the scored turns, each times its sequence's relative importance."""
    scored, most_important = 0, 0.0
    for row in range(batch.first_scored_row(), batch.end_row()):
        scored += batch.is_real(row)
    for k in range(batch.shape.sequences):
        most_important = max(most_important, batch.importance[k])
    for step in range(batch.now.first_wanted, batch.now.steps):
        for k in range(batch.width):
            row = step * batch.width + k
            share = batch.importance[k] / most_important / scored
            batch.weights[row] = share if batch.is_real(row) else 0.0


@kernel
def td_gradient(
    td: TdMethod, huber: bool, batch: Batch, moves: np.ndarray, values: np.ndarray, chooser: int
) -> None:
    """Set `batch.dq` to the derivative of the TD loss. `values[chooser]` picks the later action."""
    q, later_q = values[NOW], values[LATER]
    weigh_rows(batch)
    for step in range(batch.now.first_wanted, batch.now.steps):
        for k in range(batch.width):
            row = step * batch.width + k
            place = batch.places[row]
            batch.surprise[row] = np.nan
            for action in range(q.shape[1]):
                batch.dq[row, action] = 0
            if batch.weights[row] == 0 or td.td_weight == 0 or not has_target(moves[place], td):
                continue
            turns = turns_ahead(moves, place, batch.ends[k], td)
            later = batch.later_row(row, turns)
            later_value = later_q[later, first_best(values[chooser, later])]
            action = batch.actions[row]
            td_error = q[row, action] - n_step_target(moves, place, turns, later_value, td)
            batch.dq[row, action] = (
                batch.weights[row] * td.td_weight * penalty_slope(td_error, huber)
            )
            batch.surprise[row] = abs(td_error)


@part_like(Learner)
class Dqn(NamedTuple):
    policy: Policy
    explore: Schedule
    softness: Schedule
    engine: Engine
    method: Method
    td: TdMethod
    imitation: Imitation
    replay: Replay
    batch: Batch
    q: np.ndarray  # Three sets of Q-values for the batch.

    def temperature(self, game: int) -> float:
        return scheduled(self.softness, game)

    def learn_game(self, log: GameLog, dice: Dice) -> None:
        start = self.replay.remember(log)
        self.imitation.value_game(log, self.replay.teacher_q[start:])
        self.imitation.end_game(log)
        weight = self.imitation.weigh(log.now.game)
        self.td.pseudo_reward = weight if self.td.shaping else 0.0
        for _ in range(self.method.updates_per_game):
            self.replay.draw(self.batch, self.td, dice)
            self.find_gradient()
            self.engine.descend()
            if self.replay.priorities.how.exponent:
                self.replay.reprioritise(self.batch)
        if (log.now.game + 1) % self.method.target_every == 0:
            self.engine.copy_to_target()

    def find_gradient(self) -> None:
        batch, replay = self.batch, self.replay
        if self.td.td_weight:
            self.engine.predict(LATER, batch, self.q)
            if self.method.double:
                self.engine.predict(LATER_ONLINE, batch, self.q)
        self.engine.predict(NOW, batch, self.q)
        chooser = LATER_ONLINE if self.method.double else LATER
        td_gradient(self.td, self.method.huber, batch, replay.moves, self.q, chooser)
        if self.imitation.weighting.has_loss:
            self.imitation.add_gradients(batch, replay.moves, replay.teacher_q, self.q[NOW])
        self.engine.backward(batch)

"""Q-learning (Watkins and Dayan 1992) on a table, which may be tile-coded."""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, kernel, part, part_like
from socialrl.errors import BadInput, suggest
from socialrl.learners.base import Exploration, Learner, Schedule, Tuning, first_best, scheduled
from socialrl.learners.experience import GameLog
from socialrl.learners.imitation import Imitation
from socialrl.learners.targets import TdMethod, has_target, n_step_target, turns_ahead
from socialrl.learners.tiles import DEFAULT_ROWS, Tiles, move_toward
from socialrl.learners.value_learner import SHARED_RATES, ValueLearnerSettings
from socialrl.settings import in_brackets
from socialrl.storage import Arrays
from socialrl.worlds import PLAYING, Spaces
from socialrl.worlds.encoding import ExactSpaces


@part
class QTable(NamedTuple):
    tiles: Tiles
    table: np.ndarray

    def begin(self) -> None:
        """A table has no memory to clear."""

    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        self.tiles.read(self.table, seen, q)

    def to_arrays(self) -> Arrays:
        return {"table": self.table.copy()}

    def from_arrays(self, arrays: Arrays) -> None:
        self.table[:] = arrays["table"]


@part_like(Learner)
class QLearning(NamedTuple):
    """Each value moves down the losses' gradient. The TD loss is half the squared error."""

    policy: QTable
    explore: Schedule
    softness: Schedule
    rate: float
    td: TdMethod
    imitation: Imitation
    cells: np.ndarray
    q: np.ndarray
    teacher_q: np.ndarray

    def temperature(self, game: int) -> float:
        return scheduled(self.softness, game)

    def learn_turn(self, log: GameLog) -> None:
        if log.now.turn == 0:
            weight = self.imitation.weigh(log.now.game)
            self.td.pseudo_reward = weight if self.td.shaping else 0.0
        if self.imitation.weighting.has_loss:
            self.imitate(log)
        if self.td.td_weight:
            update_due_turns(self.policy, self.td, self.rate, log, self.cells, self.q)

    def learn_game(self, log: GameLog, dice: Dice) -> None:
        self.imitation.end_game(log)

    def imitate(self, log: GameLog) -> None:
        turn, imitation = log.now.turn, self.imitation
        imitation.value_turn(log, turn, self.teacher_q)
        self.policy.evaluate(log.seen[turn], self.q)
        imitation.find_gradient(log.turns[turn], self.q, self.teacher_q)
        self.policy.tiles.copy_cells(log.seen[turn], self.cells)
        for action in range(len(self.q)):
            if imitation.dq[action]:
                target = self.q[action] - imitation.weighting.weight * imitation.dq[action]
                move_toward(self.policy.table, self.cells, action, target, self.rate)


@kernel
def update_due_turns(
    policy: QTable, td: TdMethod, rate: float, log: GameLog, cells: np.ndarray, q: np.ndarray
) -> None:
    """A turn is due once `n_step` rewards have followed it, or its game has ended."""
    played = log.now.turn + 1
    oldest = played - td.n_step
    for first in range(max(0, oldest), oldest + 1 if log.now.outcome == PLAYING else played):
        turn = log.turns[first]
        if has_target(turn, td):
            turns = turns_ahead(log.turns, first, played, td)
            policy.tiles.copy_cells(log.seen[first], cells)
            policy.evaluate(log.seen[first + turns], q)
            target = n_step_target(log.turns, first, turns, q[first_best(q)], td)
            move_toward(policy.table, cells, turn.action, target, rate * td.td_weight)


class SteadyExploration(Exploration):
    start: float = Field(0.1, ge=0, le=1)
    """The chance of a random action in the first game."""


class QLearningSettings(ValueLearnerSettings):
    """Q-learning on a table, updated after every turn."""

    kind: str = "q-learning"
    learning_rate: float = Field(0.2, gt=0, le=1)
    """The step toward each target, shared among the tilings."""
    tilings: int = Field(1, ge=1, le=256)
    """Shifted copies of the grid. 1 is a plain table."""
    edges: dict[str, tuple[float, ...]] = {}
    """Where to cut a feature into bins, by name, in place of the world's suggestion."""
    rows: int = Field(DEFAULT_ROWS, ge=1, le=2**24)
    """The table's largest size, rounded up to a power of two."""
    hashed: bool = False
    """Let states share rows when there are more than `rows`. Otherwise a full plain table stops
    the run. A Gymnasium world also needs `states = "binned"`."""
    explore: SteadyExploration = SteadyExploration()

    rates = SHARED_RATES

    def check(self, spaces: Spaces, folder: Path) -> None:
        for name, edges in self.edges.items():
            if name not in spaces.names:
                raise BadInput(
                    f"learner.edges.{name}: unknown feature. {suggest(name, spaces.names)}"
                )
            _, low, high, *_ = spaces.features[spaces.names.index(name)]
            if any(a >= b for a, b in pairwise((low, *edges, high))):
                raise BadInput(
                    f"learner.edges.{name}: found {list(edges)}, but edges should rise "
                    f"and lie between {low:g} and {high:g}."
                )

    def confidence_tiles(self, spaces: Spaces) -> Tiles:
        if self.tilings == 1 and not self.hashed:
            spaces = ExactSpaces(**vars(spaces))
        return Tiles.new(spaces, self.edges, self.tilings, self.rows)

    def policy(self, spaces: Spaces, folder: Path, key: int = 0) -> QTable:
        tiles = self.confidence_tiles(spaces)
        return QTable(tiles, tiles.new_table(len(spaces.actions)))

    def build(self, spaces: Spaces, folder: Path, key: int, games: int) -> QLearning:
        return QLearning(
            policy=self.policy(spaces, folder),
            explore=self.epsilon(range(games)),
            softness=self.softness(range(games)),
            rate=float(self.learning_rate),
            td=self.td_method(),
            imitation=self.no_imitation(spaces),
            cells=np.zeros(self.tilings, np.int64),
            q=np.zeros(len(spaces.actions), np.float32),
            teacher_q=np.zeros(len(spaces.actions), np.float32),
        )

    def retune(self, learner: QLearning, tuning: Tuning) -> QLearning:
        return self.retuned(learner, tuning)._replace(rate=float(self.learning_rate))

    def inputs(self, spaces: Spaces) -> list[Any]:
        return [
            feature
            for feature in spaces.features
            if self.edges.get(feature.name, feature.edges) != ()
        ]

    def microseconds(self, spaces: Spaces) -> tuple[float, float]:
        return 0.1 + 0.02 * self.tilings, 0

    def describe(self) -> str:
        table = "a table" if self.tilings == 1 else f"{self.tilings} tilings"
        sharing = ", which states could share" if self.hashed else ""
        bins = in_brackets({"edges": self.dump()["edges"]})
        return (
            f"Q-learning on {table}{bins} of up to {self.rows:,} rows{sharing}, with a learning "
            "rate of "
            f"{self.learning_rate:g} and a discount of {self.discount:g}; {self.describe_shared()}"
        )

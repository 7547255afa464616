"""Q-learning (Watkins and Dayan 1992) on a table, which may be tile-coded."""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import kernel, part, part_like
from socialrl.errors import BadInput, suggest
from socialrl.learners.base import Exploration, Learner, LearnerSettings, Schedule, td_target
from socialrl.learners.experience import GameLog
from socialrl.learners.tiles import DEFAULT_ROWS, Tiles, move_toward
from socialrl.settings import in_brackets
from socialrl.storage import Arrays
from socialrl.worlds import Spaces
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
    policy: QTable
    explore: Schedule
    rate: float
    discount: float
    previous: np.ndarray
    next_q: np.ndarray

    @kernel
    def learn_turn(self, log: GameLog) -> None:
        turn = log.turns[log.now.turn]
        self.policy.tiles.copy_cells(log.seen[log.now.turn], self.previous)
        self.policy.evaluate(log.seen[log.now.turn + 1], self.next_q)
        next_value = self.next_q[0]
        for value in self.next_q:
            next_value = max(next_value, value)
        target = td_target(turn.reward, self.discount, next_value, turn.terminal)
        move_toward(self.policy.table, self.previous, turn.action, target, self.rate)


class SteadyExploration(Exploration):
    start: float = Field(0.1, ge=0, le=1)
    """The chance of a random action in the first game."""


class QLearningSettings(LearnerSettings):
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

    rates = ("learning_rate", "discount", "explore")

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
            self.policy(spaces, folder),
            self.explore.schedule(range(games)),
            float(self.learning_rate),
            float(self.discount),
            np.zeros(self.tilings, np.int64),
            np.zeros(len(spaces.actions), np.float32),
        )

    def retune(self, learner: QLearning, games: range) -> QLearning:
        return learner._replace(
            explore=self.explore.schedule(games),
            rate=float(self.learning_rate),
            discount=float(self.discount),
        )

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
        bins = in_brackets({"edges": self.dump()["edges"]})
        return (
            f"Q-learning on {table}{bins} of up to {self.rows:,} rows, with a learning rate of "
            f"{self.learning_rate:g} and a discount of {self.discount:g}; {self.explore.describe()}"
        )

"""The LSTM-DQN of Gelpi, Tang and Cunningham (2022): replay of sequences after each game.

The network is run by one of two engines; the loss and everything else is here, once.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl import plugins
from socialrl.compiled import Dice, Record, kernel, part_like
from socialrl.errors import BadInput
from socialrl.learners.algebra import Adam
from socialrl.learners.base import (
    Exploration,
    Learner,
    LearnerSettings,
    Policy,
    Schedule,
    td_target,
)
from socialrl.learners.compiled_engine import CompiledEngine
from socialrl.learners.experience import GameLog
from socialrl.learners.lstm import CARRIED, Lstm
from socialrl.learners.replay import WHOLE_GAME, Batch, Extent, Replay
from socialrl.settings import Games
from socialrl.worlds import Spaces
from socialrl.worlds.encoding import Encoder

MAX_GIGABYTES = 8


class Engine(Protocol):
    """Runs the network on batches, and trains it."""

    @property
    def adam(self) -> Adam: ...

    def predict(self, use_target: bool, batch: Batch, shift: int, q: np.ndarray) -> None:
        """Write the Q-values of the batch's rows, or of those `shift` steps later, into `q`."""

    def backward(self, batch: Batch) -> None:
        """Add to the gradient, from `batch.errors` and the last `predict`."""

    def descend(self) -> None: ...

    def copy_to_target(self) -> None: ...


class Method(Record):
    discount: float
    double: bool
    huber: bool
    updates_per_game: int
    target_every: int


@kernel
def td_errors(
    method: Method,
    batch: Batch,
    moves: np.ndarray,
    q: np.ndarray,
    next_q: np.ndarray,
    chooser: np.ndarray,
) -> None:
    """Set `batch.errors` to the derivative of the mean loss. `chooser` picks the next action."""
    rows = range(batch.extent.first_scored * batch.width, batch.extent.steps * batch.width)
    scored = 0
    for row in rows:
        scored += batch.is_real(row)
    for row in rows:
        move, choice = moves[batch.places[row]], 0
        for action in range(q.shape[1]):
            choice = action if chooser[row, action] > chooser[row, choice] else choice
        target = td_target(move.reward, method.discount, next_q[row, choice], move.terminal)
        miss = q[row, move.action] - target
        slope = min(max(miss, -1.0), 1.0) if method.huber else 2 * miss
        batch.errors[row] = slope / scored if batch.is_real(row) else 0.0


@part_like(Learner)
class Dqn(NamedTuple):
    policy: Policy
    explore: Schedule
    engine: Engine
    method: Method
    replay: Replay
    batch: Batch
    q: np.ndarray  # Three sets of Q-values for the batch.

    def learn_game(self, log: GameLog, dice: Dice) -> None:
        self.replay.remember(log)
        for _ in range(self.method.updates_per_game):
            self.replay.draw(self.batch, dice)
            self.find_gradient()
            self.engine.descend()
        if (log.now.game + 1) % self.method.target_every == 0:
            self.engine.copy_to_target()

    def find_gradient(self) -> None:
        q, next_q, chooser = self.q[0], self.q[1], self.q[2 if self.method.double else 1]
        self.engine.predict(True, self.batch, 1, next_q)
        if self.method.double:
            self.engine.predict(False, self.batch, 1, chooser)
        self.engine.predict(False, self.batch, 0, q)
        td_errors(self.method, self.batch, self.replay.moves, q, next_q, chooser)
        self.engine.backward(self.batch)


class DqnSettings(LearnerSettings):
    """An LSTM and a linear layer, trained on replayed sequences after each game."""

    kind: str = "lstm-dqn"
    engine: Literal["compiled", "torch"] = "compiled"
    """What runs the network. Both compute the same thing; `compiled` is faster."""
    device: str = "cpu"
    """With `engine = "torch"`: a torch device, such as `cuda` or `mps`."""
    network: str | None = None
    """With `engine = "torch"`: your own module, as `module:Name`."""
    hidden: int = Field(32, ge=1, le=4096)
    """LSTM units."""
    window: Annotated[int, Field(ge=1, le=10_000)] | Literal["game"] = 5
    """Turns in a replayed sequence, read from a blank memory; `"game"` replays whole games."""
    memory: Literal["window", "carried"] = "window"
    """In play, `window` reads the last turns from a blank memory, just as training does. `carried`
    keeps one memory through the game, which training on windows does not prepare it for."""
    loss_on: Literal["last", "every"] = "last"
    """Which turns of a window are trained. Whole games always train every turn."""
    loss: Literal["squared", "huber"] = "squared"
    """The penalty on a TD error."""
    double: bool = False
    """Double Q-learning: the online network picks the action that the target network values."""
    batch: int = Field(32, ge=1, le=65_536)
    """Sequences in each update."""
    updates_per_game: int = Field(1, ge=1, le=1000)
    """Updates after each game."""
    learning_rate: float = Field(1e-4, gt=0)
    """Adam's step size."""
    weight_decay: float = Field(0, ge=0)
    """Adam's L2 penalty."""
    replay_games: int = Field(1000, ge=1, le=10_000_000)
    """Games kept for replay; the oldest leaves first."""
    target_every: Games = 20
    """Games between copies to the target network."""
    explore: Exploration = Exploration()

    rates = (
        *("learning_rate", "weight_decay", "discount", "explore"),
        *("loss", "double", "updates_per_game", "target_every"),
    )

    @model_validator(mode="after")
    def _engine_fits(self) -> Self:
        if self.engine == "compiled" and (self.network or self.device != "cpu"):
            raise ValueError('a network or device of your own needs engine = "torch"')
        return self

    def check(self, spaces: Spaces, folder: Path) -> None:
        encoder = Encoder.new(spaces)
        steps = spaces.max_turns if self.window == "game" else self.window
        per_turn = 24 + 8 * len(encoder.slots)
        needs = {
            "replay_games": self.replay_games * (spaces.max_turns + 1) * per_turn,
            "hidden": 80 * self.hidden * (encoder.inputs + self.hidden),
            "batch": self.batch * (steps + 1) * (28 * self.hidden + per_turn),
        }
        if (gigabytes := sum(needs.values()) / 1e9) > MAX_GIGABYTES:
            key = max(needs, key=needs.__getitem__)
            raise BadInput(
                f"learner.{key}: with {getattr(self, key)}, one run in this world needs "
                f"{gigabytes:.0f} GB, and the limit is {MAX_GIGABYTES} GB."
            )
        if self.engine == "torch":
            from socialrl.learners.torch_engine import check

            sizes = encoder.inputs, self.hidden, len(spaces.actions)
            check(self._network(folder), *sizes, self.device)

    def _network(self, folder: Path) -> Any:
        reference = self.network or "socialrl.learners.torch_network:QNetwork"
        return plugins.load(reference, folder, "learner.network")

    def policy(self, spaces: Spaces, folder: Path, key: int = 0) -> Any:
        encoder = Encoder.new(spaces)
        window = CARRIED if self.memory == "carried" or self.window == "game" else self.window
        lstm = Lstm.new(encoder, self.hidden, len(spaces.actions), window)
        # torch's own starting distribution, drawn here so that both engines start alike.
        random, reach = np.random.default_rng(key), self.hidden**-0.5
        start = {
            name: random.uniform(-reach, reach, like.shape)
            for name, like in lstm.to_arrays().items()
        }
        lstm.from_arrays(start)
        if self.engine == "compiled":
            return lstm
        from socialrl.learners.torch_engine import TorchPolicy

        make = partial(self._network(folder), encoder.inputs, self.hidden, len(spaces.actions))
        policy = TorchPolicy(encoder, make, self.device, key, window)
        if not self.network:
            policy.from_arrays(lstm.to_arrays())
        return policy

    def build(self, spaces: Spaces, folder: Path, key: int, games: int) -> Dqn:
        policy = self.policy(spaces, folder, key)
        extent = Extent(
            sequences=self.batch,
            window=WHOLE_GAME if self.window == "game" else self.window,
            every_step=self.window == "game" or self.loss_on == "every",
        )
        batch = Batch.new(extent, spaces.max_turns, len(policy.encoder.slots))
        adam = Adam.of(self, rate=self.learning_rate, steps=0)
        engine: Engine
        if self.engine == "compiled":
            engine = CompiledEngine.new(policy, batch, adam)
        else:
            from socialrl.learners.torch_engine import TorchEngine

            engine = TorchEngine(policy, adam, key)
        return Dqn(
            policy,
            self.explore.schedule(range(games)),
            engine,
            Method.of(self, huber=self.loss == "huber"),
            Replay.new(policy.encoder, self.replay_games, spaces.max_turns),
            batch,
            np.zeros((3, len(batch.places), len(spaces.actions)), np.float32),
        )

    def retune(self, learner: Dqn, games: range) -> Dqn:
        adam = learner.engine.adam
        adam.rate, adam.weight_decay = self.learning_rate, self.weight_decay
        method = Method.of(self, huber=self.loss == "huber")
        return learner._replace(explore=self.explore.schedule(games), method=method)

    def microseconds(self, spaces: Spaces) -> tuple[float, float]:
        steps = spaces.max_turns if self.window == "game" else self.window
        step = 0.2 * max(1, self.hidden / 32) ** 2
        turn = step * (steps if self.memory == "window" and self.window != "game" else 1)
        update = 1.5 * step * steps * self.batch
        if self.engine == "torch":
            turn, update = turn + 100, update + 3000
        return turn, update * self.updates_per_game

    def describe(self) -> str:
        name = "a double deep Q-network" if self.double else "a deep Q-network"
        network = f"the network {self.network}" if self.network else "an LSTM and a linear layer"
        count = self.updates_per_game
        updates = "one Adam update" if count == 1 else f"{count} Adam updates"
        decay = f", weight decay {self.weight_decay:g}" if self.weight_decay else ""
        if self.window == "game":
            replayed, play = "whole games", "carried its memory through each game"
        else:
            trained = "every turn" if self.loss_on == "every" else "the last turn"
            replayed = f"{self.window}-turn sequences (trained on {trained})"
            play = f"read its last {self.window} turns from a blank memory"
            if self.memory == "carried":
                play = "carried its memory through each game"
        return (
            f"{name} with {network} ({self.hidden} units), which after each game made {updates} "
            f"(learning rate {self.learning_rate:g}{decay}, discount {self.discount:g}, "
            f"{self.loss} loss) on {self.batch} {replayed} drawn from the last "
            f"{self.replay_games:,} games, with a target network copied every "
            f"{self.target_every:,} games; in play it {play}, and {self.explore.describe()}"
        )

"""The LSTM-DQN's settings, and building it from them."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl import plugins
from socialrl.errors import BadInput
from socialrl.learners.algebra import Adam
from socialrl.learners.base import Tuning
from socialrl.learners.batch import WHOLE_GAME, Batch, Shape, most_steps
from socialrl.learners.cells import CELLS
from socialrl.learners.compiled_engine import CompiledEngine
from socialrl.learners.dqn import Dqn, Engine, Method
from socialrl.learners.network import CARRIED, Network
from socialrl.learners.priorities import Prioritising
from socialrl.learners.replay import Replay
from socialrl.learners.torch_parts import TorchEngine, TorchPolicy
from socialrl.learners.value_learner import SHARED_RATES, ValueLearnerSettings
from socialrl.settings import Games, Probability, Settings
from socialrl.worlds import Spaces
from socialrl.worlds.encoding import Encoder

MAX_GIGABYTES = 8


class Priority(Settings):
    exponent: Probability = 0
    """How much more often a turn with a large TD error is replayed. DQfD uses 0.4."""
    correction: Probability = 0.6
    """The exponent of the importance weights that make up for that. 1 does so fully."""
    teacher_bonus: float = Field(0, ge=0)
    """Added to the size of the TD error of a teacher's turns. DQfD uses 1."""


class LastingBuffer(Settings):
    games: int = Field(0, ge=0, le=10_000_000)
    """The first so many of a teacher's whole games are kept apart, and never overwritten."""
    share: float = Field(0.25, gt=0, le=1)
    """Their share of each batch, such as 0.00390625 for 1/256."""


class DqnSettings(ValueLearnerSettings):
    """An LSTM or another cell, and a linear layer, trained on replayed turns after each game."""

    kind: str = "lstm-dqn"
    engine: Literal["compiled", "torch"] = "compiled"
    """What runs the network. Both compute the same thing; `compiled` is faster."""
    device: str = "cpu"
    """With `engine = "torch"`: a torch device, such as `cuda` or `mps`."""
    network: str | None = None
    """With `engine = "torch"`: your own module, as `module:Name`."""
    cell: Literal["lstm", "gru", "rnn", "none"] = "lstm"
    """The layer that remembers. `none` is a feed-forward layer, which has no memory."""
    hidden: int = Field(32, ge=1, le=4096)
    """Units in that layer."""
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
    priority: Priority = Priority()
    demonstrations: LastingBuffer = LastingBuffer()

    rates = (*SHARED_RATES, "weight_decay", "loss", "double", "updates_per_game", "target_every")

    @model_validator(mode="after")
    def _engine_fits(self) -> Self:
        if self.engine == "compiled" and (self.network or self.device != "cpu"):
            raise ValueError('a network or device of your own needs engine = "torch"')
        if self.network and self.cell != "lstm":
            raise ValueError("give a `cell` or a `network` of your own, not both")
        return self

    def check(self, spaces: Spaces, folder: Path) -> None:
        encoder = Encoder.new(spaces)
        steps = most_steps(self._shape(), spaces.max_turns)
        per_turn = 40 + 8 * len(encoder.slots) + 4 * len(spaces.actions)
        needs = {
            "replay_games": self.replay_games * (spaces.max_turns + 1) * per_turn,
            "demonstrations": self.demonstrations.games * (spaces.max_turns + 1) * per_turn,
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

    def require_device(self) -> None:
        if self.device != "cpu":
            from socialrl.learners.torch_devices import trouble_with

            if trouble := trouble_with(self.device):
                raise BadInput(f"learner.device: torch cannot use {self.device!r} here: {trouble}")

    def _shape(self) -> Shape:
        every_step = self.window == "game" or self.loss_on == "every"
        window = WHOLE_GAME if self.window == "game" else self.window
        return Shape(
            sequences=self.batch,
            # With no memory, the turns that lead up to the trained one make no difference.
            window=1 if self.cell == "none" and not every_step else window,
            every_step=every_step,
            n_step=self.n_step,
        )

    def _network(self, folder: Path) -> Any:
        if self.network:
            return plugins.load(self.network, folder, "learner.network")
        from socialrl.learners.torch_network import QNetwork

        return partial(QNetwork, cell=self.cell)

    def policy(self, spaces: Spaces, folder: Path, key: int = 0) -> Any:
        encoder = Encoder.new(spaces)
        window = CARRIED if self.memory == "carried" or self.window == "game" else self.window
        if self.cell == "none":
            window = CARRIED  # It has nothing to carry, and need read each turn only once.
        network = Network.new(encoder, CELLS[self.cell], self.hidden, len(spaces.actions), window)
        # torch's own starting distribution, drawn here so that both engines start alike.
        random, reach = np.random.default_rng(key), self.hidden**-0.5
        start = {
            name: random.uniform(-reach, reach, like.shape)
            for name, like in network.to_arrays().items()
        }
        network.from_arrays(start)
        if self.engine == "compiled":
            return network
        from socialrl.learners.torch_engine import TorchNetwork

        make = partial(self._network(folder), encoder.inputs, self.hidden, len(spaces.actions))
        module = TorchNetwork(make, self.device, key, is_users=bool(self.network))
        policy = TorchPolicy.new(encoder, module, len(spaces.actions), window)
        if not self.network:
            policy.from_arrays(network.to_arrays())
        return policy

    def build(self, spaces: Spaces, folder: Path, key: int, games: int) -> Dqn:
        policy = self.policy(spaces, folder, key)
        batch = Batch.new(
            self._shape(), spaces.max_turns, len(policy.encoder.slots), len(spaces.actions)
        )
        adam = Adam.of(self, rate=self.learning_rate, steps=0)
        q = np.zeros((3, *batch.dq.shape), np.float32)
        engine: Engine
        if self.engine == "compiled":
            engine = CompiledEngine.new(policy, CELLS[self.cell], batch, adam)
        else:
            engine = TorchEngine.new(policy, batch, q, adam)
        lasting, how = self.demonstrations, Prioritising.of(self.priority, highest=1)
        return Dqn(
            policy=policy,
            explore=self.epsilon(range(games)),
            softness=self.softness(range(games)),
            engine=engine,
            method=Method.of(self, huber=self.loss == "huber"),
            td=self.td_method(),
            imitation=self.no_imitation(spaces),
            replay=Replay.new(
                policy.encoder, spaces, self.replay_games, lasting.games, lasting.share, how
            ),
            batch=batch,
            q=q,
        )

    def retune(self, learner: Dqn, tuning: Tuning) -> Dqn:
        adam = learner.engine.adam
        adam.rate, adam.weight_decay = self.learning_rate, self.weight_decay
        method = Method.of(self, huber=self.loss == "huber")
        return self.retuned(learner, tuning)._replace(method=method)

    def microseconds(self, spaces: Spaces) -> tuple[float, float]:
        steps = spaces.max_turns if self.window == "game" else self.window
        step = 0.2 * max(1, self.hidden / 32) ** 2
        turn = step * (steps if self.memory == "window" and self.window != "game" else 1)
        update = 1.5 * step * steps * self.batch
        if self.engine == "torch":
            turn, update = turn + 30, update + 1000
        return turn, update * self.updates_per_game

    def describe(self) -> str:
        name = "a double deep Q-network" if self.double else "a deep Q-network"
        layers = f"{CELLS[self.cell].words} and a linear layer"
        network = f"the network {self.network}" if self.network else layers
        engine = f", run by torch on {self.device}" if self.engine == "torch" else ""
        count = self.updates_per_game
        updates = "one Adam update" if count == 1 else f"{count} Adam updates"
        decay = f", weight decay {self.weight_decay:g}" if self.weight_decay else ""
        if self.window == "game":
            replayed, play = "whole games", "carried its memory through each game"
        else:
            trained = "every turn" if self.loss_on == "every" else "the last turn"
            replayed = f"sequences of {self.window} turns (trained on {trained})"
            play = f"read its last {self.window} turns from a blank memory"
            if self.memory == "carried":
                play = "carried its memory through each game"
        if self.cell == "none":
            play = "saw only the present turn"
        return (
            f"{name} with {network} ({self.hidden} units{engine}). "
            f"After each game it made {updates} "
            f"(learning rate {self.learning_rate:g}{decay}, discount {self.discount:g}, "
            f"{self.loss} loss) on {self.batch} {replayed} drawn from the last "
            f"{self.replay_games:,} games, with a target network copied every "
            f"{self.target_every:,} games. In play it {play}; {self._describe_replay()}"
            f"{self.describe_shared()}"
        )

    def _describe_replay(self) -> str:
        text, priority, lasting = "", self.priority, self.demonstrations
        if priority.exponent:
            text += f"replay was prioritised{priority.in_brackets()}; "
        if lasting.games:
            text += (
                f"the first {lasting.games:,} of a teacher's games were kept for good, and gave "
                f"{100 * lasting.share:.3g}% of each batch; "
            )
        return text

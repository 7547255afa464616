"""The compiled loop's side of the torch engine. It does not import torch, which is slow to load.

These parts fill arrays and call out to `torch_engine.py`, which reads them.
"""

from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import kernel, part
from socialrl.compiled.callbacks import Callback
from socialrl.learners.algebra import Adam
from socialrl.learners.batch import Batch
from socialrl.learners.network import CARRIED
from socialrl.storage import Arrays
from socialrl.worlds.encoding import Encoder


@part
class TorchPolicy(NamedTuple):
    """A torch module, with the methods of `network.Network`.

    A module's memory can be anything, so a CARRIED one is forgotten in all lanes at once.
    """

    encoder: Encoder
    window: int
    begun: np.ndarray  # For each lane: whether its game has had its first observation.
    remembers: np.ndarray  # One flag: whether the module's last memory still holds.
    recent: np.ndarray  # The inputs: [turn, lane, input].
    q: np.ndarray  # [lane, action]
    indices: np.ndarray
    values: np.ndarray
    run: Callback

    @classmethod
    def new(
        cls, encoder: Encoder, network: Any, actions: int, window: int, lanes: int = 1
    ) -> "TorchPolicy":
        from socialrl.learners.torch_engine import Player

        recent = np.zeros((max(1, window), lanes, encoder.inputs), np.float32)
        q, slots = np.zeros((lanes, actions), np.float32), len(encoder.slots)
        flags = np.zeros(lanes, np.bool_), np.zeros(1, np.bool_)
        pairs = np.zeros(slots, np.int32), np.zeros(slots, np.float32)
        run = Callback.to(Player(network, recent, q).run)
        return cls(encoder, window, *flags, recent, q, *pairs, run)

    @property
    def network(self) -> Any:
        return self.run.owner.network

    @property
    def module(self) -> Any:
        return self.network.module

    def with_lanes(self, lanes: int) -> "TorchPolicy":
        return self.new(self.encoder, self.network, self.q.shape[1], self.window, lanes)

    def starts_games_together(self) -> bool:
        return self.window == CARRIED

    def forget(self, lane: int) -> None:
        self.begun[lane] = self.remembers[0] = False

    def see(self, lane: int, seen: np.ndarray) -> None:
        """As in replay, a game's first observation stands in for the turns before it."""
        recent, last = self.recent, len(self.recent) - 1
        for turn in range(last + 1):
            inputs = recent[turn, lane]
            if turn < last and self.begun[lane]:
                for index, value in enumerate(recent[turn + 1, lane]):
                    inputs[index] = value
            else:
                self.encoder.expand(seen, self.indices, self.values, inputs)
        self.begun[lane] = True

    def think(self) -> None:
        self.run.call(int(self.remembers[0]))
        self.remembers[0] = self.window == CARRIED

    def read(self, lane: int, q: np.ndarray) -> None:
        for action in range(len(q)):
            q[action] = self.q[lane, action]

    def begin(self) -> None:
        self.forget(0)

    @kernel
    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        self.see(0, seen)
        self.think()
        self.read(0, q)

    def recall(self) -> Arrays:
        return self.run.owner.recall()

    def to_arrays(self) -> Arrays:
        return self.network.to_arrays()

    def from_arrays(self, arrays: Arrays) -> None:
        self.network.from_arrays(arrays)

    def export_state(self) -> Arrays:
        return self.to_arrays()

    def import_state(self, arrays: Arrays) -> None:
        self.from_arrays(arrays)


@part
class TorchEngine(NamedTuple):
    """It serves only the batch and the Q-values that it was made with."""

    adam: Adam
    on_predict: Callback
    on_backward: Callback
    on_descend: Callback
    on_copy: Callback

    @classmethod
    def new(cls, policy: TorchPolicy, batch: Batch, q: np.ndarray, adam: Adam) -> "TorchEngine":
        from socialrl.learners.torch_engine import Trainer

        trainer = Trainer(policy.network, batch, policy.encoder.inputs, q, adam)
        steps = trainer.predict, trainer.backward, trainer.descend, trainer.copy_to_target
        return cls(adam, *map(Callback.to, steps))

    @property
    def trainer(self) -> Any:
        return self.on_predict.owner

    def predict(self, which: int, batch: Batch, q: np.ndarray) -> None:
        self.on_predict.call(which)

    def backward(self, batch: Batch) -> None:
        self.on_backward.call(0)

    def descend(self) -> None:
        self.on_descend.call(0)

    def copy_to_target(self) -> None:
        self.on_copy.call(0)

    def export_state(self) -> Arrays:
        return self.trainer.export_state()

    def import_state(self, arrays: Arrays) -> None:
        self.trainer.import_state(arrays)

"""The torch engine: any torch module as the network, on any device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from socialrl.errors import BadInput
from socialrl.learners.algebra import Adam
from socialrl.learners.batch import Batch, Reading
from socialrl.learners.network import CARRIED
from socialrl.storage import Arrays
from socialrl.worlds.encoding import Encoder


@contextmanager
def one_thread() -> Iterator[None]:
    """torch's sums depend on its thread count, and every core has a worker already."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def without_onednn() -> Iterator[None]:
    """Setting up oneDNN's LSTM takes longer than one turn's sums do."""
    enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.backends.mkldnn.enabled = enabled


def check(network: Callable[..., Any], inputs: int, hidden: int, actions: int, device: str) -> None:
    """Try the device and the network's calling convention, so that a run need not find out."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise BadInput(f"learner.device: torch cannot use {device!r} here: {reason}") from None
    try:
        with torch.random.fork_rng(devices=[]):
            q, _ = network(inputs, hidden, actions)(torch.zeros(3, 4, inputs), None)
        if q.shape != (3, 4, actions):
            raise ValueError(f"it gave Q-values of shape {tuple(q.shape)}")
    except Exception as error:
        raise BadInput(
            "learner.network: it should be made from (inputs, hidden, actions), and map "
            f"(inputs [turns, games, inputs], memory) to (Q-values, memory), but: {error}"
        ) from error


def _to_arrays(tensors: dict[str, torch.Tensor], prefix: str = "") -> Arrays:
    return {prefix + name: value.detach().cpu().numpy().copy() for name, value in tensors.items()}


def _to_tensors(arrays: Arrays, prefix: str = "") -> dict[str, torch.Tensor]:
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in names}


class TorchPolicy:
    def __init__(
        self, encoder: Encoder, make: Callable[[], Any], device: str, key: int, window: int
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(key)
            self.module = make().to(device).eval()
        self.encoder, self.device, self.window = encoder, device, window
        self.memory: Any = None
        self.recent: list[np.ndarray] = []

    def begin(self) -> None:
        self.memory, self.recent = None, []

    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        latest = self.encoder.dense(seen)
        if self.window == CARRIED:
            self.recent = [latest]
        else:  # As in replay, the first observation stands in for the turns before it.
            self.recent = [*self.recent[1:], latest] if self.recent else [latest] * self.window
            self.memory = None
        inputs = torch.from_numpy(np.array(self.recent)[:, None]).to(self.device)
        with one_thread(), without_onednn(), torch.inference_mode():
            values, self.memory = self.module(inputs, self.memory)
        q[:] = values.cpu().numpy()[-1, 0]

    def recall(self) -> Arrays:
        pieces = self.memory if isinstance(self.memory, tuple) else (self.memory,)
        named = zip(("hidden", "cell"), pieces, strict=False)
        return _to_arrays({name: piece.flatten() for name, piece in named if piece is not None})

    def to_arrays(self) -> Arrays:
        return _to_arrays(self.module.state_dict())

    def from_arrays(self, arrays: Arrays) -> None:
        self.module.load_state_dict(_to_tensors(arrays))

    export_state, import_state = to_arrays, from_arrays


class TorchEngine:
    def __init__(self, policy: TorchPolicy, adam: Adam, key: int) -> None:
        self.policy, self.target, self.key = policy, deepcopy(policy.module), key
        self.optimiser = torch.optim.Adam(policy.module.parameters(), fused=True)
        self.adam, self.updates = adam, 0

    @one_thread()
    def predict(self, use_target: bool, batch: Batch, reading: Reading, q: np.ndarray) -> None:
        width, steps = batch.width, int(reading.steps)
        rows = slice(reading.first * width, (reading.first + steps) * width)
        inputs = torch.zeros(steps * width, self.policy.encoder.inputs)
        indices = torch.from_numpy(batch.indices[rows]).long()
        inputs.scatter_add_(1, indices, torch.from_numpy(batch.values[rows]))
        inputs = inputs.view(steps, width, -1).to(self.policy.device)
        if reading is batch.later:
            with torch.no_grad():
                values, _ = (self.target if use_target else self.policy.module)(inputs, None)
        else:
            # Dropout and the like draw from a stream of this update's own, so resuming is exact.
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self.key + self.updates)
                values, _ = self.policy.module.train()(inputs, None)
            self.policy.module.eval()
        self.q = values.flatten(0, 1)
        q[: len(self.q)] = self.q.detach().cpu().numpy()

    @one_thread()
    def backward(self, batch: Batch) -> None:
        slopes = batch.dq[: batch.end_row()].copy()
        slopes[: batch.first_scored_row()] = 0
        self.q.backward(torch.from_numpy(slopes).to(self.policy.device))

    @one_thread()
    def descend(self) -> None:
        rates = {"lr": float(self.adam.rate), "weight_decay": float(self.adam.weight_decay)}
        self.optimiser.param_groups[0].update(rates)  # A phase may have changed them.
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.updates += 1

    def copy_to_target(self) -> None:
        self.target.load_state_dict(self.policy.module.state_dict())

    def export_state(self) -> Arrays:
        arrays = _to_arrays(self.target.state_dict(), "target.")
        for index, moments in self.optimiser.state_dict()["state"].items():
            arrays |= _to_arrays(moments, f"adam.{index}.")
        return arrays | {"updates": np.array(self.updates)}

    def import_state(self, arrays: Arrays) -> None:
        self.target.load_state_dict(_to_tensors(arrays, "target."))
        self.updates = int(arrays["updates"])
        indices = {int(name.split(".")[1]) for name in arrays if name.startswith("adam.")}
        state = {index: _to_tensors(arrays, f"adam.{index}.") for index in indices}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})

"""The torch engine: any torch module as the network, on any device."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from socialrl.errors import BadInput
from socialrl.learners.algebra import Adam
from socialrl.learners.batch import LATER, NOW, Batch
from socialrl.learners.torch_devices import (
    CPU,
    exact_cudnn,
    one_thread,
    seeded,
    trouble_with,
    without_onednn,
)
from socialrl.learners.torch_layers import speed_up
from socialrl.storage import Arrays


def _values(module: Any, seen: torch.Tensor) -> torch.Tensor:
    """With the same chances each time, if the module has any."""
    with seeded(0):
        q, _ = module(seen.clone(), None)
    return q


def check(network: Callable[..., Any], inputs: int, hidden: int, actions: int, device: str) -> None:
    """Try the device's name and the network's calling convention, before any run starts."""
    try:
        torch.device(device)
    except RuntimeError as error:
        raise BadInput(f"learner.device: {error}") from None
    try:
        with seeded(1), torch.no_grad():
            module, seen = network(inputs, hidden, actions).eval(), torch.rand(3, 4, inputs)
            q = _values(module, seen)
            if q.shape != (3, 4, actions):
                raise ValueError(f"it gave Q-values of shape {tuple(q.shape)}")
            seen[:, :-1] += 1
            if not torch.allclose(q[:, -1], _values(module, seen)[:, -1], atol=1e-5):
                raise ValueError(
                    "one game's values depended on the other games, as with batch_first=True"
                )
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


class TorchNetwork:
    """A module on its device. `key` seeds its first weights, and any chance in its training.

    Where there is no such device it is on the CPU, so that a finished run plays on any machine.
    """

    def __init__(self, make: Callable[[], Any], device: str, key: int, is_users: bool) -> None:
        self.make, self.key = make, key
        self.device = CPU if trouble_with(device) else torch.device(device)
        self.exact_sums: Any = exact_cudnn if self.device.type == "cuda" else one_thread
        # Our own module stays all torch's, as the check on the compiled engine.
        self.has_our_layers = is_users and self.device.type == "cpu"
        self.module = self.twin()

    def _made(self) -> Any:
        with seeded(self.key, self.device):
            return self.make().to(self.device).eval()

    def twin(self) -> Any:
        """Another such module, with its first weights."""
        module = self._made()
        if self.has_our_layers:
            speed_up(module)
        return module

    def plain_twin(self, arrays: Arrays) -> Any:
        """One with these weights, all of whose layers are torch's own."""
        module = self._made()
        module.load_state_dict(_to_tensors(arrays))
        return module

    def to_arrays(self) -> Arrays:
        return _to_arrays(self.module.state_dict())

    def from_arrays(self, arrays: Arrays) -> None:
        self.module.load_state_dict(_to_tensors(arrays))


class Player:
    """Runs the network on the inputs in `recent`, and writes the last turn's values into `q`."""

    def __init__(self, network: TorchNetwork, recent: np.ndarray, q: np.ndarray) -> None:
        self.network, self.recent, self.q = network, torch.from_numpy(recent), q
        self.memory: Any = None
        has_lstm = any(isinstance(layer, torch.nn.LSTM) for layer in network.module.modules())
        self.backend = without_onednn if has_lstm else nullcontext

    def run(self, remembers: int) -> None:
        with self.network.exact_sums(), self.backend(), torch.inference_mode():
            # A copy, since a module may keep its inputs as its memory.
            inputs = self.recent.to(self.network.device, copy=True)
            values, self.memory = self.network.module(inputs, self.memory if remembers else None)
            self.q[:] = values.cpu().numpy()[-1]

    def recall(self) -> Arrays:
        pieces = self.memory if isinstance(self.memory, tuple) else (self.memory,)
        named = zip(("hidden", "cell"), pieces, strict=False)
        return _to_arrays({name: piece.flatten() for name, piece in named if piece is not None})


class Trainer:
    """The steps of an update, as `dqn.Engine` describes them."""

    def __init__(
        self, network: TorchNetwork, batch: Batch, inputs: int, q: np.ndarray, adam: Adam
    ) -> None:
        self.network, self.batch, self.inputs, self.q, self.adam = network, batch, inputs, q, adam
        self.target, self.updates = network.twin(), 0
        self.optimiser = torch.optim.Adam(network.module.parameters(), fused=True)
        self.copy_to_target(0)

    def dense_inputs(self, which: int) -> torch.Tensor:
        batch, reading = self.batch, self.batch.now if which == NOW else self.batch.later
        first, steps = int(reading.first), int(reading.steps)
        rows = slice(first * batch.width, (first + steps) * batch.width)
        inputs = torch.zeros(steps * batch.width, self.inputs)
        indices = torch.from_numpy(batch.indices[rows]).long()
        inputs.scatter_add_(1, indices, torch.from_numpy(batch.values[rows]))
        return inputs.view(steps, batch.width, -1).to(self.network.device)

    def predict(self, which: int) -> None:
        online, device = self.network.module, self.network.device
        with self.network.exact_sums():
            inputs = self.dense_inputs(which)
            if which == NOW:
                # Dropout and the like draw from this update's own stream, so resuming is exact.
                with seeded(self.network.key + self.updates, device):
                    values, _ = online.train()(inputs, None)
                online.eval()
                self.values = values
            else:
                with torch.inference_mode():
                    values, _ = (self.target if which == LATER else online)(inputs, None)
        rows = values.numpy(force=True).reshape(-1, self.q.shape[2])
        self.q[which, : len(rows)] = rows

    def backward(self, _: int) -> None:
        slopes = self.batch.dq[: self.batch.end_row()].copy()
        slopes[: self.batch.first_scored_row()] = 0
        on_device = torch.from_numpy(slopes).to(self.network.device)
        with self.network.exact_sums():
            self.values.backward(on_device.view_as(self.values))

    def descend(self, _: int) -> None:
        rates = {"lr": float(self.adam.rate), "weight_decay": float(self.adam.weight_decay)}
        self.optimiser.param_groups[0].update(rates)  # A phase may have changed them.
        with self.network.exact_sums():
            self.optimiser.step()
        self.optimiser.zero_grad()
        self.updates += 1

    def copy_to_target(self, _: int) -> None:
        self.target.load_state_dict(self.network.module.state_dict())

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

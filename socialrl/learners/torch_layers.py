"""torch's recurrent layers in a user's network, computed by the compiled engine's cells.

At our sizes `nn.GRU` and its kin spend most of their time starting many small operations. Each
layer keeps its parameters and its place in autograd; only its sums are done here, in one call.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from socialrl.compiled import large_kernel
from socialrl.compiled.vectors import LANES, load, matrix, padded, staggered, store, zeros
from socialrl.learners.algebra import add_product, transpose
from socialrl.learners.cells import (
    CELLS,
    LSTM,
    Slopes,
    Tape,
    gates_backward,
    open_gates,
    update_memory,
)
from socialrl.learners.torch_network import RECURRENT

KINDS = {layer: cell for cell, layer in RECURRENT.items()}
PARAMETERS = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")


@large_kernel
def _forward(weights: np.ndarray, inputs: np.ndarray, tape: Tape, width: int) -> None:
    """The tape starts with a step of zeros, and then one that holds the given memory."""
    on_inputs, on_memory = weights[: inputs.shape[1]], weights[inputs.shape[1] :]
    for here in range(2 * width, len(tape.hidden), width):
        gates = tape.gates[here : here + width]
        for k in range(width):
            for column in range(0, gates.shape[1], LANES):
                store(gates, k, column, zeros())
        add_product(gates, inputs[here : here + width], on_inputs)
        add_product(gates, tape.hidden[here - width : here], on_memory)
        for row in range(here, here + width):
            open_gates(tape, row)
        for row in range(here, here + width):
            update_memory(tape, row, width)


@large_kernel
def _backward(
    weights: np.ndarray,
    inputs: np.ndarray,
    tape: Tape,
    d_outputs: np.ndarray,
    slopes: Slopes,
    transposed: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Leaves the slopes by the gates on the tape, and those by the given memory in `slopes`."""
    (width, units), split = slopes.hidden.shape, inputs.shape[1]
    transpose(transposed, weights[split:])
    for here in range(len(tape.hidden) - width, width, -width):
        for k in range(width):
            for j in range(0, units, LANES):
                store(slopes.hidden, k, j, load(slopes.hidden, k, j) + load(d_outputs, here + k, j))
            gates_backward(tape, here + k, width, slopes, k)
        add_product(slopes.hidden, tape.gates[here : here + width], transposed)
    d_gates = tape.gates[2 * width :]
    add_product(gradient[:split], inputs[2 * width :].T, d_gates)
    add_product(gradient[split:], tape.hidden[width:-width].T, d_gates)


class Weights:
    """A layer's parameters as one matrix: rows for the inputs, the bias, and then the units."""

    def __init__(self, layer: nn.RNNBase, cell: str) -> None:
        self.cell, self.inputs, self.units = CELLS[cell], layer.input_size, layer.hidden_size
        self.wide, self.split = padded(self.units), padded(self.inputs + 1, 4)
        self.matrix = self.blank()

    def blank(self) -> np.ndarray:
        return staggered(self.split + self.wide, self.cell.columns(self.wide))

    def views(self, whole: np.ndarray) -> list[list[np.ndarray]]:
        """Where each block of each of torch's four parameters lies in such a matrix."""
        on_memory, cell = slice(self.split, self.split + self.units), self.cell
        places: list[tuple[Any, tuple[int, ...]]] = [
            (slice(self.inputs), cell.input_blocks),
            (on_memory, cell.memory_blocks),
            (self.inputs, cell.input_blocks),
            (self.inputs, cell.memory_blocks),
        ]
        return [
            [whole[rows, n * self.wide : n * self.wide + self.units].T for n in blocks]
            for rows, blocks in places
        ]

    def copy_from(self, parameters: list[Tensor]) -> None:
        self.matrix[self.inputs] = 0
        for pieces, parameter in zip(self.views(self.matrix), parameters, strict=True):
            blocks = parameter.numpy(force=True).reshape(len(pieces), *pieces[0].shape)
            for piece, block in zip(pieces, blocks, strict=True):
                piece[...] = piece + block if block.ndim == 1 else block  # The two biases add up.


class Pass:
    """Room for reading sequences of one shape. Its views are [step, sequence, number]."""

    def __init__(self, weights: Weights, steps: int, sequences: int) -> None:
        self.weights, self.shape, self.width = weights, (steps, sequences), padded(sequences, 4)
        rows = (2 + steps) * self.width
        self.tape = Tape.new(weights.cell, rows, weights.wide)
        self.inputs = np.zeros((rows, weights.split), np.float32)
        self.inputs[:, weights.inputs] = 1  # What the bias is multiplied by.
        self.given = self.view(self.inputs, weights.inputs)[1:]
        self.hidden = self.view(self.tape.hidden, weights.units)
        self.cell = self.view(self.tape.cell, weights.units)

    def view(self, rows: np.ndarray, columns: int) -> np.ndarray:
        """From the step of the given memory on."""
        return rows.reshape(-1, self.width, rows.shape[1])[1:, : self.shape[1], :columns]

    def forward(self, inputs: Tensor, hidden: Tensor | None, cell: Tensor | None) -> None:
        self.given[:] = inputs.numpy()
        self.hidden[:1] = 0 if hidden is None else hidden.numpy()
        if self.tape.kind == LSTM:
            self.cell[:1] = 0 if cell is None else cell.numpy()
        _forward(self.weights.matrix, self.inputs, self.tape, self.width)


def _tensor(view: np.ndarray) -> Tensor:
    return torch.from_numpy(view.copy())


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, room: Pass, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        """`tensors` are the inputs, the two kinds of memory, and the four parameters."""
        ctx.room = room
        room.forward(*tensors[:3])
        return _tensor(room.hidden[1:]), _tensor(room.cell[-1:])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_last_cell: Tensor) -> tuple[Tensor | None, ...]:
        room: Pass = ctx.room
        weights, tape, sequences = room.weights, room.tape, room.shape[1]
        slopes = Slopes(matrix(room.width, weights.wide), matrix(room.width, weights.wide))
        d_hidden, d_cell = (each[None, :sequences, : weights.units] for each in slopes)
        d_rows, gradient = np.zeros_like(tape.hidden), weights.blank()
        room.view(d_rows, weights.units)[1:], d_cell[:] = d_outputs.numpy(), d_last_cell.numpy()
        transposed = matrix(gradient.shape[1], weights.wide)
        _backward(weights.matrix, room.inputs, tape, d_rows, slopes, transposed, gradient)

        _, wants_inputs, wants_hidden, wants_cell, *_ = ctx.needs_input_grad
        d_inputs = None
        if wants_inputs:
            d_gates = torch.from_numpy(room.view(tape.gates, gradient.shape[1])[1:])
            d_inputs = d_gates @ torch.from_numpy(weights.matrix[: weights.inputs]).T
        return (
            None,
            d_inputs,
            torch.from_numpy(d_hidden) if wants_hidden else None,
            torch.from_numpy(d_cell) if wants_cell else None,
            *(torch.from_numpy(np.concatenate(pieces)) for pieces in weights.views(gradient)),
        )


class CompiledForward:
    """Takes the place of one layer's `forward`."""

    def __init__(self, layer: nn.RNNBase, cell: str) -> None:
        self.layer, self.is_lstm, self.weights = layer, cell == "lstm", Weights(layer, cell)
        self.is_current = False  # Whether `weights` is sure to match the layer's parameters.
        self.room: Pass | None = None  # The last one used in inference mode.
        layer.register_load_state_dict_post_hook(self.outdate)

    def outdate(self, *_: Any) -> None:
        self.is_current = False

    def is_usual(self, inputs: Any, *memories: Tensor | None) -> bool:
        if not isinstance(inputs, Tensor) or inputs.shape[2:] != (self.weights.inputs,):
            return False
        fitting = (1, inputs.shape[0 if self.layer.batch_first else 1], self.weights.units)
        return all(memory is None or memory.shape == fitting for memory in memories)

    def __call__(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        layer = self.layer
        hidden, cell = (hx or (None, None)) if self.is_lstm else (hx, None)
        if not self.is_usual(input, hidden, cell):  # torch then does the work, or explains.
            self.outdate()
            return type(layer).forward(layer, input, hx)
        inputs = input.transpose(0, 1) if layer.batch_first else input
        shape, is_inference = inputs.shape[:2], torch.is_inference_mode_enabled()
        # Only a call outside inference mode can lead to a step that changes the parameters.
        if not (is_inference and self.is_current):
            parameters = [getattr(layer, name) for name in PARAMETERS]
            self.weights.copy_from(parameters)
            self.is_current = is_inference
        if is_inference:
            if self.room is None or self.room.shape != shape:
                self.room = Pass(self.weights, *shape)
            room = self.room
            room.forward(inputs, hidden, cell)
            outputs, last = _tensor(room.hidden[1:]), _tensor(room.hidden[-1:])
            last_cell = _tensor(room.cell[-1:]) if self.is_lstm else None
        else:
            room = Pass(self.weights, *shape)
            outputs, last_cell = _Recurrence.apply(room, inputs, hidden, cell, *parameters)
            last = outputs[-1:].clone()
        outputs = outputs.transpose(0, 1) if layer.batch_first else outputs
        return outputs, (last, last_cell) if self.is_lstm else last


def speed_up(module: nn.Module) -> None:
    """Of its layers, those that are a single plain LSTM, GRU or tanh RNN."""
    layers: list[Any] = list(module.modules())
    for layer in layers:
        if type(layer) in KINDS and getattr(layer, "nonlinearity", "tanh") == "tanh":
            parameters = dict(layer.named_parameters())
            if tuple(parameters) == PARAMETERS and all(
                parameter.dtype == torch.float32 for parameter in parameters.values()
            ):
                layer.forward = CompiledForward(layer, KINDS[type(layer)])

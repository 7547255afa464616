"""The compiled engine's network: `nn.LSTM` then `nn.Linear`, as in `torch_network.py`.

All weights are rows of one matrix, whose columns are the input, forget, cell and output gates:

    a row for each input | the bias | a row for each unit | a row for each action

An action's row holds its weight on each unit, then its bias. Units are padded to whole vectors
with zeros, which get no gradient and so stay zero.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, inline, kernel, part
from socialrl.compiled.vectors import (
    LANES,
    WIDE,
    load,
    load_wide,
    matrix,
    padded,
    store,
    total,
    zeros,
)
from socialrl.learners.algebra import add_product, add_row_product, sigmoid, tanh
from socialrl.storage import Arrays
from socialrl.worlds.encoding import Encoder

CARRIED = 0  # As a window length: memory lasts for the whole game.


@part
class Tape(NamedTuple):
    """What the network computed, a row for each step of each sequence, after rows of zeros."""

    gates: np.ndarray
    cell: np.ndarray
    squashed: np.ndarray  # tanh(cell)
    hidden: np.ndarray

    @classmethod
    def new(cls, rows: int, units: int) -> "Tape":
        return cls(matrix(rows, 4 * units), *(matrix(rows, units) for _ in range(3)))


@inline
def embed(
    weights: np.ndarray,
    bias: int,
    indices: np.ndarray,
    values: np.ndarray,
    gates: np.ndarray,
    row: int,
) -> None:
    """The inputs' part in the gates: a sum over the few rows whose input is not zero."""
    for column in range(0, gates.shape[1], WIDE):
        summed = load_wide(weights, bias, column)
        for slot in range(len(indices)):
            summed += values[slot] * load_wide(weights, indices[slot], column)
        store(gates, row, column, summed)


@kernel
def activate(tape: Tape, first: int, rows: int, lag: int) -> None:
    """Turn summed gates into memory. Each row continues the one `lag` rows above it."""
    gates, units = tape.gates, tape.cell.shape[1]
    # Several short loops, because the processor overlaps their turns better than a long one's.
    for row in range(first, first + rows):
        for j in range(0, units, LANES):
            store(gates, row, j, sigmoid(load(gates, row, j)))
            store(gates, row, units + j, sigmoid(load(gates, row, units + j)))
            store(gates, row, 2 * units + j, tanh(load(gates, row, 2 * units + j)))
            store(gates, row, 3 * units + j, sigmoid(load(gates, row, 3 * units + j)))
    for row in range(first, first + rows):
        for j in range(0, units, LANES):
            kept = load(gates, row, units + j) * load(tape.cell, row - lag, j)
            cell = kept + load(gates, row, j) * load(gates, row, 2 * units + j)
            squashed = tanh(cell)
            store(tape.cell, row, j, cell)
            store(tape.squashed, row, j, squashed)
            store(tape.hidden, row, j, load(gates, row, 3 * units + j) * squashed)


@inline
def read_out(weights: np.ndarray, hidden: np.ndarray, row: int, q: np.ndarray) -> None:
    head, units = len(weights) - len(q), hidden.shape[1]
    for action in range(len(q)):
        summed = zeros()
        for j in range(0, units, LANES):
            summed += load(weights, head + action, j) * load(hidden, row, j)
        q[action] = total(summed) + weights[head + action, units]


class Span(Record):
    window: int
    begun: bool  # Whether this game has had its first observation.


@part
class Lstm(NamedTuple):
    """The network as a policy, which is shown one observation at a time.

    With a CARRIED memory the tape has one row, which continues itself. With a window, row k is
    the memory of the last `window - k` turns, and the rows below those stay blank. Each turn moves
    every memory one step on and one row up, so row 0 has always read a whole window.
    """

    encoder: Encoder
    weights: np.ndarray
    units: int  # Before padding.
    span: Span
    tape: Tape
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def new(cls, encoder: Encoder, units: int, actions: int, window: int) -> "Lstm":
        wide, slots = padded(units), len(encoder.slots)
        weights = matrix(encoder.inputs + 1 + wide + actions, 4 * wide)
        tape = Tape.new(padded(window, 4) + 1, wide)
        pairs = np.zeros(slots, np.int32), np.zeros(slots, np.float32)
        return cls(encoder, weights, units, Span(window=window), tape, *pairs)

    @kernel
    def begin(self) -> None:
        self.span.begun = False
        for j in range(0, self.tape.cell.shape[1], LANES):
            store(self.tape.cell, 0, j, zeros())
            store(self.tape.hidden, 0, j, zeros())

    @kernel
    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        tape, bias = self.tape, self.encoder.inputs
        recurrent = self.weights[bias + 1 : bias + 1 + self.units]
        self.encoder.encode(seen, self.indices, self.values)
        embed(self.weights, bias, self.indices, self.values, tape.gates, 0)
        if self.span.window == CARRIED:
            add_row_product(tape.gates, tape.hidden, recurrent)
            activate(tape, 0, 1, 0)
        else:
            self.slide_window(recurrent)
        read_out(self.weights, tape.hidden, 0, q)

    @kernel
    def slide_window(self, recurrent: np.ndarray) -> None:
        """Move every memory on by the observation whose part is in the first row of gates."""
        tape, window = self.tape, self.span.window
        for row in range(1, window):
            for column in range(0, tape.gates.shape[1], WIDE):
                store(tape.gates, row, column, load_wide(tape.gates, 0, column))
        if self.span.begun:
            rows = (window + 2) // 4 * 4  # All but the newest, rounded up for the product.
            add_product(tape.gates[:rows], tape.hidden[1 : rows + 1, : self.units], recurrent)
            activate(tape, 0, window, -1)
        else:  # As in replay, the first observation stands in for the turns before it.
            for row in range(window - 1, -1, -1):
                add_row_product(tape.gates[row:], tape.hidden[row + 1 :], recurrent)
                activate(tape, row, 1, -1)
            self.span.begun = True

    def recall(self) -> Arrays:
        """The memory behind the last Q-values."""
        tape, units = self.tape, self.units
        return {"hidden": tape.hidden[0, :units].copy(), "cell": tape.cell[0, :units].copy()}

    def _views(self) -> Arrays:
        """The pieces of the matrix under torch's names, with the gates on an axis of their own."""
        bias, units, wide = self.encoder.inputs, self.units, self.tape.cell.shape[1]
        gates = self.weights.reshape(-1, 4, wide)[..., :units].transpose(1, 2, 0)
        head = self.weights[bias + 1 + wide :]
        return {
            "lstm.weight_ih_l0": gates[..., :bias],
            "lstm.weight_hh_l0": gates[..., bias + 1 : bias + 1 + units],
            "lstm.bias_ih_l0": gates[..., bias],
            "head.weight": head[:, :units],
            "head.bias": head[:, wide],
        }

    def to_arrays(self) -> Arrays:
        """A torch `state_dict`."""
        arrays = {
            name: np.concatenate(view) if name.startswith("lstm") else view.copy()
            for name, view in self._views().items()
        }
        return arrays | {"lstm.bias_hh_l0": np.zeros(4 * self.units, np.float32)}

    def from_arrays(self, arrays: Arrays) -> None:
        one_bias = {"lstm.bias_ih_l0": arrays["lstm.bias_ih_l0"] + arrays["lstm.bias_hh_l0"]}
        for name, view in self._views().items():
            view[...] = (arrays | one_bias)[name].reshape(view.shape)

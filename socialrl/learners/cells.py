"""The compiled engine's cells: what turns a row of summed gates into memory, and back into slopes.

They are torch's, with its second bias held at zero. A row's blocks, each as wide as the layer:

    LSTM            input gate | forget gate | candidate | output gate
    GRU             reset gate | update gate | the inputs' part in the candidate | the memory's
    RNN and none    the new activity; in a feed-forward network no memory is added to it

Each row of a tape continues the one `lag` rows above it.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import inline, part
from socialrl.compiled.vectors import (
    LANES,
    WIDE,
    Vector,
    load,
    matrix,
    padded,
    staggered,
    store,
    zeros,
)
from socialrl.learners.algebra import sigmoid, tanh

LSTM, GRU, RNN, FEED_FORWARD = range(4)


class Cell(NamedTuple):
    kind: int
    module: str  # Its name in a torch `state_dict`.
    words: str
    input_blocks: tuple[int, ...]  # Where torch's weights on the inputs go, in its order.
    memory_blocks: tuple[int, ...]

    def columns(self, units: int) -> int:
        blocks = 1 + max(self.input_blocks + self.memory_blocks)
        return padded(blocks * units, WIDE)


CELLS = {
    "lstm": Cell(LSTM, "lstm", "an LSTM", (0, 1, 2, 3), (0, 1, 2, 3)),
    "gru": Cell(GRU, "gru", "a GRU", (0, 1, 2), (0, 1, 3)),
    "rnn": Cell(RNN, "rnn", "a plain recurrent tanh layer", (0,), (0,)),
    "none": Cell(FEED_FORWARD, "layer", "a feed-forward tanh layer", (0,), ()),
}


@part
class Tape(NamedTuple):
    """What the network computed, a row for each step of each sequence, after rows of zeros."""

    kind: int
    gates: np.ndarray
    cell: np.ndarray  # The LSTM's cell state.
    squashed: np.ndarray  # Its tanh.
    hidden: np.ndarray

    @classmethod
    def new(cls, cell: Cell, rows: int, units: int) -> "Tape":
        gates = staggered(rows, cell.columns(units))
        return cls(cell.kind, gates, *(matrix(rows, units) for _ in range(3)))


@inline
def open_gates(tape: Tape, row: int) -> None:
    """The first half of a step. Apart from the second, the processor overlaps more of each."""
    gates, units = tape.gates, tape.hidden.shape[1]
    if tape.kind == LSTM:
        for j in range(0, units, LANES):
            store(gates, row, j, sigmoid(load(gates, row, j)))
            store(gates, row, units + j, sigmoid(load(gates, row, units + j)))
            store(gates, row, 2 * units + j, tanh(load(gates, row, 2 * units + j)))
            store(gates, row, 3 * units + j, sigmoid(load(gates, row, 3 * units + j)))
    elif tape.kind == GRU:
        for j in range(0, 2 * units, LANES):
            store(gates, row, j, sigmoid(load(gates, row, j)))


@inline
def update_memory(tape: Tape, row: int, lag: int) -> None:
    gates, units = tape.gates, tape.hidden.shape[1]
    for j in range(0, units, LANES):
        if tape.kind == LSTM:
            kept = load(gates, row, units + j) * load(tape.cell, row - lag, j)
            cell = kept + load(gates, row, j) * load(gates, row, 2 * units + j)
            squashed = tanh(cell)
            store(tape.cell, row, j, cell)
            store(tape.squashed, row, j, squashed)
            hidden = load(gates, row, 3 * units + j) * squashed
        elif tape.kind == GRU:
            recalled = load(gates, row, j) * load(gates, row, 3 * units + j)
            candidate = tanh(load(gates, row, 2 * units + j) + recalled)
            store(gates, row, 2 * units + j, candidate)
            change = load(tape.hidden, row - lag, j) - candidate
            hidden = candidate + load(gates, row, units + j) * change
        else:
            hidden = tanh(load(gates, row, j))
        store(tape.hidden, row, j, hidden)


@part
class Slopes(NamedTuple):
    """The loss's derivatives by one step's memory, a row for each sequence."""

    hidden: np.ndarray
    cell: np.ndarray


@inline
def gates_backward(tape: Tape, row: int, lag: int, slopes: Slopes, k: int) -> None:
    """Replace a row's gates by the loss's derivative by their summed inputs.

    Row k of `slopes` becomes that of the step before, but for what passes through the weights.
    """
    for j in range(0, tape.hidden.shape[1], LANES):
        d_hidden, d_before = load(slopes.hidden, k, j), zeros()
        if tape.kind == LSTM:
            d_cell = _lstm_backward(tape, row, lag, j, d_hidden, load(slopes.cell, k, j))
            store(slopes.cell, k, j, d_cell if row >= 2 * lag else zeros())
        elif tape.kind == GRU:
            d_before = _gru_backward(tape, row, lag, j, d_hidden)
        else:
            hidden = load(tape.hidden, row, j)
            store(tape.gates, row, j, d_hidden * (1.0 - hidden * hidden))
        # The first step has none before it, and leaves zeros for the next batch.
        store(slopes.hidden, k, j, d_before if row >= 2 * lag else zeros())


@inline
def _lstm_backward(
    tape: Tape, row: int, lag: int, j: int, d_hidden: Vector, d_later_cell: Vector
) -> Vector:
    gates, units, squashed = tape.gates, tape.hidden.shape[1], load(tape.squashed, row, j)
    admit, forget = load(gates, row, j), load(gates, row, units + j)
    candidate, emit = load(gates, row, 2 * units + j), load(gates, row, 3 * units + j)
    d_cell = d_later_cell + d_hidden * emit * (1.0 - squashed * squashed)
    before = load(tape.cell, row - lag, j)
    store(gates, row, j, d_cell * candidate * admit * (1.0 - admit))
    store(gates, row, units + j, d_cell * before * forget * (1.0 - forget))
    store(gates, row, 2 * units + j, d_cell * admit * (1.0 - candidate * candidate))
    store(gates, row, 3 * units + j, d_hidden * squashed * emit * (1.0 - emit))
    return d_cell * forget


@inline
def _gru_backward(tape: Tape, row: int, lag: int, j: int, d_hidden: Vector) -> Vector:
    gates, units = tape.gates, tape.hidden.shape[1]
    reset, update = load(gates, row, j), load(gates, row, units + j)
    candidate, recalled = load(gates, row, 2 * units + j), load(gates, row, 3 * units + j)
    d_candidate = d_hidden * (1.0 - update) * (1.0 - candidate * candidate)
    change = load(tape.hidden, row - lag, j) - candidate
    store(gates, row, j, d_candidate * recalled * reset * (1.0 - reset))
    store(gates, row, units + j, d_hidden * change * update * (1.0 - update))
    store(gates, row, 2 * units + j, d_candidate)
    store(gates, row, 3 * units + j, d_candidate * reset)
    return d_hidden * update


@inline
def keep_blocks_apart(tape: Tape, gradient: np.ndarray, bias: int) -> None:
    """A GRU's inputs and memory each feed one block that the other must leave at zero."""
    units = tape.hidden.shape[1]
    for row in range(bias + 1 + units if tape.kind == GRU else 0):
        first = 3 * units if row <= bias else 2 * units
        for j in range(first, first + units, LANES):
            store(gradient, row, j, zeros())

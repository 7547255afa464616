"""The compiled engine's network: a cell and then a linear layer, as in `torch_network.py`.

All weights are rows of one matrix, whose columns are the cell's blocks:

    a row for each input | the bias | a row for each unit | a row for each action

An action's row holds its weight on each unit, then its bias. Units are padded to whole vectors
with zeros, which get no gradient and so stay zero.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import inline, kernel, large_kernel, part
from socialrl.compiled.vectors import (
    BLOCK,
    LANES,
    WIDE,
    load,
    load_wide,
    padded,
    staggered,
    store,
    total,
    zeros,
)
from socialrl.learners.algebra import add_product, add_row_product
from socialrl.learners.cells import (
    CELLS,
    LSTM,
    Cell,
    Tape,
    open_gates,
    update_memory,
)
from socialrl.storage import Arrays
from socialrl.worlds.encoding import Encoder

CARRIED = 0  # As a window length: memory lasts for the whole game.
FIRST_BIAS, SECOND_BIAS = "bias_ih_l0", "bias_hh_l0"


@inline
def embed(
    weights: np.ndarray,
    bias: int,
    indices: np.ndarray,
    values: np.ndarray,
    source: int,
    gates: np.ndarray,
    row: int,
) -> None:
    """The inputs' part in the gates: a sum over the few rows whose input is not zero."""
    at = np.uint64(source)  # Unsigned, so that no time goes on counting from the end.
    for column in range(0, gates.shape[1], WIDE):
        summed = load_wide(weights, bias, column)
        for slot in range(indices.shape[1]):
            summed += values[at, slot] * load_wide(weights, indices[at, slot], column)
        store(gates, row, column, summed)


@inline
def read_out(weights: np.ndarray, hidden: np.ndarray, row: int, q: np.ndarray) -> None:
    head, units = len(weights) - len(q), hidden.shape[1]
    for action in range(len(q)):
        summed = zeros()
        for j in range(0, units, LANES):
            summed += load(weights, head + action, j) * load(hidden, row, j)
        q[action] = total(summed) + weights[head + action, units]


@inline
def copy_gates(tape: Tape, source: int, row: int) -> None:
    for column in range(0, tape.gates.shape[1], WIDE):
        store(tape.gates, row, column, load_wide(tape.gates, source, column))


@inline
def step_alone(tape: Tape, row: int, lag: int, recurrent: np.ndarray) -> None:
    add_row_product(tape.gates, row, tape.hidden[row - lag], recurrent)
    open_gates(tape, row)
    update_memory(tape, row, lag)


@large_kernel
def fill_window(tape: Tape, window: int, lanes: int, lane: int, recurrent: np.ndarray) -> None:
    """As in replay, a game's first observation stands in for the turns before it."""
    for row in range((window - 1) * lanes + lane, lane, -lanes):
        copy_gates(tape, lane, row)
        step_alone(tape, row, -lanes, recurrent)


@large_kernel
def step_together(tape: Tape, window: int, lanes: int, recurrent: np.ndarray) -> None:
    """Move every memory on by its lane's observation, whose part is in that lane's gates."""
    rows, below = max(1, window) * lanes, 0 if window == CARRIED else lanes
    for row in range(lanes, rows):
        copy_gates(tape, row - lanes, row)
    continued = (rows - below + 3) // 4 * 4  # All but the newest, rounded up for the product.
    add_product(tape.gates[:continued], tape.hidden[below : below + continued], recurrent)
    for row in range(rows):
        open_gates(tape, row)
    for row in range(rows):
        update_memory(tape, row, -below)


@part
class Network(NamedTuple):
    """The network as a policy, which is shown one observation at a time in each of its lanes.

    The tape has a row for each lane. With a CARRIED memory, that row continues itself. With a
    window there are `window` such sets of rows: set k is the memory of the last `window - k`
    turns, and the rows below them stay blank. Each turn moves every memory one step on and one
    set up, so the first has always read a whole window.
    """

    encoder: Encoder
    weights: np.ndarray
    units: int  # Before padding.
    fed_back: int  # The units that the next step hears from: all, or none.
    window: int
    begun: np.ndarray  # For each lane: whether its game has had its first observation.
    tape: Tape
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def new(
        cls, encoder: Encoder, cell: Cell, units: int, actions: int, window: int, lanes: int = 1
    ) -> "Network":
        wide, slots = padded(units), len(encoder.slots)
        columns = max(cell.columns(wide), wide + BLOCK)  # With room for an action's bias.
        weights = staggered(encoder.inputs + 1 + wide + actions, columns)
        tape = Tape.new(cell, padded(window * lanes, 4) + lanes, wide)
        pairs = np.zeros((1, slots), np.int32), np.zeros((1, slots), np.float32)
        fed_back, begun = units if cell.memory_blocks else 0, np.zeros(lanes, np.bool_)
        return cls(encoder, weights, units, fed_back, window, begun, tape, *pairs)

    def with_lanes(self, lanes: int) -> "Network":
        """The same weights, with so many memories: a multiple of four."""
        wider = self.new(self.encoder, self._cell(), self.units, 0, self.window, lanes)
        return wider._replace(weights=self.weights)

    def starts_games_together(self) -> bool:
        return False

    def forget(self, lane: int) -> None:
        self.begun[lane] = False
        for j in range(0, self.tape.hidden.shape[1], LANES):
            store(self.tape.cell, lane, j, zeros())
            store(self.tape.hidden, lane, j, zeros())

    def see(self, lane: int, seen: np.ndarray) -> None:
        tape, bias = self.tape, self.encoder.inputs
        self.encoder.encode(seen, self.indices[0], self.values[0])
        embed(self.weights, bias, self.indices, self.values, 0, tape.gates, lane)
        if self.window != CARRIED and not self.begun[lane]:
            recurrent = self.weights[bias + 1 : bias + 1 + self.fed_back]
            fill_window(tape, self.window, len(self.begun), lane, recurrent)
            self.begun[lane] = True

    def think(self) -> None:
        bias = self.encoder.inputs
        recurrent = self.weights[bias + 1 : bias + 1 + self.fed_back]
        if self.window == CARRIED and len(self.begun) == 1:
            step_alone(self.tape, 0, 0, recurrent)
        else:
            step_together(self.tape, self.window, len(self.begun), recurrent)

    def read(self, lane: int, q: np.ndarray) -> None:
        read_out(self.weights, self.tape.hidden, lane, q)

    @kernel
    def begin(self) -> None:
        self.forget(0)

    @kernel
    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        self.see(0, seen)
        self.think()
        self.read(0, q)

    def recall(self) -> Arrays:
        """The memory behind the last Q-values."""
        tape, units = self.tape, self.units
        hidden, cell = tape.hidden[0, :units].copy(), tape.cell[0, :units].copy()
        return {"hidden": hidden, "cell": cell} if tape.kind == LSTM else {"hidden": hidden}

    def _cell(self) -> Cell:
        return next(cell for cell in CELLS.values() if cell.kind == self.tape.kind)

    def _views(self) -> dict[str, list[np.ndarray]]:
        """The pieces of the matrix under torch's names, block by block."""
        bias, units, wide = self.encoder.inputs, self.units, self.tape.hidden.shape[1]
        cell, head = self._cell(), self.weights[bias + 1 + wide :]

        def blocks(rows: int | slice, numbers: tuple[int, ...]) -> list[np.ndarray]:
            return [self.weights[rows, n * wide : n * wide + units].T for n in numbers]

        on_inputs, biases = blocks(slice(bias), cell.input_blocks), blocks(bias, cell.input_blocks)
        on_memory = blocks(slice(bias + 1, bias + 1 + units), cell.memory_blocks)
        if on_memory:
            layer = {"weight_ih_l0": on_inputs, "weight_hh_l0": on_memory, "bias_ih_l0": biases}
        else:
            layer = {"weight": on_inputs, "bias": biases}
        views = {f"{cell.module}.{name}": pieces for name, pieces in layer.items()}
        return views | {"head.weight": [head[:, :units]], "head.bias": [head[:, wide]]}

    def to_arrays(self) -> Arrays:
        """A torch `state_dict`."""
        arrays = {name: np.concatenate(pieces) for name, pieces in self._views().items()}
        for name in [name for name in arrays if name.endswith(FIRST_BIAS)]:
            arrays[name.replace(FIRST_BIAS, SECOND_BIAS)] = np.zeros_like(arrays[name])
        return arrays

    def from_arrays(self, arrays: Arrays) -> None:
        for name, pieces in self._views().items():
            array = arrays[name]
            if name.endswith(FIRST_BIAS):
                array = array + arrays[name.replace(FIRST_BIAS, SECOND_BIAS)]
            for piece, values in zip(pieces, np.split(array, len(pieces)), strict=True):
                piece[...] = values

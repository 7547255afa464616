"""Training the compiled network: backpropagation through time, then Adam."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import inline, large_kernel, part
from socialrl.compiled.vectors import LANES, WIDE, load, load_wide, matrix, padded, staggered, store
from socialrl.learners.algebra import Adam, adam_step, add_outer_products, add_product, transpose
from socialrl.learners.batch import LATER, NOW, Batch, Reading
from socialrl.learners.cells import (
    Cell,
    Slopes,
    Tape,
    gates_backward,
    keep_blocks_apart,
    open_gates,
    update_memory,
)
from socialrl.learners.network import Network, embed, read_out


@large_kernel
def forward(
    weights: np.ndarray,
    bias: int,
    fed_back: int,
    tape: Tape,
    batch: Batch,
    reading: Reading,
    q: np.ndarray,
) -> None:
    """Read each sequence from a blank memory."""
    width, end = batch.width, (reading.steps + 1) * batch.width
    indices, values = batch.indices[reading.first * width :], batch.values[reading.first * width :]
    recurrent = weights[bias + 1 : bias + 1 + fed_back]
    for k in range(width):
        embed(weights, bias, indices, values, k, tape.gates, width + k)
    for here in range(width, end, width):  # The tape starts with a step of zeros.
        if here > width and fed_back:
            before = tape.hidden[here - width : here]
            add_product(tape.gates[here : here + width], before, recurrent)
        for row in range(here, here + width):
            open_gates(tape, row)
            if row + width < end:  # The next step's inputs load while the gates are worked out.
                embed(weights, bias, indices, values, row, tape.gates, row + width)
        for row in range(here, here + width):
            update_memory(tape, row, width)
    for row in range(reading.first_wanted * width, reading.steps * width):
        read_out(weights, tape.hidden, row + width, q[row])


@inline
def embed_backward(
    gradient: np.ndarray, bias: int, indices: np.ndarray, values: np.ndarray, d_gates: np.ndarray
) -> None:
    """For one step of every sequence."""
    for column in range(0, d_gates.shape[1], WIDE):
        d_bias = load_wide(gradient, bias, column)
        for k in range(len(d_gates)):
            slope = load_wide(d_gates, k, column)
            d_bias += slope
            for slot in range(indices.shape[1]):
                row, value = indices[k, slot], values[k, slot]
                store(gradient, row, column, load_wide(gradient, row, column) + value * slope)
        store(gradient, bias, column, d_bias)


@part
class CompiledEngine(NamedTuple):
    weights: np.ndarray  # Shared with the policy.
    target: np.ndarray
    bias: int
    fed_back: int  # The policy's, rounded up for the product.
    gradient: np.ndarray
    adam: Adam
    mean: np.ndarray
    square: np.ndarray
    tape: Tape
    slopes: Slopes
    transposed: np.ndarray  # The recurrent weights.

    @classmethod
    def new(cls, policy: Network, cell: Cell, batch: Batch, adam: Adam) -> "CompiledEngine":
        target, gradient, mean, square = (staggered(*policy.weights.shape) for _ in range(4))
        target[:] = policy.weights
        units = policy.tape.hidden.shape[1]
        return cls(
            policy.weights,
            target,
            policy.encoder.inputs,
            padded(policy.fed_back, 4),
            gradient,
            adam,
            mean,
            square,
            Tape.new(cell, len(batch.places) + batch.width, units),
            Slopes(matrix(batch.width, units), matrix(batch.width, units)),
            matrix(cell.columns(units), units),
        )

    def predict(self, which: int, batch: Batch, q: np.ndarray) -> None:
        weights = self.target if which == LATER else self.weights
        reading = batch.now if which == NOW else batch.later
        forward(weights, self.bias, self.fed_back, self.tape, batch, reading, q[which])

    def head_backward(self, dq: np.ndarray, here: int) -> None:
        """From one step's Q-values, back through the linear layer."""
        gradient, d_hidden = self.gradient, self.slopes.hidden
        width, units = d_hidden.shape
        for k in range(width):
            for action in range(dq.shape[1]):
                slope, head = dq[k, action], self.bias + 1 + units + action
                if slope == 0:  # As it is for all but one action, under the TD loss alone.
                    continue
                gradient[head, units] += slope
                for j in range(0, units, LANES):
                    hidden = load(self.tape.hidden, here + k, j)
                    store(gradient, head, j, load(gradient, head, j) + slope * hidden)
                    pull = slope * load(self.weights, head, j)
                    store(d_hidden, k, j, load(d_hidden, k, j) + pull)

    @large_kernel
    def backward(self, batch: Batch) -> None:
        """Add to `gradient`, from `batch.dq` and the last `predict`."""
        tape, bias, (width, units) = self.tape, self.bias, self.slopes.hidden.shape
        d_recurrent = self.gradient[bias + 1 : bias + 1 + self.fed_back, : tape.gates.shape[1]]
        transpose(self.transposed, self.weights[bias + 1 : bias + 1 + units])
        for step in range(batch.now.steps - 1, -1, -1):
            here = (step + 1) * width
            if step >= batch.now.first_wanted:
                self.head_backward(batch.dq[step * width : here], here)
            for k in range(width):
                gates_backward(tape, here + k, width, self.slopes, k)
            d_gates, before = tape.gates[here : here + width], tape.hidden[here - width : here]
            indices, values = batch.indices[step * width :], batch.values[step * width :]
            embed_backward(self.gradient, bias, indices, values, d_gates)
            if step and self.fed_back:
                add_outer_products(d_recurrent, before, d_gates)
                add_product(self.slopes.hidden, d_gates, self.transposed)
        keep_blocks_apart(tape, self.gradient, bias)

    def descend(self) -> None:
        adam_step(self.adam, self.weights, self.gradient, self.mean, self.square)

    @large_kernel
    def copy_to_target(self) -> None:
        for row in range(len(self.weights)):
            for j in range(0, self.weights.shape[1], LANES):
                store(self.target, row, j, load(self.weights, row, j))

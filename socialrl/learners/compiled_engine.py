"""Training the compiled network: backpropagation through time, then Adam."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import kernel, part
from socialrl.compiled.vectors import LANES, WIDE, load, load_wide, matrix, store, zeros
from socialrl.learners.algebra import Adam, adam_step, add_product
from socialrl.learners.batch import Batch, Reading
from socialrl.learners.lstm import Lstm, Tape, activate, embed, read_out


@kernel
def forward(
    weights: np.ndarray, bias: int, tape: Tape, batch: Batch, reading: Reading, q: np.ndarray
) -> None:
    """Read each sequence from a blank memory."""
    width, units = batch.width, tape.cell.shape[1]
    for step in range(reading.steps):
        here = (step + 1) * width  # The tape starts with a step of zeros.
        for k in range(width):
            source = (reading.first + step) * width + k
            embed(weights, bias, batch.indices[source], batch.values[source], tape.gates, here + k)
        if step:
            recurrent = weights[bias + 1 : bias + 1 + units]
            add_product(
                tape.gates[here : here + width], tape.hidden[here - width : here], recurrent
            )
        activate(tape, here, width, width)
    for row in range(reading.first_wanted * width, reading.steps * width):
        read_out(weights, tape.hidden, row + width, q[row])


@kernel
def gates_backward(tape: Tape, first: int, d_hidden: np.ndarray, d_cell: np.ndarray) -> None:
    """Replace one step's gates by the loss's derivative by their summed inputs."""
    gates, (width, units) = tape.gates, d_hidden.shape
    for k in range(width):
        row = first + k
        for j in range(0, units, LANES):
            i, f = load(gates, row, j), load(gates, row, units + j)
            g, o = load(gates, row, 2 * units + j), load(gates, row, 3 * units + j)
            squashed, dh = load(tape.squashed, row, j), load(d_hidden, k, j)
            dc = load(d_cell, k, j) + dh * o * (1.0 - squashed * squashed)
            store(gates, row, j, dc * g * i * (1.0 - i))
            store(gates, row, units + j, dc * load(tape.cell, row - width, j) * f * (1.0 - f))
            store(gates, row, 2 * units + j, dc * i * (1.0 - g * g))
            store(gates, row, 3 * units + j, dh * squashed * o * (1.0 - o))
            store(d_cell, k, j, dc * f if row >= 2 * width else zeros())
            store(d_hidden, k, j, zeros())


@part
class CompiledEngine(NamedTuple):
    weights: np.ndarray  # Shared with the policy.
    target: np.ndarray
    bias: int
    gradient: np.ndarray
    adam: Adam
    mean: np.ndarray
    square: np.ndarray
    tape: Tape
    d_hidden: np.ndarray
    d_cell: np.ndarray
    transposed: np.ndarray

    @classmethod
    def new(cls, policy: Lstm, batch: Batch, adam: Adam) -> "CompiledEngine":
        target, gradient, mean, square = (matrix(*policy.weights.shape) for _ in range(4))
        target[:] = policy.weights
        units = policy.tape.cell.shape[1]
        return cls(
            policy.weights,
            target,
            policy.encoder.inputs,
            gradient,
            adam,
            mean,
            square,
            Tape.new(len(batch.places) + batch.width, units),
            matrix(batch.width, units),
            matrix(batch.width, units),
            matrix(4 * units, units),
        )

    def predict(self, use_target: bool, batch: Batch, reading: Reading, q: np.ndarray) -> None:
        forward(
            self.target if use_target else self.weights, self.bias, self.tape, batch, reading, q
        )

    def head_backward(self, dq: np.ndarray, here: int) -> None:
        """From one step's Q-values, back through the linear layer."""
        gradient, (width, units) = self.gradient, self.d_hidden.shape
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
                    store(self.d_hidden, k, j, load(self.d_hidden, k, j) + pull)

    @kernel
    def backward(self, batch: Batch) -> None:
        """Add to `gradient`, from `batch.dq` and the last `predict`."""
        tape, weights, gradient, bias = self.tape, self.weights, self.gradient, self.bias
        width, units = self.d_hidden.shape
        for unit in range(units):
            for gate in range(4 * units):
                self.transposed[gate, unit] = weights[bias + 1 + unit, gate]
        for step in range(batch.now.steps - 1, -1, -1):
            here = (step + 1) * width
            if step >= batch.now.first_wanted:
                self.head_backward(batch.dq[step * width : here], here)
            gates_backward(tape, here, self.d_hidden, self.d_cell)
            d_gates = tape.gates[here : here + width]
            for k in range(width):
                indices, values = batch.indices[step * width + k], batch.values[step * width + k]
                for j in range(0, 4 * units, WIDE):
                    slope = load_wide(d_gates, k, j)
                    store(gradient, bias, j, load_wide(gradient, bias, j) + slope)
                    for slot in range(len(indices)):
                        row = indices[slot]
                        store(gradient, row, j, load_wide(gradient, row, j) + values[slot] * slope)
            if step:
                before = tape.hidden[here - width : here]
                add_product(gradient[bias + 1 : bias + 1 + units], before.T, d_gates)
                add_product(self.d_hidden, d_gates, self.transposed)

    def descend(self) -> None:
        adam_step(self.adam, self.weights, self.gradient, self.mean, self.square)

    @kernel
    def copy_to_target(self) -> None:
        for row in range(len(self.weights)):
            for j in range(0, self.weights.shape[1], WIDE):
                store(self.target, row, j, load_wide(self.weights, row, j))

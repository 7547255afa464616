"""Matrix products, activations and Adam, in vectors. Widths are multiples of the vector's."""

import numpy as np

from socialrl.compiled import Record, inline, large_kernel
from socialrl.compiled.vectors import (
    LANES,
    LINE,
    TINY,
    WIDE,
    Vector,
    at_least,
    at_most,
    copy_transposed,
    flush,
    load,
    load_wide,
    sqrt,
    store,
    zeros,
)


@inline
def _scaled_tanh(x: Vector, scale: float) -> Vector:
    """scale * tanh(scale * x), by a ratio of polynomials that is within 2e-6 everywhere."""
    x, k = at_most(at_least(x, -7 / scale), 7 / scale), scale * scale
    s, k2, k3 = x * x, k * k, k * k * k
    above = 0.123021673 * k2 + s * (0.00227697504 * k3 + s * (3.92994718e-6 * k2 * k2))
    below = 1.0 + s * (0.456340156 * k + s * (0.021072115 * k2 + s * (0.000142349338 * k3)))
    return x * (0.999995687 * k + s * above) / below


@inline
def tanh(x: Vector) -> Vector:
    return _scaled_tanh(x, 1.0)


@inline
def sigmoid(x: Vector) -> Vector:
    return 0.5 + _scaled_tanh(x, 0.5)


@large_kernel
def add_product(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out += a @ b, four rows at a time so that each part of `b` is loaded once for four."""
    for column in range(0, out.shape[1], LANES):
        for group in range(out.shape[0] // 4):
            row = 4 * group
            sum0, sum1 = load(out, row, column), load(out, row + 1, column)
            sum2, sum3 = load(out, row + 2, column), load(out, row + 3, column)
            for k in range(a.shape[1]):
                piece = load(b, k, column)
                sum0 += a[row, k] * piece
                sum1 += a[row + 1, k] * piece
                sum2 += a[row + 2, k] * piece
                sum3 += a[row + 3, k] * piece
            store(out, row, column, sum0)
            store(out, row + 1, column, sum1)
            store(out, row + 2, column, sum2)
            store(out, row + 3, column, sum3)


@inline
def add_row_product(out: np.ndarray, row: int, a: np.ndarray, b: np.ndarray) -> None:
    """out[row] += a @ b"""
    for column in range(0, out.shape[1], WIDE):
        summed = load_wide(out, row, column)
        for k in range(len(b)):
            summed += a[k] * load_wide(b, k, column)
        store(out, row, column, summed)


@inline
def transpose(out: np.ndarray, source: np.ndarray) -> None:
    for column in range(0, out.shape[1], LINE):
        for row in range(0, out.shape[0], LINE):
            copy_transposed(out, row, column, source)


class Adam(Record):
    rate: float
    weight_decay: float
    steps: int


@large_kernel
def adam_step(
    adam: Adam, weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray
) -> None:
    """One step of `torch.optim.Adam` with its default betas; leaves the gradient at zero."""
    adam.steps += 1
    unbias = np.sqrt(1 - 0.999 ** float(adam.steps))
    rate = np.float32(adam.rate * unbias / (1 - 0.9 ** float(adam.steps)))
    epsilon, decay = np.float32(1e-8 * unbias), np.float32(adam.weight_decay)
    for row in range(len(weights)):
        for column in range(0, weights.shape[1], LANES):
            weight = load(weights, row, column)
            slope = load(gradient, row, column) + decay * weight
            first = flush(0.9 * load(mean, row, column) + 0.1 * slope)
            second = at_least(0.999 * load(square, row, column) + 0.001 * slope * slope, TINY)
            store(mean, row, column, first)
            store(square, row, column, second)
            store(weights, row, column, weight - rate * first / (sqrt(second) + epsilon))
            store(gradient, row, column, zeros())

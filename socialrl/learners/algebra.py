"""Matrix products, activations and Adam, in vectors. Widths are multiples of the vector's."""

import numpy as np

from socialrl.compiled import Record, inline, large_kernel
from socialrl.compiled.vectors import (
    HAS_AVX512,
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
    prefetch,
    sqrt,
    store,
    zeros,
)

Four = tuple[Vector, Vector, Vector, Vector]  # A piece of each of four rows.
NARROW = 256  # A matrix with no side longer than this is likely to be in the cache already.
ROW = 1 << 16  # Progress down a matrix is counted in so many parts of a row.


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


@inline
def _load_four(array: np.ndarray, row: int, column: int) -> Four:
    first, second = load(array, row, column), load(array, row + 1, column)
    return first, second, load(array, row + 2, column), load(array, row + 3, column)


@inline
def _store_four(array: np.ndarray, row: int, column: int, sums: Four) -> None:
    store(array, row, column, sums[0])
    store(array, row + 1, column, sums[1])
    store(array, row + 2, column, sums[2])
    store(array, row + 3, column, sums[3])


@inline
def _add_terms(sums: Four, a: np.ndarray, row: int, k: int, piece: Vector) -> Four:
    return (
        sums[0] + a[row, k] * piece,
        sums[1] + a[row + 1, k] * piece,
        sums[2] + a[row + 2, k] * piece,
        sums[3] + a[row + 3, k] * piece,
    )


@inline
def _prefetch_sums(out: np.ndarray, row: int, rows: int, column: int) -> None:
    for below in range(rows):
        prefetch(out, row + below, column + 4 * LANES)


@large_kernel
def add_product(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out += a @ b. Each piece of `b` is loaded once for as many rows as the registers can sum.

    A wide layer's weights outgrow the cache, and the processor cannot foresee a walk down their
    columns. So the next column of pieces is fetched while this one is used, at an even pace:
    asking for it all in one rush gains little.
    """
    eights, fours = len(out) // 8 if HAS_AVX512 else 0, len(out) // 4
    is_wide, pace = max(b.shape) > NARROW, ROW // max(1, fours - eights)
    for column in range(0, out.shape[1], LANES):
        progress = 0
        for group in range(eights):
            row = 8 * group
            if is_wide:
                _prefetch_sums(out, row, 8, column)
            upper, lower = _load_four(out, row, column), _load_four(out, row + 4, column)
            for k in range(len(b)):
                if is_wide:
                    prefetch(b, progress // ROW, column + LANES)
                    progress += pace
                piece = load(b, k, column)
                upper = _add_terms(upper, a, row, k, piece)
                lower = _add_terms(lower, a, row + 4, k, piece)
            _store_four(out, row, column, upper)
            _store_four(out, row + 4, column, lower)
        for group in range(2 * eights, fours):
            row = 4 * group
            if is_wide:
                _prefetch_sums(out, row, 4, column)
            sums = _load_four(out, row, column)
            for k in range(len(b)):
                if is_wide:
                    prefetch(b, progress // ROW, column + LANES)
                    progress += pace
                sums = _add_terms(sums, a, row, k, load(b, k, column))
            _store_four(out, row, column, sums)


@inline
def add_outer_products(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """out += a.T @ b, in bands of rows, so that a large `out` is read in the order it is stored."""
    for first in range(0, len(out), 8):
        add_product(out[first : first + 8], a.T[first : first + 8], b)


@inline
def add_row_product(out: np.ndarray, row: int, a: np.ndarray, b: np.ndarray) -> None:
    """out[row] += a @ b. A wide `b` is read a few rows at a time, which memory serves faster."""
    at_once = len(b) if out.shape[1] <= WIDE else 8
    for first in range(0, len(b), max(1, at_once)):
        terms, rows = a[first:], b[first : first + at_once]
        for column in range(0, out.shape[1], WIDE):
            summed = load_wide(out, row, column)
            for k in range(len(rows)):
                summed += terms[k] * load_wide(rows, k, column)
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

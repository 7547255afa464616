"""The F statistics behind `anova`.

An effect is two matrices of orthonormal contrasts: `between`, over the cells that hold different
units, and `within`, over the occasions on which each unit is measured. Data may have leading axes,
so that a simulation tests many tables at once.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special


class FTest(NamedTuple):
    F: Any
    df: Any
    df_error: Any
    method: str

    @property
    def p(self) -> Any:
        return special.fdtrc(self.df, self.df_error, self.F)


class Cells(NamedTuple):
    """Each cell's units, summarised by their scores on the `within` contrasts."""

    n: np.ndarray
    means: np.ndarray
    """[cell, contrast]"""
    squares: np.ndarray
    """[cell, contrast, contrast]: sums of squares and products about the cell's means."""

    @classmethod
    def of(cls, samples: Sequence[np.ndarray], within: np.ndarray) -> "Cells":
        """Each of `samples` is one cell's [unit, occasion]."""
        means, squares = [], []
        for sample in samples:
            scores = sample @ within.T
            mean = scores.mean(axis=-2)
            deviations = scores - mean[..., None, :]
            if np.abs(deviations).max() <= 1e-14 * np.abs(sample).max():  # Only rounding varies.
                deviations = np.zeros_like(deviations)
            means.append(mean)
            squares.append(deviations.mT @ deviations)
        n = np.array([sample.shape[-2] for sample in samples])
        return cls(n, np.stack(means, axis=-2), np.stack(squares, axis=-3))

    @property
    def covariance_of_means(self) -> np.ndarray:
        return self.squares / (self.n * (self.n - 1))[:, None, None]


def contrasts(levels: Mapping[str, int], effect: Collection[str]) -> np.ndarray:
    """Compare the levels of the effect's factors, and give those of the others equal weight."""
    matrix = np.ones((1, 1))
    for factor, count in levels.items():
        rows = linalg.helmert(count) if factor in effect else np.full((1, count), count**-0.5)
        matrix = np.kron(matrix, rows)
    return matrix


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=-2, axis2=-1)


def sums_of_squares(cells: Cells, between: np.ndarray) -> tuple[Any, Any]:
    """The effect's Type III sum of squares, and that of its error term."""
    estimates = between @ cells.means
    weighted = np.linalg.solve((between / cells.n) @ between.T, estimates)
    return (estimates * weighted).sum(axis=(-2, -1)), _trace(cells.squares).sum(axis=-1)


def sphericity(cells: Cells) -> Any:
    """Greenhouse and Geisser's epsilon, which is 1 for an effect with a single `within` row."""
    pooled = cells.squares.sum(axis=-3)
    return _trace(pooled) ** 2 / (pooled.shape[-1] * (pooled**2).sum(axis=(-2, -1)))


def classical(cells: Cells, between: np.ndarray) -> FTest:
    """The Type III F on the pooled variance, with both degrees of freedom times epsilon."""
    effect_squares, error_squares = sums_of_squares(cells, between)
    within_df = cells.means.shape[-1]
    df, df_error = len(between) * within_df, (cells.n - 1).sum() * within_df
    ratio = (effect_squares / df) / (error_squares / df_error)
    if within_df == 1:
        return FTest(ratio, df, df_error, "Type III")
    epsilon = sphericity(cells)
    return FTest(ratio, df * epsilon, df_error * epsilon, "Type III, Greenhouse-Geisser")


def approximate_hotelling(cells: Cells, between: np.ndarray) -> FTest:
    """Wald's statistic on each cell's own variance, referred to Hotelling's T² distribution.

    T²'s degrees of freedom are chosen to match the variance of the estimated covariance matrix,
    as Satterthwaite's do for one contrast. `cells` has a single `within` row.
    """
    df = len(between)
    errors = np.sqrt(cells.covariance_of_means[..., 0])
    # root.T @ root is the contrasts' covariance. Factoring keeps very unequal SDs accurate.
    basis, root = np.linalg.qr(errors * between.T)
    wald = (np.linalg.solve(root.mT, between @ cells.means) ** 2).sum(axis=(-2, -1))
    leverages = (basis**2).sum(axis=-1)
    hotelling_df = df * (df + 1) / (2 * (leverages**2 / (cells.n - 1)).sum(axis=-1))
    df_error = hotelling_df - df + 1
    return FTest(wald * df_error / (hotelling_df * df), df, df_error, "approximate Hotelling")


def anova_type(cells: Cells, between: np.ndarray) -> FTest:
    """The squared contrasts over their expected size, with Box's degrees of freedom.

    It inverts no covariance matrix, so there may be more occasions than units. With no repeated
    factor it is Brunner, Dette and Munk's test, and with one cell Greenhouse and Geisser's.
    """
    projection = between.T @ between
    weights = np.diag(projection)
    covariances = cells.covariance_of_means
    expected = _trace(covariances) @ weights
    observed = ((between @ cells.means) ** 2).sum(axis=(-2, -1))
    overlaps = np.einsum("...gij,...hij->...gh", covariances, covariances)
    own_overlaps = np.diagonal(overlaps, axis1=-2, axis2=-1)
    df = expected**2 / (overlaps * projection**2).sum(axis=(-2, -1))
    df_error = expected**2 / (own_overlaps @ (weights**2 / (cells.n - 1)))
    return FTest(observed / expected, df, df_error, "ANOVA-type")


def robust(cells: Cells, between: np.ndarray) -> FTest:
    """The approximate Hotelling test where it can be used, and else the ANOVA-type one.

    The first is far better at finding a difference between quiet cells beside a noisy one. But
    it needs enough cells that vary, and with five units it rejects too often on several `within`
    rows. On one degree of freedom they are the same test, Welch's.
    """
    if cells.means.shape[-1] == 1:
        varies = (cells.squares.reshape(-1, len(cells.n)) > 0).all(axis=0)
        if np.linalg.matrix_rank(between * varies) == len(between):
            test = approximate_hotelling(cells, between)
            if np.all(test.df_error >= 1):
                return test
    return anova_type(cells, between)

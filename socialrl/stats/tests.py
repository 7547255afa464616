"""t-tests and effect sizes for every pair of groups."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

TESTS = ("welch", "student", "pooled", "paired")
ADJUSTMENTS = ("bonferroni", "holm")
COLUMNS = (
    *("level", "a", "b", "n_a", "n_b", "mean_a", "mean_b", "t", "df", "p", "p_adjusted"),
    *("d", "d_low", "d_high", "test", "effect", "note"),
)
ALPHA = 0.05


class Summary(NamedTuple):
    n: int
    mean: float
    squares: float
    """The sum of squared deviations, exactly zero for a group that varies only by rounding."""

    @classmethod
    def of(cls, values: np.ndarray, magnitude: float = 0) -> "Summary":
        if not len(values):
            return cls(0, math.nan, 0)
        varies = np.ptp(values) > 1e-14 * max(magnitude, np.abs(values).max())
        return cls(len(values), float(values.mean()), float(values.var() * len(values)) * varies)


def noncentrality_interval(t: float, df: float) -> tuple[float, float]:
    """The 95% interval of a t statistic's noncentrality (Cumming and Finch 2001)."""
    spread = math.sqrt(1 + t * t / (2 * df))
    if df >= 5000:  # The normal limit is then right to within 0.0005 in d, and far quicker.
        return t - 1.959964 * spread, t + 1.959964 * spread
    if abs(t) > 1000:  # Nearly all the uncertainty is then in the standard deviation.
        low, high = sorted(t * np.sqrt(special.chdtri(df, [0.975, 0.025]) / df))
        return low, high

    def miss(centre: float, level: float) -> float:
        below = special.nctdtr(df, centre, t)
        return (float(centre < t) if math.isnan(below) else below) - level

    low, high = (
        optimize.brentq(miss, t - 6 * spread, t + 6 * spread, (level,)) for level in (0.975, 0.025)
    )
    return low, high


def _result(t: float, df: float, d: float, scale: float, d_df: float) -> dict[str, Any]:
    """`scale` turns d into the t statistic whose noncentrality gives its interval."""
    low, high = noncentrality_interval(d * scale, d_df)
    p = 2 * special.stdtr(df, -abs(t))
    return {"t": t, "df": df, "p": p, "d": d, "d_low": low / scale, "d_high": high / scale}


def _independent(a: Summary, b: Summary, test: str, everyone: list[Summary]) -> dict[str, Any]:
    if min(a.n, b.n) < 2:
        return {"note": "a group has fewer than two observations"}
    if a.squares + b.squares == 0:
        return {"note": "both groups are constant"}
    difference, scale, pair_df = a.mean - b.mean, (1 / a.n + 1 / b.n) ** -0.5, a.n + b.n - 2
    if test == "welch":
        error_a, error_b = (group.squares / (group.n - 1) / group.n for group in (a, b))
        error, share = math.sqrt(error_a + error_b), error_a / (error_a + error_b)
        df = 1 / (share**2 / (a.n - 1) + (1 - share) ** 2 / (b.n - 1))
    else:
        pool = everyone if test == "pooled" else [a, b]
        df = sum(group.n - 1 for group in pool if group.n)
        error = math.sqrt(sum(group.squares for group in pool) / df) / scale
    d = difference / math.sqrt((a.squares + b.squares) / pair_df)
    return _result(difference / error, df, d, scale, pair_df)


def _paired(a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    if len(a) < 2:
        return {"note": "there are fewer than two complete pairs"}
    n, mean, squares = Summary.of(a - b, magnitude=np.abs(a).max())
    if squares == 0:
        return {"note": "the differences are constant"}
    d = mean / math.sqrt(squares / (n - 1))
    return _result(d * math.sqrt(n), n - 1, d, math.sqrt(n), n - 1)


def compare_samples(
    samples: Mapping[str, pd.Series], level: str, test: str = "welch", adjust: str = "bonferroni"
) -> list[dict[str, Any]]:
    """A row of COLUMNS for each pair of samples. A paired test matches them by their index."""
    from statsmodels.stats.multitest import multipletests

    summaries = {name: Summary.of(values.to_numpy()) for name, values in samples.items()}
    rows = []
    for first, second in combinations(samples, 2):
        a, b = summaries[first], summaries[second]
        if test == "paired":
            both = (
                (samples[first], samples[second]) if a.n and b.n else (pd.Series(dtype=float),) * 2
            )
            x, y = (values.to_numpy() for values in both[0].align(both[1], join="inner"))
            found = _paired(x, y)
            if unmatched := a.n + b.n - 2 * len(x):
                found.setdefault("note", f"{unmatched} without a partner left out")
            a, b = Summary.of(x), Summary.of(y)
        else:
            found = _independent(a, b, test, list(summaries.values()))
        sizes = {"n_a": a.n, "n_b": b.n, "mean_a": a.mean, "mean_b": b.mean}
        kind = {"test": test, "effect": "d_z" if test == "paired" else "d"}
        rows.append({"level": level, "a": first, "b": second} | sizes | kind | found)
    if rows:  # An undefined pair still counts toward the size of the family.
        adjusted = multipletests([row.get("p", 1.0) for row in rows], method=adjust)[1]
        for row, p in zip(rows, adjusted, strict=True):
            row["p_adjusted"] = p if "p" in row else math.nan
    return rows


@cache
def observations_needed(
    d: float, comparisons: int = 1, paired: bool = False, power: float = 0.8
) -> float:
    """Observations per group (seeds, say) to detect `d` at a Bonferroni-corrected 5%."""
    from statsmodels.stats.power import TTestIndPower, TTestPower

    if not abs(d) > 1e-3:
        return math.nan
    model, low, high = TTestPower() if paired else TTestIndPower(), 1, 10**8
    while high - low > 1:
        n = (low + high) // 2
        # The power comes back as NaN where it is within rounding of 1.
        enough = not model.power(abs(d), n, ALPHA / comparisons / 2, alternative="larger") < power
        low, high = (low, n) if enough else (n, high)
    return high

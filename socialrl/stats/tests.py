"""t-tests and effect sizes for pairs of groups."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from socialrl.errors import BadInput
from socialrl.stats.families import Pairs, correct, pairs_of
from socialrl.stats.intervals import critical_t, effect_interval

TESTS = ("welch", "student", "pooled", "paired")
COLUMNS = (
    *("level", "a", "b", "n_a", "n_b", "mean_a", "mean_b", "t", "df", "p", "p_adjusted"),
    *("d", "d_low", "d_high", "test", "effect", "note"),
    *("difference", "difference_low", "difference_high", "sd_a", "sd_b", "family"),
)
OPTIONAL_COLUMNS = ("p_equivalence", "equivalence", "groups")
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
        squares = float(values.var() * len(values)) if varies else 0.0
        return cls(len(values), float(values.mean()), squares)

    @property
    def variance(self) -> float:
        return self.squares / (self.n - 1) if self.n > 1 else math.nan


def satterthwaite(terms: Sequence[float], dfs: Sequence[float]) -> float:
    """The degrees of freedom of a sum of independent variance estimates."""
    total = sum(terms)
    return 1 / sum((term / total) ** 2 / df for term, df in zip(terms, dfs, strict=True))


def _result(difference: float, error: float, df: float, sd: float, sd_df: float) -> dict[str, Any]:
    """`error` and `df` are the test's. `sd`, with `sd_df` degrees of freedom, is d's divisor."""
    t = difference / error
    margin = critical_t(df) * error
    d_low, d_high = effect_interval(difference, margin, sd, sd_df)
    return {
        "t": t,
        "error": error,
        "df": df,
        "p": 2 * special.stdtr(df, -abs(t)),
        "d": difference / sd,
        "d_low": d_low,
        "d_high": d_high,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
    }


def _independent(a: Summary, b: Summary, test: str, everyone: list[Summary]) -> dict[str, Any]:
    if min(a.n, b.n) < 2:
        return {"note": "a group has fewer than two observations"}
    if a.squares + b.squares == 0:
        return {"note": "both groups are constant"}
    dfs = (a.n - 1, b.n - 1)
    sd = math.sqrt((a.squares + b.squares) / sum(dfs))
    if test == "welch":
        squared_errors = (a.variance / a.n, b.variance / b.n)
        error = math.sqrt(sum(squared_errors))
        df = satterthwaite(squared_errors, dfs)
        sd_df = satterthwaite((a.squares, b.squares), dfs)
    else:
        pool = everyone if test == "pooled" else [a, b]
        df = sum(group.n - 1 for group in pool if group.n)
        variance = sum(group.squares for group in pool) / df
        error = math.sqrt(variance * (1 / a.n + 1 / b.n))
        sd_df = sum(dfs)
    return _result(a.mean - b.mean, error, df, sd, sd_df)


def _paired(a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    if len(a) < 2:
        return {"note": "there are fewer than two complete pairs"}
    differences = Summary.of(a - b, magnitude=np.abs(a).max())
    if differences.squares == 0:
        return {"note": "the differences are constant"}
    sd, df = math.sqrt(differences.variance), differences.n - 1
    return _result(differences.mean, sd / math.sqrt(differences.n), df, sd, df)


def require_bound(bound: float, what: str = "equivalence bound") -> None:
    if not 0 < bound < math.inf:
        raise BadInput(f"The {what} should be above zero, in the value's units, not {bound!r}.")


def equivalence_p(difference: Any, error: Any, df: Any, bound: float) -> Any:
    """The larger p of two one-sided tests: that the difference is above -bound, and below bound."""
    return special.stdtr(df, (abs(difference) - bound) / error)


def compare_samples(
    samples: Mapping[str, pd.Series],
    level: str,
    test: str = "welch",
    adjust: str = "bonferroni",
    equivalence: float | None = None,
    control: Any = None,
    planned: Pairs = None,
) -> list[dict[str, Any]]:
    """A row of COLUMNS for each pair of samples. A paired test matches them by their index.

    `control` and `planned` narrow the family of pairs, and add `groups`, the number of samples. A
    name without a sample gives undefined tests. `equivalence` adds itself and `p_equivalence`.
    """
    if equivalence is not None:
        require_bound(equivalence)
    summaries = {name: Summary.of(values.to_numpy()) for name, values in samples.items()}
    nobody = Summary.of(np.empty(0))
    rows = []
    for first, second in pairs_of(list(samples), control, planned):
        a, b = summaries.get(first, nobody), summaries.get(second, nobody)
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
        sizes |= {"sd_a": math.sqrt(a.variance), "sd_b": math.sqrt(b.variance)}
        sizes["difference"] = a.mean - b.mean
        kind = {"test": test, "effect": "d_z" if test == "paired" else "d"}
        row: dict[str, Any] = {"level": level, "a": first, "b": second} | sizes | kind | found
        error = row.pop("error", math.nan)
        if equivalence is not None:
            p = equivalence_p(row["difference"], error, row.get("df", math.nan), equivalence)
            row |= {"p_equivalence": p, "equivalence": equivalence}
        if control is not None or planned:
            row["groups"] = sum(summary.n > 0 for summary in summaries.values())
        rows.append(row)
    correct(rows, adjust)
    return rows

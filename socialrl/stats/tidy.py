"""Tidy table in, tidy table out."""

import warnings

import numpy as np
import pandas as pd
from scipy import special

from socialrl.errors import BadInput, suggest
from socialrl.stats.tests import ADJUSTMENTS, COLUMNS, TESTS, compare_samples

MAX_GROUPS = 200


class LeftOut(UserWarning):
    """Rows were left out of an analysis."""


def _samples(
    table: pd.DataFrame, by: str, value: str, unit: str | None, pair: str | None
) -> dict[str, pd.Series]:
    keys = list(dict.fromkeys(key for key in (pair, unit) if key))
    for column in (by, value, *keys):
        if column not in table:
            raise BadInput(f"There is no column {column!r}. {suggest(column, map(str, table))}")
    if len({by, value, *keys}) < 2 + len(keys):
        raise BadInput("The groups, the values and the units or pairs should be different columns.")
    if not pd.api.types.is_numeric_dtype(table[value]) or np.isinf(table[value]).any():
        raise BadInput(f"Column {value!r} should hold finite numbers.")
    if (groups := table[by].nunique()) > MAX_GROUPS:
        raise BadInput(f"Column {by!r} has {groups:,} groups, and the limit is {MAX_GROUPS}.")
    complete = table[[by, value, *keys]].dropna()
    if missing := len(table) - len(complete):
        warnings.warn(
            f"Left out {missing:,} of {len(table):,} rows for a missing value.",
            LeftOut,
            stacklevel=3,
        )

    names = list(table[by].dropna().unique())
    if pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").notna().all():
        names.sort(key=float)
    found = dict(iter(complete.groupby(by, observed=True)))
    samples = {}
    for name in names:
        rows = found.get(name, complete[:0])
        values = rows.groupby(keys, observed=True)[value].mean() if unit else rows[value]
        if pair:
            values.index = values.index.get_level_values(pair) if unit else pd.Index(rows[pair])
            if values.index.has_duplicates:
                twice = values.index[values.index.duplicated()][0]
                raise BadInput(
                    f"{pair} {twice!r} occurs more than once in group {name!r}. "
                    f"To average such rows, make {pair!r} the unit too."
                )
        samples[str(name)] = values.astype(float)
    return samples


def compare(
    table: pd.DataFrame,
    by: str,
    value: str,
    unit: str | None = None,
    pair: str | None = None,
    test: str | None = None,
    adjust: str = "bonferroni",
) -> pd.DataFrame:
    """Two-sided t-tests of `value` between all pairs of the groups in `by`.

    Rows are first averaged within each `unit`, if one is given. `test` is Welch's unless `pair`
    names the column that matches rows. Differences are a minus b. Cohen's d divides by the two
    groups' pooled standard deviation; paired, d_z divides by that of the differences.

    >>> table = pd.DataFrame({"group": list("aaabbb"), "x": [1, 2, 3, 3, 3, 3]})
    >>> compare(table, "group", "x", test="student").t.round(4).tolist()
    [-1.7321]
    """
    test = test or ("paired" if pair else "welch")
    for word, known in ((test, TESTS), (adjust, ADJUSTMENTS)):
        if word not in known:
            raise BadInput(f"Unknown method {word!r}. {suggest(word, known)}")
    if test == "paired" and not (pair := pair or unit):
        raise BadInput("A paired test needs the column that matches rows: give `pair`.")
    if pair and test != "paired":
        raise BadInput(f"The {test} test ignores pairs. Leave out `pair`, or use the paired test.")
    samples = _samples(table, by, value, unit, pair)
    if len(samples) < 2:
        raise BadInput(f"Column {by!r} should have at least two groups, and has {list(samples)}.")
    return pd.DataFrame(
        compare_samples(samples, unit or "row", test, adjust), columns=list(COLUMNS)
    )


def summarise(table: pd.DataFrame, by: str, value: str, unit: str | None = None) -> pd.DataFrame:
    """Each group's n, mean, standard deviation, standard error and 95% t interval."""
    samples = _samples(table, by, value, unit, None)
    rows = [(name, len(values), values.mean(), values.std()) for name, values in samples.items()]
    summary = pd.DataFrame(rows, columns=[by, "n", "mean", "sd"])
    summary = summary.astype({"n": int, "mean": float, "sd": float})  # There may be no rows.
    summary["se"] = summary["sd"] / np.sqrt(summary["n"])
    margin = special.stdtrit(summary["n"] - 1.0, 0.975) * summary["se"]
    return summary.assign(low=summary["mean"] - margin, high=summary["mean"] + margin)

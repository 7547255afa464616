"""Tidy table in, tidy table out."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from socialrl.errors import BadInput
from socialrl.stats import design
from socialrl.stats.families import ADJUSTMENTS, Pairs, pairs_of, require_known, require_method
from socialrl.stats.notes import LeftOut, warn
from socialrl.stats.samples import (
    Columns,
    as_list,
    cells_of,
    complete_rows,
    in_order,
    long_samples,
    require_columns,
    wide_samples,
)
from socialrl.stats.tests import COLUMNS, OPTIONAL_COLUMNS, TESTS, compare_samples


def groups_and_values(by: Columns, value: Columns) -> tuple[str | None, list[str]]:
    """One column of groups and one of values, or else no groups and several columns of values."""
    groups, values = as_list(by), as_list(value)
    if len(groups) > 1:
        raise BadInput(
            f"Groups come from one column, not {len(groups)}. To compare the groups of "
            f"{groups[0]!r} within each {groups[1]!r}, give --by {groups[0]} --within {groups[1]} "
            "(in Python, `within=`)."
        )
    if groups and len(values) > 1:
        raise BadInput(
            "Give one --value to compare groups. To compare columns with each other within each "
            f"group, give --within {groups[0]} in place of --by."
        )
    if not values or (not groups and len(values) < 2):
        raise BadInput(
            "Give a column of groups and one of numbers (--by and --value), "
            "or two columns of numbers to compare (--value twice)."
        )
    return (groups[0] if groups else None), values


def _groups(table: pd.DataFrame, rows: pd.DataFrame, by: str, value: str) -> list[Any]:
    """The labels that have a value in `rows`, which are the complete rows of `table`."""
    design.require_groups(rows[by], by, value)
    names = in_order(rows[by])
    if len(rows) < len(table):
        present, labels = set(names), in_order(table[by])
        if empty := [str(label) for label in labels if label not in present]:
            shown = ", ".join(map(repr, empty[:5])) + (", ..." if len(empty) > 5 else "")
            warn(LeftOut(f"Not counted as groups, for having no values: {shown}."))
        names = in_order(pd.Series([label for label in labels if label in present], dtype=object))
    if len(names) < 2:
        raise BadInput(
            f"Column {by!r} should have at least two groups with values of {value!r}, "
            f"and has {list(map(str, names))}."
        )
    return names


def compare(
    table: pd.DataFrame,
    by: Columns = None,
    value: Columns = None,
    unit: str | None = None,
    pair: str | None = None,
    test: str | None = None,
    adjust: str = "bonferroni",
    within: Columns = None,
    across: Columns = None,
    *,
    equivalence: float | None = None,
    control: Any = None,
    planned: Pairs = None,
) -> pd.DataFrame:
    """Two-sided t-tests of `value` between all pairs of the groups in `by`.

    Rows are first averaged within each `unit`, if one is given. `test` is Welch's unless `pair`
    names the column that matches rows. Differences are a minus b. Cohen's d divides by the two
    groups' pooled standard deviation; paired, d_z divides by that of the differences.

    With no `by`, `value` lists columns to compare with each other, paired by row. `within` repeats
    the tests and their correction for each label of its columns. A study's swept columns must be
    named there, or in `across` to pool them.

    `control` compares each group with that one, and `planned` lists pairs; the correction is then
    over those alone. `equivalence`, a bound in the value's units, adds the uncorrected
    `p_equivalence` of two one-sided tests.

    >>> table = pd.DataFrame({"group": list("aaabbb"), "x": [1, 2, 3, 3, 3, 3]})
    >>> compare(table, "group", "x", test="student").t.round(4).tolist()
    [-1.7321]
    """
    by, values = groups_and_values(by, value)
    within, across = as_list(within), as_list(across)
    test = test or ("paired" if pair or by is None else "welch")
    require_method(test, TESTS)
    require_method(adjust, ADJUSTMENTS)
    if test == "paired" and not (pair := pair or unit) and by is not None:
        raise BadInput("A paired test needs the column that matches rows: give `pair`.")
    if pair and test != "paired":
        raise BadInput(f"The {test} test ignores pairs. Leave out `pair`, or use the paired test.")

    groups = [*within, *as_list(by)]
    keys = list(dict.fromkeys(key for key in (pair, unit) if key))
    require_columns(table, [*groups, *keys, *across], values)
    rows = complete_rows(table, [*groups, *keys], values)
    design.check_pooling(rows, groups, named=[*keys, *values, *across])
    names = [] if by is None else _groups(table, rows, by, values[0])
    known = [str(name) for name in names or values]
    require_known(pairs_of(known, control, planned), known)

    results = []
    # A table of tests has its own `level` and `test`, which are common names for factors too.
    taken = (*COLUMNS, *OPTIONAL_COLUMNS)
    headings = [f"within_{column}" if column in taken else column for column in within]
    for labels, cell in cells_of(rows[[*groups, *keys, *values]], within):
        if by is None:
            samples = wide_samples(cell, values, unit, pair)
        else:
            samples = long_samples(cell, names, by, values[0], unit, pair)
        samples = {name: sample for name, sample in samples.items() if len(sample)}
        cell_labels = dict(zip(headings, labels, strict=True))
        if within and len(samples) < 2:
            where = ", ".join(f"{column} = {label}" for column, label in cell_labels.items())
            warn(LeftOut(f"Left out {where}, which has fewer than two groups with values."))
            continue
        tests = compare_samples(samples, unit or "row", test, adjust, equivalence, control, planned)
        results += [cell_labels | row for row in tests]
    if not results:
        raise BadInput("There is nothing to compare: no two groups or columns both have values.")
    optional = [column for column in OPTIONAL_COLUMNS if column in results[0]]
    return pd.DataFrame(results, columns=[*headings, *COLUMNS, *optional])


def summarise(table: pd.DataFrame, by: str, value: str, unit: str | None = None) -> pd.DataFrame:
    """Each group's n, mean, standard deviation, standard error and 95% t interval."""
    labels = [by, *as_list(unit)]
    require_columns(table, labels, [value])
    names = in_order(table[by])
    design.require_few_groups(len(names), by)
    complete = complete_rows(table[[*labels, value]], labels, [value])
    samples = long_samples(complete, names, by, value, unit, None)
    rows = [(name, len(values), values.mean(), values.std()) for name, values in samples.items()]
    summary = pd.DataFrame(rows, columns=[by, "n", "mean", "sd"])
    summary = summary.astype({"n": int, "mean": float, "sd": float})  # There may be no rows.
    summary["se"] = summary["sd"] / np.sqrt(summary["n"])
    margin = special.stdtrit(summary["n"] - 1.0, 0.975) * summary["se"]
    return summary.assign(low=summary["mean"] - margin, high=summary["mean"] + margin)

"""The statistics that users call on a file or a DataFrame."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats import design, factorial, tidy
from socialrl.stats.families import ADJUSTMENTS, Pairs, require_method
from socialrl.stats.reading import Request, read_table
from socialrl.stats.samples import Columns, as_list, require_columns

MISSING_IS_FOR_FILES = "`missing` is for files. In a DataFrame, replace such values with NaN."


def compare(
    table: str | Path | pd.DataFrame,
    by: Columns = None,
    value: Columns = None,
    unit: str | None = None,
    pair: str | None = None,
    test: str | None = None,
    adjust: str = "bonferroni",
    decimal: str | None = None,
    encoding: str | None = None,
    *,
    within: Columns = None,
    across: Columns = None,
    sheet: str | None = None,
    missing: str | Sequence[str] | None = None,
    equivalence: float | None = None,
    control: Any = None,
    planned: Pairs = None,
) -> pd.DataFrame:
    """`socialrl.stats.compare`, on a DataFrame or on a text or .xlsx file.

    For a file, `decimal`, `encoding` and `sheet` settle what it leaves in doubt, and `missing`
    names further marks for a missing value, such as "-99".
    """
    if isinstance(table, str | Path):
        by, values = tidy.groups_and_values(by, value)
        keys = [name for columns in (unit, pair, within, across) for name in as_list(columns)]
        marks = [str(mark) for mark in as_list(missing)]
        table = read_table(Path(table), Request(by, values, keys, decimal, encoding, sheet, marks))
    elif missing is not None:
        raise BadInput(MISSING_IS_FOR_FILES)
    return tidy.compare(
        table,
        by,
        value,
        unit,
        pair,
        test,
        adjust,
        within,
        across,
        equivalence=equivalence,
        control=control,
        planned=planned,
    )


def anova(
    table: str | Path | pd.DataFrame,
    by: Columns = None,
    value: str | None = None,
    unit: str | None = None,
    test: str = "robust",
    repeated: Columns = None,
    *,
    simple: Columns = None,
    adjust: str = "bonferroni",
    across: Columns = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """`socialrl.stats.anova`, on a DataFrame or on a file that `compare` would read.

    With `simple`, it gives the `simple_effects` at each level of that column, corrected by
    `adjust`.
    """
    if not isinstance(value, str):
        raise BadInput(f"`value` should name one column of numbers, not {value!r}.")
    require_method(adjust, ADJUSTMENTS)
    factors = list(dict.fromkeys([*factorial.factors_of(by, repeated), *as_list(simple)]))
    if isinstance(table, str | Path):
        keys = [*factors[1:], *as_list(unit), *as_list(across)]
        marks = [str(mark) for mark in as_list(missing)]
        request = Request(factors[0], [value], keys, decimal, encoding, sheet, marks, factors)
        table = read_table(Path(table), request)
    elif missing is not None:
        raise BadInput(MISSING_IS_FOR_FILES)
    require_columns(table, factors, [value])
    for factor in factors:
        design.require_factor(table[factor][table[value].notna()], factor)
    if as_list(simple):
        return factorial.simple_effects(
            table, by, value, simple, unit, test, repeated, adjust, across=across
        )
    return factorial.anova(table, by, value, unit, test, repeated, across=across)

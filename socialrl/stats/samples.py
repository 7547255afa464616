"""A table's rows as the samples that a test compares."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.stats.design import require_few_groups
from socialrl.stats.notes import LeftOut, warn

Columns = str | Sequence[str] | None


def as_list(columns: str | Iterable[str] | None) -> list[str]:
    """No column, one or several, as a list."""
    if columns is None:
        return []
    return list(columns) if pd.api.types.is_list_like(columns) else [columns]  # type: ignore[list-item]


def require_columns(table: pd.DataFrame, labels: Sequence[str], values: Sequence[str]) -> None:
    columns = [*labels, *values]
    for column in columns:
        if column not in table:
            raise BadInput(f"There is no column {column!r}. {suggest(column, map(str, table))}")
    if len(set(columns)) < len(columns):
        raise BadInput("The groups, the values and the units or pairs should be different columns.")
    for value in values:
        if table[value].isna().all():  # With no values, a column may have any type.
            continue
        if not pd.api.types.is_numeric_dtype(table[value]) or np.isinf(table[value]).any():
            raise BadInput(f"Column {value!r} should hold finite numbers.")


def complete_rows(
    table: pd.DataFrame, labels: Sequence[str], values: Sequence[str]
) -> pd.DataFrame:
    """The rows that have all their labels and some value. The others are counted aloud."""
    complete = table[list(labels)].notna().all(axis=1) & table[list(values)].notna().any(axis=1)
    if complete.all():
        return table
    missing = len(table) - int(complete.sum())
    warn(LeftOut(f"Left out {missing:,} of {len(table):,} rows for a missing value."))
    return table[complete]


def in_order(labels: pd.Series) -> list[Any]:
    """The distinct labels as they first appear, or in numeric order if all are numbers."""
    names = list(labels.dropna().unique())
    if pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").notna().all():
        names.sort(key=float)
    return names


def cells_of(rows: pd.DataFrame, within: Sequence[str]) -> Iterator[tuple[list[Any], pd.DataFrame]]:
    """Each combination of the `within` columns' labels, with its rows."""
    if not within:
        yield [], rows
        return
    found = dict(iter(rows.groupby(within[0], observed=True)))
    for label in in_order(rows[within[0]]):
        for labels, inner_rows in cells_of(found[label], within[1:]):
            yield [label, *labels], inner_rows


def _sample(
    rows: pd.DataFrame, name: str, value: str, unit: str | None, pair: str | None
) -> pd.Series:
    keys = list(dict.fromkeys(key for key in (pair, unit) if key))
    values = rows.groupby(keys, observed=True)[value].mean() if unit else rows[value]
    if pair:
        values.index = values.index.get_level_values(pair) if unit else pd.Index(rows[pair])
        if values.index.has_duplicates:
            twice = values.index[values.index.duplicated()][0]
            raise BadInput(
                f"{pair} {twice!r} occurs more than once in group {name!r}. "
                f"To average such rows, make {pair!r} the unit too."
            )
    return values.astype(float)


def long_samples(
    rows: pd.DataFrame,
    names: Sequence[Any],
    by: str,
    value: str,
    unit: str | None,
    pair: str | None,
) -> dict[str, pd.Series]:
    """A sample for each of the groups `names`, indexed by `pair` if there is one."""
    found = dict(iter(rows.groupby(by, observed=True)))
    return {
        str(name): _sample(found.get(name, rows[:0]), name, value, unit, pair) for name in names
    }


def samples_by(
    table: pd.DataFrame, by: str, value: str, unit: str | None = None, pair: str | None = None
) -> dict[Any, pd.Series]:
    """A sample for each group that has values, under its label as the table has it."""
    rows = complete_rows(table, [by, *as_list(unit), *as_list(pair)], [value])
    names = in_order(rows[by])
    require_few_groups(len(names), by)
    samples = long_samples(rows, names, by, value, unit, pair)
    return {name: samples[str(name)] for name in names}


def wide_samples(
    rows: pd.DataFrame, values: Sequence[str], unit: str | None, pair: str | None
) -> dict[str, pd.Series]:
    """A sample for each column, indexed by `pair` or else by the row."""
    rows = rows.reset_index(drop=True)
    return {
        str(value): _sample(rows.dropna(subset=[value]), value, value, unit, pair)
        for value in values
    }

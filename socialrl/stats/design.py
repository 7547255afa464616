"""Checks that the groups asked for are the groups that a table has."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.notes import Caution, warn

MAX_GROUPS = 200
AFTER_SEED = {"game", "games", "run", "transfer", "phase"}
"""What follows the labels `condition, <swept keys>, [generation], seed` in a study's tables."""
FACTOR_NAME = re.compile(r"variant|generation|transfer|(world|learner|reliance|teachers|test)\..+")
OCCASION = re.compile(r"(?<![a-z])(before|after|pre|post|baseline)(test)?(?![a-z])", re.IGNORECASE)


def _labels_of_a_study(columns: Sequence[str]) -> list[str]:
    """The columns from `condition` to `seed`, and the next, if they come in that order."""
    if "condition" not in columns or "seed" not in columns:
        return []
    return list(columns[columns.index("condition") : columns.index("seed") + 2])


def _is_from_a_study(columns: Sequence[str]) -> bool:
    labels = _labels_of_a_study(columns)
    if not labels:
        return False
    return labels[-1] in AFTER_SEED or any(map(FACTOR_NAME.fullmatch, labels))


def _cell_factors(columns: Sequence[str]) -> list[str]:
    """The columns that tell one cell of a study from another."""
    labels = _labels_of_a_study(columns)
    swept = labels[1 : labels.index("seed")] if "seed" in labels else []
    if "condition" in columns or "seed" in columns:
        swept += [name for name in columns if FACTOR_NAME.fullmatch(name)]
    return list(dict.fromkeys(swept))


def _other_factors(columns: Sequence[str]) -> list[str]:
    """Those over which it can make sense to average, such as the points of a learning curve."""
    if not _is_from_a_study(columns):
        return []
    return [name for name in ("condition", "phase", "games") if name in columns]


def telling_columns(columns: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The columns that `check_pooling` needs to see, beside the `wanted` ones."""
    factors = [*_cell_factors(columns), *_other_factors(columns)]
    if set(factors) <= set(wanted):
        return []
    return [*factors, *_labels_of_a_study(columns)]


def _pooling_advice(column: str, option: str | None) -> str:
    if option is None:
        return f"Analyse the rows of one {column} at a time."
    purpose = "test within each" if option == "within" else "make it a factor"
    return (
        f"To {purpose}, give --{option} {column}; to pool them, --across {column} "
        f"(in Python, `{option}=` and `across=`)."
    )


def check_pooling(
    table: pd.DataFrame,
    groups: Sequence[str],
    named: Collection[str],
    option: str | None = "within",
) -> None:
    """Refuse to mix a study's cells within `groups`, unless their column is `named`.

    Where a table only may be a study's, or the mixing may be meant, this warns. `option` is
    the caller's way to keep the cells apart, if it has one.
    """
    originals = {str(column).strip().casefold(): column for column in table}
    columns = list(originals)
    cell_factors = _cell_factors(columns)
    if any(originals[name] in groups for name in cell_factors) and "condition" in columns:
        cell_factors.append("condition")
    for name in dict.fromkeys([*cell_factors, *_other_factors(columns)]):
        column = originals[name]
        if column in groups or column in named:
            continue
        rows = table.groupby(list(groups), observed=True) if groups else table
        if not (pd.Series(rows[column].nunique(dropna=False)) > 1).any():
            continue
        advice = _pooling_advice(column, option)
        count = table[column].nunique(dropna=False)
        if name in cell_factors and _is_from_a_study(columns):
            raise BadInput(f"The {count} values of {column!r} would be pooled. {advice}")
        warn(Caution(f"The {count} values of {column!r} are pooled. {advice}"))


def _counts(labels: pd.Series) -> pd.Series:
    counts = labels.value_counts()
    return counts[counts > 0]


def _are_numbers(counts: pd.Series) -> bool:
    texts = counts.index.astype(str).str.replace(",", ".")
    return len(counts) > 0 and pd.to_numeric(texts, errors="coerce").notna().all()


def _why_measurements(counts: pd.Series, column: str) -> str | None:
    lone = int((counts == 1).sum())
    if lone < max(2, len(counts) / 2):
        return None
    return (
        f"Column {column!r} holds numbers, not groups: {lone:,} of its {len(counts):,} "
        "values occur only once."
    )


def require_groups(labels: pd.Series, by: str, value: str) -> None:
    """Numbers may be labels, as doses are. Those that hardly repeat are measurements."""
    counts = _counts(labels)
    if _are_numbers(counts):
        advice = (
            f"To compare the two columns row by row, give --value {by} --value {value} and no "
            "--by (in Python, a list as `value`)."
        )
        if reason := _why_measurements(counts, by):
            raise BadInput(f"{reason} {advice}")
        if OCCASION.search(str(by)) and OCCASION.search(str(value)):
            warn(Caution(f"The numbers in {by!r} are taken as groups. {advice}"))
    require_few_groups(len(counts), by)


def require_factor(labels: pd.Series, factor: str) -> None:
    """As `require_groups`, for one of several factors."""
    counts = _counts(labels)
    if _are_numbers(counts) and (reason := _why_measurements(counts, factor)):
        raise BadInput(f"{reason} A factor needs a few levels that recur.")
    require_few_groups(len(counts), factor)


def require_few_groups(count: int, by: str) -> None:
    if count > MAX_GROUPS:
        raise BadInput(f"Column {by!r} has {count:,} groups, and the limit is {MAX_GROUPS}.")

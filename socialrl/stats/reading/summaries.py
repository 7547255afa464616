"""Totals, subtotals and means that a spreadsheet has put among the data."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.reading.grid import place, plain
from socialrl.stats.reading.numbers import looks_numeric

WORDS = {
    "sum": "total totals subtotal sub-total sum summe gesamt ergebnis gesamtergebnis "
    "zwischensumme somme sous-total suma totaal eindtotaal totale overall",
    "mean": "mean means average avg mittelwert moyenne promedio gemiddelde",
    "median": "median",
    "count": "count n anzahl",
    "std": "sd stdev stddev std",
    "sem": "se sem",
    "var": "var variance",
    "min": "min minimum",
    "max": "max maximum",
}
STATISTICS = {word: statistic for statistic, words in WORDS.items() for word in words.split()}
QUALIFIERS = {"grand", "overall", "sub", "group", "general", "général", "complessivo"}
NEVER_DATA = {"grand total", "subtotal", "sub-total", "sub total", "gesamtergebnis"}
ANY_WORD = re.compile(rf"\b({'|'.join(STATISTICS)})\b", re.IGNORECASE)
MAX_DECIMALS = 6
MAIN_STATISTICS = ("sum", "mean")


class Suspect(NamedTuple):
    """The rows in which one column has a word for a summary."""

    column: pd.Series
    text: str
    rows: pd.Index
    statistic: str
    certain: bool
    """Whether only a summary would be called so."""


def _meaning(text: str, others: set[str]) -> tuple[str, bool] | None:
    """The statistic that a cell names, if any, and whether it names whose too, as `a Total`."""
    text = plain(text).rstrip(".:")
    if text in STATISTICS:
        return STATISTICS[text], text in NEVER_DATA
    first, _, after = text.partition(" ")
    before, _, last = text.rpartition(" ")
    for word, rest in ((last, before), (first, after)):
        rest = rest.removeprefix("of ").removeprefix("for ").strip("():- ")
        word = word.strip("():")
        if word in STATISTICS and (rest in others or rest in QUALIFIERS):
            return STATISTICS[word], True
    return None


def _is_rounded(shown: float, exact: float) -> bool:
    decimals = next((k for k in range(MAX_DECIMALS) if round(shown, k) == shown), MAX_DECIMALS)
    return abs(shown - exact) <= 0.5001 * 10**-decimals + 1e-9 * abs(exact)


def _holds(shown: pd.Series, statistic: str, rows: pd.DataFrame) -> bool:
    # A row called Total often holds a mean or a count in some of its columns.
    statistics = ["sum", "mean", "count"] if statistic == "sum" else [statistic]
    return len(rows) > 0 and all(
        any(_is_rounded(number, rows[name].agg(each)) for each in statistics)
        for name, number in shown.dropna().items()
    )


def _adds_up(suspect: Suspect, values: pd.DataFrame, is_data: pd.Series, groups: pd.Series) -> bool:
    """Whether each row summarises the block above it or its own group; or, the last, all rows."""
    data, data_groups = values[is_data], groups[is_data]
    blocks = (~is_data).cumsum()[is_data]
    for line in suspect.rows:
        block_above = data[blocks.isin(blocks.loc[:line].iloc[-1:])]
        sets = [block_above, data[data_groups == groups[line]]]
        if line == suspect.rows[-1]:
            sets.append(data)
        if not any(_holds(values.loc[line], suspect.statistic, rows) for rows in sets):
            return False
    return True


def _suspects(column: pd.Series, groups: pd.Series) -> list[Suspect]:
    distinct = column.dropna().unique().tolist()
    if not ANY_WORD.search("\n".join(distinct)):
        return []
    others = {plain(text) for text in [*distinct, *groups.dropna().unique()]}
    suspects = []
    for text in distinct:
        if (meaning := _meaning(text, others)) is None:
            continue
        statistic, explicit = meaning
        positions = np.flatnonzero(column == text)
        certain = plain(text) in NEVER_DATA or (explicit and len(positions) == 1)
        # Subtotals have their rows between them, though a grand total may follow the last.
        subtotals = positions[:-1] if len(positions) > 2 else positions
        spread_out = (np.diff(subtotals) > 1).all()
        if certain or spread_out:
            suspects.append(Suspect(column, text, column.index[positions], statistic, certain))
    return suspects


def _would_pass_for_data(suspect: Suspect, is_data: pd.Series, groups: pd.Series) -> bool:
    """A lone Total among the groups or any among the ids, but no `average` among comments."""
    if suspect.column is groups:
        return len(suspect.rows) == 1
    if groups[suspect.rows].isna().all():
        return False
    texts = suspect.column[is_data]
    all_differ = texts.is_unique and len(suspect.rows) == 1
    return all_differ or all(map(looks_numeric, texts.dropna().unique()))


def summary_rows(columns: Sequence[pd.Series], values: pd.DataFrame, groups: pd.Series) -> pd.Index:
    """The rows that summarise others. `columns` may name them, and `groups` is one of those.

    The word alone does not settle it, because `average` may be a condition. The numbers must bear
    it out, unless the label is one that only a summary would have.
    """
    suspects = [suspect for column in columns for suspect in _suspects(column, groups)]
    if not any(suspect.certain or suspect.statistic in MAIN_STATISTICS for suspect in suspects):
        return values.index[:0]  # With no total or mean beside them, Max and SD are names.
    is_data = pd.Series(True, values.index)
    for suspect in suspects:
        is_data[suspect.rows] = False

    found = values.index[:0]
    for suspect in suspects:
        if suspect.certain or _adds_up(suspect, values, is_data, groups):
            found = found.union(suspect.rows)
        elif suspect.statistic in MAIN_STATISTICS and _would_pass_for_data(
            suspect, is_data, groups
        ):
            raise BadInput(
                f"{place(suspect.rows)}: {suspect.text!r} looks like a summary of "
                "the others, but does not add up. Rename or delete it."
            )
    return found

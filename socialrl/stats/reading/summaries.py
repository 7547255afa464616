"""Totals, subtotals and means that a spreadsheet has put among the data."""

import re
from collections.abc import Sequence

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
    "count": "count anzahl",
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


def _adds_up(
    line: int, statistic: str, values: pd.DataFrame, is_data: pd.Series, groups: pd.Series
) -> bool:
    """Whether a row holds the statistic of the block next to it, of a group, or of all the rows."""
    shown = values.loc[line].dropna()
    data = values.loc[is_data, shown.index]
    blocks = is_data.ne(is_data.shift()).cumsum()[is_data]
    neighbours = [*blocks.loc[:line].iloc[-1:], *blocks.loc[line:].iloc[:1]]
    sets = [data, *(data[blocks == block] for block in neighbours)]
    sets += [rows for _, rows in data.groupby(groups[is_data], observed=True)]
    # A row called Total often holds a mean or a count in some of its columns.
    statistics = ["sum", "mean", "count"] if statistic == "sum" else [statistic]
    return any(
        all(
            any(_is_rounded(shown[name], rows[name].agg(each)) for each in statistics)
            for name in shown.index
        )
        for rows in sets
        if len(rows) > 1
    )


def _identifies_rows(texts: pd.Series) -> bool:
    return texts.is_unique or all(map(looks_numeric, texts.unique()))


def summary_rows(columns: Sequence[pd.Series], values: pd.DataFrame, groups: pd.Series) -> pd.Index:
    """The rows that summarise others. `columns` may name them, and `groups` is one of those.

    The word alone does not settle it, because `average` may be a condition. The numbers must bear
    it out, unless the label is one that only a summary would have.
    """
    candidates = []
    is_data = pd.Series(True, values.index)
    for column in columns:
        distinct = column.dropna().unique().tolist()
        if not ANY_WORD.search("\n".join(distinct)):
            continue
        others = {plain(text) for text in [*distinct, *groups.dropna().unique()]}
        for text in distinct:
            if meaning := _meaning(text, others):
                rows = column.index[column == text]
                if len(rows) < len(column) / 2:
                    candidates.append((column, text, rows, *meaning))

    # A summary follows its rows, so it is never next to a row with the same label.
    def is_spread_out(rows: pd.Index) -> bool:
        return bool((np.diff(values.index.get_indexer(rows)) > 1).all())

    for _, _, rows, _, _ in candidates:
        if is_spread_out(rows):
            is_data[rows] = False

    found = values.index[:0]
    for column, text, rows, statistic, explicit in candidates:
        lone = len(rows) == 1
        certain = explicit and (lone or plain(text) in NEVER_DATA)
        if certain or (
            not is_data[rows].any()
            and all(_adds_up(line, statistic, values, is_data, groups) for line in rows)
        ):
            found = found.union(rows)
        elif (
            lone
            and statistic in ("sum", "mean")
            and (column is groups or _identifies_rows(column[is_data]))
        ):
            raise BadInput(
                f"{place(rows)}: the only row of {text!r} looks like a summary of the others, "
                "but does not add up. Rename or delete it."
            )
    return found

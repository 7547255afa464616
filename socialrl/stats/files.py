"""The statistics that users call on a file or a DataFrame."""

from pathlib import Path

import pandas as pd

from socialrl.stats import tidy
from socialrl.stats.reading import read_table


def compare(
    table: str | Path | pd.DataFrame,
    by: str,
    value: str,
    unit: str | None = None,
    pair: str | None = None,
    test: str | None = None,
    adjust: str = "bonferroni",
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """`socialrl.stats.compare`, on a DataFrame or on a file as Excel or R saves it."""
    if isinstance(table, str | Path):
        labels = [name for name in (by, unit, pair) if name]
        table = read_table(Path(table), labels, value, decimal, encoding)
    return tidy.compare(table, by, value, unit, pair, test, adjust)

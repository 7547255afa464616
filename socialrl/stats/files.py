"""The statistics that users call on a file or a DataFrame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats import tidy
from socialrl.stats.reading import Request, read_table
from socialrl.stats.samples import Columns, listed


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
) -> pd.DataFrame:
    """`socialrl.stats.compare`, on a DataFrame or on a text or .xlsx file.

    For a file, `decimal`, `encoding` and `sheet` settle what it leaves in doubt, and `missing`
    names further marks for a missing value, such as "-99".
    """
    if isinstance(table, str | Path):
        by, values = tidy.groups_and_values(by, value)
        keys = [name for columns in (unit, pair, within, across) for name in listed(columns)]
        marks = [str(mark) for mark in listed(missing)]
        table = read_table(Path(table), Request(by, values, keys, decimal, encoding, sheet, marks))
    elif missing is not None:
        raise BadInput("`missing` is for files. In a DataFrame, replace such values with NaN.")
    return tidy.compare(table, by, value, unit, pair, test, adjust, within, across)

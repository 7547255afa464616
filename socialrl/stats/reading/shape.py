"""Refusing rows of a text table whose cells may not be under their own headings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.notes import Caution, warn
from socialrl.stats.reading.fields import Fields
from socialrl.stats.reading.grid import place, places
from socialrl.stats.reading.numbers import is_missing, looks_numeric

SAMPLE_ROWS = 1000


def has_row_names(cells: pd.DataFrame, fields: Fields, width: int, separator: str) -> bool:
    """R's write.table puts a name before each row, and none in the header.

    Any other row that is longer than the header is refused.
    """
    overlong = (cells.iloc[:, width:] != "").any(axis=1)
    if not overlong.any():
        return False
    filled = (cells != "").any(axis=1).to_numpy()
    all_one_longer = (fields.counts[1:][filled] == width + 1).all()
    if all_one_longer and cells[0][filled].is_unique:
        may_be_decimal_commas = (
            separator == ","
            and not fields.quoted(0).any()
            and cells[width][filled].str.isdigit().all()
            and cells[width - 1][filled].str.fullmatch(r"[-+]?\d+").all()
        )
        if not may_be_decimal_commas:
            return True
    raise BadInput(
        f"{place(cells.index[overlong])} has more fields than the header. "
        f"A value that holds {separator!r} needs quotes around it."
    )


def _kind(text: str) -> str | None:
    if is_missing(text):
        return None
    return "number" if looks_numeric(text) else "text"


def _could_belong(texts: Sequence[str], column_kinds: Sequence[set[str | None]]) -> bool:
    fits = zip(map(_kind, texts), column_kinds, strict=False)
    return all(kind is None or kind in kinds for kind, kinds in fits)


def require_no_lost_cell(
    cells: pd.DataFrame, counts: np.ndarray, width: int, last_wanted: int
) -> None:
    """A short row may only lack empty cells at its end, or may have lost one further left.

    It is read in the first way only where its cells would not suit the columns to their right.
    """
    is_short = (counts < width) & (counts > 1)  # One field is a blank line or a footnote.
    if not is_short.any():
        return
    short = cells[is_short]
    full = cells[counts >= width].iloc[:SAMPLE_ROWS]
    column_kinds = [set(map(_kind, full[position])) for position in range(width)]
    for line, count, row in zip(short.index, counts[is_short], short.to_numpy(), strict=True):
        tail = row[last_wanted:count]
        shifts = range(1, width - count + 1)
        if any(map(_kind, tail)) and any(
            _could_belong(tail, column_kinds[last_wanted + shift :]) for shift in shifts
        ):
            raise BadInput(
                f"line {line} has {count} fields and the header has {width}, so it is not clear "
                "which is missing. Mark each missing value, with NA for instance."
            )
    if len(lines := short.index[(short != "").any(axis=1)]):
        warn(Caution(f"Fewer fields than the header on {places(lines)}: the last count as empty."))


def require_no_swallowed_rows(data: bytes, fields: Fields, separator: str, position: int) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them.

    `position` is that of a column of numbers.
    """
    if fields.line_count == len(fields.lines) or fields.header_is_quoted:
        return
    lines = data.decode().split("\n")
    starts = fields.lines.to_numpy() - fields.lines[0]
    stops = np.append(starts[1:], fields.line_count)
    for row in np.flatnonzero(stops - starts > 1).tolist():
        first, *rest = (line.split(separator) for line in lines[starts[row] : stops[row]])
        begins_as_a_row = len(first) > position and _kind(first[position].strip('"')) != "text"
        holds_a_row = any(
            len(parts) > position
            and len(parts) in (fields.counts[0], fields.counts[0] - 1)
            and looks_numeric(parts[position])
            for parts in rest
        )
        if begins_as_a_row and holds_a_row:
            raise BadInput(
                f"{place(fields.lines, row)}: a quote opens here and is not closed until line "
                f"{fields.lines[row] + len(rest)}, so rows would be read as one cell. "
                "Close it or delete it."
            )

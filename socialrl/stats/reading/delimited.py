"""Text tables: commas, semicolons, tabs, bars or spaces between the fields."""

import csv
import io
from itertools import islice

import charset_normalizer
import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.notes import Caution, warn
from socialrl.stats.reading import shape
from socialrl.stats.reading.fields import Fields, single_spaced, standard_quoting
from socialrl.stats.reading.grid import HEAD_LINES, Grid, Request

SEPARATORS = ",;\t| "
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""A table has too few words for a choice among all the world's code pages to be reliable."""
R_BARE_WORDS = ["NA", "NaN", "Inf", "TRUE", "FALSE"]


def _text(raw: bytes, encoding: str | None) -> str:
    if encoding:
        return raw.decode(encoding)
    # The sample is one byte, so that only what decodes the whole file counts. A longer one is
    # judged as prose, and then sound UTF-8 with labels such as "€" can lose to a code page.
    match = charset_normalizer.from_bytes(
        raw, steps=1, chunk_size=1, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnicodeError
    if match.encoding == "cp1252":
        warn(Caution("Read as Windows-1252 text. If the labels look wrong, give --encoding."))
    return str(match)


def _first_row(lines: list[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _find_header(lines: list[str], request: Request) -> tuple[int, str, list[str]]:
    """The line and separator that give the most of the wanted columns."""

    def merit(option: tuple[int, str, list[str]]) -> tuple[int, bool, bool]:
        _, separator, row = option
        return request.count_in(row), len(row) > 1 and separator != " ", len(row) > 1

    options = [
        (at, separator, _first_row(lines[at:], separator))
        for at in range(len(lines))
        for separator in SEPARATORS
    ]
    return max(options, key=merit)


def _lay_out(data: bytes, separator: str, first_line: int) -> tuple[bytes, Fields]:
    data = standard_quoting(data, separator, first_line)
    fields = Fields(data, separator, first_line)
    if separator != " " or not any(gap in data for gap in (b"  ", b" \n", b"\n ")):
        return data, fields
    # Two spaces either line the columns up, or have an empty cell between them.
    tight_data = single_spaced(data)
    tight = Fields(tight_data, separator, first_line)
    row_counts = fields.counts[1:][tight.counts[1:] > 1]
    full_count = tight.counts.max()
    if fields.counts[0] == tight.counts[0] and (row_counts == full_count).all():
        return data, fields
    return tight_data, tight


def _cells(data: bytes, fields: Fields, separator: str) -> pd.DataFrame:
    rows = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=range(fields.counts.max()),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        index_col=False,
    )
    rows.index = fields.lines
    return rows.iloc[1:]


def _without_bare_na(column: pd.Series, quoted: pd.Series, header_is_quoted: bool) -> pd.Series:
    """Where text is quoted, as R does it, an NA without quotes is missing and not a label."""
    is_na = column.to_numpy() == "NA"
    if not is_na.any():
        return column
    bare_words = [text for text in column[~quoted].unique() if text[:1].isalpha()]
    quotes_text = (header_is_quoted or quoted.any()) and set(bare_words) <= set(R_BARE_WORDS)
    quotes_the_label_na = (is_na & quoted).any()  # As readr does, which quotes little else.
    return column.mask(is_na & ~quoted, "") if quotes_text or quotes_the_label_na else column


def read_delimited(raw: bytes, request: Request) -> Grid:
    data = _text(raw, request.encoding).removeprefix("\ufeff").encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.removesuffix(b"\x1a")  # DOS's mark for the end of a file.
    if not data or data.isspace():
        raise BadInput("the file is empty.")
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise BadInput(
            f"line {line} holds a zero byte, so this is not plain text. "
            "If it is UTF-16 with no byte-order mark, give --encoding utf-16-le."
        )
    if not data.endswith(b"\n"):
        data += b"\n"

    head = list(islice(io.BytesIO(data), HEAD_LINES))
    at, separator, header = _find_header([line.decode() for line in head], request)
    while separator == " " and header and not header[-1]:
        header.pop()
    positions = request.positions(header)
    data, fields = _lay_out(data[sum(map(len, head[:at])) :], separator, first_line=at + 1)
    shape.require_no_swallowed_rows(data, fields, separator, positions[request.values[0]])

    cells = _cells(data, fields, separator)
    skipped = int(shape.has_row_names(cells, fields, len(header), separator))
    cells = cells.iloc[:, skipped : skipped + len(header)].set_axis(range(len(header)), axis=1)
    named_width = max(k for k, name in enumerate(header) if name.strip() or k == 0) + 1
    counts = fields.counts[1:] - skipped
    shape.require_no_lost_cell(cells, counts, named_width, max(positions.values()))

    quotes_numbers = False
    if b'"' in data:
        for position in (positions[name] for name in request.labels):
            quoted = fields.quoted(position + skipped)
            cells[position] = _without_bare_na(cells[position], quoted, fields.header_is_quoted)
        quoted = fields.quoted(positions[request.values[0]] + skipped)
        quotes_numbers = fields.header_is_quoted and bool(np.all(quoted[counts > 1]))
    return Grid(header, cells, "," if separator == ";" else ".", quotes_numbers=quotes_numbers)

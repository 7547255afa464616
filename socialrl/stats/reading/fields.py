"""Where the fields of a text table begin and end.

pandas reads the cells, but does not tell which were quoted, how many a row had, or on which line
it began. Without those, a stray quote or a lost cell would be misread in silence.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialrl.errors import BadInput

QUOTE, NEWLINE = ord('"'), ord("\n")
QUOTED = rb'"(?:[^"]++|"")*+"'
BACKSLASHED = rb'"(?:\\"|[^"])*"'  # As R's write.table puts a quote inside text.


def _is_well_quoted(data: bytes, separator: str) -> bool:
    """Whether every quote opens a field, closes one, or is doubled inside one."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == QUOTE)
    may_touch = np.zeros(256, bool)
    may_touch[[QUOTE, NEWLINE, ord(separator)]] = True
    # Index -1, before the first byte, is the final newline.
    before_opening, after_closing = codes[quotes[::2] - 1], codes[quotes[1::2] + 1]
    paired = len(quotes) % 2 == 0
    return bool(paired and may_touch[before_opening].all() and may_touch[after_closing].all())


def standard_quoting(data: bytes, separator: str, first_line: int) -> bytes:
    """The same table, with quotes that are part of the text (5" screen) escaped as CSV asks."""
    if b'"' not in data or _is_well_quoted(data, separator):
        return data
    ends = re.escape(separator.encode()) + rb"\n"
    padding = b"" if separator == " " else b" *"
    has_backslashes = b'\\"' in data
    quoted = BACKSLASHED + b"|" + QUOTED if has_backslashes else QUOTED
    field_start, field_end = b"(?<![^%s])" % ends, b"(?=[%s])" % ends
    whole = b"%s(?P<quoted>%s)%s%s" % (padding, quoted, padding, field_end)
    stray = b'[^"%s]*+"[^%s]*+' % (ends, ends)

    def rewrite(field: re.Match[bytes]) -> bytes:
        if field["quoted"]:
            if re.fullmatch(QUOTED, field["quoted"]):
                return field["quoted"]
            text = field["quoted"][1:-1].replace(b'\\"', b'"')
        else:
            text = field[0]
            if text.lstrip().startswith(b'"') and text.count(b'"') % 2:
                line = first_line + data.count(b"\n", 0, field.start())
                raise BadInput(
                    f"line {line}: the quote that opens {text.decode()[:40]!r} is not closed at "
                    "the end of its cell. Close it or delete it."
                )
        return b'"' + text.replace(b'"', b'""') + b'"'

    return re.sub(b"%s(?:%s|%s)" % (field_start, whole, stray), rewrite, data)


def single_spaced(data: bytes) -> bytes:
    """A table that is lined up with spaces, with one space between its fields."""
    return re.sub(rb"(?m)(%s)|^ +| +$| +(?= )" % QUOTED, rb"\1", data)


@dataclass(frozen=True)
class Fields:
    """The layout of a table with standard quoting. Row 0 is the header."""

    codes: np.ndarray
    """The text's bytes."""
    ends: np.ndarray
    """The offset of the separator or newline after each field."""
    firsts: np.ndarray
    """For each row, which of all the fields is its first."""
    counts: np.ndarray
    """How many fields each row has."""
    lines: pd.Index
    """The line on which each row begins."""

    @classmethod
    def of(cls, data: bytes, separator: str, first_line: int) -> "Fields":
        codes = np.frombuffer(data, np.uint8)
        is_end = codes == ord(separator)
        is_end |= codes == NEWLINE
        if b'"' in data:
            is_end &= ~np.logical_xor.accumulate(codes == QUOTE)
        ends = np.flatnonzero(is_end)
        lasts = np.flatnonzero(codes[ends] == NEWLINE)
        counts = np.diff(lasts, prepend=-1)
        lines: pd.Index = pd.RangeIndex(first_line, first_line + len(lasts), name="line")
        if len(lasts) < data.count(b"\n"):  # Some cells hold line breaks.
            lines_above = np.searchsorted(np.flatnonzero(codes == NEWLINE), ends[lasts[:-1]]) + 1
            lines = pd.Index(first_line + np.append(0, lines_above), name="line")
        return cls(codes, ends, lasts - counts + 1, counts, lines)

    def quoted(self, position: int) -> pd.Series:
        """For each row below the header, whether its field at `position` is in quotes."""
        present = self.counts[1:] > position
        previous_field = self.firsts[1:] + np.where(present, position, 0) - 1
        opens = self.codes[self.ends[previous_field] + 1] == QUOTE
        return pd.Series(present & opens, self.lines[1:])

    def header_is_quoted(self) -> bool:
        starts = np.append(0, self.ends[: self.counts[0] - 1] + 1)
        filled = starts < self.ends[: self.counts[0]]
        return bool((self.codes[starts[filled]] == QUOTE).all())

"""Where the fields of a text table begin and end.

pandas reads the cells, but does not tell which were quoted, how many a row had, or on which line
it began. Without those, a stray quote or a lost cell would be misread in silence.
"""

import re
from functools import cached_property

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


class Fields:
    """The layout of a table with standard quoting. Row 0 is the header."""

    def __init__(self, data: bytes, separator: str, first_line: int) -> None:
        self._codes = np.frombuffer(data, np.uint8)
        newlines = row_ends = np.flatnonzero(self._codes == NEWLINE)
        is_separator = self._codes == ord(separator)
        if b'"' in data:
            in_quotes = np.logical_xor.accumulate(self._codes == QUOTE)
            is_separator[in_quotes] = False
            row_ends = newlines[~in_quotes[newlines]]
        self._separators = np.flatnonzero(is_separator)
        self._starts = np.append(0, row_ends[:-1] + 1)
        separators_so_far = np.searchsorted(self._separators, row_ends)

        self.counts = np.diff(separators_so_far, prepend=0) + 1
        """How many fields each row has."""
        self.line_count = len(newlines)
        self.lines: pd.Index = pd.RangeIndex(first_line, first_line + len(row_ends), name="line")
        """The line on which each row begins."""
        if len(row_ends) < len(newlines):  # Some cells hold line breaks.
            self.lines = pd.Index(first_line + np.searchsorted(newlines, self._starts), name="line")

    def quoted(self, position: int) -> pd.Series:
        """For each row below the header, whether its field at `position` is in quotes."""
        present = self.counts > position
        starts = self._starts[present]
        if position:
            separators_above = np.cumsum(self.counts - 1) - (self.counts - 1)
            starts = self._separators[separators_above[present] + position - 1] + 1
        quoted = np.zeros(len(present), bool)
        quoted[present] = self._codes[starts] == QUOTE
        return pd.Series(quoted[1:], self.lines[1:])

    @cached_property
    def header_is_quoted(self) -> bool:
        separators = self._separators[: self.counts[0] - 1]
        starts = np.append(0, separators + 1)
        first_bytes = self._codes[np.setdiff1d(starts, separators)]
        return bool(np.isin(first_bytes, [QUOTE, NEWLINE]).all())

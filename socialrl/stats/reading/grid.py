"""What is asked of a file, and its cells before any has been interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import pandas as pd

from socialrl.errors import BadInput, suggest

HEAD_LINES = 100
"""How far down the header is looked for."""


def plain(name: str) -> str:
    """A name without its stray spaces and letter case."""
    return " ".join(normalize("NFKC", name).split()).casefold()


@dataclass(frozen=True)
class Request:
    """The wanted columns, and what the user has said about the file."""

    by: str | None
    values: Sequence[str]
    keys: Sequence[str] = ()
    """The other columns of labels: units, pairs and so on."""
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    factors: Sequence[str] = ()
    """Those of the `keys` that hold groups, as `by` does."""

    @property
    def labels(self) -> list[str]:
        return [name for name in dict.fromkeys([self.by, *self.keys]) if name is not None]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.labels, *self.values]))

    def count_in(self, row: Sequence[str]) -> int:
        """How many of the wanted columns a row would name, if it were the header."""
        fields = set(map(plain, row))
        return sum(plain(name) in fields for name in self.names)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        return {name: _position(name, header) for name in self.names}


def _position(name: str, header: Sequence[str]) -> int:
    found = [k for k, field in enumerate(header) if field.strip() == name.strip()]
    found = found or [k for k, field in enumerate(header) if plain(field) == plain(name)]
    if not found:
        known = [field.strip() for field in header if field.strip()]
        raise BadInput(f"there is no column {name!r}. {suggest(name, known)}")
    if len(found) > 1:
        raise BadInput(f"{len(found)} columns are named {name!r}. Rename all but one.")
    return found[0]


@dataclass(frozen=True)
class Grid:
    header: list[str]
    cells: pd.DataFrame
    """The text below the header. Columns are positions; the index, named "line" or "row", is
    where a person would find each row."""
    usual_decimal: str = "."
    stored_numbers: pd.DataFrame | None = None
    """Those cells that a workbook holds as numbers, which have no decimal mark to interpret."""
    quotes_numbers: bool = False


def place(rows: pd.Index, position: int = 0) -> str:
    """Where one of `rows` is in the file, such as "line 7"."""
    return f"{rows.name} {rows[position]}"


def places(rows: pd.Index) -> str:
    """The same for all of them, such as "lines 4, 8, 12 and 2 more"."""
    if len(rows) == 1:
        return place(rows)
    listed = ", ".join(map(str, rows[:3]))
    rest = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
    return f"{rows.name}s {listed}{rest}"

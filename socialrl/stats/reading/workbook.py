"""Excel's .xlsx files."""

import io
import warnings
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.stats.reading.grid import HEAD_LINES, Grid, Request, plain


class Sheet(NamedTuple):
    name: str
    stored: pd.DataFrame
    """The cells as Excel holds them. An error value, such as #DIV/0!, is NaN."""
    texts: pd.DataFrame
    """The cells as text, with that of a merged cell in each of its rows."""
    header_row: int

    @property
    def header(self) -> list[str]:
        return self.texts.iloc[self.header_row].tolist()


def _as_text(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell)


def _as_number(cell: Any) -> float:
    return float(cell) if isinstance(cell, int | float) else np.nan


def _sheet(name: str, stored: pd.DataFrame, merged: list[Any], request: Request) -> Sheet:
    texts = stored.map(_as_text).to_numpy(object, copy=True)
    for block in merged:
        top, left = block.min_row - 1, block.min_col - 1
        if top < texts.shape[0] and left < texts.shape[1]:
            texts[top : block.max_row, left] = texts[top, left]
    header_row = int(np.argmax([request.count_in(row) for row in texts[:HEAD_LINES]]))
    return Sheet(name, stored, pd.DataFrame(texts, dtype=object), header_row)


def _sheets(raw: bytes, request: Request) -> list[Sheet]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and the like.
            # The read-only mode does not tell which cells are merged.
            options = {"read_only": False}
            with pd.ExcelFile(io.BytesIO(raw), "openpyxl", engine_kwargs=options) as file:
                tables = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
                merged = {name: list(file.book[name].merged_cells.ranges) for name in tables}
    except (BadZipFile, KeyError, OSError, ParseError, ValueError):
        raise BadInput("this is not a whole Excel workbook. Save it as .xlsx or CSV.") from None
    return [
        _sheet(name, table, merged[name], request) for name, table in tables.items() if table.size
    ]


def _choose(sheets: list[Sheet], request: Request) -> Sheet:
    if not sheets:
        raise BadInput("the file is empty.")
    if request.sheet is not None:
        for sheet in sheets:
            if plain(sheet.name) == plain(request.sheet):
                return sheet
        hint = suggest(request.sheet, [sheet.name for sheet in sheets])
        raise BadInput(f"there is no sheet {request.sheet!r} with data. {hint}")
    suitable = [sheet for sheet in sheets if request.count_in(sheet.header) == len(request.names)]
    if len(suitable) > 1:
        names = ", ".join(repr(sheet.name) for sheet in suitable)
        raise BadInput(f"the sheets {names} each have these columns. Choose one with --sheet.")
    return max(sheets, key=lambda sheet: request.count_in(sheet.header))


def read_workbook(raw: bytes, request: Request) -> Grid:
    sheet = _choose(_sheets(raw, request), request)
    positions = request.positions(sheet.header)
    rows = pd.RangeIndex(sheet.header_row + 2, len(sheet.texts) + 1, name="row")
    cells = sheet.texts.iloc[sheet.header_row + 1 :].set_axis(rows)
    stored = sheet.stored.iloc[sheet.header_row + 1 :].set_axis(rows)
    value_positions = [positions[name] for name in request.values]
    for position in value_positions:  # A merged number is still one observation.
        cells[position] = stored[position].map(_as_text).astype(object)
    numbers = stored[value_positions].map(_as_number).astype(float)
    return Grid(sheet.header, cells, stored_numbers=numbers)

"""From a file to the wanted columns, as labels and numbers."""

from pathlib import Path

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.design import telling_columns
from socialrl.stats.notes import LeftOut, warn
from socialrl.stats.reading import categories
from socialrl.stats.reading.delimited import read_delimited
from socialrl.stats.reading.grid import Grid, Request, places, plain
from socialrl.stats.reading.numbers import to_numbers, without_codes
from socialrl.stats.reading.summaries import summary_rows
from socialrl.stats.reading.workbook import read_workbook

ZIP_SIGNATURE = b"PK\x03\x04"
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"$FL2": "an SPSS data file",
    b"$FL3": "an SPSS data file",
    b"<stata_dta>": "a Stata data file",
    b"\x1f\x8b": "a compressed file",
}
QUALTRICS_TITLES = {
    ("StartDate", "Start Date"),
    ("RecordedDate", "Recorded Date"),
    ("ResponseId", "Response ID"),
    ("V1", "ResponseID"),
}
JSPSYCH_COLUMNS = {"trial_type", "trial_index"}
SPREADSHEET_ROWS = 2**20


def _grid(path: Path, request: Request) -> Grid:
    raw = path.read_bytes()
    if raw.startswith(ZIP_SIGNATURE):
        return read_workbook(raw, request)
    for signature, description in OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise BadInput(f"this is {description}. Save it as .xlsx or CSV.")
    if request.sheet is not None:
        raise BadInput("only an .xlsx file has sheets. Leave out --sheet.")
    return read_delimited(raw, request)


def _qualtrics_rows(grid: Grid) -> int:
    """Below its header Qualtrics puts the questions and, in text files, a row of import ids."""
    top = grid.cells.iloc[:2].to_numpy().tolist()
    for count, row in enumerate(top, start=1):
        if any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row):
            return count
    has_titles = top and QUALTRICS_TITLES.intersection(zip(grid.header, top[0], strict=True))
    return 1 if has_titles else 0


def _data_rows(grid: Grid, positions: dict[str, int], value: str) -> pd.DataFrame:
    """Without further header rows, blank rows, and the headers of files that were joined."""
    cells = grid.cells.iloc[_qualtrics_rows(grid) :]
    position = positions[value]
    suspects = cells[cells[position].isin(["", " ", grid.header[position]])]
    is_blank = pd.Series(True, suspects.index)
    for column in suspects:
        is_blank &= suspects[column].str.strip() == ""
    is_header = pd.Series(True, suspects.index)
    for wanted in positions.values():
        is_header &= suspects[wanted].str.lstrip("\ufeff") == grid.header[wanted]
    unwanted = suspects.index[is_blank | is_header]
    return cells.drop(unwanted) if len(unwanted) else cells


def _values(grid: Grid, column: pd.Series, name: str, request: Request) -> pd.Series:
    stored = None
    if grid.stored_numbers is not None:
        stored = grid.stored_numbers.loc[column.index, column.name]
        column = column.mask(stored.notna(), "")
    numbers = to_numbers(column, name, request.decimal, grid.usual_decimal, request.missing)
    values = pd.Series(numbers, column.index)
    return without_codes(values if stored is None else values.fillna(stored), name, request.missing)


def _without_summaries(
    table: pd.DataFrame, cells: pd.DataFrame, positions: dict[str, int], request: Request
) -> pd.DataFrame:
    has_value = table[list(request.values)].notna().any(axis=1)
    rows = table if has_value.all() else table[has_value]
    columns = [rows[name] for name in request.labels]
    groups = columns[0] if request.by else pd.Series("", rows.index)
    if len(rows) <= SPREADSHEET_ROWS:  # The word may be in any column left of the numbers.
        first_value = min(positions[name] for name in request.values)
        others = [k for k in range(first_value) if k not in positions.values()]
        columns += [cells.loc[rows.index, position] for position in others]
    summaries = summary_rows(columns, rows[list(request.values)], groups)
    if not len(summaries):
        return table
    warn(LeftOut(f"Left out {places(summaries)}: totals or other summaries of the data."))
    return table.drop(summaries)


def _read(path: Path, request: Request) -> pd.DataFrame:
    grid = _grid(path, request)
    positions = request.positions(grid.header)
    cells = _data_rows(grid, positions, request.values[0])

    missing = set(request.missing)
    if grid.quotes_numbers or JSPSYCH_COLUMNS.issubset(grid.header):
        missing |= {"null", "undefined"}
    table = pd.DataFrame(index=cells.index)
    for position, name in sorted(_columns(grid.header, positions).items()):
        if name in request.values:
            table[name] = _values(grid, cells[position], name, request)
        else:
            table[name] = categories.to_labels(cells[position], missing)

    table = _without_summaries(table, cells, positions, request)
    has_value = np.any([table[name].notna() for name in request.values], axis=0)
    for name in request.labels:
        labels = table[name] if has_value.all() else table[name][has_value]
        categories.point_out_doubtful(labels, name)
        categories.require_label_in_each_row(labels, name)
        if name == request.by or name in request.factors:
            categories.require_no_slip(labels)
    return table


def _columns(header: list[str], positions: dict[str, int]) -> dict[int, str]:
    """The wanted columns, and those that show whether a study's cells would be pooled."""
    names = [plain(name) for name in header]
    wanted = [names[position] for position in positions.values()]
    telling = {
        names.index(name): header[names.index(name)] for name in telling_columns(names, wanted)
    }
    return telling | {position: name for name, position in positions.items()}


def read_table(path: Path, request: Request) -> pd.DataFrame:
    """The wanted columns under the names asked for: labels as text, and values as numbers."""
    if request.decimal not in (None, ".", ","):
        raise BadInput(f"The decimal mark should be '.' or ',', not {request.decimal!r}.")
    if len({*map(plain, request.labels)} & {*map(plain, request.values)}):
        raise BadInput("The groups, the values and the units or pairs should be different columns.")
    try:
        return _read(path, request)
    except UnicodeError:
        expected = request.encoding or "Unicode or Windows-1252"
        raise BadInput(
            f"{path}: this is not {expected} text. "
            "Save it as 'CSV UTF-8', or give its --encoding (cp1250, shift_jis, ...)."
        ) from None
    except (BadInput, OSError, LookupError, pd.errors.ParserError) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None

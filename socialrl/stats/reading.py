"""Reading a table as people save it from Excel and R."""

import csv
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.stats.tidy import MAX_GROUPS

SEPARATORS = ",;\t| "
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-"}
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
HEAD_LINES = 100


def _plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(lines: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str]]:
    """The line and separator that give the most of the wanted columns."""
    names = {_plain(name) for name in wanted}
    options = [
        (at, mark, _split(line, mark)) for mark in SEPARATORS for at, line in enumerate(lines)
    ]
    if not any(line.strip() for line in lines):
        raise BadInput("the file is empty.")
    return max(
        options, key=lambda o: (len(names & {*map(_plain, o[2])}), o[1] != " ", len(o[2]) > 1)
    )


def _position(name: str, header: list[str]) -> int:
    found = [k for k, field in enumerate(header) if field.strip() == name.strip()]
    found = found or [k for k, field in enumerate(header) if _plain(field) == _plain(name)]
    if not found:
        raise BadInput(
            f"there is no column {name!r}. {suggest(name, filter(None, map(str.strip, header)))}"
        )
    if len(found) > 1:
        raise BadInput(f"{len(found)} columns are named {name!r}. Rename all but one.")
    return found[0]


def _decimal_mark(texts: pd.Series, separator: str, name: str) -> str:
    """Only a value that cannot be a grouped thousand, such as 4,17 or 1.234,5, settles it."""
    usual = "," if separator == ";" else "."
    other = "." if usual == "," else ","
    if other not in "".join(texts):
        return usual
    marked = texts[texts.str.contains(r"[.,]")]
    telling = marked[~marked.str.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3}|(,\d{3})+|(\.\d{3})+)")]
    if telling.empty:
        at = marked.index[0]
        raise BadInput(
            f"line {at}: {marked[at]!r} in {name!r} could have a decimal mark or a thousands mark. "
            "Say which mark is the decimal one, with --decimal."
        )
    return re.findall(r"[.,]", telling.iloc[0])[-1]


def _numbers(column: pd.Series, separator: str, decimal: str | None, name: str) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    first_lines = column.index[np.unique(codes, return_index=True)[1]]
    texts = pd.Series(
        [text.strip().replace("\N{MINUS SIGN}", "-") for text in distinct.tolist()],
        first_lines,
        object,
    )
    decimal = decimal or _decimal_mark(texts, separator, name)
    grouping = ("." if decimal == "," else ",") + " \xa0\u202f'"
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+({re.escape(decimal)}\d*)?")
    values = np.empty(len(texts))
    for k, text in enumerate(texts.tolist()):
        bare = re.sub(f"[{grouping}]", "", text) if grouped.fullmatch(text) else text
        try:
            if decimal == "," and "." in bare:
                raise ValueError
            values[k] = float(bare.replace(decimal, "."))
        except ValueError:
            values[k] = np.nan if text.casefold() in MISSING else np.inf
    if np.isinf(values).any():
        k = int(np.isinf(values).argmax())
        raise BadInput(
            f"line {texts.index[k]}: {texts.iloc[k]!r} in {name!r} is not a "
            f"finite number with {decimal!r} as its decimal mark."
        )
    return values[codes]


def _labels(column: pd.Series) -> pd.Categorical:
    """Text stays text: NA, 007 and 0.10 are labels. Only an empty cell is missing."""
    codes, distinct = pd.factorize(column)
    texts = [normalize("NFC", text.strip()) or None for text in distinct.tolist()]
    return pd.Categorical(texts).take(codes)


def _require_no_stray_row(groups: pd.Series) -> None:
    """A lone row that is a total, or a slip for another label, would pass for one more group."""
    counts = groups.value_counts()
    if len(counts) > MAX_GROUPS:
        return
    bare = {label: _plain(normalize("NFKC", label)).rstrip(".:") for label in counts.index}
    for label in counts.index[counts == 1]:
        twins = [other for other in counts.index[counts > 1] if bare[other] == bare[label]]
        if twins or bare[label] in SUMMARIES:
            guess = f"a slip for {twins[0]!r}" if twins else "a summary of the others"
            raise BadInput(
                f"line {(groups == label).idxmax()}: the only row of {label!r} looks like "
                f"{guess}. Correct or delete it."
            )


def _read(
    path: Path, labels: Sequence[str], value: str, decimal: str | None, encoding: str
) -> pd.DataFrame:
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, HEAD_LINES))
    at, separator, header = _find_header(lines, [*labels, value])
    positions = {name: _position(name, header) for name in (*labels, value)}
    width = max(len(_split(line, separator)) for line in lines[at:])
    with path.open(encoding=encoding) as file:
        for _ in range(at + 1):
            next(file)
        cells = pd.read_csv(
            file, sep=separator, names=range(width), dtype=object, na_filter=False,
            skip_blank_lines=False, skipinitialspace=True, index_col=False,
        )  # fmt: skip
    cells.index += at + 2  # Line numbers, for messages.
    maybe_blank = cells[cells[positions[value]] == ""]
    cells = cells.drop(maybe_blank.index[(maybe_blank.map(str.strip) == "").all(axis=1)])
    if (overlong := (cells.iloc[:, len(header) :] != "").any(axis=1)).any():
        # R's write.table puts a name before each row, and none in the header.
        if width > len(header) + 1 or not overlong.all() or cells[0].duplicated().any():
            raise BadInput(
                f"line {overlong.idxmax()} has more fields than the header. "
                f"A value that holds {separator!r} needs quotes around it."
            )
        positions = {name: position + 1 for name, position in positions.items()}
    table = pd.DataFrame({name: _labels(cells[positions[name]]) for name in labels}, cells.index)
    _require_no_stray_row(table[labels[0]])
    table[value] = _numbers(cells[positions[value]], separator, decimal, value)
    return table


def read_table(
    path: Path,
    labels: Sequence[str],
    value: str,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """The `labels` columns (groups first) as text and `value` as numbers, under those names."""
    if decimal not in (None, ".", ","):
        raise BadInput(f"The decimal mark should be '.' or ',', not {decimal!r}.")
    try:
        return _read(path, labels, value, decimal, encoding)
    except UnicodeError:
        raise BadInput(
            f"{path}: this is not {encoding.removesuffix('-sig')} text. "
            "Save it as 'CSV UTF-8', or give --encoding (cp1252, utf-16, ...)."
        ) from None
    except (BadInput, OSError, LookupError, csv.Error, pd.errors.ParserError) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None

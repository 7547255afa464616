"""A column of text as numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.notes import Caution, warn
from socialrl.stats.reading.grid import place

MISSING_WORDS = {
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "undefined", "missing"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}"),
}
MISSING_CODE = re.compile(
    r"""
      \.[a-zA-Z_]?                                   # SPSS, Stata and SAS
    | \#(N/A|N/D|NV|NB|GETTING_DATA)                 # Excel's errors, in several languages
    | \#[¡¿]?[^\W\d]{3,}(/0)?[!?]
    | <NA> | \\N                                     # R and pandas; databases
    """,
    re.VERBOSE,
)
"""What only a program would write, and so is missing among labels too."""
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
UNITS = "%$€£¥"
COMMON_CODES = (-99, -999, -9999, 99, 999, 9999)
"""Numbers that often stand for a missing value."""
THOUSANDS_MARKS = " \xa0\u202f\u2009'\u2019"
NUMBER = re.compile(
    rf"[-+\u2212]?[{UNITS}]?[.,]?\d[\d.,{THOUSANDS_MARKS}]*([eE][-+]?\d+)?[{UNITS}]?"
)
MAYBE_GROUPED = r"[-+]?[1-9]\d{0,2}([.,]\d{3}|(,\d{3})+|(\.\d{3})+)"


def is_missing(text: str) -> bool:
    text = text.strip()
    return text.casefold() in MISSING_WORDS or bool(MISSING_CODE.fullmatch(text))


def looks_numeric(text: str) -> bool:
    return bool(NUMBER.fullmatch(text.strip()))


def _without_unit(texts: pd.Series, name: str) -> pd.Series:
    """Excel writes 12.5% and $4.00 as it shows them. All must have the same unit."""
    everything = "".join(texts)
    units = [unit for unit in UNITS if unit in everything]
    if not units:
        return texts
    unit = units[0]
    bare = texts.str.replace(
        rf"^([-+]?){re.escape(unit)}\s*|\s*{re.escape(unit)}$", r"\1", regex=True
    )
    has_unit = bare != texts
    if len(lacking := texts[~has_unit & texts.map(looks_numeric)]) and has_unit.any():
        marked = texts[has_unit]
        raise BadInput(
            f"{place(marked.index)}: {marked.iloc[0]!r} in {name!r} has a {unit!r}, and "
            f"{lacking.iloc[0]!r} on {place(lacking.index)} has none. Write them all alike."
        )
    return bare


def _decimal_mark(texts: pd.Series, usual: str, name: str) -> str:
    """Only a value that cannot be a grouped thousand, such as 4,17 or 1.234,5, settles it."""
    other = "." if usual == "," else ","
    if other not in "".join(texts):
        return usual
    first_doubt = None
    for position, text in enumerate(texts):
        marks = re.findall(r"[.,]", text)
        if not marks or not looks_numeric(text):
            continue
        if not re.fullmatch(MAYBE_GROUPED, text):
            return marks[-1]
        if first_doubt is None and other in marks:
            first_doubt = position
    if first_doubt is None:
        return usual
    raise BadInput(
        f"{place(texts.index, first_doubt)}: {texts.iloc[first_doubt]!r} in {name!r} could have a "
        "decimal mark or a thousands mark. Say which mark is the decimal one, with --decimal."
    )


def _parse(texts: pd.Series, decimal: str) -> np.ndarray:
    """NaN where a value is missing, and infinity where it cannot be read."""
    grouping = ("." if decimal == "," else ",") + THOUSANDS_MARKS
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+({re.escape(decimal)}\d*)?")
    values = np.empty(len(texts))
    for k, text in enumerate(texts.tolist()):
        bare = re.sub(f"[{grouping}]", "", text) if grouped.fullmatch(text) else text
        try:
            if "_" in bare or (decimal == "," and "." in bare):  # Python would accept them.
                raise ValueError
            values[k] = float(bare.replace(decimal, "."))
        except ValueError:
            values[k] = np.nan if is_missing(text) else TRUTH_VALUES.get(text.casefold(), np.inf)
    return values


def to_numbers(
    column: pd.Series, name: str, decimal: str | None, usual_decimal: str, missing: Sequence[str]
) -> np.ndarray:
    """NaN where a value is missing. Each distinct text is read once."""
    codes, distinct = pd.factorize(column.to_numpy())
    first_rows = column.index[~pd.Series(codes).duplicated().to_numpy()]
    stripped = [text.strip().replace("\N{MINUS SIGN}", "-") for text in distinct.tolist()]
    texts = pd.Series(stripped, first_rows, object)
    if missing:
        texts = texts.mask(texts.isin(missing), "")
    texts = _without_unit(texts, name)
    decimal = decimal or _decimal_mark(texts, usual_decimal, name)
    values = _parse(texts, decimal)
    if len(unread := texts[np.isinf(values)]):
        raise BadInput(
            f"{place(unread.index)}: {unread.iloc[0]!r} in {name!r} is not a finite number with "
            f"{decimal!r} as its decimal mark. If it marks a missing value, name it with --missing."
        )
    return values[codes]


def without_codes(values: pd.Series, name: str, missing: Sequence[str]) -> pd.Series:
    """Blank the numbers named as missing, and point out a likely one that was not named."""
    named = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna()
    if len(named):
        values = values.mask(values.isin(named))
    for extreme in {values.min(), values.max()}.intersection(COMMON_CODES):
        if values[values != extreme].abs().max() < abs(extreme) / 2:
            code, where = int(extreme), place(values.index[values == extreme])
            warn(
                Caution(
                    f"{code} in {name!r} ({where}) is counted as a number. "
                    f"If it marks a missing value, give --missing={code}."
                )
            )
    return values

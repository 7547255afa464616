"""The commands that work on anyone's table."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from socialrl.errors import BadInput
from socialrl.labels import inert

if TYPE_CHECKING:
    import pandas as pd


def _once(option: str, given: list[str] | None) -> str | None:
    """Left to itself, the parser would keep the last of a repeated option in silence."""
    if given and len(given) > 1:
        raise BadInput(f"{option} takes one value, and was given {', '.join(map(repr, given))}.")
    return given[0] if given else None


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    from socialrl.stats import Caution

    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", Caution)
        try:
            yield
        finally:
            for note in notes:
                print(note.message, file=sys.stderr)


def _print_csv(table: "pd.DataFrame") -> None:
    """As UTF-8, whatever the console's code page."""
    safe = table.map(lambda cell: inert(cell) if isinstance(cell, str) else cell)
    text = safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode("utf-8"))


def compare(
    file: Annotated[Path, Argument(help="A text or .xlsx table with a header row.")],
    value: Annotated[
        list[str],
        Option(metavar="COL", help="The column of numbers. Repeat it to compare paired columns."),
    ],
    by: Annotated[list[str] | None, Option(metavar="COL", help="The column of groups.")] = None,
    within: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Test within each value of this; may be repeated."),
    ] = None,
    across: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Pool over this swept column; may be repeated."),
    ] = None,
    unit: Annotated[
        list[str] | None, Option(metavar="COL", help="Average within this first, such as seed.")
    ] = None,
    pair: Annotated[
        list[str] | None, Option(metavar="COL", help="Match rows on this, for a paired test.")
    ] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="welch|student|pooled|paired",
            help="Default: welch, or paired with --pair or several --value.",
        ),
    ] = None,
    adjust: Annotated[str, Option(metavar="bonferroni|holm")] = "bonferroni",
    format: Annotated[str, Option(metavar="table|csv")] = "table",
    missing: Annotated[
        list[str] | None,
        Option(metavar="MARK", help="A mark for a missing value, such as -99; may be repeated."),
    ] = None,
    sheet: Annotated[
        list[str] | None, Option(metavar="NAME", help="The sheet, where several would do.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where the file is ambiguous.")
    ] = None,
    encoding: Annotated[
        str | None, Option(help="The file's encoding, if not Unicode or Windows-1252.")
    ] = None,
) -> None:
    """t-tests and Cohen's d between all pairs of groups, on any table."""
    from socialrl.stats.files import compare as compare_table
    from socialrl.stats.wording import readable

    if format not in ("table", "csv"):
        raise BadInput(f"--format should be table or csv, not {format!r}.")
    with _notes_on_stderr():
        tests = compare_table(
            file,
            by,
            value,
            _once("--unit", unit),
            _once("--pair", pair),
            test,
            adjust,
            decimal,
            encoding,
            within=within,
            across=across,
            sheet=_once("--sheet", sheet),
            missing=missing,
        )
    if format == "csv":
        _print_csv(tests)
        return
    within_columns = list(tests.columns[: len(within or [])])
    print(readable(tests, needed=True, within=within_columns).to_string(index=False))
    correction = f"{adjust.capitalize()} correction"
    if within:
        correction += " within each " + " and ".join(within)
    method = tests["test"][0].capitalize()
    print(f"{method} t-tests, {correction}; a minus b; n needed is for 80% power.")

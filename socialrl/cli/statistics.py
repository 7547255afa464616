"""The commands that work on anyone's table."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from socialrl.errors import BadInput
from socialrl.labels import inert

if TYPE_CHECKING:
    import pandas as pd

File = Annotated[Path, Argument(help="A text or .xlsx table with a header row.")]
Across = Annotated[
    list[str] | None, Option(metavar="COL", help="Pool over this swept column; may be repeated.")
]
Unit = Annotated[
    list[str] | None, Option(metavar="COL", help="Average within this first, such as seed.")
]
Adjust = Annotated[str, Option(metavar="bonferroni|holm")]
Format = Annotated[str, Option(metavar="table|csv")]
Missing = Annotated[
    list[str] | None,
    Option(metavar="MARK", help="A mark for a missing value, such as -99; may be repeated."),
]
Sheet = Annotated[
    list[str] | None, Option(metavar="NAME", help="The sheet, where several would do.")
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, where the file is ambiguous.")
]
Encoding = Annotated[
    str | None, Option(help="The file's encoding, if not Unicode or Windows-1252.")
]


def _require_format(format: str) -> None:
    if format not in ("table", "csv"):
        raise BadInput(f"--format should be table or csv, not {format!r}.")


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
    file: File,
    value: Annotated[
        list[str],
        Option(metavar="COL", help="The column of numbers. Repeat it to compare paired columns."),
    ],
    by: Annotated[list[str] | None, Option(metavar="COL", help="The column of groups.")] = None,
    within: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Test within each value of this; may be repeated."),
    ] = None,
    across: Across = None,
    unit: Unit = None,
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
    adjust: Adjust = "bonferroni",
    control: Annotated[
        list[str] | None, Option(metavar="NAME", help="Compare each group with this one only.")
    ] = None,
    planned: Annotated[
        list[tuple[str, str]] | None,
        Option(metavar="A B", help="Compare only these two groups; may be repeated."),
    ] = None,
    equivalence: Annotated[
        float | None,
        Option(metavar="BOUND", help="Also test that each difference is smaller than this."),
    ] = None,
    format: Format = "table",
    missing: Missing = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """t-tests and Cohen's d between pairs of groups, on any table."""
    from socialrl.stats.files import compare as compare_table
    from socialrl.stats.wording import readable

    _require_format(format)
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
            equivalence=equivalence,
            control=_once("--control", control),
            planned=planned,
        )
    if format == "csv":
        _print_csv(tests)
        return
    within_columns = list(tests.columns[: len(within or [])])
    print(readable(tests, needed=True, within=within_columns).to_string(index=False))
    correction = f"{adjust.capitalize()} correction"
    if control or planned:
        correction += " over the comparisons shown"
    if within:
        correction += " within each " + " and ".join(within)
    method = tests["test"][0].capitalize()
    print(f"{method} t-tests, {correction}; a minus b; n needed is for 80% power.")
    if equivalence is not None:
        print(f"Equivalence within ±{equivalence:g}: two one-sided tests, uncorrected.")


def anova(
    file: File,
    value: Annotated[list[str], Option(metavar="COL", help="The column of numbers.")],
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="A factor; may be repeated.")
    ] = None,
    unit: Unit = None,
    repeated: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A factor at all of whose levels each unit was measured."),
    ] = None,
    simple: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Test the other factors at each level of this one."),
    ] = None,
    across: Across = None,
    test: Annotated[
        str, Option(metavar="robust|classical", help="Only classical assumes equal variances.")
    ] = "robust",
    adjust: Adjust = "bonferroni",
    format: Format = "table",
    missing: Missing = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Main effects, interactions and simple effects, on any table."""
    from socialrl.stats.factorial import F_COLUMNS
    from socialrl.stats.files import anova as anova_table
    from socialrl.stats.wording import readable_f

    _require_format(format)
    with _notes_on_stderr():
        tests = anova_table(
            file,
            by,
            _once("--value", value),
            _once("--unit", unit),
            test,
            repeated,
            simple=simple,
            adjust=adjust,
            across=across,
            decimal=decimal,
            encoding=encoding,
            sheet=_once("--sheet", sheet),
            missing=missing,
        )
    if format == "csv":
        _print_csv(tests)
        return
    levels = [column for column in tests if column not in (*F_COLUMNS, "p_adjusted", "family")]
    text = readable_f(tests, within=levels)
    print(text.rename(columns={"ηp²": "partial eta squared"}).to_string(index=False))
    legend = f"{test.capitalize()} F tests"
    if methods := "; ".join(tests["method"].dropna().unique()):
        legend += f" ({methods})"
    if simple:
        legend += f", {adjust.capitalize()} correction over the tests shown"
    print(f"{legend}.")


COMMANDS: list[Callable[..., None]] = [compare, anova]

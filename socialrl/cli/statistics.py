"""The commands that work on anyone's table."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from socialrl.errors import BadInput
from socialrl.labels import inert


def compare(
    file: Annotated[Path, Argument(help="A table with a header row, as Excel or R saves it.")],
    by: Annotated[str, Option(metavar="COL", help="The column of groups.")],
    value: Annotated[str, Option(metavar="COL", help="The column of numbers.")],
    unit: Annotated[
        str | None, Option(metavar="COL", help="Average within this first, such as seed.")
    ] = None,
    pair: Annotated[
        str | None, Option(metavar="COL", help="Match rows on this, for a paired test.")
    ] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="welch|student|pooled|paired", help="Default: welch, or paired with --pair."
        ),
    ] = None,
    adjust: Annotated[str, Option(metavar="bonferroni|holm")] = "bonferroni",
    format: Annotated[str, Option(metavar="table|csv")] = "table",
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, where the file is ambiguous.")
    ] = None,
    encoding: Annotated[str, Option(help="The file's encoding, such as cp1252.")] = "utf-8-sig",
) -> None:
    """t-tests and Cohen's d between all pairs of groups, on any table."""
    from socialrl.stats.files import compare as compare_table
    from socialrl.stats.wording import readable

    if format not in ("table", "csv"):
        raise BadInput(f"--format should be table or csv, not {format!r}.")
    with warnings.catch_warnings(record=True) as notes:
        tests = compare_table(file, by, value, unit, pair, test, adjust, decimal, encoding)
    for note in notes:
        print(note.message, file=sys.stderr)
    if format == "csv":
        safe = tests.assign(**{column: tests[column].map(inert) for column in ("level", "a", "b")})
        print(safe.to_csv(index=False, lineterminator="\n"), end="")
    else:
        print(readable(tests, needed=True).to_string(index=False))
        print(
            f"{tests['test'][0].capitalize()} t-tests, {adjust.capitalize()} "
            "correction; a minus b; n needed is for 80% power."
        )

"""A layout's text, as people type and save it, made into clean rows."""

import codecs
import re
from collections import Counter
from pathlib import Path
from typing import Any

from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.worlds.bushes.grid import Cell

GROUND, WALL_MARK, ANY_FOOD = ".", "#", "?"
LONGEST_SIDE = 200


def at(cell: Cell) -> str:
    """The start of a message about one cell. People count rows and columns from 1."""
    return f"layout, row {cell[1] + 1}, column {cell[0] + 1}"


def tidy(layout: Any) -> str:
    """One line to a row and one character to a cell, with nothing around or between them."""
    if isinstance(layout, list | tuple) and all(isinstance(row, str) for row in layout):
        layout = "\n".join(layout)
    if not isinstance(layout, str):
        raise ValueError(f'layout = {layout!r} should be text, with a line for each row: """…"""')
    rows = [line.strip() for line in layout.replace("\ufeff", "").strip().splitlines()]
    if not rows:
        return ""
    if all(re.fullmatch(r"(\S(\s\S)*)?", row) for row in rows):  # A space between every two cells.
        rows = [row[::2] for row in rows]
    for y, row in enumerate(rows):
        if space := re.search(r"\s", row):
            raise ValueError(
                f"{at((space.start(), y))}: found a space. Write open ground as {GROUND!r}, "
                "and put one space between all cells or between none"
            )
    width = Counter(len(row) for row in rows if row).most_common(1)[0][0]
    for y, row in enumerate(rows):
        if len(row) != width:
            raise ValueError(
                f"{at((min(len(row), width), y))}: this row has {len(row)} cells, "
                f"and others have {width}. Make all rows equally long"
            )
    if max(width, len(rows)) > LONGEST_SIDE:
        raise ValueError(
            f"layout has {len(rows)} rows and {width} columns; the most of either is {LONGEST_SIDE}"
        )
    return "\n".join(rows)


def with_file_read(table: Table, base: Path, where: str) -> Table:
    """A world's table, with the text of any `layout_file` as its `layout`."""
    # A table that is laid over another adds its keys at the end, so the later one is meant.
    given = [key for key in table if key in ("layout", "layout_file") and table[key] is not None]
    rest = {key: value for key, value in table.items() if key != "layout_file"}
    if given[-1:] != ["layout_file"]:
        return rest
    name = table["layout_file"]
    if not isinstance(name, str | Path):
        raise BadInput(f"{where}.layout_file: found {name!r}, but it should be a file's name.")
    try:
        content = (base / name).read_bytes()
    except OSError as error:
        raise BadInput(
            f"{where}.layout_file: cannot read {base / name}: {error.strerror}."
        ) from None
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    if not text.strip():
        raise BadInput(f"{where}.layout_file: {base / name} is empty.")
    return rest | {"layout": text}

"""Layouts kept in files beside a study are read into it, so that a results folder stands alone."""

from pathlib import Path
from typing import Any

from socialrl.worlds.bushes.layout import with_file_read

KEY = "layout_file"


def with_layouts_read(value: Any, base: Path, read: list[str], where: str = "") -> Any:
    """Any part of a study file but its sweep. `read` gathers the names of the files."""
    if isinstance(value, list):
        return [with_layouts_read(item, base, read, where) for item in value]
    if not isinstance(value, dict) or where == "sweep":
        return value
    if KEY in value and where.endswith("world"):
        read.append(str(value[KEY]))
        value = with_file_read(value, base, where)
    return {
        key: with_layouts_read(item, base, read, f"{where}.{key}".lstrip("."))
        for key, item in value.items()
    }

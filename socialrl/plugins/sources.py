"""The files beside a study that a user's `module:Name` is made of."""

import ast
import os
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path

INPUTS = "inputs"  # Where a results folder keeps copies of the files that its study names.


def local_sources(reference: str, base: Path) -> list[Path]:
    """The file beside the study that `module:Name` names, then the neighbours that it uses."""
    module = reference.partition(":")[0]
    for folder in (base, base / INPUTS):
        if module.isidentifier() and (path := folder / f"{module}.py").is_file():
            found = [Path(os.path.abspath(path))]
            for source in found:  # The list grows as it is read.
                if source.suffix == ".py":
                    found += sorted(set(_neighbours(source, found[0].parent)) - set(found))
            return found
    return []


def _neighbours(source: Path, root: Path) -> Iterator[Path]:
    for level, name in _mentions(source.read_bytes()):
        for folder in [source.parents[level - 1]] if level else [root, source.parent]:
            path = Path(os.path.normpath(folder / name))
            if os.path.isfile(path) and path.is_relative_to(root):
                yield path


@cache
def _mentions(code: bytes) -> list[tuple[int, str]]:
    """The files that code may import or read: (dots of a relative import, path)."""
    names, modules = [], []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append((0, node.value))
        elif isinstance(node, ast.Import):
            modules += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
    for level, module in modules:
        for stem in accumulate(module.strip(".").split("."), "{}/{}".format):
            names += [(level, f"{stem}.py"), (level, f"{stem}/__init__.py")]
    return [(level, name) for level, name in names if not name.startswith("socialrl/")]

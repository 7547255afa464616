"""Finding the class behind a `kind`: one of ours, or a user's `module:Name`."""

import ast
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from socialrl.errors import BadInput, suggest
from socialrl.settings import Settings
from socialrl.storage import digest

S = TypeVar("S", bound=Settings)

INPUTS = "inputs"  # Where a results folder keeps copies of the files that its study names.
USER_PREFIX = "socialrl_user_"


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


def _import(reference: str, base: Path) -> ModuleType:
    sources = local_sources(reference, base)
    if not sources:
        return importlib.import_module(reference.partition(":")[0])
    # Named after its content, so an edited file is never mistaken for the one imported earlier.
    name = USER_PREFIX + digest(b"".join(source.read_bytes() for source in sources))
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, sources[0])
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        known = set(sys.modules)
        sys.path.insert(0, str(sources[0].parent))
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.remove(str(sources[0].parent))
            local = {Path(path.relative_to(sources[0].parent).parts[0]).stem for path in sources}
            for neighbour in set(sys.modules) - known:
                if neighbour.partition(".")[0] in local:
                    del sys.modules[neighbour]
    return sys.modules[name]


def load(reference: str, base: Path, where: str) -> Any:
    """The object that `module:Name` names, from beside the study or an installed package."""
    module_name, _, name = reference.partition(":")
    try:
        module = _import(reference, base)
    except Exception as error:
        raise BadInput(
            f"{where}: cannot import {module_name!r} from {base.resolve()}: "
            f"{type(error).__name__}: {error}"
        ) from error
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise BadInput(f"{where}: {module_name} has no {name!r}. {suggest(name, classes)}")
    return getattr(module, name)


def choose(family: type[S], kinds: Mapping[str, Any], table: Any, base: Path, where: str) -> S:
    """Parse `table` as the settings of its `kind`, by default the first of `kinds`."""
    if not isinstance(table, dict):
        raise BadInput(f'{where}: found {table!r}, but this should be a table, {{ kind = "…" }}.')
    kind = str(table.get("kind", next(iter(kinds))))
    if kind not in kinds and ":" not in kind:
        raise BadInput(f"{where}.kind: unknown kind {kind!r}. {suggest(kind, kinds)}")
    model = kinds.get(kind, kind)
    if isinstance(model, str):
        model = load(model, base, f"{where}.kind")
    if not (isinstance(model, type) and issubclass(model, family)):
        raise BadInput(f"{where}.kind: {kind} should be a subclass of {family.__name__}.")
    return model.parse({**table, "kind": kind}, where)

"""Finding the class behind a `kind`: one of ours, or a user's `module:Name`."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from socialrl.errors import BadInput, suggest
from socialrl.plugins.fingerprint import USER_PREFIX, fingerprint
from socialrl.plugins.reads import Reads, changed_since, noting_reads
from socialrl.plugins.sources import INPUTS, local_sources
from socialrl.settings import Settings
from socialrl.storage import digest

__all__ = ["INPUTS", "Origin", "choose", "load", "origin"]

S = TypeVar("S", bound=Settings)


class Imported(NamedTuple):
    """A module from beside a study, and how it stood when it had just been imported."""

    module: ModuleType
    fingerprint: str
    reads: Reads

    def is_fresh(self) -> bool:
        return not changed_since(self.reads) and fingerprint(self.module) == self.fingerprint


_imported: dict[tuple[Path, str], Imported] = {}


def _execute(name: str, sources: list[Path]) -> Imported:
    spec = importlib.util.spec_from_file_location(name, sources[0])
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    folder, known = sources[0].parent, set(sys.modules)
    sys.path.insert(0, str(folder))
    # Python's own cache misses an edit that keeps a file's size and comes within the second.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with noting_reads() as reads:
            spec.loader.exec_module(module)
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        local = {Path(path.relative_to(folder).parts[0]).stem for path in sources}
        for neighbour in set(sys.modules) - known:
            if neighbour.partition(".")[0] in local:
                del sys.modules[neighbour]
    return Imported(module, fingerprint(module), reads)


def _import_local(sources: list[Path]) -> Imported:
    """Imported again whenever its code, its data or its own globals have changed."""
    name = USER_PREFIX + digest(b"".join(source.read_bytes() for source in sources))
    key = sources[0], name
    if key not in _imported or not _imported[key].is_fresh():
        _imported[key] = _execute(name, sources)
    sys.modules[name] = _imported[key].module
    return _imported[key]


def _import(reference: str, base: Path) -> ModuleType:
    if sources := local_sources(reference, base):
        return _import_local(sources).module
    return importlib.import_module(reference.partition(":")[0])


class Origin(NamedTuple):
    """What a `module:Name` is made of."""

    fingerprint: str
    files: dict[str, Path]
    """Its files beside the study, under their names relative to the module."""


def origin(reference: str, base: Path) -> Origin:
    sources = local_sources(reference, base)
    if not sources:
        return Origin(fingerprint(load(reference, base, reference)), {})
    imported, folder = _import_local(sources), sources[0].parent
    files = [*sources, *(Path(name) for name in imported.reads)]
    beside = [file for file in files if file.is_relative_to(folder) and file.is_file()]
    return Origin(
        imported.fingerprint, {file.relative_to(folder).as_posix(): file for file in beside}
    )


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
    return model.parse(model.with_parts({**table, "kind": kind}, base, where), where)

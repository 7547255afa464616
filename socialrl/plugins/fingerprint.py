"""A digest of a user's code and of the values that it reads from outside itself.

A file's content is not enough: a notebook's classes have no file, and a module's constants may
come from anywhere.
"""

import hashlib
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

USER_PREFIX = "socialrl_user_"  # Begins the name of each module imported from beside a study.


def is_users(module: str | None) -> bool:
    """Whether this module is anything but socialrl, Python's own or an installed library."""
    package = (module or "builtins").partition(".")[0]
    if package == "socialrl" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package == "__main__" or not is_installed(Path(file))


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class Walk:
    """Follows `root` to everything of the user's that it mentions."""

    def __init__(self, root: Any) -> None:
        module = root if isinstance(root, ModuleType) else sys.modules.get(root.__module__)
        self.package = getattr(module, "__name__", "").partition(".")[0]
        # A module gives the same digest beside the study and in a results folder.
        file = getattr(module, "__file__", None)
        self.folder = str(Path(file).absolute().parent) if file else "\0"
        self.functions: list[FunctionType] = []
        self.visited: dict[int, Any] = {}
        self.hash = hashlib.sha256()
        self.add(_public(vars(root)) if root is module else root)

    def is_followed(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        return is_users(module) or package == self.package != "socialrl"

    def add(self, value: Any) -> None:
        if isinstance(value, str):
            self.hash.update(repr(value.replace(self.folder, "")).encode())
        elif value is None or isinstance(value, int | float | complex | bytes | range):
            self.hash.update(repr(value).encode())
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.hash.update(f"{value.dtype.str}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, tuple) or id(value) not in self.visited:
            self.visited[id(value)] = value  # Held, so that no other value gets its id.
            for member in self.members(value):
                self.add(member)
            self.hash.update(b")")

    def members(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return [*value.items()]
        if isinstance(value, list | tuple | deque):
            return [*value]
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, ModuleType):
            return [] if self.is_followed(value.__name__) else [value.__name__]
        if isinstance(value, type | FunctionType):
            if not self.is_followed(value.__module__):
                return [value.__qualname__]
            if isinstance(value, type):
                return [value.__bases__, _public(vars(value))]
            return self.function_members(value)
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, Path):
            return [str(value)]
        kind = type(value)
        if hasattr(kind, "__array__"):  # A DataFrame or a tensor.
            return [value.tolist() if hasattr(kind, "tolist") else np.asarray(value)]
        if kind is SimpleNamespace or self.is_followed(kind.__module__):
            return [kind, getattr(value, "__dict__", None)]
        # Compiled functions, methods, properties and decorators hold a plain function.
        return [getattr(value, name, None) for name in ("__wrapped__", "__func__", "fget")]

    def function_members(self, function: FunctionType) -> list[Any]:
        self.functions.append(function)
        names = list(dict.fromkeys(_names(function.__code__)))
        mentioned = [function.__globals__.get(name) for name in names]
        mentioned += [cell.cell_contents for cell in function.__closure__ or ()]
        modules: list[ModuleType] = []
        for value in mentioned:  # The list grows as it is read.
            if not isinstance(value, ModuleType) or value in modules:
                continue
            if self.is_followed(value.__name__):
                modules.append(value)
                mentioned += [vars(value).get(name) for name in names]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, *mentioned]


def _is_default_method(value: Any) -> bool:
    """One of ours, which a user's part was given because it has none of that name."""
    return isinstance(value, FunctionType) and str(value.__module__).startswith("socialrl.")


def _public(namespace: Any) -> list[tuple[str, Any]]:
    """Without what Python and pydantic keep there for themselves."""
    return [
        (name, value)
        for name, value in namespace.items()
        if not _is_default_method(value)
        and (isinstance(value, FunctionType) or not name.startswith(("__", "model_")))
    ]


def fingerprint(root: Any) -> str:
    """Of a module, class or function."""
    return Walk(root).hash.hexdigest()[:16]

"""Everything that a part remembers, as named arrays, and back again.

A compiled part is a tuple of arrays and records, which are refilled in place. A plain Python part
may also hold numbers, text, containers of those, and random generators.
"""

import json
import random
from collections import deque
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from socialrl.plugins.fingerprint import is_users
from socialrl.settings import Settings
from socialrl.storage import Arrays

CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
VALUES = ":values"  # Ends the name of the JSON that holds a plain part's simple attributes.


class Unsaveable(Exception):
    """This part holds something that could not be put back exactly."""


def _is_fixed(value: Any) -> bool:
    """Whether a part that is built again is sure to get this back by itself."""
    frozen = getattr(getattr(value, "__dataclass_params__", None), "frozen", False)
    ours = frozen and not is_users(type(value).__module__)
    is_code = isinstance(value, FunctionType) and not value.__closure__
    return ours or is_code or isinstance(value, Settings | ModuleType | Path)


def _has_own_state(value: Any) -> bool:
    if hasattr(value, "export_state") or hasattr(value, "_asdict") or isinstance(value, np.void):
        return True
    return isinstance(value, np.ndarray) and not value.dtype.hasobject


def _encode(value: Any, held: list[Any]) -> Any:
    """`value` as JSON. `held` gathers the changeable objects in it."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return {"number": [value.dtype.str, value.item()]}
    if kind not in (tuple, frozenset):
        held.append(value)
    if kind in (*CONTAINERS.values(), deque):
        items = [_encode(item, held) for item in value]
        return {kind.__name__: [items, value.maxlen] if kind is deque else items}
    if kind is dict:
        return {"dict": [_encode(pair, held) for pair in value.items()]}
    if kind is np.ndarray and value.dtype.kind in "biuf":
        return {"array": [value.dtype.str, value.shape, value.ravel().tolist()]}
    if kind is np.random.Generator:
        return {"generator": _encode(value.bit_generator.state, held)}
    if kind is random.Random:
        return {"random": _encode(value.getstate(), held)}
    raise Unsaveable(kind.__name__)


def _decode(encoded: Any) -> Any:
    if not isinstance(encoded, dict):
        return encoded
    ((kind, content),) = encoded.items()
    match kind:
        case "number":
            return np.dtype(content[0]).type(content[1])
        case "array":
            return np.array(content[2], content[0]).reshape(content[1])
        case "deque":
            return deque(map(_decode, content[0]), content[1])
        case "dict":
            return dict(map(_decode, content))
        case "generator":
            state = _decode(content)
            generator = np.random.Generator(getattr(np.random, state["bit_generator"])())
            generator.bit_generator.state = state
            return generator
        case "random":
            (stream := random.Random()).setstate(_decode(content))
            return stream
    return CONTAINERS[kind](map(_decode, content))


def _require_separate(held: list[Any]) -> None:
    """Two names for one list or array would come back as two lists or arrays."""
    arrays = [value for value in held if isinstance(value, np.ndarray)]
    views = [array for array in arrays if array.base is not None]
    overlap = any(np.may_share_memory(*pair) for pair in combinations(views, 2))
    owners = [id(value) for value in held] + [*{id(view.base) for view in views}]
    if overlap or len(set(owners)) < len(owners):
        raise Unsaveable("two names for one object")


def _export_plain(part: Any, path: str, others: Iterable[Any]) -> Arrays:
    if not hasattr(part, "__dict__") or getattr(part, "__slots__", None):
        raise Unsaveable(type(part).__name__)
    arrays, values, held = Arrays(), {}, list[Any]()
    for name, member in vars(part).items():
        if _is_fixed(member) or any(member is other for other in others):
            continue
        is_large = isinstance(member, np.ndarray) and (member.size > 1000 or member.dtype.names)
        if is_large:
            held.append(member)
        if _has_own_state(member) and (is_large or not isinstance(member, np.ndarray)):
            arrays |= export_state(member, f"{path}.{name}")
            values[name] = {"apart": type(member).__name__}
        else:
            values[name] = _encode(member, held)
    _require_separate(held)
    return arrays | {path + VALUES: np.frombuffer(json.dumps(values).encode(), np.uint8)}


def export_state(part: Any, path: str, others: Iterable[Any] = ()) -> Arrays:
    """`others` are parts that this one may point to, and that are saved by themselves."""
    if hasattr(part, "export_state"):
        return {f"{path}.{key}": array for key, array in part.export_state().items()}
    if isinstance(part, np.ndarray | np.void):
        array = np.atleast_1d(part)
        if array.dtype.names is None:
            return {path: array}
        return {f"{path}.{field}": array[field] for field in array.dtype.names}
    if not hasattr(part, "_asdict"):
        return _export_plain(part, path, others)
    arrays = Arrays()
    for name, member in part._asdict().items():
        if not _is_constant(member) and not any(member is other for other in others):
            arrays |= export_state(member, f"{path}.{name}", others)
    return arrays


def _is_constant(member: Any) -> bool:
    if type(member) is tuple:
        return all(map(_is_constant, member))
    return member is None or isinstance(member, int | float | str | np.number) or _is_fixed(member)


def _import_plain(part: Any, path: str, arrays: Arrays) -> None:
    if path + VALUES not in arrays:  # Format 1 has an array for each number.
        for name, member in vars(part).items():
            if (stored := arrays.get(f"{path}.{name}")) is not None:
                setattr(part, name, stored if isinstance(member, np.ndarray) else stored.item())
            elif _has_own_state(member):
                import_state(member, f"{path}.{name}", arrays)
        return
    for name, encoded in json.loads(arrays[path + VALUES].tobytes()).items():
        here = f"{path}.{name}"
        if not (isinstance(encoded, dict) and "apart" in encoded):
            vars(part)[name] = _decode(encoded)
        elif here in arrays:
            vars(part)[name] = arrays[here].copy()
        elif type(member := vars(part).get(name)).__name__ == encoded["apart"]:
            import_state(member, here, arrays)
        else:
            raise Unsaveable(f"{here} did not exist when the part was built")


def import_state(part: Any, path: str, arrays: Arrays) -> None:
    """The reverse of `export_state`, in place. What `arrays` lacks stays as it was built."""
    inside = [key for key in arrays if key == path or key.startswith((f"{path}.", f"{path}:"))]
    if not inside:
        return
    if hasattr(part, "export_state"):
        part.import_state({key.removeprefix(f"{path}."): arrays[key] for key in inside})
    elif isinstance(part, np.ndarray | np.void):
        if part.dtype.names is None:
            np.copyto(np.asarray(part), arrays[path])
        for field in part.dtype.names or ():
            if f"{path}.{field}" in arrays:
                part[field] = arrays[f"{path}.{field}"].reshape(part.shape)
    elif hasattr(part, "_asdict"):
        for name, member in part._asdict().items():
            import_state(member, f"{path}.{name}", arrays)
    else:
        _import_plain(part, path, arrays)

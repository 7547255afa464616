"""Everything that a part remembers, as named arrays, and back again."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from socialrl.errors import BadInput
from socialrl.settings import Settings
from socialrl.storage import Arrays


def _members(value: Any, path: str) -> Iterator[tuple[str, Any, str, Any]]:
    """(path, owner, name, member) for each array, record and changeable number in `value`."""
    is_part = isinstance(value, tuple)
    for name, member in (value._asdict() if is_part else vars(value)).items():
        here = f"{path}.{name}"
        if hasattr(member, "export_state") or isinstance(member, np.ndarray | np.void):
            yield here, value, name, member
        elif isinstance(member, int | float | np.number | np.bool_):
            if not is_part:
                yield here, value, name, member
        elif hasattr(member, "_asdict"):
            yield from _members(member, here)
        elif not (member is None or isinstance(member, str | tuple | Settings)):
            raise BadInput(
                f"{here}: a checkpoint cannot hold a {type(member).__name__}. "
                "Keep what changes during a run in numbers and NumPy arrays."
            )


def export_state(value: Any, path: str) -> Arrays:
    arrays: Arrays = {}
    for here, _, _, member in _members(value, path):
        if hasattr(member, "export_state"):
            arrays |= {f"{here}.{key}": array for key, array in member.export_state().items()}
        elif (array := np.atleast_1d(member)).dtype.names:
            arrays |= {f"{here}.{field}": array[field] for field in array.dtype.names}
        else:
            arrays[here] = array
    return arrays


def import_state(value: Any, path: str, arrays: Arrays) -> None:
    """The reverse of `export_state`, in place."""
    for here, owner, name, member in _members(value, path):
        if hasattr(member, "export_state"):
            inside = {key: array for key, array in arrays.items() if key.startswith(f"{here}.")}
            member.import_state({key.removeprefix(f"{here}."): inside[key] for key in inside})
        elif not isinstance(member, np.ndarray | np.void):
            setattr(owner, name, arrays[here].item())
        elif member.dtype.names:
            for field in member.dtype.names:
                member[field] = arrays[f"{here}.{field}"].reshape(member.shape)
        elif isinstance(owner, tuple):
            np.copyto(np.asarray(member), arrays[here])
        else:
            setattr(owner, name, arrays[here])

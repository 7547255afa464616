"""Files that are either whole or absent, and that say so when they have been damaged."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from socialrl.errors import BadInput, Damaged

Arrays = dict[str, np.ndarray]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; `path` changes only once all of it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Wait for any other process that is changing `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    real = path.resolve()
    with FileLock(real.with_name(f".{real.name}.lock")):
        yield


def require_new(path: Path) -> None:
    if path.exists():
        raise BadInput(f"{path} exists already. Choose another name, or delete it first.")


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _checksum(arrays: Mapping[str, np.ndarray], notes: Mapping[str, Any]) -> str:
    summed = hashlib.sha256(json.dumps(notes).encode())
    for name, array in sorted(arrays.items()):
        summed.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        summed.update(array.data)
    return summed.hexdigest()


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray], **notes: Any) -> None:
    """Write a safetensors file whose one metadata entry holds `notes` and a checksum."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = json.dumps({"notes": notes, "sha256": _checksum(packed, notes)})
    write(path, save(packed, metadata={"socialrl": header}))


def load_arrays(path: Path, newest_format: int = 1) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads(file.metadata()["socialrl"])
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        notes, checksum = header["notes"], header["sha256"]
    except FileNotFoundError:
        raise Damaged(f"{path} is missing.") from None
    except (SafetensorError, OSError, ValueError, KeyError, TypeError):
        raise Damaged(f"{path} is damaged, or was not written by socialrl.") from None
    require_format(path, notes.get("format", 1), newest_format)
    if checksum != _checksum(arrays, notes):
        raise Damaged(f"{path} is damaged: its checksum does not match.")
    return arrays, notes


def load_notes(path: Path) -> dict[str, Any]:
    """The notes alone, unchecked, which is far quicker. Empty if the file cannot be read."""
    try:
        with safe_open(path, framework="numpy") as file:
            return json.loads(file.metadata()["socialrl"])["notes"]
    except (SafetensorError, OSError, ValueError, KeyError, TypeError):
        return {}


def require_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise BadInput(
            f"{path} has format version {found}, and this socialrl reads up to {newest}. "
            "Upgrade socialrl to open it."
        )

"""Which files a user's code reads, so that results cannot outlive a change to one."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from socialrl.plugins.fingerprint import is_installed, is_users
from socialrl.storage import digest

Reads = dict[str, str]  # Each file's path, and the digest of what it held.

_open_logs: list[Reads] = []


def _asked_by_user(frame: FrameType | None) -> bool:
    """Whether the user's code asked for this file, directly or through a library."""
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith(("importlib", "socialrl.")):
            return False
        if is_users(module):
            return True
        frame = frame.f_back
    return False


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _open_logs:
        return
    file, _, flags = arguments
    writes = flags & (os.O_WRONLY | os.O_RDWR)
    if isinstance(file, int) or writes or not _asked_by_user(sys._getframe(1)):
        return
    name = os.path.abspath(os.fsdecode(file))
    if name in _open_logs[-1] or not os.path.isfile(name) or not os.path.getsize(name):
        return
    if not is_installed(Path(name)):
        content = digest(Path(name).read_bytes())
        for reads in _open_logs:
            reads.setdefault(name, content)


@cache
def _listen() -> None:
    sys.addaudithook(_note)


@contextmanager
def noting_reads() -> Iterator[Reads]:
    """Yield a table that fills as the user's code opens files."""
    _listen()
    _open_logs.append({})
    try:
        yield _open_logs[-1]
    finally:
        _open_logs.pop()


def changed_since(reads: Mapping[str, str]) -> list[str]:
    """The files that now hold something else. One that is gone cannot be told."""
    return [
        name
        for name, content in reads.items()
        if os.path.isfile(name) and digest(Path(name).read_bytes()) != content
    ]

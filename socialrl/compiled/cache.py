"""Where compiled code is kept.

Numba's own cache misses an edit to a function in another file and goes on running the old
rules, so ours is a folder named after the content of every file that can be compiled.
"""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from platformdirs import user_cache_path

from socialrl.storage import digest

NUMERIC_PACKAGES = ("compiled", "worlds", "envs", "learners", "teachers", "reliance", "training")


@cache
def _root() -> Path:
    root = Path(os.environ.get("SOCIALRL_CACHE") or user_cache_path("socialrl"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        # With no home to write to, this process and its workers share a private folder.
        root = Path(tempfile.mkdtemp(prefix="socialrl-"))
        os.environ["SOCIALRL_CACHE"] = str(root)
    return root


@cache
def own_sources() -> str:
    """A digest of every file of ours that can be compiled, or could change a run's numbers."""
    package = Path(__file__).parent.parent
    files = [file for name in NUMERIC_PACKAGES for file in sorted((package / name).rglob("*.py"))]
    return digest(b"".join(file.read_bytes() for file in files))


@cache
def _lock(folder: Path, purpose: str) -> FileLock:
    folder.mkdir(exist_ok=True)
    return FileLock(folder / f"{digest(purpose.encode())}.lock")


def cached(function: Callable[..., Any], users_code: str = "", **options: Any) -> Any:
    """`njit(function)`, kept on disk until our sources or the digest `users_code` change."""
    if numba.config.DISABLE_JIT:
        return function
    switches = f"{numba.__version__} {os.environ.get('NUMBA_BOUNDSCHECK')}"
    folder = _root() / digest((own_sources() + switches + users_code).encode())
    files_lock = _lock(folder, "files")  # Numba numbers its files by an index that all share.
    callers_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = callers_folder
    compile_unlocked, disk = dispatcher.compile, dispatcher._cache
    load_unchecked, save_unlocked = disk.load_overload, disk.save_overload

    def compile_once(signature: Any) -> Any:
        # Workers that need the same code wait for one to compile it, then read its work.
        with _lock(folder, f"{function.__qualname__}{signature}"):
            return compile_unlocked(signature)

    def load_if_whole(*key: Any) -> Any:
        with files_lock:
            try:
                return load_unchecked(*key)
            except Exception:  # A damaged pickle can raise almost anything.
                disk.flush()
                return None

    def save_in_turn(*entry: Any) -> None:
        with files_lock:
            save_unlocked(*entry)

    dispatcher.compile = compile_once
    disk.load_overload, disk.save_overload = load_if_whole, save_in_turn
    return dispatcher

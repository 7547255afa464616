"""Where compiled code is kept.

Numba's own cache misses an edit to a function in another file and goes on running the old
rules, so ours is a folder named after the content of every file that can be compiled.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from platformdirs import user_cache_path

from socialrl.plugins import USER_PREFIX
from socialrl.storage import digest

COMPILED_PACKAGES = ("compiled", "worlds", "learners", "teachers", "reliance", "training")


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
def _own_sources() -> str:
    package = Path(__file__).parent.parent
    files = [file for name in COMPILED_PACKAGES for file in sorted((package / name).rglob("*.py"))]
    switches = f"{numba.__version__} {os.environ.get('NUMBA_BOUNDSCHECK')}"
    return digest(switches.encode() + b"".join(file.read_bytes() for file in files))


def _fingerprint(module: str) -> str:
    if module.startswith(USER_PREFIX):
        return module
    top = sys.modules[module.partition(".")[0]]
    files = [file for folder in getattr(top, "__path__", ()) for file in Path(folder).rglob("*.py")]
    sources = sorted(files) or [Path(str(top.__file__))]
    return module + digest(b"".join(file.read_bytes() for file in sources))


@cache
def _lock(folder: Path) -> FileLock:
    folder.mkdir(exist_ok=True)
    return FileLock(folder / "lock")


def cached(function: Callable[..., Any], modules: Iterable[str], **options: Any) -> Any:
    """`njit(function)`, kept on disk until our sources or those of `modules` change."""
    if numba.config.DISABLE_JIT:
        return function
    foreign = sorted(_fingerprint(name) for name in modules if not name.startswith("socialrl."))
    folder = _root() / digest(" ".join([_own_sources(), *foreign]).encode())
    lock = _lock(folder)
    callers_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = callers_folder
    compile_unlocked = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        with lock:  # One worker compiles; the others wait, then read its work.
            return compile_unlocked(signature)

    dispatcher.compile = compile_once
    return dispatcher

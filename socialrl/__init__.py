"""When does learning from an expert help, and when does it hurt?

`run`, `load`, `compare` and the rest mirror the commands. They are imported when first used,
so that `import socialrl` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import when_imported

from socialrl.envs import GYMNASIUM_IDS

if TYPE_CHECKING:
    from socialrl.api import load, play, record, report, run, score, status, watch
    from socialrl.stats.files import anova, compare

__all__ = [
    "anova",
    "compare",
    "load",
    "play",
    "record",
    "report",
    "run",
    "score",
    "status",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'socialrl' has no attribute {name!r}")
    home = "socialrl.stats.files" if name in ("anova", "compare") else "socialrl.api"
    return getattr(import_module(home), name)


@when_imported("gymnasium")
def _register(gymnasium: Any) -> None:
    for kind, name in GYMNASIUM_IDS.items():
        gymnasium.register(name, "socialrl.envs.adapter:WorldEnv", kwargs={"kind": kind})

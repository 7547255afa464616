"""A few games in a user's world before any training, to refuse what would spoil the results."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from socialrl.compiled.parts import prepare_users_part
from socialrl.compiled.state import Unsaveable, export_state
from socialrl.errors import BadInput, Damaged
from socialrl.plugins.fingerprint import is_users
from socialrl.training.assembly import Assembly, is_foreign
from socialrl.training.checks import CheckedWorld, Evidence, Mistake
from socialrl.training.measures import COLUMNS
from socialrl.training.placement import Placement
from socialrl.training.settings import RunSettings
from socialrl.worlds import PLAYING, WorldSettings

CURVE_COLUMNS = (
    *("condition", "generation", "seed", "phase", "transfer", "games", "score", "training_score"),
    *("reliance", "teacher_games", "agreement", "overestimation"),
)
GAMES, TURNS = 4, 300


def where_in_users_code(error: BaseException) -> str:
    """Its last line in the user's own files, to follow a message."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_globals.get("__name__"))
    ]
    return places[-1] if places else ""


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        summary = f"{type(error).__name__}: {error}".splitlines()[0]
        raise BadInput(f"{key}: {summary}{where_in_users_code(error)}") from error


def _random_games(settings: WorldSettings) -> list[Any]:
    """All that happens in a few games of a newly built world."""
    spaces, evidence, history = settings.spaces(), Evidence(), list[Any]()
    prepare_users_part(built := settings.build())
    world, seen = CheckedWorld.around(built, spaces, evidence), spaces.blank()
    chance = np.random.default_rng(0)
    try:
        for _ in range(GAMES):
            history.append(world.reset(int(chance.integers(2**63))))
            world.observe(seen)
            history.append(seen.tobytes())
            for action in chance.integers(len(spaces.actions), size=min(TURNS, spaces.max_turns)):
                result = world.step(action)
                world.observe(seen)
                history.append((result, seen.tobytes()))
                if result[1] != PLAYING:
                    break
    except Mistake as mistake:
        raise BadInput(f"world: {mistake.explain(evidence, spaces)}.") from None
    return history


def _try_world(settings: WorldSettings) -> None:
    spaces = settings.spaces()
    for kind, names, others in (
        ("outcome", spaces.outcomes, CURVE_COLUMNS),
        ("measure", spaces.measures, (*COLUMNS, *spaces.outcomes)),
    ):
        if taken := set(names) & set(others):
            raise BadInput(f"world: the tables have a column {taken.pop()!r}. Rename that {kind}.")
    for kind, own in (("features", spaces.names), ("outcomes", spaces.outcomes)):
        if not own or len(set(own)) < len(own):
            raise BadInput(f"world: its Spaces needs {kind}, each with a name of its own.")
    for feature in spaces.features:
        if not -np.inf < feature.low <= feature.high < np.inf:
            raise BadInput(f"world: {feature.name!r} needs finite bounds, the low one first.")
    if _random_games(settings) != _random_games(settings):
        raise BadInput(
            "world: the same seeds and actions gave other games the second time. All its chance "
            "must come from the seed that `reset` is given, as in np.random.default_rng(seed)."
        )


def _require_same_start(build: Callable[[], Any], key: str) -> None:
    # A part that is made from a trained teacher cannot be built yet.
    with _blaming(key), suppress(Unsaveable, Damaged):
        parts = [build(), build()]
        prepare_users_part(parts[0])
        first, second = (
            {name: array.tobytes() for name, array in export_state(part, "part").items()}
            for part in parts
        )
        if first != second:
            raise BadInput(
                f"{key}: it starts differently each time it is built. Draw on the `dice` that its "
                "methods are given, or seed your generator with `stage.key`."
            )


def try_users_parts(settings: RunSettings, folder: Path) -> None:
    for expert in settings.experts.values():
        try_users_parts(expert, folder)
    worlds = [world for phase in settings.phases for world in (phase.world, phase.test_world)]
    worlds += [transfer.world for transfer in settings.transfers.values()]
    for index, world in enumerate(worlds):
        if is_foreign(world) and world not in worlds[:index]:
            with _blaming("world"):
                _try_world(world)

    parts = Assembly(settings, Placement(folder, "trial"))
    for phase in settings.phases:
        if is_foreign(rule := phase.reliance):
            stage, count = parts.stage(phase), len(phase.sources)
            _require_same_start(partial(rule.build, stage, count), "reliance")
    for name, teacher in settings.teachers.items():
        # A teacher with files looks for them in the results folder, which is not there yet.
        if is_foreign(teacher) and not teacher.files():
            stage = parts.stage(settings.phases[0])
            _require_same_start(partial(teacher.build, stage), f"teachers.{name}")

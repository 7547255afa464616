"""Everything that decides a run's numbers, checked and resolved."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from socialrl import plugins
from socialrl.errors import BadInput, suggest
from socialrl.learners import LEARNERS, LearnerSettings
from socialrl.reliance import RULES, RuleSettings
from socialrl.settings import Games, Probability, Settings, Table, flatten, merge
from socialrl.storage import digest
from socialrl.teachers import TEACHERS, PretrainedSettings, RecordedSettings, TeacherSettings
from socialrl.worlds import WORLDS, WorldSettings

MAX_TESTS = 100_000


class Testing(Settings):
    """Test games: the learner plays alone, greedily, and learns nothing from them."""

    every: Games = 1000
    """Training games between tests. There is always a test at the end."""
    games: int = Field(900, ge=1, le=1_000_000)
    """Games in each test."""
    final_games: int = Field(10_000, ge=1, le=1_000_000)
    """Games in the final test."""
    explore: Probability = 0
    """The chance of a random action, for worlds where a greedy player can get stuck in a loop."""
    world: Table = {}
    """Changes to the world for tests. In the bush world, `{ start_energy = 15 }`."""


class Outline(Settings):
    """What a study, or one of its conditions, may set."""

    games: Games = 200_000
    """Training games in a run."""
    snapshots: int = Field(5, ge=1, le=1000)
    """Evenly spaced points in training whose weights are kept."""
    world: Table = {}
    learner: Table = {}
    test: Table = {}
    teachers: Table = {"expert": {"kind": "pretrained"}}
    reliance: Table = {}


@dataclass(frozen=True)
class RunSettings:
    games: int
    snapshots: int
    world: WorldSettings
    test: Testing
    test_world: WorldSettings
    learner: LearnerSettings
    reliance: RuleSettings
    teachers: dict[str, TeacherSettings]
    cast: list[str]
    """The teachers that are sources 1, 2, ..."""
    experts: dict[str, "RunSettings"] = field(default_factory=dict)
    """The runs that make this run's pretrained teachers."""
    code: dict[str, str] = field(default_factory=dict)
    """A digest of each of the user's source files that the run depends on."""
    inputs: dict[str, Path] = field(default_factory=dict)
    """Files to copy into the results folder: where to, and where from."""
    seed: int = 0
    aim: float | None = None
    """For a run that makes a teacher: the test score that its kept weights should be nearest."""
    stored_as: str | None = None
    """The id in a results folder, which outlasts settings added by later versions."""

    @property
    def is_expert(self) -> bool:
        return self.aim is not None

    def dump(self) -> Table:
        """The resolved table, which `parse` turns back into these settings."""
        parts = {
            name: getattr(self, name).dump() for name in ("world", "learner", "test", "reliance")
        }
        teachers = {name: teacher.dump() for name, teacher in self.teachers.items()}
        return {"games": self.games, "snapshots": self.snapshots, **parts, "teachers": teachers}

    def essence(self) -> Table:
        """All that can change the run's numbers, but for the seed."""
        table = self.dump()
        table["teachers"] = {
            name: table["teachers"][name] for name in _used(self.cast, self.teachers)
        }
        table["reliance"]["teachers"] = self.cast
        return table | {"code": self.code} | ({"aim": self.aim} if self.is_expert else {})

    @cached_property
    def id(self) -> str:
        return self.stored_as or digest(
            json.dumps([self.essence(), self.seed], sort_keys=True).encode()
        )

    @property
    def path(self) -> Path:
        """Its folder, within the results folder."""
        return Path("teachers" if self.is_expert else "runs", self.id)


def parse(table: Table, base: Path) -> RunSettings:
    """Check one condition's table. Files and code that it names are looked for in `base`."""
    world = plugins.choose(WorldSettings, WORLDS, table.get("world", {}), base, "world")
    outline = Outline.parse(merge(world.study_defaults, table), "")
    test = Testing.parse(outline.test, "test")
    if outline.games > MAX_TESTS * test.every:
        raise BadInput(f"test.every: {test.every} makes more tests than the limit, {MAX_TESTS:,}.")
    test_world = _changed(world, test.world, base, "test.world")
    learner = plugins.choose(LearnerSettings, LEARNERS, outline.learner, base, "learner")
    learner.check(world.spaces(), base)
    teachers = {
        name: _teacher(entry, world, base, f"teachers.{name}")
        for name, entry in outline.teachers.items()
    }
    reliance = plugins.choose(RuleSettings, RULES, outline.reliance, base, "reliance")
    cast = _cast(reliance, teachers)
    reliance.check(world.spaces(), {name: teachers[name] for name in cast})

    experts, used = {}, _used(cast, teachers)
    for name in used:
        teacher = teachers[name]
        try:
            teacher.check(world, base)
            if isinstance(teacher, PretrainedSettings):
                experts[name] = _expert(teacher, world, test, base)
        except BadInput as error:
            raise BadInput(f"teachers.{name}.{error}") from None
        if teacher.kind == "person" and getattr(reliance, "demonstrator", None) != name:
            raise BadInput(
                f"teachers.{name}: a person can only be the demonstrator of a 'requests' rule. "
                "For other rules, record games with `socialrl play`."
            )
        if isinstance(teacher, RecordedSettings) and name in cast and not reliance.whole_games:
            raise BadInput(
                f"teachers.{name}: a recording plays only whole games, and {reliance.kind!r} asks "
                "turn by turn. Use kind = 'prior' with the same file."
            )
    run = RunSettings(
        outline.games,
        outline.snapshots,
        world,
        test,
        test_world,
        learner,
        reliance,
        teachers,
        cast,
        experts,
    )
    return _with_inputs(run, base)


def _changed(world: WorldSettings, changes: Table, base: Path, where: str) -> WorldSettings:
    changed = plugins.choose(WorldSettings, WORLDS, merge(world.dump(), changes), base, where)
    before, after = world.spaces(), changed.spaces()
    if (before.features, before.actions) != (after.features, after.actions):
        raise BadInput(
            f"{where}: {changes} changes what the learner sees or can do, "
            "so it could not play both."
        )
    return changed


def _teacher(table: Any, world: WorldSettings, base: Path, where: str) -> TeacherSettings:
    teacher = plugins.choose(TeacherSettings, TEACHERS, table, base, where)
    if isinstance(teacher, PretrainedSettings):
        return teacher.parse(merge(world.expert_defaults, table), where)
    if (file := getattr(teacher, "file", None)) is not None and not (base / file).is_file():
        raise BadInput(f"{where}.file: there is no file {base / file}.")
    return teacher


def _cast(reliance: RuleSettings, teachers: dict[str, TeacherSettings]) -> list[str]:
    demonstrators = {name for teacher in teachers.values() for name in teacher.needs()}
    available = [name for name in teachers if name not in demonstrators]
    cast = reliance.cast(available)
    for name in (*cast, *(reliance.teachers or ())):
        if name not in teachers:
            raise BadInput(f"reliance: there is no teacher {name!r}. {suggest(name, teachers)}")
    if not cast and reliance.model_copy(update={"teachers": None}).cast(["any"]):
        raise BadInput(f"reliance.teachers: {reliance.kind!r} needs at least one teacher.")
    if len(set(cast)) < len(cast):
        raise BadInput(f"reliance.teachers: {cast} names a teacher twice.")
    return cast


def _used(cast: list[str], teachers: dict[str, TeacherSettings]) -> list[str]:
    """The cast, and the teachers that they are made from."""
    used = dict.fromkeys(cast)
    for name in cast:
        for needed in teachers[name].needs():
            where = f"teachers.{name}.demonstrator"
            if needed not in teachers:
                raise BadInput(
                    f"{where}: there is no teacher {needed!r}. {suggest(needed, teachers)}"
                )
            if teachers[needed].needs():
                raise BadInput(f"{where}: {needed!r} has a demonstrator itself; name that one.")
            if not teachers[needed].plays_tests:
                raise BadInput(f"{where}: {needed!r} cannot play new games. Give the prior a file.")
            used[needed] = None
    return list(used)


def _expert(
    teacher: PretrainedSettings, world: WorldSettings, test: Testing, base: Path
) -> RunSettings:
    table = {
        "games": teacher.games,
        "snapshots": 1,
        "world": _changed(world, teacher.world, base, "world").dump(),
        "learner": teacher.learner,
        "test": merge({"world": test.world, "explore": test.explore}, teacher.test),
        "teachers": {},
    }
    aim = 1e9 if teacher.aim == "best" else teacher.aim
    return replace(parse(table, base), seed=teacher.seed, aim=aim)


def _with_inputs(run: RunSettings, base: Path) -> RunSettings:
    """Point the run at copies of the user's files, so that a results folder stands alone."""
    inputs, code, teachers = {}, {}, dict(run.teachers)
    for name, teacher in run.teachers.items():
        if (file := getattr(teacher, "file", None)) is not None:
            copy = f"{plugins.INPUTS}/{digest((base / file).read_bytes())}.safetensors"
            inputs[copy] = base / file
            teachers[name] = teacher.model_copy(update={"file": copy})
    needed = flatten(run.essence())
    for key, reference in flatten(run.dump()).items():
        if key.endswith((".kind", ".network")) and ":" in reference:
            origin = plugins.origin(reference, base)
            if key in needed:
                code[reference] = origin.fingerprint
            for name, source in origin.files.items():
                inputs[f"{plugins.INPUTS}/{name}"] = source
                if key in needed:
                    code[name] = digest(source.read_bytes())
    return replace(run, teachers=teachers, code=code, inputs=inputs)

"""Which of a study's teachers a run uses, and whether its rules can use them."""

from pathlib import Path

from socialrl import plugins
from socialrl.errors import BadInput, suggest
from socialrl.reliance import RuleSettings
from socialrl.settings import Table, merge
from socialrl.teachers import (
    TEACHERS,
    ParentSettings,
    PretrainedSettings,
    PriorSettings,
    TeacherSettings,
)
from socialrl.training.settings import Phase
from socialrl.worlds import Spaces, WorldSettings

Teachers = dict[str, TeacherSettings]


def declared(tables: Table, world: WorldSettings, base: Path) -> Teachers:
    teachers = {}
    for name, table in tables.items():
        where = f"teachers.{name}"
        teacher = plugins.choose(TeacherSettings, TEACHERS, table, base, where)
        if isinstance(teacher, PretrainedSettings):
            teacher = teacher.parse(merge(world.expert_defaults, table), where)
        if isinstance(teacher, PriorSettings) and teacher.demonstrator and "explore" not in table:
            # Where a greedy player gets stuck in tests, so does a greedy demonstrator.
            usual = world.study_defaults.get("test", {}).get("explore", 0)
            teacher = teacher.parse(table | {"explore": usual}, where)
        for key, file in teacher.files().items():
            if not (base / file).is_file():
                raise BadInput(f"{where}.{key}: there is no file {base / file}.")
        teachers[name] = teacher
    return teachers


def sources(rule: RuleSettings, teachers: Teachers) -> list[str]:
    """The names of the rule's sources 1, 2, ..."""
    behind_others = {name for teacher in teachers.values() for name in teacher.needs()}
    names = rule.sources([name for name in teachers if name not in behind_others])
    for name in (*names, *(rule.teachers or ())):
        if name not in teachers:
            raise BadInput(f"reliance: there is no teacher {name!r}. {suggest(name, teachers)}")
    if not names and rule.model_copy(update={"teachers": None}).sources(["any"]):
        raise BadInput(f"reliance.teachers: {rule.kind!r} needs at least one teacher.")
    if len(set(names)) < len(names):
        raise BadInput(f"reliance.teachers: {names} names a teacher twice.")
    for name in names:
        teacher = teachers[name]
        if teacher.kind == "person" and getattr(rule, "demonstrator", None) != name:
            raise BadInput(
                f"teachers.{name}: a person can only be the demonstrator of a 'requests' rule. "
                "For other rules, record games with `socialrl play`."
            )
        if not teacher.advises_anywhere and not rule.whole_games:
            instead = "'prior' with the same file" if teacher.files() else "'condition'"
            raise BadInput(
                f"teachers.{name}: it plays only whole games, and {rule.kind!r} asks "
                f"turn by turn. Use kind = {instead}."
            )
    return names


def used(phases: list[Phase], teachers: Teachers) -> Teachers:
    """The phases' sources, and the teachers that they are made from."""
    names = list(dict.fromkeys(name for phase in phases for name in phase.sources))
    for name in names:  # The list grows as it is read.
        founds = isinstance(teachers[name], ParentSettings)
        where = f"teachers.{name}.{'founder' if founds else 'demonstrator'}"
        for needed in teachers[name].needs():
            if needed not in teachers:
                raise BadInput(
                    f"{where}: there is no teacher {needed!r}. {suggest(needed, teachers)}"
                )
            behind = teachers[needed]
            if founds and isinstance(behind, ParentSettings):
                raise BadInput(
                    f"{where}: the first generation has no parent. Name another teacher."
                )
            if not founds and behind.needs() and not isinstance(behind, ParentSettings):
                raise BadInput(f"{where}: {needed!r} has a demonstrator itself; name that one.")
            if not founds and not behind.plays_tests:
                raise BadInput(f"{where}: {needed!r} cannot play new games. Give the prior a file.")
            if needed not in names:
                names.append(needed)
    return {name: teachers[name] for name in names}


def require_room(teacher: TeacherSettings, first_world: WorldSettings, spaces: Spaces) -> None:
    is_fitted_to_file = isinstance(teacher, PriorSettings) and teacher.file is not None
    if is_fitted_to_file and first_world.spaces().features != spaces.features:
        raise BadInput(
            "file: its games lack features that a later phase's world has. "
            "Give the prior a demonstrator instead."
        )

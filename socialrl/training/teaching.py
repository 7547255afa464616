"""Which of a study's teachers a run uses, and whether its rules can use them."""

from pathlib import Path

from socialrl import plugins
from socialrl.errors import BadInput, suggest
from socialrl.learners import DqnSettings, ImitationSettings, LearnerSettings
from socialrl.learners.losses import NoImitationSettings
from socialrl.learners.value_learner import ValueLearnerSettings
from socialrl.reliance import RuleSettings
from socialrl.settings import Table, merge
from socialrl.teachers import (
    TEACHERS,
    ParentSettings,
    PretrainedSettings,
    PriorSettings,
    TeacherSettings,
)
from socialrl.teachers.trained import UpstreamSettings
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


def _available(teachers: Teachers) -> list[str]:
    behind_others = {name for teacher in teachers.values() for name in teacher.needs()}
    return [name for name in teachers if name not in behind_others]


def sources(rule: RuleSettings, teachers: Teachers) -> list[str]:
    """The names of the rule's sources 1, 2, ..."""
    names = rule.sources(_available(teachers))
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


def with_model(
    learner: LearnerSettings, rule: RuleSettings, sources: list[str], teachers: Teachers
) -> LearnerSettings:
    """Name the teacher whose Q-values or score the learner's imitation needs."""
    imitation: ImitationSettings | None = getattr(learner, "imitating", None)
    if imitation is None:
        return learner
    name, where = imitation.teacher, "learner.imitation"
    if name is not None and name not in teachers:
        raise BadInput(f"{where}.teacher: there is no teacher {name!r}. {suggest(name, teachers)}")
    if imitation.by_lead and sources and not rule.whole_games:
        raise BadInput(
            f"{where}.by_lead: the learner's score comes from games that it plays alone, "
            f"and under {rule.kind!r} a teacher steps into them."
        )
    if not imitation.needs_teacher_q:
        if name is not None and name not in sources:
            raise BadInput(f"{where}.teacher: {name!r} plays no turns that could be imitated.")
        name = (name or next(iter(sources), None)) if imitation.by_lead else None
    elif name is None:
        candidates = sources[:1] or list(rule.teachers or _available(teachers))
        if len(candidates) != 1:
            raise BadInput(f"{where}.teacher: name the one to imitate. {suggest('', teachers)}")
        name = candidates[0]
    if imitation.needs_teacher_q and name is not None:
        teacher = teachers[name]
        if not isinstance(teacher, UpstreamSettings) or not teacher.advises_anywhere:
            raise BadInput(
                f"{where}: {imitation.kind!r} needs a teacher's Q-values, and {name!r} is of kind "
                f"{teacher.kind!r}. Use a trained learner, or imitate by 'cloning' or 'margin'."
            )
    return learner.model_copy(update={"imitation": imitation.model_copy(update={"teacher": name})})


def unimitating(learner: LearnerSettings) -> LearnerSettings:
    """With nobody to imitate, every way of imitating is one and the same run."""
    if not isinstance(learner, ValueLearnerSettings) or learner.td_weight == 0:
        return learner
    return learner.model_copy(update={"imitation": NoImitationSettings()})


def require_demonstrations(learner: LearnerSettings, phases: list[Phase]) -> None:
    """A lasting buffer that a run's teachers could never fill would do nothing, unseen."""
    keeps_some = isinstance(learner, DqnSettings) and learner.demonstrations.games
    taught = [phase for phase in phases if phase.sources]
    if keeps_some and taught and not any(phase.reliance.whole_games for phase in taught):
        raise BadInput(
            "learner.demonstrations: it keeps games that a teacher plays whole, and "
            f"{taught[0].reliance.kind!r} gives none. Add a first phase with reliance.share = 1."
        )


def used(phases: list[Phase], teachers: Teachers) -> Teachers:
    """The phases' sources, and the teachers that they are made from."""
    names = list(dict.fromkeys(name for phase in phases for name in phase.teachers))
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

"""From one condition's table to its checked settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

from socialrl import plugins
from socialrl.errors import BadInput
from socialrl.learners import LEARNERS, LearnerSettings
from socialrl.reliance import RULES, RuleSettings
from socialrl.settings import Table, merge
from socialrl.teachers import PretrainedSettings, TeacherSettings
from socialrl.training import inputs, teaching
from socialrl.training.measures import require_usable
from socialrl.training.outline import Outline, PhaseTable, Testing, TransferTable
from socialrl.training.settings import Phase, RunSettings, Transfer
from socialrl.worlds import WORLDS, Spaces, WorldSettings

MAX_TESTS = 100_000
MAX_GAMES = 1_000_000_000
BEST = 1e9  # An aim that no score reaches.


@contextmanager
def _under(prefix: str) -> Iterator[None]:
    """Put the start of its key before a message."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{prefix}{error}") from None


def parse(table: Table, base: Path) -> RunSettings:
    """Check one condition's table. Files and code that it names are looked for in `base`."""
    world = plugins.choose(WorldSettings, WORLDS, table.get("world", {}), base, "world")
    outline = Outline.parse(merge(world.study_defaults, table), "")
    test = Testing.parse(outline.test, "test")
    learner = plugins.choose(LearnerSettings, LEARNERS, outline.learner, base, "learner")
    reliance = plugins.choose(RuleSettings, RULES, outline.reliance, base, "reliance")
    declared = teaching.declared(outline.teachers, world, base)
    resolved = {"world": world, "learner": learner, "test": test, "reliance": reliance}
    outline = outline.model_copy(
        update={key: settings.dump() for key, settings in resolved.items()}
        | {"teachers": {name: teacher.dump() for name, teacher in declared.items()}}
    )

    phases = _phases(outline, learner, reliance, declared, base)
    games = phases[-1].games.stop
    if outline.phases and table.get("games", games) != games:
        raise BadInput(
            f"games: found {table['games']}, but the phases add up to {games}. "
            "Leave it out, and set each phase's games."
        )
    if games > MAX_TESTS * test.every:
        raise BadInput(f"test.every: {test.every} makes more tests than the limit, {MAX_TESTS:,}.")
    spaces = _shared_spaces(phases)
    learner.check(spaces, base)

    teaching.require_demonstrations(learner, phases)
    teachers, experts = teaching.used(phases, declared), {}
    if not teachers:
        phases = [replace(phase, learner=teaching.unimitating(phase.learner)) for phase in phases]
    for name, teacher in teachers.items():
        with _under(f"teachers.{name}."):
            for phase in [phase for phase in phases if name in phase.teachers] or phases[:1]:
                teacher.check(phase.world, base)
            teaching.require_room(teacher, phases[0].world, spaces)
            if isinstance(teacher, PretrainedSettings):
                experts[name] = _expert(teacher, world, base)
                require_readable(experts[name], spaces, "world")
    run = RunSettings(outline, phases, spaces, test, {}, teachers, experts)
    transfers = {
        name: _transfer(run, TransferTable.parse(own, f"transfer.{name}"), name, base)
        for name, own in outline.transfer.items()
    }
    for name, reference in outline.measures.items():
        require_usable(name, reference, spaces, base)
    return inputs.tracked(replace(run, transfers=transfers), declared, base)


def _world(world: Table, changes: Table, base: Path, where: str) -> WorldSettings:
    return plugins.choose(WorldSettings, WORLDS, merge(world, changes), base, where)


def _schedule_spans(values: list[Any], usual: Any, phases: list[range]) -> list[range]:
    """The condition's own schedule runs over all training; a phase's, over the games it lasts."""
    spans: list[range] = []
    for value, alike in groupby(values):
        count = len(list(alike))
        own = range(phases[len(spans)].start, phases[len(spans) + count - 1].stop)
        spans += [range(phases[-1].stop) if value == usual else own] * count
    return spans


def _phase_tables(outline: Outline) -> list[PhaseTable]:
    tables = [
        PhaseTable.parse({"name": f"phase {number}"} | table, f"phases.{table.get('name', number)}")
        for number, table in enumerate(outline.phases, 1)
    ]
    names = [table.name for table in tables]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"phases: two are named {twice[0]!r}. Give each a name of its own.")
    if sum(table.games for table in tables) > MAX_GAMES:
        raise BadInput(f"phases: their games add up to more than the limit, {MAX_GAMES:,}.")
    return tables or [PhaseTable(games=outline.games)]


def _retuned(learner: LearnerSettings, changes: Table, base: Path) -> LearnerSettings:
    before = learner.dump()
    changed = plugins.choose(LearnerSettings, LEARNERS, merge(before, changes), base, "learner")
    for key, value in changed.dump().items():
        if value != before.get(key) and key not in learner.rates:
            raise BadInput(
                f"learner.{key}: the same learner lives through every phase, so a phase can "
                f"change only these: {', '.join(learner.rates) or 'nothing'}."
            )
    return changed


def _phases(
    outline: Outline,
    learner: LearnerSettings,
    reliance: RuleSettings,
    teachers: dict[str, TeacherSettings],
    base: Path,
) -> list[Phase]:
    tables, phases = _phase_tables(outline), []
    ends = accumulate((table.games for table in tables), initial=0)
    spans = [range(start, stop) for start, stop in pairwise(ends)]
    for table, games in zip(tables, spans, strict=True):
        with _under(f"phases.{table.name}." if outline.phases else ""):
            world = _world(outline.world, table.world, base, "world")
            test_world = _world(world.dump(), outline.test["world"], base, "test.world")
            own_rule = merge(outline.reliance, table.reliance)
            rule = plugins.choose(RuleSettings, RULES, own_rule, base, "reliance")
            sources = teaching.sources(rule, teachers)
            rule.check(world.spaces(), {name: teachers[name] for name in sources})
            tuned = _retuned(learner, table.learner, base)
            tuned = teaching.with_model(tuned, rule, sources, teachers)
        phases.append(
            Phase(table.name, games, world, test_world, tuned, rule, sources, *[games] * 3)
        )

    def schedule_of(rule: RuleSettings) -> Table:
        return rule.dump() | {"teachers": None}

    def spans_of(name: str) -> list[range]:
        own = [phase.learner.schedules()[name] for phase in phases]
        return _schedule_spans(own, learner.schedules()[name], spans)

    rules = [schedule_of(phase.reliance) for phase in phases]
    return [
        replace(phase, rule_games=rule, explore_games=explore, imitation_games=imitation)
        for phase, rule, explore, imitation in zip(
            phases,
            _schedule_spans(rules, schedule_of(reliance), spans),
            spans_of("explore"),
            spans_of("imitation"),
            strict=True,
        )
    ]


def _shared_spaces(phases: list[Phase]) -> Spaces:
    def shape(spaces: Spaces) -> tuple[Any, ...]:
        return (
            spaces.features,
            spaces.inputs,
            spaces.actions,
            spaces.outcomes,
            spaces.score,
            spaces.measures,
        )

    worlds = [phase.world for phase in phases]
    each = [world.spaces_with(worlds) for world in worlds]
    for phase, spaces in zip(phases, each, strict=True):
        if shape(spaces) != shape(each[0]):
            raise BadInput(
                f"phases.{phase.name}.world: it changes what the learner sees or can do, "
                "or how games end, so one learner could not live through it."
            )
        if shape(phase.test_world.spaces_with(worlds)) != shape(spaces):
            raise BadInput(
                "test.world: it changes what the learner sees or can do, so it could not play "
                "both. To test among more wolves or bushes, add a [transfer.NAME]."
            )
    return replace(
        each[0],
        max_turns=max(spaces.max_turns for spaces in each),
        max_reward=max(spaces.max_reward for spaces in each),
    )


def require_readable(trained: RunSettings, spaces: Spaces, where: str) -> None:
    """Refuse a world in which a trained learner's weights would mean something else."""
    learner = trained.learner
    same_inputs = learner.inputs(trained.spaces) == learner.inputs(spaces)
    if not same_inputs or trained.spaces.actions != spaces.actions:
        raise BadInput(
            f"{where}: this changes what the learner sees or can do, between the world that it "
            "is trained in and the one that it then plays in."
        )


def _transfer(run: RunSettings, table: TransferTable, name: str, base: Path) -> Transfer:
    where = f"transfer.{name}.world"
    world = _world(run.phases[-1].test_world.dump(), table.world, base, where)
    spaces = world.spaces_with([phase.world for phase in run.phases])
    require_readable(run, spaces, where)
    return Transfer(
        world,
        spaces,
        table.games or run.test.final_games,
        run.test.explore if table.explore is None else table.explore,
        inputs.code_of([world], base),
    )


def _expert(teacher: PretrainedSettings, world: WorldSettings, base: Path) -> RunSettings:
    table = {
        "games": teacher.games,
        "snapshots": 1,
        "world": merge(world.dump(), teacher.world),
        "learner": teacher.learner,
        "test": teacher.test,
        "teachers": {},
    }
    return replace(parse(table, base), aim=BEST if teacher.aim == "best" else teacher.aim)

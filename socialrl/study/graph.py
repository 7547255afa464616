"""A study as a graph of runs: a teacher is an upstream run like any other."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from socialrl.errors import BadInput, suggest
from socialrl.settings import flatten
from socialrl.teachers import ConditionSettings, ParentSettings, PretrainedSettings, YokedSettings
from socialrl.training.parsing import require_readable
from socialrl.training.settings import RunSettings, id_of

MOST_YOKED_TURNS = 2_000_000_000


@dataclass(frozen=True, eq=False)
class Arm:
    """One generation of one condition, in one sweep cell."""

    condition: str
    cell: dict[str, str]
    generation: int
    settings: RunSettings
    seeds: list[int]


@dataclass(eq=False)
class Node:
    """One run."""

    settings: RunSettings
    seed: int
    generation: int = 1
    upstream: dict[str, "Node"] = field(default_factory=dict)
    """The run behind each teacher that has one."""

    def __post_init__(self) -> None:
        behind = {name: node.training_id for name, node in self.upstream.items()}
        # A pupil's identity holds its teachers' training alone, so no test can change a pupil.
        self.training_id: str = id_of(self.settings.training_id, self.seed, self.generation, behind)
        self.id: str = id_of(self.training_id, self.settings.testing_id)
        self.yokes: int = max((twin.yokes + 1 for twin in self.twins), default=0)

    @property
    def twins(self) -> list["Node"]:
        """The runs whose training games this one is shown."""
        return [
            node
            for name, node in self.upstream.items()
            if isinstance(self.settings.teachers[name], YokedSettings)
        ]

    @property
    def path(self) -> str:
        return f"{'teachers' if self.settings.is_expert else 'runs'}/{self.id}"


def _teaching_arms(arm: Arm, chains: dict[str, list[Arm]]) -> dict[str, Arm]:
    """The arm behind each of this arm's teachers that comes from one."""
    behind = {}
    for name, teacher in arm.settings.teachers.items():
        if isinstance(teacher, ParentSettings):
            behind[name] = chains[arm.condition][arm.generation - 2]
        elif isinstance(teacher, ConditionSettings):
            if teacher.condition not in chains:
                raise BadInput(
                    f"teachers.{name}.condition: there is no condition {teacher.condition!r}. "
                    f"{suggest(teacher.condition, chains)}"
                )
            behind[name] = chains[teacher.condition][-1]
    return behind


def _require_yokeable(pupil: RunSettings, name: str, twin: RunSettings) -> None:
    """The twin's actions must give the same games again. Only the rewards may differ."""
    if twin.games * twin.spaces.max_turns > MOST_YOKED_TURNS:
        raise BadInput(f"the twin may play more turns than can be kept, {MOST_YOKED_TURNS:,}.")
    for phase in (phase for phase in pupil.phases if name in phase.sources):
        if phase.games.stop > twin.games:
            raise BadInput(
                f"the twin trains for {twin.games:,} games, and its pupil for {phase.games.stop:,}."
            )
        for theirs in twin.phases:
            if theirs.games.start < phase.games.stop and phase.games.start < theirs.games.stop:
                here, there = flatten(phase.world.dump()), flatten(theirs.world.dump())
                for key in here | there:
                    if here.get(key) != there.get(key) and not key.startswith("rewards."):
                        raise BadInput(
                            f"the twin's games cannot be played again: world.{key} is "
                            f"{there.get(key)!r} for the twin and {here.get(key)!r} for its pupil."
                        )


def _require_fit(arm: Arm, name: str, behind: Arm) -> None:
    try:
        if missing := sorted(set(arm.seeds) - set(behind.seeds)):
            raise BadInput(f"{behind.condition!r} has no run with seed {missing[0]}.")
        if isinstance(arm.settings.teachers[name], YokedSettings):
            _require_yokeable(arm.settings, name, behind.settings)
        else:
            require_readable(behind.settings, arm.settings.spaces, "world")
    except BadInput as error:
        raise BadInput(f"teachers.{name}: {error} (In condition {arm.condition!r}.)") from None


def _in_teaching_order(teaching: dict[Arm, dict[str, Arm]]) -> list[Arm]:
    try:
        order = TopologicalSorter({arm: behind.values() for arm, behind in teaching.items()})
        return list(order.static_order())
    except CycleError as error:
        names = [repr(name) for name in dict.fromkeys(arm.condition for arm in error.args[1])]
        raise BadInput(
            f"teachers: these conditions teach each other in a cycle: "
            f"{' teaches '.join([*names, names[0]])}. "
            "A rule uses every teacher, unless its `teachers` names some."
        ) from None


class Graph:
    def __init__(self, arms: list[Arm]) -> None:
        cells: dict[tuple[str, ...], dict[str, list[Arm]]] = {}
        for arm in arms:
            cells.setdefault(tuple(arm.cell.values()), {}).setdefault(arm.condition, []).append(arm)
        teaching = {arm: _teaching_arms(arm, cells[tuple(arm.cell.values())]) for arm in arms}

        self.nodes: dict[str, Node] = {}
        """Every run once, each after its teachers."""
        self.runs: dict[Arm, dict[int, Node]] = {}
        for arm in _in_teaching_order(teaching):
            for name, behind in teaching[arm].items():
                _require_fit(arm, name, behind)
            self.runs[arm] = {seed: self._run(arm, seed, teaching[arm]) for seed in arm.seeds}

    def _run(self, arm: Arm, seed: int, teaching: dict[str, Arm]) -> Node:
        upstream = {name: self.runs[behind][seed] for name, behind in teaching.items()}
        for name, teacher in arm.settings.teachers.items():
            if isinstance(teacher, PretrainedSettings):
                own_seed = seed if teacher.seed is None else teacher.seed
                upstream[name] = self._add(Node(arm.settings.experts[name], own_seed))
        return self._add(Node(arm.settings, seed, arm.generation, upstream))

    def _add(self, node: Node) -> Node:
        return self.nodes.setdefault(node.id, node)

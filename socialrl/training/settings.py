"""Everything that decides a run's numbers, checked and resolved."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from socialrl.learners import ImitationSettings, LearnerSettings
from socialrl.reliance import RuleSettings
from socialrl.settings import Table
from socialrl.storage import digest
from socialrl.teachers import TeacherSettings
from socialrl.training.outline import Outline, Testing
from socialrl.worlds import Spaces, WorldSettings


def id_of(*identity: Any) -> str:
    return digest(json.dumps(identity, sort_keys=True).encode())


@dataclass(frozen=True)
class Phase:
    """A stretch of training. A run that names no phases has one."""

    name: str | None
    games: range
    world: WorldSettings
    test_world: WorldSettings
    learner: LearnerSettings
    reliance: RuleSettings
    sources: list[str]
    """The teachers that are sources 1, 2, ..."""
    rule_games: range
    """The games that the rule's schedules run over."""
    explore_games: range
    imitation_games: range
    """Likewise for the learner's exploration and its imitation's weight."""

    @property
    def imitation(self) -> ImitationSettings | None:
        return getattr(self.learner, "imitating", None)

    @property
    def teachers(self) -> list[str]:
        """Its sources, and any other teacher that the learner imitates."""
        model = [self.imitation.teacher] if self.imitation and self.imitation.teacher else []
        return list(dict.fromkeys([*self.sources, *model]))

    def dump(self) -> Table:
        return {
            "games": len(self.games),
            "world": self.world.dump(),
            "learner": self.learner.dump(),
            "reliance": self.reliance.dump() | {"teachers": self.sources},
        }

    def identity(self) -> list[Any]:
        spans = (self.games, self.rule_games, self.explore_games, self.imitation_games)
        return [
            [[span.start, span.stop] for span in spans],
            self.world.identity(),
            self.learner.identity(),
            self.reliance.identity() | {"teachers": self.sources},
        ]


@dataclass(frozen=True)
class Transfer:
    """A test of the trained learner in another world."""

    world: WorldSettings
    spaces: Spaces
    games: int
    explore: float
    code: dict[str, str]

    def dump(self) -> Table:
        return {"world": self.world.dump(), "games": self.games, "explore": self.explore}

    @property
    def id(self) -> str:
        return id_of(self.world.identity(), self.games, self.explore, self.code)


@dataclass(frozen=True, eq=False)
class RunSettings:
    outline: Outline
    """The study's table, with every default filled in and its unused teachers too."""
    phases: list[Phase]
    spaces: Spaces
    """One shape that has room for the world of every phase."""
    test: Testing
    transfers: dict[str, Transfer]
    teachers: dict[str, TeacherSettings]
    """The phases' sources, and the teachers that they are made from."""
    experts: dict[str, "RunSettings"]
    """The runs that make the pretrained ones."""
    code: dict[str, str] = field(default_factory=dict)
    """A digest of each piece of the user's code that training depends on."""
    inputs: dict[str, Path] = field(default_factory=dict)
    """Files to copy into the results folder: where to, and where from."""
    measure_ids: dict[str, str] = field(default_factory=dict)
    """For each of the user's measures, a digest of its code."""
    aim: float | None = None
    """For a run that makes an expert: the test score that its kept weights should be nearest."""

    @property
    def is_expert(self) -> bool:
        return self.aim is not None

    @property
    def games(self) -> int:
        return self.phases[-1].games.stop

    @property
    def learner(self) -> LearnerSettings:
        return self.phases[0].learner

    @property
    def sources(self) -> list[str]:
        """Every teacher that plays or is imitated, in any phase."""
        return list(dict.fromkeys(name for phase in self.phases for name in phase.teachers))

    def judge(self, phase: Phase) -> str | None:
        """The teacher with which the learner's agreement is measured in this phase."""
        names = [*phase.teachers, *self.sources]
        return next((name for name in names if self.teachers[name].plays_tests), None)

    @property
    def snapshot_games(self) -> list[int]:
        count = self.outline.snapshots
        return sorted({-(-self.games * point // count) for point in range(1, count + 1)})

    def phase_after(self, games: int) -> Phase:
        """The phase that the last of so many training games belonged to."""
        return next(phase for phase in self.phases if games <= phase.games.stop)

    @cached_property
    def table(self) -> Table:
        """What `parse` turns back into these settings, with nothing unused and nothing implied."""
        table = self.outline.dump() | {
            "games": self.games,
            "teachers": {name: teacher.dump() for name, teacher in self.teachers.items()},
            "transfer": {name: transfer.dump() for name, transfer in self.transfers.items()},
        }
        if not self.outline.phases:
            return table | self.phases[0].dump()
        return table | {"phases": [{"name": phase.name} | phase.dump() for phase in self.phases]}

    @cached_property
    def training_id(self) -> str:
        """Of all that shapes the trained learner, but for the seed and the runs upstream."""
        teachers = {name: teacher.identity() for name, teacher in self.teachers.items()}
        selection = [self.aim, self.testing_id] if self.is_expert else None
        return id_of([phase.identity() for phase in self.phases], teachers, self.code, selection)

    @cached_property
    def testing_id(self) -> str:
        test = self.test.model_dump(include={"every", "games", "final_games", "explore"})
        worlds = [phase.test_world.identity() for phase in self.phases]
        return id_of(test, worlds, self.outline.snapshots)

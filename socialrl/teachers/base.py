"""What every teacher offers, and a panel of any number of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from socialrl.compiled import Dice, part
from socialrl.learners import LearnerSettings
from socialrl.learners.base import Policy
from socialrl.learners.experience import Now
from socialrl.settings import Probability, Settings
from socialrl.teachers.demonstrations import Demonstrations
from socialrl.worlds import Spaces, WorldSettings


class Advises(Protocol):
    """What a teacher must write for itself."""

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        """An action, and how sure of it the teacher is, from 0 to 1."""
        raise NotImplementedError


class Teacher(Advises, Protocol):
    """Subclass this, or write a NamedTuple `part_like(Teacher)`."""

    def begin(self, seed: int, dice: Dice) -> int:
        """Get ready for a game; return the seed of the game this teacher would play alone."""
        return seed

    def watch(self, seen: np.ndarray) -> None:
        """See every turn, whoever acts. Only a teacher with memory needs to."""
        return None


@dataclass(frozen=True)
class Stage:
    """The run that a teacher or rule is being built for."""

    world_settings: WorldSettings
    world: Any
    spaces: Spaces
    learner: LearnerSettings
    first_game: int
    games: int
    """With `first_game`: the stretch of training that a rule's schedules run over."""
    now: Now
    """Where training stands."""
    key: int
    folder: Path
    """The results folder."""
    run_id: str
    upstream_folder: Callable[["TeacherSettings"], Path]
    """The folder of the run that a teacher comes from."""
    trained_policy: Callable[["TeacherSettings"], Policy]
    """That run's trained learner."""
    demonstrate: Callable[[str, int, int, float], Demonstrations]
    """(teacher's name, games, turns, chance of a random action): record up to either count."""


class TeacherSettings(Settings):
    kind: str
    noise: Probability = 0
    """The chance that its advice is replaced by a random action."""

    plays_tests: ClassVar[bool] = True
    """Whether it can be asked to play test games."""
    advises_anywhere: ClassVar[bool] = True
    """False for one that can only repeat whole games."""
    file_fields: ClassVar[tuple[str, ...]] = ("file",)
    """The settings, if it has them, that name a file. The results folder keeps a copy."""

    def files(self) -> dict[str, str]:
        named = {key: getattr(self, key, None) for key in self.file_fields}
        return {key: str(file) for key, file in named.items() if file is not None}

    def check(self, world: WorldSettings, folder: Path) -> None:
        """Raise BadInput, naming a key of this table, if the teacher does not suit the world."""

    def needs(self) -> list[str]:
        """Other teachers that this one is made from."""
        return []

    def build(self, stage: Stage) -> Advises:
        raise NotImplementedError

    def describe(self) -> str:
        return f"a {self.kind} player{self.in_brackets('noise')}"


@part
class Nobody(NamedTuple):
    """The end of a panel."""

    teachers: int = 0

    def begin_all(self, player: int, seed: int, dice: Dice) -> int:
        return seed

    def watch(self, seen: np.ndarray) -> None:
        pass

    def ask(self, source: int, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        if source:
            raise ValueError("the reliance rule chose a teacher that does not exist")
        return 0, 0.0


@part
class Panel(NamedTuple):
    """Teacher 1, then a panel of the rest: a list whose members may be of different kinds."""

    teachers: int
    first: Any
    noise: float
    actions: int
    rest: Any

    def begin_all(self, player: int, seed: int, dice: Dice) -> int:
        wanted = self.first.begin(seed, dice)
        seed = self.rest.begin_all(player - 1, seed, dice)
        return wanted if player == 1 else seed

    def watch(self, seen: np.ndarray) -> None:
        self.first.watch(seen)
        self.rest.watch(seen)

    def ask(self, source: int, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        if source != 1:
            return self.rest.ask(source - 1, seen, dice)
        action, sureness = self.first.advise(seen, dice)
        if self.noise and dice.random() < self.noise:
            action = dice.below(self.actions)
        return action, sureness


class Member(NamedTuple):
    name: str
    settings: TeacherSettings
    teacher: Any


def panel_of(members: Sequence[Member], spaces: Spaces) -> Any:
    panel: Any = Nobody()
    for _, settings, teacher in reversed(members):
        noise = float(settings.noise)
        panel = Panel(panel.teachers + 1, teacher, noise, len(spaces.actions), panel)
    return panel

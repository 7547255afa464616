"""What every teacher offers, and a panel of any number of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from socialrl.compiled import Dice, part
from socialrl.learners import LearnerSettings
from socialrl.settings import Probability, Settings
from socialrl.teachers.demonstrations import Demonstrations
from socialrl.worlds import Spaces, WorldSettings


class Teacher:
    def begin(self, seed: int, dice: Dice) -> int:
        """Get ready for a game; return the seed of the game this teacher would play alone."""
        return seed

    def watch(self, seen: np.ndarray) -> None:
        """See every turn, whoever acts. Only a teacher with memory needs to."""

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        """An action, and how sure of it the teacher is, from 0 to 1."""
        raise NotImplementedError


@dataclass(frozen=True)
class Stage:
    """The run that a teacher or rule is being built for."""

    world_settings: WorldSettings
    world: Any
    spaces: Spaces
    learner: LearnerSettings
    games: int
    key: int
    folder: Path
    """The results folder."""
    run_id: str
    trained_policy: Callable[["TeacherSettings"], Any]
    """The policy of a `pretrained` teacher."""
    demonstrate: Callable[[str, int, int], Demonstrations]
    """(teacher's name, games, turns): record until either count is reached."""


class TeacherSettings(Settings):
    kind: str
    noise: Probability = 0
    """The chance that its advice is replaced by a random action."""

    plays_tests: ClassVar[bool] = True
    """Whether it can be asked to play test games."""

    def check(self, world: WorldSettings, folder: Path) -> None:
        """Raise BadInput, naming a key of this table, if the teacher does not suit the world."""

    def needs(self) -> list[str]:
        """Other teachers that this one is made from."""
        return []

    def build(self, stage: Stage) -> Any:
        raise NotImplementedError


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

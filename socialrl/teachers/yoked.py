"""The games that another learner trained on, as a teacher: the tandem design."""

from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, part_like
from socialrl.errors import BadInput
from socialrl.learners.experience import Now
from socialrl.settings import Table
from socialrl.storage import Arrays, load_arrays
from socialrl.teachers.base import Stage, Teacher
from socialrl.teachers.recorded import Recording
from socialrl.teachers.trained import ConditionSettings
from socialrl.worlds import WorldSettings

TRAINING_GAMES = "games.safetensors"  # In the folder of a run that another is yoked to.


class GameArchive:
    """Every training game of a run, as its seed and actions: enough to play it again."""

    def __init__(self) -> None:
        self.columns = {"seeds": array("q"), "lengths": array("q"), "actions": array("H")}

    def add(self, **columns: np.ndarray) -> None:
        for name, column in self.columns.items():
            column.frombytes(columns[name].astype(column.typecode).tobytes())

    def export_state(self) -> Arrays:
        return {name: np.array(column) for name, column in self.columns.items()}

    def import_state(self, arrays: Arrays) -> None:
        self.add(**arrays)


@part_like(Teacher)
class Twin(NamedTuple):
    """Whenever it plays the pupil's game n, it repeats the twin's game n."""

    games: Recording
    now: Now

    def begin(self, seed: int, dice: Dice) -> int:
        return self.games.select(self.now.game)

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        return self.games.advise(seen, dice)


class YokedSettings(ConditionSettings):
    """The very games that another condition trained on, with the same seed, game for game.

    The pupil starts from other weights than that twin did.
    """

    kind: str = "yoked"

    plays_tests = False
    advises_anywhere = False

    def identity(self) -> Table:
        return {"kind": "yoked"}

    def check(self, world: WorldSettings, folder: Path) -> None:
        if self.noise:
            raise BadInput("noise: the twin's games cannot go on after a changed move.")

    def build(self, stage: Stage) -> Twin:
        games, _ = load_arrays(stage.upstream_folder(self) / TRAINING_GAMES)
        return Twin(Recording.of(**games), stage.now)

    def describe(self) -> str:
        return f"the games that “{self.condition}” trained on with the same seed, game for game"

"""A file of demonstrations as a teacher that plays whole games."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from socialrl.compiled import Dice, Record, part_like
from socialrl.errors import BadInput
from socialrl.settings import flatten
from socialrl.teachers.base import Stage, Teacher, TeacherSettings
from socialrl.teachers.demonstrations import NO_SEED, Demonstrations, Game
from socialrl.worlds.base import Playable, WorldSettings


class Cursor(Record):
    next_turn: int
    end: int


@part_like(Teacher)
class Recording(NamedTuple):
    """Deals a recorded game's seed and repeats its actions, so the study's own rewards apply."""

    seeds: np.ndarray
    starts: np.ndarray
    actions: np.ndarray
    cursor: Cursor

    @classmethod
    def of(cls, seeds: ArrayLike, lengths: ArrayLike, actions: np.ndarray) -> "Recording":
        starts = np.append(0, np.cumsum(lengths, dtype=np.int64))
        return cls(np.array(seeds, np.int64), starts, actions.astype(np.uint16), Cursor())

    def select(self, game: int) -> int:
        self.cursor.next_turn, self.cursor.end = self.starts[game], self.starts[game + 1]
        return self.seeds[game]

    def begin(self, seed: int, dice: Dice) -> int:
        return self.select(dice.below(len(self.seeds)))

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        if self.cursor.next_turn == self.cursor.end:
            raise ValueError("a recorded game goes another way in this world")
        self.cursor.next_turn += 1
        return np.int64(self.actions[self.cursor.next_turn - 1]), 1.0  # type: ignore[return-value]


def _replays(game: Game, world: Playable) -> bool:
    seen, outcomes = np.zeros_like(game.seen), []
    world.reset(game.seed)
    world.observe(seen[0])
    for turn, action in enumerate(game.actions, 1):
        outcomes.append(world.step(action)[1])
        world.observe(seen[turn])
        if outcomes[-1]:
            break
    ended_on_time = len(outcomes) == len(game.actions) and bool(outcomes[-1])
    return ended_on_time and np.allclose(seen, game.seen, atol=1e-4)


class RecordedSettings(TeacherSettings):
    """Recorded games, played again move for move. For rules that hand over whole games."""

    kind: str = "recorded"
    file: str
    """The demonstrations, relative to the study file."""

    plays_tests = False
    advises_anywhere = False

    def check(self, world: WorldSettings, folder: Path) -> None:
        if self.noise:
            raise BadInput(
                "noise: a recording cannot go on after a changed move. Fit a 'prior' to it."
            )
        recorded = Demonstrations.load(folder / self.file)
        recorded.require_fit(world, f"file: {self.file}")
        live = world.build()
        for number, game in enumerate(recorded.games, 1):
            if game.seed == NO_SEED or not _replays(game, live):
                then = flatten(world.parse(recorded.world, "the recording's world").dump())
                now = flatten(world.dump())
                changes = [
                    f"{key} was {then.get(key)!r} and is {now.get(key)!r}"
                    for key in then | now
                    if then.get(key) != now.get(key) and not key.startswith("rewards.")
                ]
                reason = "; ".join(changes) or "it is not a whole game with a known seed"
                raise BadInput(
                    f"file: game {number} of {self.file} does not replay in this world: {reason}. "
                    "A teacher of kind 'prior' can still be fitted to it."
                )

    def build(self, stage: Stage) -> Recording:
        recorded = Demonstrations.load(stage.folder / self.file)
        seeds = [game.seed for game in recorded.games]
        lengths = [len(game.actions) for game in recorded.games]
        return Recording.of(seeds, lengths, recorded.examples().actions)

    def describe(self) -> str:
        return f"a set of recorded games ({self.file})"

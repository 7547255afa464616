"""A file of demonstrations as a teacher that plays whole games."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, part_like
from socialrl.errors import BadInput
from socialrl.settings import flatten
from socialrl.teachers.base import Stage, Teacher, TeacherSettings
from socialrl.teachers.demonstrations import NO_SEED, Demonstrations, Game
from socialrl.worlds import World, WorldSettings


class Needle(Record):
    at: int


@part_like(Teacher)
class Recording(NamedTuple):
    """Deals a recorded game's seed and repeats its actions, so the study's own rewards apply."""

    seeds: np.ndarray
    starts: np.ndarray
    actions: np.ndarray
    needle: Needle

    def begin(self, seed: int, dice: Dice) -> int:
        game = dice.below(len(self.seeds))
        self.needle.at = self.starts[game]
        return self.seeds[game]

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        self.needle.at += 1
        return self.actions[self.needle.at - 1], 1.0


def _replays(game: Game, world: World) -> bool:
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
                then, now = flatten(recorded.world), flatten(world.dump())
                changes = [
                    f"{key} was {then.get(key)!r} and is {now[key]!r}"
                    for key in now
                    if then.get(key) != now[key] and not key.startswith("rewards.")
                ]
                reason = "; ".join(changes) or "it is not a whole game with a known seed"
                raise BadInput(
                    f"file: game {number} of {self.file} does not replay in this world: {reason}. "
                    "A teacher of kind 'prior' can still be fitted to it."
                )

    def build(self, stage: Stage) -> Recording:
        recorded = Demonstrations.load(stage.folder / self.file)
        starts = np.cumsum([0, *(len(game.actions) for game in recorded.games)], dtype=np.int64)
        seeds = np.array([game.seed for game in recorded.games], np.int64)
        return Recording(seeds, starts, recorded.examples().actions, Needle())

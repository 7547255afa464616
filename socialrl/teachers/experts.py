"""Live teachers: a trained learner, a scripted forager and a random player."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from socialrl.compiled import Dice, kernel, part_like
from socialrl.errors import BadInput
from socialrl.learners.base import best
from socialrl.settings import Games, Reward, Seed, Table
from socialrl.teachers.base import Stage, Teacher, TeacherSettings
from socialrl.worlds import WorldSettings
from socialrl.worlds.bushes import DX, DY, EAT, BushSettings


@part_like(Teacher)
class Expert(NamedTuple):
    policy: Any
    q: np.ndarray

    def begin(self, seed: int, dice: Dice) -> int:
        self.policy.begin()
        return seed

    def watch(self, seen: np.ndarray) -> None:
        self.policy.evaluate(seen, self.q)

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        return best(self.q, dice), 1.0


class PretrainedSettings(TeacherSettings):
    """A learner that the study trains alone, once, and keeps with the results.

    Each world supplies defaults for these settings; the results' study.toml shows them.
    """

    kind: str = "pretrained"
    games: Games = 100_000
    """Its training games."""
    seed: Seed = 0
    """Its seed. Every run of the study learns from the same expert."""
    world: Table = {}
    """Changes to the world while it trains, such as easier rewards."""
    learner: Table = {}
    """Its learner. It inherits nothing from the study's, so changing that leaves it alone."""
    test: Table = {}
    """Its tests."""
    aim: Reward | Literal["best"] = "best"
    """Keep the weights whose test came closest to this score."""

    def build(self, stage: Stage) -> Expert:
        return Expert(stage.trained_policy(self), np.zeros(len(stage.spaces.actions), np.float32))


@part_like(Teacher)
class RandomPlayer(NamedTuple):
    actions: int

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        return dice.below(self.actions), 1 / self.actions


class RandomSettings(TeacherSettings):
    """Any action, with equal chances."""

    kind: str = "random"

    def build(self, stage: Stage) -> RandomPlayer:
        return RandomPlayer(len(stage.spaces.actions))


@part_like(Teacher)
class ScriptedForager(NamedTuple):
    """Takes the most appealing action, knowing only what the learner would see."""

    sight: int
    bushes: int
    eats: bool
    sated: float  # The hunger below which part of a bite would be wasted.
    heading: np.ndarray

    def begin(self, seed: int, dice: Dice) -> int:
        self.heading[0] = dice.below(4)
        return seed

    @kernel
    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        chosen, most = 0, -np.inf
        for action in range(EAT + 1 if self.eats else EAT):
            appeal = self.appeal(action, seen) + 0.1 * dice.random()
            if appeal > most:
                chosen, most = action, appeal
        if chosen != EAT:
            self.heading[0] = chosen
        return chosen, 1.0

    def appeal(self, action: int, seen: np.ndarray) -> float:
        hunger, wall_x, wall_y, food_distance = seen[0], seen[1], seen[2], seen[3]
        dx, dy = (0, 0) if action == EAT else (DX[action], DY[action])
        if (dx and dx == wall_x) or (dy and dy == wall_y):
            return -1000.0
        appeal = 0.0
        for thing in range((len(seen) - 5) // 2):
            x, y = seen[5 + 2 * thing], seen[6 + 2 * thing]
            distance = abs(x - dx) + abs(y - dy)
            if x > self.sight:
                continue
            if distance == 0:
                return -1000.0
            if thing >= self.bushes:
                appeal -= 100.0 if distance == 1 else 1.5 / distance
            elif thing == 0 and self.eats:
                appeal -= distance
        if action == EAT:
            return appeal + (5.0 if food_distance == 1 and hunger >= self.sated else -5.0)
        if food_distance > 2 * self.sight or not self.eats:
            # Search in straight lines, and turn once the wall ahead is in sight.
            toward_wall = dx * wall_x + dy * wall_y > 0
            appeal += 0.3 * (action == self.heading[0]) - 0.2 * (action == self.heading[0] ^ 1)
            appeal -= 0.7 * toward_wall
        return appeal


class ScriptedSettings(TeacherSettings):
    """A forager for the bush world that keeps away from wolves, seeks food and eats."""

    kind: str = "scripted"
    eats: bool = True
    """False gives a player that only avoids wolves: a floor for the scores."""

    def check(self, world: WorldSettings, folder: Path) -> None:
        if not isinstance(world, BushSettings):
            raise BadInput(
                f"kind: the scripted forager plays only in 'bushes', not {world.kind!r}."
            )

    def build(self, stage: Stage) -> ScriptedForager:
        world = stage.world_settings
        assert isinstance(world, BushSettings)
        sated = min(0.5, world.bite / world.max_energy)
        return ScriptedForager(world.sight, world.bushes, self.eats, sated, np.zeros(1, np.int64))

"""Teachers that never learned: a scripted forager and a random player."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, kernel, part_like
from socialrl.errors import BadInput
from socialrl.teachers.base import Stage, Teacher, TeacherSettings
from socialrl.worlds import WorldSettings, bushes
from socialrl.worlds.bushes import DX, DY, EAT, BushSettings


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
    bush_slots: int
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
        hunger, food_distance = seen[bushes.HUNGER], seen[bushes.FOOD_DISTANCE]
        wall_x, wall_y = seen[bushes.WALL_X], seen[bushes.WALL_Y]
        offsets = seen[bushes.OFFSETS :]
        dx, dy = (0, 0) if action == EAT else (DX[action], DY[action])
        if (dx and dx == wall_x) or (dy and dy == wall_y):
            return -1000.0
        appeal = 0.0
        for thing in range(len(offsets) // 2):
            x, y = offsets[2 * thing], offsets[2 * thing + 1]
            distance = abs(x - dx) + abs(y - dy)
            if x > self.sight:
                continue
            if distance == 0:
                return -1000.0
            if thing >= self.bush_slots:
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
        slots = bushes.bush_slots(stage.spaces)
        return ScriptedForager(world.sight, slots, self.eats, sated, np.zeros(1, np.int64))

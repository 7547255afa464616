"""Foragers that follow a script, and never learned."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, kernel, part_like
from socialrl.errors import BadInput, suggest
from socialrl.storage import Arrays
from socialrl.teachers.base import Stage, Teacher, TeacherSettings
from socialrl.worlds import WorldSettings
from socialrl.worlds.bushes import DX, DY, EAT, BushSettings
from socialrl.worlds.bushes.foods import BUSH, WOLF
from socialrl.worlds.bushes.grid import OPEN, Paths
from socialrl.worlds.bushes.memory import UNKNOWN, Memory
from socialrl.worlds.bushes.observation import FOOD_DISTANCE, HUNGER, OFFSETS, WALL_X, WALL_Y, Slots

NOWHERE = -1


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
        hunger, food_distance = seen[HUNGER], seen[FOOD_DISTANCE]
        wall_x, wall_y = seen[WALL_X], seen[WALL_Y]
        offsets = seen[OFFSETS:]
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


class Taste(Record):
    """What a planning forager makes of one kind of food."""

    rank: int  # Higher is better, and it never eats a kind of rank 0.
    tries: int
    sated: float


@part_like(Teacher)
class PlanningForager(NamedTuple):
    """For worlds with further foods or a layout. It remembers what it has seen in this game, and
    takes the shortest way to the best food on its map, or else to ground that it has not seen."""

    tastes: np.ndarray
    hunger_per_turn: float
    wolves_start: int  # Where the wolves' offsets lie in an observation.
    wolves_stop: int
    memory: Memory
    paths: Paths
    watched: np.ndarray  # The last observation that went into `memory`.
    advised: np.ndarray  # The action that it advised there.

    def export_state(self) -> Arrays:
        """Nothing outlasts a game, and a later phase must keep the `tastes` of its own world."""
        return Arrays()

    def import_state(self, arrays: Arrays) -> None:
        pass

    def begin(self, seed: int, dice: Dice) -> int:
        self.memory.forget()
        self.watched[HUNGER], self.advised[0] = np.nan, EAT
        return seed

    @kernel
    def watch(self, seen: np.ndarray) -> None:
        self.memory.update(seen, self.advised[0])
        self.advised[0] = EAT
        for index in range(len(seen)):
            self.watched[index] = seen[index]

    @kernel
    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        is_watched = True
        for index in range(len(seen)):
            is_watched &= self.watched[index] == seen[index]
        if not is_watched:
            self.watch(seen)
        memory, here = self.memory, self.memory.here
        goal_x, goal_y = self.choose_goal(seen[HUNGER], dice)
        self.paths.spread(memory.cells, goal_x, goal_y, here.x, here.y)
        chosen, most = 0, -np.inf
        for action in range(EAT + 1):
            appeal = self.appeal(action, seen) + 0.1 * dice.random()
            if appeal > most:
                chosen, most = action, appeal
        self.advised[0] = chosen
        return chosen, 1.0

    def choose_goal(self, hunger: float, dice: Dice) -> tuple[int, int]:
        memory, paths, here = self.memory, self.paths, self.memory.here
        paths.spread(memory.cells, here.x, here.y, NOWHERE, NOWHERE)
        goal_x, goal_y, most = here.x, here.y, -np.inf
        for index in range(paths.search.cells):
            x, y = paths.reached[index, 0], paths.reached[index, 1]
            steps, kind = paths.steps[y, x], memory.food_beside(x, y)
            if kind >= 0 and self.tastes[kind].rank:
                taste = self.tastes[kind]
                in_time = (
                    steps == 0 or hunger + (steps + taste.tries - 1) * self.hunger_per_turn < 1
                )
                worth = 1e4 * (1 + taste.rank if in_time else 1) - steps
            elif memory.borders_unknown(x, y):
                worth = 0.5 * dice.random() - steps
            else:
                continue
            if worth > most:
                goal_x, goal_y, most = x, y, worth
        if most == -np.inf:
            self.look_again()
        return goal_x, goal_y

    def look_again(self) -> None:
        """It has seen everything and knows of no food, but some may grow back out of sight."""
        memory, here = self.memory, self.memory.here
        for index in range(self.paths.search.cells):
            x, y = self.paths.reached[index, 0], self.paths.reached[index, 1]
            if max(abs(x - here.x), abs(y - here.y)) > memory.sight:
                memory.cells[y, x] = UNKNOWN

    def appeal(self, action: int, seen: np.ndarray) -> float:
        memory, here = self.memory, self.memory.here
        x, y = memory.after(action)
        if memory.cells[y, x] != OPEN:
            return -1000.0
        appeal = 1.0 if self.paths.steps[y, x] < self.paths.steps[here.y, here.x] else -1.0
        if action == EAT:
            kind = memory.food_beside(x, y)
            if kind >= 0 and not self.tastes[kind].rank:
                return -2000.0  # Even walking into a wall is better.
            at_goal = kind >= 0 and self.paths.steps[y, x] == 0
            appeal = 5.0 if at_goal and seen[HUNGER] >= self.tastes[kind].sated else -5.0
        for slot in range(self.wolves_start, self.wolves_stop, 2):
            if seen[slot] <= memory.sight:
                distance = abs(here.x + seen[slot] - x) + abs(here.y + seen[slot + 1] - y)
                if distance == 0:
                    return -1000.0
                appeal -= 100.0 if distance == 1 else 1.5 / distance
        return appeal


class ScriptedSettings(TeacherSettings):
    """A forager for the bush world that keeps away from wolves, seeks food and eats."""

    kind: str = "scripted"
    eats: bool = True
    """False gives a player that only avoids wolves: a floor for the scores."""
    foods: list[str] | None = None
    """The only kinds that it eats, such as `["bush"]`. Left out: the bush, and every other kind
    that is not poisonous and has no negative reward."""

    def check(self, world: WorldSettings, folder: Path) -> None:
        if not isinstance(world, BushSettings):
            raise BadInput(
                f"kind: the scripted forager plays only in 'bushes', not {world.kind!r}."
            )
        for name in self.foods or ():
            if name not in world.food_names:
                raise BadInput(
                    f"foods: the world has no food {name!r}. {suggest(name, world.food_names)}"
                )

    def build(self, stage: Stage) -> ScriptedForager | PlanningForager:
        world, slots = stage.world_settings, Slots.of(stage.spaces)
        assert isinstance(world, BushSettings)
        tastes = self._tastes(world, slots.foods)
        if not world.layout and list(slots.counts) == [BUSH, WOLF]:
            eats, sated = bool(tastes[0].rank), float(tastes[0].sated)
            heading = np.zeros(1, np.int64)
            return ScriptedForager(world.sight, slots.counts[BUSH], eats, sated, heading)
        memory = Memory.new(slots, world.sight, world.shape)
        return PlanningForager(
            tastes,
            world.action_cost / world.max_energy,
            *slots.span(WOLF),
            memory,
            Paths.over(memory.cells),
            stage.spaces.blank() + np.nan,
            np.full(1, EAT),
        )

    def describe(self) -> str:
        if not self.eats:
            return "a scripted forager that kept away from wolves and never ate"
        diet = (
            "any wholesome food"
            if self.foods is None
            else f"only {' or '.join(self.foods) or 'nothing'}"
        )
        return (
            "a scripted forager that saw only what the learner saw, kept away from wolves, "
            f"and sought and ate {diet}"
        )

    def _tastes(self, world: BushSettings, names: list[str]) -> np.ndarray:
        """One food is better than another by its reward, and then by the energy in a bite."""
        foods, merits = world.all_foods(), {}
        for name, food in foods.items():
            reward = food.reward or 0
            is_wholesome = name == BUSH or (not food.poisonous and reward >= 0)
            if self.eats and (is_wholesome if self.foods is None else name in self.foods):
                gain = -food.bite if food.poisonous else food.bite
                merits[name] = (reward, gain, -food.tries)
        ranking, tastes = sorted(set(merits.values())), Taste.array(len(names))
        for taste, name in zip(tastes, names, strict=True):
            if name in merits:
                taste.rank, taste.tries = 1 + ranking.index(merits[name]), foods[name].tries
                taste.sated = min(0.5, foods[name].bite / world.max_energy)
        return tastes

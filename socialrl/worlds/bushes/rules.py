"""The rules of a game."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, kernel, part_like
from socialrl.worlds.base import PLAYING, World
from socialrl.worlds.bushes.grid import DX, DY, EAT, OPEN, UNREACHED, WALL, Paths
from socialrl.worlds.bushes.measures import Tally, write_nearest
from socialrl.worlds.bushes.observation import (
    FOOD_DISTANCE,
    HUNGER,
    OFFSETS,
    WALL_X,
    WALL_Y,
    WOLF_DISTANCE,
    is_wall,
    outer_wall,
    sightings,
    wall_sightings,
)

SURVIVED, EATEN, STARVED = 1, 2, 3
FAMILIAR = 0  # The index of the kind named "bush".


class Rules(Record):
    width: int
    height: int
    sight: int
    turns: int
    max_energy: int
    least_start: int
    most_start: int
    action_cost: int
    wolf_chance: float
    hunting: float
    has_walls: bool
    has_regrowth: bool
    sees_walls: bool
    wolves_start: int  # Where the offsets of wolves and walls lie in an observation.
    wolves_stop: int
    walls_start: int


class Payoffs(Record):
    survive: float
    eaten: float
    starve: float


class Kind(Record):
    """A kind of food."""

    energy: int
    bite: int
    poisonous: bool
    reward: float
    tries: int
    regrowth: int
    start: int  # Where those of this kind lie in `Bushes.bushes`.
    stop: int
    seen_start: int  # Where their offsets lie in an observation.
    seen_stop: int


class Forager(Record):
    x: int
    y: int
    energy: int
    turn: int
    trying: int  # The index of the food that it last tried to eat.
    tries: int  # Its `eat`s in a row at that food, since the last bite.
    first_place: int  # As for a Thing.
    places: int


class Thing(Record):
    """A food or a wolf."""

    x: int
    y: int
    energy: int  # A wolf has 1 if it is in this game; it never tires.
    kind: int
    gone: bool  # An emptied food that no longer blocks the way.
    emptied_on: int  # The turn.
    first_place: int  # It starts in one of so many rows of `Bushes.places`; with none, anywhere.
    places: int


@part_like(World)
class Bushes(NamedTuple):
    rules: Rules
    payoffs: Payoffs
    forager: Forager
    bushes: np.ndarray  # Every food, kind by kind.
    wolves: np.ndarray
    kinds: np.ndarray
    ground: np.ndarray  # OPEN or WALL for each cell; empty in a world with no inner walls.
    places: np.ndarray  # The (x, y) that a layout offers to start in.
    in_sight: np.ndarray  # The offsets at which to look for walls.
    paths: Paths
    tally: Tally
    dice: Dice

    @kernel
    def reset(self, seed: int) -> int:
        rules, forager = self.rules, self.forager
        self.dice.reseed(seed)
        self.tally.begin()
        forager.turn = forager.tries = forager.trying = 0
        forager.energy = rules.least_start + self.dice.below(
            rules.most_start - rules.least_start + 1
        )
        forager.x, forager.y = self.draw_place(forager.first_place, forager.places)
        hunted = len(self.wolves) > 0 and self.dice.random() < rules.wolf_chance
        for things in (self.bushes, self.wolves):
            for thing in things:
                thing.x, thing.y, thing.energy = -1, -1, 0
                thing.gone, thing.emptied_on = False, 0
        # Further foods come last, so that a seed deals the rest alike with them and without.
        familiar = self.kinds[FAMILIAR].stop
        self.scatter(self.bushes[:familiar])
        if hunted:
            self.scatter(self.wolves)
        self.scatter(self.bushes[familiar:])
        for food in self.bushes:
            food.energy = self.kinds[food.kind].energy
        for wolf in self.wolves:
            wolf.energy = hunted
        return int(hunted)

    def draw_place(self, first_place: int, places: int) -> tuple[int, int]:
        if places:
            row = first_place + self.dice.below(places)
            return self.places[row, 0], self.places[row, 1]
        return self.dice.below(self.rules.width), self.dice.below(self.rules.height)

    @kernel
    def scatter(self, things: np.ndarray) -> None:
        for thing in things:
            x, y = self.draw_place(thing.first_place, thing.places)
            while not self.is_empty(x, y):
                x, y = self.draw_place(thing.first_place, thing.places)
            thing.x, thing.y = x, y

    def is_open(self, x: int, y: int) -> bool:
        """On the grid, with no wall, food or wolf there."""
        if self.rules.has_walls and is_wall(self.ground, x, y):
            return False
        free = (x >= 0) & (x < self.rules.width) & (y >= 0) & (y < self.rules.height)
        for food in self.bushes:
            free &= (food.x != x) | (food.y != y) | food.gone
        for wolf in self.wolves:
            free &= (wolf.x != x) | (wolf.y != y)
        return free

    def is_empty(self, x: int, y: int) -> bool:
        return (x != self.forager.x or y != self.forager.y) and self.is_open(x, y)

    def distance_to(self, x: int, y: int) -> int:
        return abs(x - self.forager.x) + abs(y - self.forager.y)

    def is_hunted(self) -> bool:
        return len(self.wolves) > 0 and self.wolves[0].energy > 0

    @kernel
    def step(self, action: int) -> tuple[float, int, bool]:
        rules, forager = self.rules, self.forager
        nearest_wolf = UNREACHED
        for wolf in self.wolves:
            nearest_wolf = min(nearest_wolf, self.distance_to(wolf.x, wolf.y))
        self.tally.note_turn(forager.y * rules.width + forager.x, nearest_wolf)

        forager.turn += 1
        reward, gain = 0.0, 0
        if action == EAT:
            reward, gain = self.eat()
        else:
            forager.tries = 0
            if self.is_open(forager.x + DX[action], forager.y + DY[action]):
                forager.x += DX[action]
                forager.y += DY[action]
        forager.energy = max(0, min(rules.max_energy, forager.energy - rules.action_cost + gain))
        if rules.has_regrowth:
            self.regrow()

        for wolf in self.wolves:
            if wolf.energy and self.dice.random() < rules.hunting:
                self.chase(wolf)
                if wolf.x == forager.x and wolf.y == forager.y:
                    return reward + self.payoffs.eaten, EATEN, True
        if forager.energy == 0:
            return reward + self.payoffs.starve, STARVED, True
        if forager.turn == rules.turns:
            return reward + self.payoffs.survive, SURVIVED, True
        return reward, PLAYING, False

    def eat(self) -> tuple[float, int]:
        """Try the first neighbour that has food; return the reward and the energy gained."""
        forager = self.forager
        for index, food in enumerate(self.bushes):
            if food.energy and self.distance_to(food.x, food.y) == 1:
                forager.tries = forager.tries + 1 if index == forager.trying else 1
                forager.trying = index
                if forager.tries < self.kinds[food.kind].tries:
                    return 0.0, 0
                forager.tries = 0
                return self.take_bite(food)
        return 0.0, 0

    def take_bite(self, food: Thing) -> tuple[float, int]:
        kind = self.kinds[food.kind]
        bite = min(kind.bite, food.energy)
        food.energy -= bite
        if food.energy == 0:
            # Nothing empty is seen, so of the empty only the paper's bushes stay in the way.
            food.gone, food.emptied_on = food.kind != FAMILIAR, self.forager.turn
        self.tally.bites[food.kind] += 1
        return kind.reward, -bite if kind.poisonous else bite

    def regrow(self) -> None:
        """Refill each emptied food whose time has come, unless somebody stands in its place."""
        for food in self.bushes:
            kind = self.kinds[food.kind]
            is_due = food.energy == 0 and 0 < kind.regrowth <= self.forager.turn - food.emptied_on
            if is_due and (not food.gone or self.is_empty(food.x, food.y)):
                food.energy, food.gone = kind.energy, False

    def chase(self, wolf: Thing) -> None:
        """Step to the open neighbour that is nearest the forager, with ties broken at random."""
        by_path = self.rules.has_walls and self.find_path(wolf)
        best_x, best_y, nearest = wolf.x, wolf.y, np.inf
        for move in range(4):
            x, y = wolf.x + DX[move], wolf.y + DY[move]
            is_open = self.is_open(x, y)
            steps = self.paths.steps[y, x] if by_path and is_open else self.distance_to(x, y)
            distance = steps + self.dice.random()
            if is_open & (distance < nearest):
                best_x, best_y, nearest = x, y, distance
        wolf.x, wolf.y = best_x, best_y

    def find_path(self, wolf: Thing) -> bool:
        """Count the steps from the forager, round walls and food. False if there is no way."""
        for food in self.bushes:
            self.ground[food.y, food.x] = OPEN if food.gone else WALL
        self.paths.spread(self.ground, self.forager.x, self.forager.y, wolf.x, wolf.y)
        for food in self.bushes:
            self.ground[food.y, food.x] = OPEN
        return self.paths.steps[wolf.y, wolf.x] != UNREACHED

    def observe(self, seen: np.ndarray) -> None:
        self.observe_from(0, 0, seen)

    @kernel
    def observe_from(self, dx: int, dy: int, seen: np.ndarray) -> bool:
        rules, sight = self.rules, self.rules.sight
        x, y = self.forager.x + dx, self.forager.y + dy
        seen[HUNGER] = 1 - self.forager.energy / rules.max_energy
        seen[WALL_X] = outer_wall(x, rules.width, sight)
        seen[WALL_Y] = outer_wall(y, rules.height, sight)
        bushes = self.bushes[: self.kinds[FAMILIAR].stop]
        nearest = sightings(bushes, x, y, sight, seen[OFFSETS : rules.wolves_start])
        for index in range(FAMILIAR + 1, len(self.kinds)):
            kind = self.kinds[index]
            foods, pairs = (
                self.bushes[kind.start : kind.stop],
                seen[kind.seen_start : kind.seen_stop],
            )
            nearest = min(nearest, sightings(foods, x, y, sight, pairs))
        seen[FOOD_DISTANCE] = nearest
        pairs = seen[rules.wolves_start : rules.wolves_stop]
        seen[WOLF_DISTANCE] = sightings(self.wolves, x, y, sight, pairs)
        if rules.sees_walls:
            wall_sightings(self.ground, x, y, sight, self.in_sight, seen[rules.walls_start :])
        return self.is_open(x, y)

    @kernel
    def measure(self, values: np.ndarray) -> None:
        cell = self.forager.y * self.rules.width + self.forager.x
        self.tally.write(cell, self.is_hunted(), values)

    @kernel
    def reveal(self, values: np.ndarray) -> None:
        x, y = self.forager.x, self.forager.y
        values[0], values[1] = x, y
        write_nearest(self.bushes, x, y, values[2:4])
        write_nearest(self.wolves, x, y, values[4:6])

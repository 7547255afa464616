"""The bush world of Gelpi, Tang and Cunningham (2022).

Actions: up, down, left, right, eat. Each costs energy. Walls, bushes and wolves block the way;
    eating takes a bite from a neighbouring bush that still has food.
Observation: the offset of each bush with food and of each wolf in sight, nearest first; the
    offset of a wall in sight on each axis; hunger; the distances to the nearest food and wolf.
Rewards: for each bite, and at the end for surviving, being eaten or starving.
Ending: eaten, starved, or alive after the last turn. All three are true endings.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl.compiled import Dice, Record, inline, kernel, part
from socialrl.settings import Probability, Reward, Settings, Table
from socialrl.worlds.base import MAX_TURNS, PLAYING, Feature, Map, Playable, Spaces, WorldSettings

UP, DOWN, LEFT, RIGHT, EAT = range(5)
DX = (0, 0, -1, 1)
DY = (-1, 1, 0, 0)
SURVIVED, EATEN, STARVED = 1, 2, 3
# Each feature's place in an observation. From OFFSETS on: x and y of each bush, then each wolf.
HUNGER, WALL_X, WALL_Y, FOOD_DISTANCE, WOLF_DISTANCE, OFFSETS = range(6)

Energy = Annotated[int, Field(ge=1, le=1_000_000)]


class Rules(Record):
    side: int
    sight: int
    turns: int
    max_energy: int
    least_start: int
    most_start: int
    action_cost: int
    bush_energy: int
    bite: int
    wolf_chance: float
    hunting: float
    bush_slots: int  # An observation may have room for more bushes and wolves than there are.


class Payoffs(Record):
    eat: float
    survive: float
    eaten: float
    starve: float


class Forager(Record):
    x: int
    y: int
    energy: int
    turn: int


class Thing(Record):
    """A bush or a wolf."""

    x: int
    y: int
    energy: int  # A wolf has 1 if it is in this game; it never tires.


@part
class Bushes(NamedTuple):
    rules: Rules
    payoffs: Payoffs
    forager: Forager
    bushes: np.ndarray
    wolves: np.ndarray
    dice: Dice

    @kernel
    def reset(self, seed: int) -> int:
        rules, forager = self.rules, self.forager
        self.dice.reseed(seed)
        forager.turn = 0
        forager.energy = rules.least_start + self.dice.below(
            rules.most_start - rules.least_start + 1
        )
        forager.x, forager.y = self.dice.below(rules.side), self.dice.below(rules.side)
        hunted = len(self.wolves) > 0 and self.dice.random() < rules.wolf_chance
        for things in (self.bushes, self.wolves):
            for thing in things:
                thing.x, thing.y, thing.energy = -1, -1, 0
        self.scatter(self.bushes, rules.bush_energy)
        if hunted:
            self.scatter(self.wolves, 1)
        return int(hunted)

    @kernel
    def scatter(self, things: np.ndarray, energy: int) -> None:
        for thing in things:
            x, y = self.forager.x, self.forager.y
            while (x == self.forager.x and y == self.forager.y) or not self.is_open(x, y):
                x = self.dice.below(self.rules.side)
                y = self.dice.below(self.rules.side)
            thing.x, thing.y, thing.energy = x, y, energy

    def is_open(self, x: int, y: int) -> bool:
        """On the grid, with no bush or wolf there."""
        free = (x >= 0) & (x < self.rules.side) & (y >= 0) & (y < self.rules.side)
        for bush in self.bushes:
            free &= (bush.x != x) | (bush.y != y)
        for wolf in self.wolves:
            free &= (wolf.x != x) | (wolf.y != y)
        return free

    @kernel
    def step(self, action: int) -> tuple[float, int, bool]:
        rules, forager = self.rules, self.forager
        reward, food = 0.0, 0
        if action == EAT:
            food = self.take_bite()
            reward = self.payoffs.eat if food else 0.0
        elif self.is_open(forager.x + DX[action], forager.y + DY[action]):
            forager.x += DX[action]
            forager.y += DY[action]
        forager.energy = max(0, min(rules.max_energy, forager.energy - rules.action_cost + food))
        forager.turn += 1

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

    def take_bite(self) -> int:
        for bush in self.bushes:
            if bush.energy and abs(bush.x - self.forager.x) + abs(bush.y - self.forager.y) == 1:
                food = min(self.rules.bite, bush.energy)
                bush.energy -= food
                return food
        return 0

    def chase(self, wolf: Thing) -> None:
        """Step to the open neighbour that is nearest the forager, with ties broken at random."""
        best_x, best_y, nearest = wolf.x, wolf.y, np.inf
        for move in range(4):
            x, y = wolf.x + DX[move], wolf.y + DY[move]
            distance = abs(x - self.forager.x) + abs(y - self.forager.y) + self.dice.random()
            if self.is_open(x, y) & (distance < nearest):
                best_x, best_y, nearest = x, y, distance
        wolf.x, wolf.y = best_x, best_y

    def observe(self, seen: np.ndarray) -> None:
        self.observe_from(0, 0, seen)

    @kernel
    def observe_from(self, dx: int, dy: int, seen: np.ndarray) -> bool:
        rules = self.rules
        x, y = self.forager.x + dx, self.forager.y + dy
        first_wolf = OFFSETS + 2 * rules.bush_slots
        seen[HUNGER] = 1 - self.forager.energy / rules.max_energy
        seen[WALL_X], seen[WALL_Y] = _wall(x, rules), _wall(y, rules)
        seen[FOOD_DISTANCE] = _sightings(self.bushes, x, y, rules.sight, seen[OFFSETS:first_wolf])
        seen[WOLF_DISTANCE] = _sightings(self.wolves, x, y, rules.sight, seen[first_wolf:])
        return self.is_open(x, y)


@inline
def _wall(position: int, rules: Rules) -> int:
    """The offset of the nearer wall on one axis, or 0 if it is out of sight."""
    before, after = position + 1, rules.side - position
    if min(before, after) > rules.sight:
        return 0
    return -before if before <= after else after


@inline
def _sightings(things: np.ndarray, x: int, y: int, sight: int, pairs: np.ndarray) -> float:
    """Write offsets, nearest first and `sight + 1` for the unseen; return the least distance."""
    for slot in range(len(pairs)):
        pairs[slot] = sight + 1
    for count, thing in enumerate(things):
        dx, dy = thing.x - x, thing.y - y
        if thing.energy and abs(dx) <= sight and abs(dy) <= sight:
            slot = 2 * count
            while slot and abs(pairs[slot - 2]) + abs(pairs[slot - 1]) > abs(dx) + abs(dy):
                pairs[slot], pairs[slot + 1] = pairs[slot - 2], pairs[slot - 1]
                slot -= 2
            pairs[slot], pairs[slot + 1] = dx, dy
    return abs(pairs[0]) + abs(pairs[1]) if len(things) else 2.0 * sight + 2


def bush_slots(spaces: Spaces) -> int:
    """How many bushes an observation has room for."""
    return sum(name.startswith("bush ") for name in spaces.names) // 2


class BushRewards(Settings):
    eat: Reward = 1
    """For each bite."""
    survive: Reward = 50
    """For being alive after the last turn."""
    eaten: Reward = -50
    """For being caught."""
    starve: Reward = -50
    """For running out of energy."""


class BushSettings(WorldSettings):
    """A forager, bushes and wolves on a grid."""

    kind: str = "bushes"
    size: int = Field(10, ge=2, le=1000)
    """Cells along each side of the grid."""
    bushes: int = Field(2, ge=0, le=200)
    """Bushes in each game."""
    wolves: int = Field(1, ge=0, le=200)
    """Wolves in a game that has any."""
    wolf_chance: Probability = 0.5
    """The share of games with wolves."""
    hunting: Probability = 0.5
    """The chance that a wolf steps toward the forager on a turn."""
    sight: int = Field(4, ge=1, le=50)
    """How many cells the forager sees in each direction."""
    start_energy: Energy | tuple[Energy, Energy] = (15, 100)
    """The forager's energy at the start: a number, or a range to draw from."""
    max_energy: Energy = 100
    """The most energy the forager can hold; the rest of a bite is lost."""
    action_cost: int = Field(1, ge=0, le=1_000_000)
    """Energy spent on each turn."""
    bush_energy: Energy = 50
    """Energy in each bush at the start."""
    bite: Energy = 10
    """Energy that one bite moves from a bush to the forager."""
    turns: int = Field(50, ge=1, le=MAX_TURNS)
    """Turns to survive."""
    rewards: BushRewards = BushRewards()

    shapes_observations = ("kind", "bushes", "wolves", "sight", "max_energy")
    study_defaults: ClassVar[Table] = {"test": {"world": {"start_energy": 15}}}
    expert_defaults: ClassVar[Table] = {
        "games": 100_000,
        "world": {"rewards": {"eat": 0.3, "survive": 1, "eaten": -1, "starve": -1}},
        "learner": {
            "kind": "lstm-dqn",
            "learning_rate": 1e-3,
            "replay_games": 5000,
            "target_every": 500,
            "explore": {"start": 1.0, "end": 0.05, "games": 20_000},
        },
    }

    @property
    def start_range(self) -> tuple[int, int]:
        start = self.start_energy
        return (start, start) if isinstance(start, int) else start

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if 1 + self.bushes + self.wolves > self.size**2:
            raise ValueError(
                f"size = {self.size} has no room for the forager, "
                f"bushes = {self.bushes} and wolves = {self.wolves}"
            )
        if not self.start_range[0] <= self.start_range[1] <= self.max_energy:
            raise ValueError(
                f"start_energy = {self.start_energy} should run from low to high "
                f"and stay within max_energy = {self.max_energy}"
            )
        return self

    def spaces(self) -> Spaces:
        sight, unseen = self.sight, self.sight + 1
        features = [
            Feature("hunger", 0, 1, (0.5, 0.8)),
            Feature("wall x", -sight, sight, (), categorical=True),
            Feature("wall y", -sight, sight, (), categorical=True),
            Feature("food distance", 0, 2 * unseen, ()),
            Feature("wolf distance", 0, 2 * unseen, ()),
        ]
        maps = []
        for thing, count in (("bush", self.bushes), ("wolf", self.wolves)):
            marks = tuple((f"{thing} {n} x", f"{thing} {n} y") for n in range(1, count + 1))
            maps.append(Map(sight, marks))
            for mark in marks:
                edges = None if mark is marks[0] else ()  # A table knows only the nearest.
                features += [Feature(name, -sight, unseen, edges, True) for name in mark]
        endings = (self.rewards.survive, self.rewards.eaten, self.rewards.starve)
        distances = tuple(sorted({1.5, 2.5, min(4.5, 2 * sight + 0.5), 2 * sight + 0.5}))
        return Spaces(
            features=tuple(features),
            actions=("up", "down", "left", "right", "eat"),
            outcomes=("survived", "eaten", "starved"),
            max_turns=self.turns,
            max_reward=max(abs(self.rewards.eat), *map(abs, endings)),
            score="turns",
            score_name="turns survived",
            inputs=(*maps, "wall x", "wall y", "hunger"),
            situation={
                "food distance": distances,
                "wolf distance": distances,
                "hunger": (0.5, 0.75, 0.9),
            },
            setups=("no wolf", "wolf"),
            neighbourhood=tuple((dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)),
        )

    def spaces_with(self, others: Sequence[WorldSettings]) -> Spaces:
        alike = [world for world in (self, *others) if isinstance(world, BushSettings)]
        most = {key: max(getattr(world, key) for world in alike) for key in ("bushes", "wolves")}
        return self.model_copy(update=most).spaces()

    def build(self) -> Bushes:
        return self._build(self.bushes)

    def build_for(self, spaces: Spaces) -> Playable:
        is_own_size = spaces.names == self.spaces().names
        return self.build() if is_own_size else self._build(bush_slots(spaces))

    def _build(self, slots: int) -> Bushes:
        least, most = self.start_range
        return Bushes(
            Rules.of(self, side=self.size, least_start=least, most_start=most, bush_slots=slots),
            Payoffs.of(self.rewards),
            Forager(),
            Thing.array(self.bushes),
            Thing.array(self.wolves),
            Dice.new(),
        )

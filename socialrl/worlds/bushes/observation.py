"""What the forager sees: the features, their order, and how they are written."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from socialrl.compiled import inline
from socialrl.errors import BadInput, suggest
from socialrl.worlds.base import Feature, Map, Spaces
from socialrl.worlds.bushes.foods import BUSH, INNER_WALL, WOLF
from socialrl.worlds.bushes.grid import DX, DY, WALL

# Each feature's place in an observation. From OFFSETS on come the x and y of each thing in
# `Slots`, and last, in a world with inner walls, BESIDE.
HUNGER, WALL_X, WALL_Y, FOOD_DISTANCE, WOLF_DISTANCE, OFFSETS = range(6)
BESIDE = ("wall up", "wall down", "wall left", "wall right")


class Slots(NamedTuple):
    """How many of each thing an observation has room for, which may be more than a world has."""

    counts: dict[str, int]  # In the order of the features: bush, wolf, further foods, wall.

    @classmethod
    def of(cls, spaces: Spaces) -> "Slots":
        marks = (re.fullmatch(r"(.+) \d+ x", name) for name in spaces.names)
        return cls({BUSH: 0, WOLF: 0} | Counter(mark[1] for mark in marks if mark))

    @property
    def foods(self) -> list[str]:
        return [thing for thing in self.counts if thing not in (WOLF, INNER_WALL)]

    def span(self, thing: str) -> tuple[int, int]:
        """Where the offsets of this thing start and stop in an observation."""
        start = OFFSETS
        for name, count in self.counts.items():
            if name == thing:
                return start, start + 2 * count
            start += 2 * count
        return start, start

    def marks(self, thing: str) -> tuple[tuple[str, str], ...]:
        numbers = range(1, self.counts[thing] + 1)
        return tuple((f"{thing} {n} x", f"{thing} {n} y") for n in numbers)


def features(slots: Slots, sight: int) -> tuple[Feature, ...]:
    unseen = sight + 1
    result = [
        Feature("hunger", 0, 1, (0.5, 0.8)),
        Feature("wall x", -sight, sight, (), categorical=True),
        Feature("wall y", -sight, sight, (), categorical=True),
        Feature("food distance", 0, 2 * unseen, ()),
        Feature("wolf distance", 0, 2 * unseen, ()),
    ]
    for thing in slots.counts:
        for number, mark in enumerate(slots.marks(thing)):
            # A table knows only the nearest of each kind, and only the walls beside it.
            edges = None if number == 0 and thing != INNER_WALL else ()
            result += [Feature(name, -sight, unseen, edges, True) for name in mark]
    if INNER_WALL in slots.counts:
        result += [Feature(name, 0, 1, categorical=True) for name in BESIDE]
    return tuple(result)


def network_inputs(slots: Slots, sight: int) -> tuple[str | Map, ...]:
    maps = {thing: Map(sight, slots.marks(thing), thing) for thing in slots.counts}
    # The walls' map comes last, so that weights for it are never taken for those of a food.
    walls = [maps.pop(INNER_WALL)] if INNER_WALL in maps else []
    return (*maps.values(), "wall x", "wall y", "hunger", *walls)


def most_walls_in_sight(ground: np.ndarray, sight: int) -> int:
    walls = np.pad(ground == WALL, sight)
    for axis in (0, 1):
        walls = sliding_window_view(walls, 2 * sight + 1, axis).sum(-1)
    return int(walls.max())


def offsets_in_sight(sight: int) -> np.ndarray:
    """(dx, dy) of every other cell that the forager sees, nearest first."""
    reach = range(-sight, sight + 1)
    offsets = [(dx, dy) for dy in reach for dx in reach if dx or dy]
    return np.array(sorted(offsets, key=lambda offset: abs(offset[0]) + abs(offset[1])))


def lone_sighting(
    spaces: Spaces, sight: int, thing: str, dx: int, dy: int, hunger: float
) -> np.ndarray:
    slots, seen = Slots.of(spaces), spaces.blank()
    visible = [name for name in (*slots.foods, WOLF) if slots.counts[name]]
    if thing not in visible:
        raise BadInput(f"This world shows no {thing!r}. {suggest(thing, visible)}")
    seen[HUNGER] = hunger
    seen[FOOD_DISTANCE] = seen[WOLF_DISTANCE] = 2 * (sight + 1)
    seen[OFFSETS : slots.span(INNER_WALL)[1]] = sight + 1
    if max(abs(dx), abs(dy)) <= sight:
        start, _ = slots.span(thing)
        seen[start : start + 2] = dx, dy
        seen[WOLF_DISTANCE if thing == WOLF else FOOD_DISTANCE] = abs(dx) + abs(dy)
    return seen


@inline
def outer_wall(position: int, length: int, sight: int) -> int:
    """The offset of the nearer outer wall on one axis, or 0 if it is out of sight."""
    before, after = position + 1, length - position
    if min(before, after) > sight:
        return 0
    return -before if before <= after else after


@inline
def sightings(things: np.ndarray, x: int, y: int, sight: int, pairs: np.ndarray) -> float:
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


@inline
def is_wall(ground: np.ndarray, x: int, y: int) -> bool:
    height, width = ground.shape
    return 0 <= x < width and 0 <= y < height and ground[y, x] == WALL


@inline
def wall_sightings(
    ground: np.ndarray, x: int, y: int, sight: int, offsets: np.ndarray, seen: np.ndarray
) -> None:
    """Write the inner walls' offsets as `sightings` does, and then BESIDE."""
    slot, beside = 0, len(seen) - len(BESIDE)
    for index in range(len(offsets)):
        dx, dy = offsets[index, 0], offsets[index, 1]
        if slot < beside and is_wall(ground, x + dx, y + dy):
            seen[slot], seen[slot + 1] = dx, dy
            slot += 2
    for unused in range(slot, beside):
        seen[unused] = sight + 1
    for move in range(4):
        seen[beside + move] = is_wall(ground, x + DX[move], y + DY[move])

"""What a forager does, as small grids: where it spends its time, and what it does near things."""

from collections.abc import Callable
from typing import Any

import numpy as np

from socialrl.compiled import Dice
from socialrl.learners.base import Policy
from socialrl.storage import Arrays
from socialrl.training.turns import Turns
from socialrl.worlds import Spaces
from socialrl.worlds.bushes import BushSettings

MOST_CELLS = 40  # Along a side of the picture of the grid. A larger grid is drawn coarser.
MOST_REACH = 5  # Cells shown around a thing.
HUNGER = 0.85  # As at the start of the usual test.
NO_ACTION = -1

Chooser = Callable[[np.ndarray], int]


def reach_of(world: BushSettings) -> int:
    return min(world.sight, MOST_REACH)


def whereabouts(turns: Turns, world: BushSettings, spaces: Spaces) -> Arrays:
    """Each cell's share of the turns, as [y, x]: in the grid, and around the nearest food and wolf.

    The last two are shares of the turns on which there was such a thing.
    """
    facts, reach = dict(zip(spaces.facts, turns.facts.T, strict=True)), reach_of(world)
    width, height = world.shape
    cells = min(height, MOST_CELLS), min(width, MOST_CELLS)
    grid = np.histogram2d(facts["y"], facts["x"], cells, [(0, height), (0, width)])[0]
    pictures = {"grid": grid / len(turns.steps)}
    edges = np.arange(-reach, reach + 2) - 0.5
    for thing in ("food", "wolf"):
        dx, dy = facts[f"{thing} dx"], facts[f"{thing} dy"]
        if (there := ~np.isnan(dx)).any():
            pictures[thing] = np.histogram2d(-dy[there], -dx[there], edges)[0] / there.sum()
    return pictures


def policy_map(choose: Chooser, world: BushSettings, spaces: Spaces, thing: str) -> np.ndarray:
    """The first action of a hungry forager at [y, x], who sees only the thing in the middle."""
    reach = reach_of(world)
    actions = np.full((2 * reach + 1,) * 2, NO_ACTION, np.int8)
    for y, x in np.ndindex(actions.shape):
        if (x, y) != (reach, reach):
            actions[y, x] = choose(world.scene(spaces, thing, reach - x, reach - y, HUNGER))
    return actions


def mappable_things(world: BushSettings) -> list[str]:
    """A map's scenes have no walls, so they tell little about a forager that lives among them."""
    if world.wall_cells():
        return []
    wolf = ["wolf"] if world.wolves and world.wolf_chance else []
    return [*wolf, *(name for name, food in world.all_foods().items() if food.count)]


def learners_choice(policy: Policy, spaces: Spaces) -> Chooser:
    q = np.zeros(len(spaces.actions), np.float32)

    def choose(seen: np.ndarray) -> int:
        policy.begin()
        policy.evaluate(seen, q)
        return int(q.argmax()) if np.ptp(q) else NO_ACTION  # A table's row that was never learned.

    return choose


def teachers_choice(teacher: Any) -> Chooser:
    dice = Dice.new()

    def choose(seen: np.ndarray) -> int:
        teacher.begin(0, dice)
        teacher.watch(seen)
        return int(teacher.advise(seen, dice)[0])

    return choose


def pictures(turns: Turns, choose: Chooser | None, world: BushSettings, spaces: Spaces) -> Arrays:
    found = {f"where.{name}": grid for name, grid in whereabouts(turns, world, spaces).items()}
    if choose is not None:
        for thing in mappable_things(world):
            found[f"does.{thing}"] = policy_map(choose, world, spaces, thing)
    return found

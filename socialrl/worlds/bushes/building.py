"""From checked settings to the arrays of a playable world."""

from typing import TYPE_CHECKING

import numpy as np

from socialrl.compiled import Dice
from socialrl.worlds.bushes.foods import INNER_WALL, WOLF
from socialrl.worlds.bushes.grid import Cell, Paths
from socialrl.worlds.bushes.measures import Tally
from socialrl.worlds.bushes.observation import Slots, offsets_in_sight
from socialrl.worlds.bushes.places import starts
from socialrl.worlds.bushes.rules import Bushes, Forager, Kind, Payoffs, Rules, Thing

if TYPE_CHECKING:
    from socialrl.worlds.bushes.settings import BushSettings


def build_world(settings: "BushSettings", slots: Slots) -> Bushes:
    width, height = settings.shape
    kinds, ground = kinds_of(settings, slots), settings.ground()
    rules = Rules.of(
        settings,
        width=width,
        height=height,
        least_start=settings.start_range[0],
        most_start=settings.start_range[1],
        has_walls=ground.size > 0,
        has_regrowth=bool(kinds["regrowth"].any()),
        sees_walls=INNER_WALL in slots.counts,
        wolves_start=slots.span(WOLF)[0],
        wolves_stop=slots.span(WOLF)[1],
        walls_start=slots.span(INNER_WALL)[0],
    )
    forager, foods, wolves = Forager(), Thing.array(kinds[-1].stop), Thing.array(settings.wolves)
    foods["kind"] = np.repeat(np.arange(len(kinds)), kinds["stop"] - kinds["start"])
    return Bushes(
        rules,
        Payoffs.of(settings.rewards),
        forager,
        foods,
        wolves,
        kinds,
        ground,
        _offer_places(settings, [forager, *wolves, *foods]),
        offsets_in_sight(settings.sight),
        Paths.over(ground),
        Tally.new(len(kinds), settings.turns, width * height),
        Dice.new(),
    )


def kinds_of(settings: "BushSettings", slots: Slots) -> np.ndarray:
    """A `Kind` for each food in the observation. Those that this world lacks have no members."""
    own, kinds, stop = settings.all_foods(), Kind.array(len(slots.foods)), 0
    for index, name in enumerate(slots.foods):
        if name in own:
            kinds[index] = Kind.of(own[name], start=0, stop=0, seen_start=0, seen_stop=0)
        kind = kinds[index]
        kind.start = stop
        kind.stop = stop = stop + (own[name].count if name in own else 0)
        kind.seen_start, kind.seen_stop = slots.span(name)
    return kinds


def _offer_places(settings: "BushSettings", members: list[Forager | Thing]) -> np.ndarray:
    """Tell each member of `settings.groups()` which rows of the result it may start in."""
    places: list[Cell] = []
    if settings.layout:
        offers = [cells for group in starts(settings.layout, settings.groups()) for cells in group]
        previous: list[Cell] = []
        for member, cells in zip(members, offers, strict=True):
            if cells != previous:
                places += cells
            member.first_place, member.places = len(places) - len(cells), len(cells)
            previous = cells
    return np.array(places, np.int64).reshape(-1, 2)

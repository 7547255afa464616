"""The bush world from above. What the forager cannot see is in shade."""

import math
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from socialrl.drawing.base import Keys, Moment, Painter, Pen, bar, sprite
from socialrl.drawing.characters import FOODS, forager, remains, shadow, stones, wolf
from socialrl.worlds.bushes import EATEN, LEFT, STARVED, Bushes, BushSettings
from socialrl.worlds.bushes.foods import BUSH, looks
from socialrl.worlds.bushes.grid import Cell

BERRIES = ((0.5, 0.3), (0.27, 0.52), (0.72, 0.5), (0.43, 0.62), (0.63, 0.7))
SHADE, MARGIN = (135, 150, 175), "#2b2f38"
TALLEST, WIDEST = 0.7, 2.0  # A longer grid gets margins, so that a window stays usable.


class Scene(NamedTuple):
    place: np.ndarray
    energy: int
    bushes: np.ndarray
    wolves: np.ndarray
    bites: int
    tries: int


def bush(pen: Pen, berries: int) -> None:
    shades = ("#1f6b3a", "#2f8f4a", "#4bb05f") if berries else ("#6f6f43", "#8b8a52", "#a3a167")
    for layer, colour in enumerate(shades):
        for x, y, radius in (
            (0.27, 0.64, 0.25),
            (0.73, 0.64, 0.25),
            (0.5, 0.4, 0.3),
            (0.5, 0.68, 0.25),
        ):
            pen.oval(colour, x - 0.02 * layer, y - 0.03 * layer, radius * (1, 0.87, 0.45)[layer])
    for x, y in BERRIES[:berries]:
        pen.oval("#8f1230", x, y + 0.012, 0.08)
        pen.oval("#f0334f", x, y, 0.072)
        pen.oval("#ffd0d6", x - 0.024, y - 0.024, 0.022)


def tuft(pen: Pen, flower: bool) -> None:
    for lean in (-0.07, 0, 0.07):
        pen.shape("#8cc063", (0.48 + lean / 2, 0.6), (0.52 + lean / 2, 0.6), (0.5 + lean, 0.46))
    if flower:
        pen.oval("#fdfbef", 0.5, 0.45, 0.04)
        pen.oval("#f3c24f", 0.5, 0.45, 0.018)


@lru_cache(maxsize=8)
def meadow(pixels: Cell, shape: Cell, shaded: bool) -> Surface:
    squares = Surface(shape)
    odd = np.indices(shape).sum(0) % 2
    pygame.surfarray.blit_array(squares, np.array([(181, 220, 136), (172, 213, 127)])[odd])
    surface = pygame.transform.scale(squares, pixels)
    cell = pixels[0] / shape[0]
    scatter = Random(0)
    for _ in range(shape[0] * shape[1] // 3 if cell > 10 else 0):
        place = [scatter.uniform(-0.3, side - 0.7) * cell for side in shape]
        surface.blit(sprite(tuft, round(cell), scatter.random() < 0.3), place)
    if shaded:
        surface.fill(SHADE, special_flags=pygame.BLEND_RGB_MULT)
    return surface


class BushPainter(Painter):
    controls = "arrows move   space eats"

    def __init__(self, world: BushSettings) -> None:
        super().__init__(world)
        self.shape, self.walls = world.shape, world.wall_cells()
        self.aspect = min(WIDEST, max(TALLEST, self.shape[0] / self.shape[1]))
        pictures = {BUSH: BUSH} | looks(dict(sorted(world.foods.items())))
        kinds = world.all_foods().items()
        # For each food in the world. Not by `kind`, which also counts other phases' kinds.
        self.foods = [(pictures[name], food) for name, food in kinds for _ in range(food.count)]

    def grid_rect(self, surface: Surface) -> Rect:
        """The part of the surface that the grid fills: all, unless their shapes differ."""
        area = surface.get_rect()
        cell = min(area.width / self.shape[0], area.height / self.shape[1])
        grid = Rect(0, 0, *(max(1, round(cell * side)) for side in self.shape))
        grid.center = area.center
        return grid

    def cell_rect(self, surface: Surface, x: int, y: int) -> Rect:
        """Where `paint` draws this cell. Neighbours meet with no gap and no overlap."""
        grid, (width, height) = self.grid_rect(surface), self.shape
        left, right = (grid.left + grid.width * edge // width for edge in (x, x + 1))
        top, bottom = (grid.top + grid.height * edge // height for edge in (y, y + 1))
        return Rect(left, top, right - left, bottom - top)

    def capture(self, world: Bushes) -> Scene:
        place = np.array([world.forager.x, world.forager.y], float)
        energy, tries = int(world.forager.energy), int(world.forager.tries)
        bites = int(world.tally.bites.sum())
        return Scene(place, energy, world.bushes.copy(), world.wolves.copy(), bites, tries)

    def gauge(self, moment: Moment) -> tuple[str, float]:
        energy = moment.mix(moment.before.energy, moment.after.energy)
        return f"energy {energy:.0f}", energy / self.settings.max_energy

    def action_for(self, held: Keys) -> int | None:
        keys = (pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_SPACE)
        return next((action for action, key in enumerate(keys) if held(key)), None)

    def paint(self, surface: Surface, moment: Moment) -> None:
        surface.fill(MARGIN)
        surface = surface.subsurface(self.grid_rect(surface))
        before, after, cell = moment.before, moment.after, surface.get_width() / self.shape[0]
        eased = moment._replace(blend=moment.blend**2 * (3 - 2 * moment.blend))
        place = eased.mix(before.place, after.place)
        hop = 0.12 * math.sin(math.pi * moment.blend)
        self.paint_ground(surface, place, cell)
        size = round(1.15 * cell)

        def stand(image: Surface, at: Any, lift: float = 0) -> None:
            x, y = (at[0] + 0.5) * cell, (at[1] + 1) * cell
            if not self.is_in_sight(at, place):
                if self.hides_unseen:
                    return
                image = image.copy()
                image.set_alpha(130)
            surface.blit(sprite(shadow, size), (x - size / 2, y - size))
            surface.blit(image, (x - size / 2, max(-0.1 * size, y - size - lift * cell)))

        things = (after if moment.blend > 0.5 else before).bushes
        for thing, (look, food) in zip(things, self.foods, strict=True):
            at = np.array([thing.x, thing.y])
            if self.hides_unseen and not self.is_in_sight(at, place):
                continue
            if thing.gone:
                surface.blit(sprite(remains, round(cell)), at * cell)
                continue
            left = thing.energy / food.energy
            berries = math.ceil(len(BERRIES) * left)
            stand(sprite(bush, size, berries) if look == BUSH else sprite(FOODS[look], size), at)
            gauge = Rect(
                (thing.x + 0.15) * cell, (thing.y + 0.9) * cell, 0.7 * cell, max(2, 0.1 * cell)
            )
            bar(surface, gauge, left, "#f0334f", "#35502f")

        ended = moment.outcome if moment.blend > 0.8 else 0
        # A try at a shell shows only to someone watching: a player must discover it as agents do.
        trying = after.tries > 0 and not self.hides_unseen
        eating = (after.bites > before.bites or trying) and moment.blend > 0
        mood = "spent" if ended in (EATEN, STARVED) else "eating" if eating else "calm"
        image = sprite(forager, size, mood, flipped=moment.action == LEFT)
        moving = (before.place != after.place).any()
        stand(
            pygame.transform.rotate(image, 90) if mood == "spent" else image,
            place,
            hop * (moving or eating),
        )
        for was, now in zip(before.wolves, after.wolves, strict=True):
            if now.energy:
                at = eased.mix(np.array([was.x, was.y]), np.array([now.x, now.y]))
                stand(sprite(wolf, size, flipped=bool(at[0] > place[0])), at, hop * (was != now))

    def is_in_sight(self, at: Any, place: np.ndarray) -> bool:
        return bool(np.abs(at - place).max() <= self.settings.sight + 0.5)

    def paint_ground(self, surface: Surface, place: np.ndarray, cell: float) -> None:
        reach = self.settings.sight
        sight = Rect(*(place - reach) * cell, *[(2 * reach + 1) * cell] * 2)
        sight = sight.clip(surface.get_rect())
        surface.blit(meadow(surface.get_size(), self.shape, True))
        surface.blit(meadow(surface.get_size(), self.shape, False), sight, sight)
        lit = sprite(stones, math.ceil(cell))
        shaded = lit.copy()
        shaded.fill(SHADE, special_flags=pygame.BLEND_RGB_MULT)
        for wall in self.walls:
            if self.is_in_sight(wall, place):
                surface.blit(lit, self.cell_rect(surface, *wall))
            elif not self.hides_unseen:
                surface.blit(shaded, self.cell_rect(surface, *wall))

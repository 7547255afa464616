"""The bush world from above. What the forager cannot see is in shade."""

import math
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface

from socialrl.drawing.base import Keys, Moment, Painter, Pen, bar, sprite
from socialrl.drawing.characters import forager, shadow, wolf
from socialrl.worlds.bushes import EAT, EATEN, LEFT, STARVED, Bushes

BERRIES = ((0.5, 0.3), (0.27, 0.52), (0.72, 0.5), (0.43, 0.62), (0.63, 0.7))


class Scene(NamedTuple):
    place: np.ndarray
    energy: int
    bushes: np.ndarray
    wolves: np.ndarray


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
def meadow(pixels: int, side: int, shaded: bool) -> Surface:
    squares = Surface((side, side))
    odd = np.indices((side, side)).sum(0) % 2
    pygame.surfarray.blit_array(squares, np.array([(181, 220, 136), (172, 213, 127)])[odd])
    surface = pygame.transform.scale(squares, (pixels, pixels))
    cell = pixels / side
    scatter = Random(0)
    for _ in range(side * side // 3 if cell > 10 else 0):
        place = [scatter.uniform(-0.3, side - 0.7) * cell for _ in "xy"]
        surface.blit(sprite(tuft, round(cell), scatter.random() < 0.3), place)
    if shaded:
        surface.fill((135, 150, 175), special_flags=pygame.BLEND_RGB_MULT)
    return surface


class BushPainter(Painter):
    controls = "arrows move   space eats"

    def capture(self, world: Bushes) -> Scene:
        place = np.array([world.forager.x, world.forager.y], float)
        return Scene(place, int(world.forager.energy), world.bushes.copy(), world.wolves.copy())

    def gauge(self, moment: Moment) -> tuple[str, float]:
        energy = moment.mix(moment.before.energy, moment.after.energy)
        return f"energy {energy:.0f}", energy / self.settings.max_energy

    def action_for(self, held: Keys) -> int | None:
        keys = (pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_SPACE)
        return next((action for action, key in enumerate(keys) if held(key)), None)

    def paint(self, surface: Surface, moment: Moment) -> None:
        settings, pixels = self.settings, surface.get_width()
        before, after, cell = moment.before, moment.after, pixels / settings.size
        eased = moment._replace(blend=moment.blend**2 * (3 - 2 * moment.blend))
        place = eased.mix(before.place, after.place)
        hop = 0.12 * math.sin(math.pi * moment.blend)
        sight = Rect(*(place - settings.sight) * cell, *[(2 * settings.sight + 1) * cell] * 2)
        surface.blit(meadow(pixels, settings.size, True))
        sight = sight.clip(surface.get_rect())
        surface.blit(meadow(pixels, settings.size, False), sight, sight)
        size = round(1.15 * cell)

        def stand(image: Surface, at: Any, lift: float = 0) -> None:
            x, y = (at[0] + 0.5) * cell, (at[1] + 1) * cell
            if np.abs(at - place).max() > settings.sight + 0.5:
                if self.hides_unseen:
                    return
                image = image.copy()
                image.set_alpha(130)
            surface.blit(sprite(shadow, size), (x - size / 2, y - size))
            surface.blit(image, (x - size / 2, max(-0.1 * size, y - size - lift * cell)))

        for thing in (after if moment.blend > 0.5 else before).bushes:
            at, left = np.array([thing.x, thing.y]), thing.energy / settings.bush_energy
            if not self.hides_unseen or np.abs(at - place).max() <= settings.sight + 0.5:
                stand(sprite(bush, size, math.ceil(len(BERRIES) * left)), at)
                gauge = Rect(
                    (thing.x + 0.15) * cell, (thing.y + 0.9) * cell, 0.7 * cell, max(2, 0.1 * cell)
                )
                bar(surface, gauge, left, "#f0334f", "#35502f")

        ended = moment.outcome if moment.blend > 0.8 else 0
        eating = moment.action == EAT and after.energy >= before.energy and moment.blend > 0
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

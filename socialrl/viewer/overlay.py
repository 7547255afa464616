"""A policy map laid over the bush world, around the nearest thing of its kind."""

from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Rect, Surface, Vector2

from socialrl.drawing import Moment
from socialrl.drawing.base import write
from socialrl.training.behaviour import NO_ACTION
from socialrl.worlds.bushes import DX, DY, EAT
from socialrl.worlds.bushes.grid import is_toward

TOWARD, AWAY, EATS, EDGE = "#d55e00", "#0072b2", "#007a55", "#ffffff"


class PolicyMap(NamedTuple):
    thing: str
    actions: np.ndarray
    """[y, x], with the thing in the middle."""

    def centre(self, painter: Any, scene: Any) -> tuple[int, int] | None:
        if self.thing == "wolf":
            things = list(scene.wolves)
        else:
            kinds = painter.settings.all_foods().items()
            names = [name for name, food in kinds for _ in range(food.count)]
            things = [
                food for name, food in zip(names, scene.bushes, strict=True) if name == self.thing
            ]
        places = [(int(thing.x), int(thing.y)) for thing in things if thing.energy]
        return min(places, key=lambda place: np.abs(scene.place - place).sum(), default=None)

    def paint(self, surface: Surface, painter: Any, moment: Moment) -> None:
        centre = self.centre(painter, moment.after if moment.blend > 0.5 else moment.before)
        if centre is None:
            where, size = surface.get_rect().move(0, 4).midtop, surface.get_width() / 22
            write(surface, f"no {self.thing} to map", size, "#ffffff", True, midtop=where)
            return
        reach, (width, height) = len(self.actions) // 2, painter.settings.shape
        for (row, column), action in np.ndenumerate(self.actions):
            dx, dy = column - reach, row - reach
            x, y = centre[0] + dx, centre[1] + dy
            if action != NO_ACTION and 0 <= x < width and 0 <= y < height:
                _draw_action(surface, painter.cell_rect(surface, x, y), int(action), dx, dy)


def _draw_action(surface: Surface, cell: Rect, action: int, dx: int, dy: int) -> None:
    """`dx` and `dy` are the cell's offset from the thing."""
    middle, size = Vector2(cell.center), 0.24 * cell.width
    if action == EAT:
        colour, corners = EATS, [middle + Vector2(size, 0).rotate(45 + 90 * k) for k in range(4)]
    else:
        ahead = Vector2(DX[action], DY[action]) * size
        colour = TOWARD if is_toward(dx, dy, action) else AWAY
        corners = [middle + ahead, middle + ahead.rotate(140), middle + ahead.rotate(-140)]
    pygame.draw.polygon(surface, colour, corners)
    pygame.draw.aalines(surface, EDGE, True, corners)

"""The platformer from the side, with a camera that follows the player."""

from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pygame
from pygame import Surface

from socialrl.drawing.base import Keys, Moment, Painter, Pen, sprite
from socialrl.drawing.characters import INK, forager
from socialrl.worlds.platformer import levels as level
from socialrl.worlds.platformer.levels import COLUMNS, FLAG, GONE, ROWS, TILE
from socialrl.worlds.platformer.rules import DIED, FIERY, Platformer


class Scene(NamedTuple):
    tiles: np.ndarray
    bodies: np.ndarray
    player: Any
    hero: Any


def tile_art(pen: Pen, tile: int, is_top: bool) -> None:
    if tile == level.GROUND:
        pen.box("#8a5d3b", 0, 0, 1, 1)
        pen.oval("#7a5032", 0.3, 0.72, 0.1, 0.06)
        pen.oval("#9a6c47", 0.75, 0.45, 0.08, 0.05)
        if is_top:
            pen.box("#58b158", 0, 0, 1, 0.22)
            for x in (0.17, 0.5, 0.83):
                pen.oval("#58b158", x, 0.22, 0.17, 0.11)
    elif tile == level.PIPE:  # A hollow stump.
        pen.box("#6d4c35", 0, 0, 1, 1)
        for x in (0.2, 0.65):
            pen.box("#573b28", x, 0, 0.08, 1)
        if is_top:
            pen.box("#d9b27c", 0, 0, 1, 0.2)
    elif tile == level.COIN:
        pen.oval("#c98a12", 0.5, 0.5, 0.27)
        pen.oval("#ffd23f", 0.5, 0.5, 0.21)
        pen.oval("#fff3b8", 0.43, 0.42, 0.06)
    else:
        edge, face = {level.BRICK: ("#66707f", "#98a2b1"), level.SPENT: ("#5d4a3a", "#7c6753")}.get(
            tile, ("#8a5a22", "#d9a04e")
        )
        pen.box(edge, 0, 0, 1, 1, 0.12)
        pen.box(face, 0.07, 0.07, 0.86, 0.86, 0.08)
        if tile in (level.COIN_BLOCK, level.POWER_BLOCK):
            pen.shape("#fff3b8", (0.5, 0.22), (0.74, 0.5), (0.5, 0.78), (0.26, 0.5))


def body_art(pen: Pen, kind: int, stride: int) -> None:
    """Faces right."""
    if kind == level.WALKER:  # A beetle.
        for x in (0.22, 0.42, 0.62):
            pen.box(INK, x + 0.06 * stride, 0.8, 0.07, 0.2, 0.03)
        pen.oval(INK, 0.8, 0.68, 0.18)
        pen.oval("#7a3fb0", 0.43, 0.58, 0.39, 0.3)
        pen.oval("#b58ae0", 0.35, 0.44, 0.15, 0.07)
        pen.oval("white", 0.87, 0.63, 0.06)
    elif kind == level.PLANT:  # A thistle.
        pen.box("#2f8f4a", 0.46, 0.4, 0.08, 0.6)
        for side in (-1, 1):
            pen.shape("#2f8f4a", (0.5, 0.9), (0.5 + side * 0.3, 0.6), (0.5, 0.74))
        for x in (0.2, 0.35, 0.5, 0.65, 0.8):
            pen.shape("#d6338a", (0.38, 0.42), (x, abs(x - 0.5) / 2), (0.62, 0.42))
        pen.oval("#1f6b3a", 0.5, 0.44, 0.17, 0.13)
    elif kind == level.MUSHROOM:
        pen.box("#f7ead0", 0.38, 0.55, 0.24, 0.45, 0.08)
        pen.oval("#a8642a", 0.5, 0.5, 0.4, 0.2)
    elif kind == level.FLOWER:
        pen.box("#2f8f4a", 0.46, 0.5, 0.08, 0.5)
        for x, y in ((0.3, 0.4), (0.7, 0.4), (0.5, 0.2), (0.5, 0.6)):
            pen.oval("#ff7a2f", x, y, 0.16)
        pen.oval("#ffd23f", 0.5, 0.4, 0.13)
    else:
        pen.oval("#ff5a1f", 0.5, 0.72, 0.26)
        pen.oval("#ffd23f", 0.54, 0.72, 0.14)


def flag_art(pen: Pen) -> None:
    pen.box("#f4f1e8", 0.48, 0, 0.03, 1)
    pen.shape("#d9472b", (0.51, 0.02), (0.9, 0.14), (0.51, 0.27))


@lru_cache(maxsize=4)
def backdrop(width: int, height: int) -> Surface:
    """Sky and far hills, which repeat from side to side."""
    x, y = np.meshgrid(
        np.linspace(0, 2 * np.pi, width, endpoint=False), np.linspace(0, 1, height), indexing="ij"
    )
    colours = (1 - y[..., None]) * (140, 200, 240) + y[..., None] * (228, 244, 250)
    for ridge, colour in (
        (0.55 + 0.08 * np.sin(2 * x) + 0.04 * np.sin(5 * x), (176, 214, 206)),
        (0.7 + 0.06 * np.cos(3 * x), (150, 200, 170)),
    ):
        cover = np.clip((y - ridge) * height, 0, 1)[..., None]
        colours += cover * (colour - colours)
    return pygame.surfarray.make_surface(colours.astype(np.uint8))


class PlatformerPainter(Painter):
    aspect = 1.4
    turns_per_second = 24
    turn_based = False
    controls = "left and right move   up jumps   space runs and fires"

    def capture(self, world: Platformer) -> Scene:
        bodies = np.concatenate([world.enemies, world.items, world.fireballs])
        return Scene(world.tiles.copy(), bodies, deepcopy(world.player), deepcopy(world.hero))

    def gauge(self, moment: Moment) -> tuple[str, float]:
        return f"coins {moment.before.hero['coins']}", moment.before.player["x"] / (FLAG * TILE)

    def action_for(self, held: Keys) -> int:
        direction = 2 if held(pygame.K_RIGHT) else int(held(pygame.K_LEFT))
        return direction + 3 * held(pygame.K_UP) + 6 * held(pygame.K_SPACE)

    def paint(self, surface: Surface, moment: Moment) -> None:
        before, after, (width, height) = moment.before, moment.after, surface.get_size()
        size = -(-height // ROWS)
        zoom, top = size / TILE, height - ROWS * size
        x, y = (moment.mix(before.player[axis], after.player[axis]) * zoom for axis in "xy")
        camera = round(min(max(0, x - 0.4 * width), COLUMNS * size - width))
        for repeat in (0, width):
            surface.blit(backdrop(width, height), (repeat - camera // 4 % width, 0))

        def stand(image: Surface, x: float, y: float) -> None:
            surface.blit(image, image.get_rect(midbottom=(x - camera, y + top)))

        stand(
            sprite(flag_art, 4 * size),
            FLAG * size,
            size * before.tiles[FLAG].tolist().index(level.GROUND),
        )
        stride = int(before.hero["tick"] // 3 % 2)
        for k in np.flatnonzero(
            (before.bodies["kind"] != GONE) & (abs(before.bodies["x"] * zoom - x) < width)
        ):
            was, now = before.bodies[k], after.bodies[k]
            now = now if abs(now["x"] - was["x"]) < TILE else was  # Its place may have been reused.
            tall = 22 if was["kind"] == level.PLANT else TILE
            sunk = tall - was["height"] if was["kind"] == level.PLANT else 0
            image = sprite(
                body_art, round(tall * zoom), int(was["kind"]), stride, flipped=bool(was["vx"] < 0)
            )
            stand(
                image,
                moment.mix(was["x"], now["x"]) * zoom,
                (moment.mix(was["y"], now["y"]) + sunk) * zoom,
            )
        first = max(0, camera // size)
        shown = before.tiles[first : first + width // size + 2]
        for column, row in np.argwhere((shown != level.AIR) & (shown != level.HIDDEN)).tolist():
            tile = int(shown[column, row])
            image = sprite(tile_art, size, tile, bool(shown[column, row - 1] != tile))
            surface.blit(image, ((first + column) * size - camera, top + row * size))

        hero = before.hero
        if not hero["safe"] or stride:
            mood = "spent" if moment.outcome == DIED and moment.blend > 0.5 else "calm"
            coat = "#ff7a2f" if hero["power"] == FIERY else "#2f6fde"
            tall = round((before.player["height"] + 5) * zoom)
            walking = int(stride and before.player["vx"] != 0)
            stand(
                sprite(forager, tall, mood, coat, walking, flipped=bool(hero["facing"] < 0)), x, y
            )

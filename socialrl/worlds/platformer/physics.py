"""Moving bodies through tiles. Distances are pixels and times are ticks."""

import math

import numpy as np

from socialrl.compiled import inline, kernel
from socialrl.worlds.platformer.levels import COLUMNS, GROUND, HIDDEN, ROWS, TILE, Body

HALF_WIDTH = 4.0
SKIN = 0.01  # Keeps a body that rests against a tile out of that tile.


@inline
def cell(pixels: float) -> int:
    return math.floor(pixels / TILE)


@inline
def tile_at(tiles: np.ndarray, column: int, row: int) -> int:
    """The level is walled at both ends and below, and open to the sky."""
    if column < 0 or column >= COLUMNS or row >= ROWS:
        return GROUND
    return tiles[column, row] if row >= 0 else 0


@inline
def in_wall(tiles: np.ndarray, x: float, y: float, height: float) -> bool:
    for column in range(cell(x - HALF_WIDTH), cell(x + HALF_WIDTH - SKIN) + 1):
        for row in range(cell(y - height), cell(y - SKIN) + 1):
            if tile_at(tiles, column, row) >= GROUND:
                return True
    return False


@kernel
def travel(tiles: np.ndarray, body: Body) -> tuple[bool, int]:
    """Move for a tick, then fall. Returns (stopped by a wall, column of a block its head hit).

    No speed reaches a tile per tick, so nothing can pass through one.
    """
    blocked, bumped = in_wall(tiles, body.x + body.vx, body.y, body.height), -1
    if not blocked:
        body.x += body.vx
    elif body.vx > 0:
        body.x = max(body.x, cell(body.x + body.vx + HALF_WIDTH) * TILE - HALF_WIDTH)
    else:
        body.x = min(body.x, (cell(body.x + body.vx - HALF_WIDTH) + 1) * TILE + HALF_WIDTH)

    y = body.y + min(body.vy, TILE - 1.0)
    row = cell(y - body.height)
    if row < cell(body.y - body.height):
        for x in (body.x - HALF_WIDTH, body.x + HALF_WIDTH - SKIN, body.x):
            bumped = cell(x) if tile_at(tiles, cell(x), row) >= HIDDEN else bumped
    body.grounded = body.vy > 0 and in_wall(tiles, body.x, y, body.height)
    if bumped >= 0:
        y, body.vy = (row + 1) * TILE + body.height, 0.0
    elif body.grounded:
        y, body.vy = cell(y - SKIN) * TILE, 0.0
    body.y, body.vy = y, 0.85 * body.vy + 3
    return blocked, bumped


@inline
def touching(a: Body, b: Body) -> bool:
    return abs(a.x - b.x) < 2 * HALF_WIDTH + 2 and a.y > b.y - b.height and b.y > a.y - a.height

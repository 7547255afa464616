"""The platformer's levels: a million of them, each built from its number.

A level is a row of stretches (flats, hills and pipes) with no pits. No wall is higher than
three tiles and a jump clears four, so every level can be finished.
"""

import numpy as np

from socialrl.compiled import Dice, Record, inline, kernel

LEVELS = 1_000_000
COLUMNS, ROWS, TILE = 256, 15, 16
FLAG = COLUMNS - 6  # The column to reach.
MAX_ENEMIES = 24

# Tiles from GROUND on are solid. A hidden block is solid only to a head that bumps it.
AIR, COIN, HIDDEN, GROUND, PIPE, BRICK, COIN_BLOCK, POWER_BLOCK, SPENT = range(9)
GONE, WALKER, PLANT, MUSHROOM, FLOWER, FIREBALL, PLAYER = range(7)


class Body(Record):
    """Anything that moves. (x, y) is the middle of its feet, in pixels, with y pointing down."""

    kind: int
    x: float
    y: float
    vx: float
    vy: float
    height: float
    grounded: bool
    clock: int


@inline
def spawn(bodies: np.ndarray, kind: int, x: float, y: float, vx: float) -> None:
    """Put a body in the first free place, if there is one."""
    for body in bodies:
        if body.kind == GONE:
            body.kind, body.x, body.y, body.vx, body.vy = kind, x, y, vx, 0.0
            body.height, body.grounded, body.clock = 12.0, False, 0
            return


@inline
def _fill(tiles: np.ndarray, left: int, right: int, top: int, bottom: int, tile: int) -> None:
    for column in range(left, right):
        for row in range(top, bottom):
            tiles[column, row] = tile


@inline
def _furnish(
    tiles: np.ndarray, enemies: np.ndarray, left: int, right: int, floor: int, dice: Dice
) -> None:
    """Blocks and walkers, kept two tiles clear of the stretch's ends."""
    has_blocks = dice.random() < 0.5
    for column in range(left + 2, right - 2):
        if has_blocks:
            choices = (BRICK, BRICK, BRICK, COIN_BLOCK, COIN_BLOCK, COIN_BLOCK, POWER_BLOCK, HIDDEN)
            tiles[column, floor - 4] = choices[dice.below(len(choices))]
        if dice.random() < 0.07:
            spawn(enemies, WALKER, (column + 0.5) * TILE, float(floor * TILE), -1.75)


@kernel
def build_level(tiles: np.ndarray, enemies: np.ndarray, dice: Dice) -> int:
    """Fill `tiles[column, row]` and `enemies`; return the floor's row at the start."""
    _fill(tiles, 0, COLUMNS, 0, ROWS, AIR)
    for enemy in enemies:
        enemy.kind = GONE
    first_floor = floor = ROWS - 1 - dice.below(3)
    left = 12
    _fill(tiles, 0, left, floor, ROWS, GROUND)
    while left < FLAG - 14:
        right, roll = left + 7 + dice.below(6), dice.random()
        if roll < 0.35:
            floor = min(ROWS - 1, max(ROWS - 6, floor + (-2, -1, 1, 2)[dice.below(4)]))
        _fill(tiles, left, right, floor, ROWS, GROUND)
        if roll < 0.75:
            _furnish(tiles, enemies, left, right, floor, dice)
        else:
            column = left + 2 + dice.below(right - left - 5)
            top = floor - 2 - dice.below(2)
            _fill(tiles, column, column + 2, top, floor, PIPE)
            _fill(tiles, column - 1, column + 2, top - 2, top, COIN)
            if dice.random() < 0.4:
                spawn(enemies, PLANT, (column + 1.0) * TILE, float(top * TILE), 0.0)
        # Nothing else rewards progress: at a discount of 0.9, a learner cannot see the flag.
        for column in range(left, right):
            row = floor - 1 - dice.below(3)
            if dice.random() < 0.5 and tiles[column, row] == AIR:
                tiles[column, row] = COIN
        left = right
    _fill(tiles, left, COLUMNS, floor, ROWS, GROUND)
    return first_floor

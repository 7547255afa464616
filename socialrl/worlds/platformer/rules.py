"""A side-scroller of our own, which stands in for the Mario benchmark of Wang and Taylor (2019).

Actions: a direction (none, left, right) + 3 x jump + 6 x run-and-fire, one for each tick.
Observation: 27 features of the player's state, nearby enemies and the column ahead.
Rewards: for coins, power-ups, hidden blocks, stomps and the flag; against hits and dying.
Ending: the flag or death (true endings), or the time limit, which is punished like death.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, inline, kernel, part_like
from socialrl.worlds.base import PLAYING, World
from socialrl.worlds.platformer.levels import (
    AIR,
    BRICK,
    COIN,
    COIN_BLOCK,
    FIREBALL,
    FLAG,
    FLOWER,
    GONE,
    GROUND,
    HIDDEN,
    LEVELS,
    MUSHROOM,
    PLANT,
    PLAYER,
    POWER_BLOCK,
    SPENT,
    TILE,
    WALKER,
    Body,
    build_level,
    spawn,
)
from socialrl.worlds.platformer.physics import SKIN, cell, in_wall, tile_at, touching, travel

SMALL, LARGE, FIERY = range(3)
WON, DIED, TIMED_OUT = 1, 2, 3
VIEW = 10  # Tiles. Enemies further off are neither seen nor moved.
NEAR, MID, AHEAD, NEAREST = 5, 13, 21, 25  # Where each group of features starts.


class Hero(Record):
    power: int
    facing: int
    lift: int  # Ticks for which holding the key still raises a jump.
    may_jump: bool
    may_fire: bool
    safe: int  # Ticks of safety after a hit.
    coins: int
    tick: int


class Payoffs(Record):
    win: float
    death: float
    hurt: float
    stomp: float
    coin: float
    mushroom: float
    flower: float
    hidden_block: float


@part_like(World)
class Platformer(NamedTuple):
    ticks: int
    rightward: int  # Where the "right" key leads: 1, or -1 with swapped controls.
    payoffs: Payoffs
    hero: Hero
    player: Body
    tiles: np.ndarray
    enemies: np.ndarray
    items: np.ndarray
    fireballs: np.ndarray
    dice: Dice

    @kernel
    def reset(self, seed: int) -> int:
        hero, player = self.hero, self.player
        self.dice.reseed(seed % LEVELS)
        floor = build_level(self.tiles, self.enemies, self.dice)
        for bodies in (self.items, self.fireballs):
            for body in bodies:
                body.kind = GONE
        player.kind, player.x, player.y = PLAYER, 2.5 * TILE, floor * TILE
        player.vx, player.vy, player.grounded = 0.0, 3.0, True
        hero.facing, hero.lift, hero.safe, hero.coins, hero.tick = 1, 0, 0, 0, 0
        hero.may_jump = hero.may_fire = True
        self.dice.reseed(seed ^ LEVELS)  # The size is no part of the level.
        self.resize(self.dice.below(3))
        return hero.power

    @kernel
    def step(self, action: int) -> tuple[float, int, bool]:
        hero = self.hero
        hero.tick += 1
        hero.safe = max(0, hero.safe - 1)
        feet_before = self.player.y
        direction = (0, -1, 1)[action % 3] * self.rightward
        reward = self.steer(direction, action // 3 % 2 == 1, action >= 6)
        reward += self.collect()
        self.move_fireballs()
        for enemy in self.enemies:
            if enemy.kind == GONE or abs(enemy.x - self.player.x) > (VIEW + 1) * TILE:
                continue
            self.move_enemy(enemy)
            if not (enemy.height > 0 and touching(self.player, enemy)):
                continue
            is_from_above = feet_before < min(self.player.y, enemy.y - enemy.height / 2)
            if enemy.kind == WALKER and is_from_above:
                enemy.kind, self.player.vy, hero.lift = GONE, -10.0, 0
                reward += self.payoffs.stomp
            elif not hero.safe:
                if hero.power == SMALL:
                    return reward + self.payoffs.death, DIED, True
                self.resize(hero.power - 1)
                hero.safe = 32
                reward += self.payoffs.hurt
        if self.player.x >= FLAG * TILE:
            return reward + self.payoffs.win, WON, True
        if hero.tick == self.ticks:
            return reward + self.payoffs.death, TIMED_OUT, False
        return reward, PLAYING, False

    def resize(self, power: int) -> None:
        player = self.player
        self.hero.power, player.height = power, 12.0 if power == SMALL else 24.0
        if in_wall(self.tiles, player.x, player.y, player.height):  # Grew into a block overhead.
            player.y = (cell(player.y - player.height) + 1) * TILE + player.height

    @kernel
    def steer(self, direction: int, jump: bool, run: bool) -> float:
        hero, player = self.hero, self.player
        hero.facing = direction or hero.facing
        player.vx += direction * (1.2 if run else 0.6)
        if jump and hero.may_jump:
            hero.lift = 8
        if jump and hero.lift:
            player.vy = -1.9 * min(hero.lift, 7)
        hero.lift = max(0, hero.lift - 1) if jump else 0
        if run and self.can_fire():
            spawn(self.fireballs, FIREBALL, player.x, player.y - 10, 8.0 * hero.facing)

        blocked, bumped = travel(self.tiles, player)
        player.vx = 0.0 if blocked or abs(player.vx) < 0.5 else 0.89 * player.vx
        # A key must be let go before it works again.
        hero.may_jump, hero.may_fire = player.grounded and not jump, not run
        if bumped < 0:
            return 0.0
        hero.lift = 0
        return self.bump(bumped, cell(player.y - player.height) - 1)

    def can_fire(self) -> bool:
        spare = self.fireballs[0].kind == GONE or self.fireballs[1].kind == GONE
        return self.hero.power == FIERY and self.hero.may_fire and spare

    def bump(self, column: int, row: int) -> float:
        tile, small = self.tiles[column, row], self.hero.power == SMALL
        if tile == BRICK and not small:
            self.tiles[column, row] = AIR
        if tile != HIDDEN and tile != COIN_BLOCK and tile != POWER_BLOCK:
            return 0.0
        self.tiles[column, row] = SPENT
        if tile == POWER_BLOCK:
            x, y = (column + 0.5) * TILE, float(row * TILE)
            spawn(self.items, MUSHROOM if small else FLOWER, x, y, 1.75 if small else 0.0)
            return 0.0
        self.hero.coins += tile == COIN_BLOCK
        return self.payoffs.coin if tile == COIN_BLOCK else self.payoffs.hidden_block

    @kernel
    def collect(self) -> float:
        hero, player, reward = self.hero, self.player, 0.0
        for row in range(cell(player.y - player.height), cell(player.y - SKIN) + 1):
            if tile_at(self.tiles, cell(player.x), row) == COIN:
                self.tiles[cell(player.x), row] = AIR
                hero.coins += 1
                reward += self.payoffs.coin
        for item in self.items:
            if item.kind == GONE:
                continue
            self.wander(item)
            if touching(player, item):
                flower = item.kind == FLOWER
                reward += self.payoffs.flower if flower else self.payoffs.mushroom
                self.resize(min(FIERY, hero.power + 1) if flower else max(LARGE, hero.power))
                item.kind = GONE
            elif abs(item.x - player.x) > 2 * VIEW * TILE:
                item.kind = GONE
        return reward

    def wander(self, body: Body) -> None:
        if travel(self.tiles, body)[0]:
            body.vx = -body.vx

    def move_enemy(self, enemy: Body) -> None:
        if enemy.kind == PLANT:
            # It rises, waits and sinks every three seconds, but not under the player's feet.
            if enemy.clock or abs(enemy.x - self.player.x) > 1.5 * TILE:
                enemy.clock = (enemy.clock + 1) % 72
            enemy.height = max(0.0, min(22.0, 2.0 * enemy.clock, 2.0 * (36 - enemy.clock)))
        else:
            self.wander(enemy)

    @kernel
    def move_fireballs(self) -> None:
        for ball in self.fireballs:
            if ball.kind == GONE:
                continue
            if travel(self.tiles, ball)[0] or abs(ball.x - self.player.x) > VIEW * TILE:
                ball.kind = GONE
            if ball.grounded:
                ball.vy = -10.0
            for enemy in self.enemies:
                if (
                    ball.kind != GONE
                    and enemy.kind != GONE
                    and enemy.height > 0
                    and touching(ball, enemy)
                ):
                    enemy.kind = ball.kind = GONE

    def observe(self, seen: np.ndarray) -> None:
        self.observe_from(0, 0, seen)

    @kernel
    def observe_from(self, dx: int, dy: int, seen: np.ndarray) -> bool:
        hero, player = self.hero, self.player
        column, row = cell(player.x) + dx, cell(player.y - SKIN) + dy
        seen[0], seen[1], seen[2] = hero.may_jump, player.grounded, self.can_fire()
        seen[3], seen[4] = _sign(player.vx), 0 if player.grounded else _sign(player.vy)
        for feature in range(NEAR, AHEAD):
            seen[feature] = 0
        for up in range(4):
            seen[AHEAD + up] = tile_at(self.tiles, column + 1, row - up) >= GROUND
        seen[NEAREST] = seen[NEAREST + 1] = VIEW + 1
        least = np.inf
        for enemy in self.enemies:
            if enemy.kind == GONE or abs(cell(enemy.x) - column) > VIEW or enemy.height == 0:
                continue
            x, y = cell(enemy.x) - column, cell(enemy.y - SKIN) - row
            if abs(y) <= VIEW and x * x + y * y < least:
                least, seen[NEAREST], seen[NEAREST + 1] = x * x + y * y, x, y
            reach = max(abs(x), abs(y))
            if reach and reach <= 3:
                compass = 3 * _sign(y) + _sign(x) + 4
                seen[(NEAR if reach == 1 else MID) + compass - (compass > 4)] = 1
        return tile_at(self.tiles, column, row) < GROUND


@inline
def _sign(value: float) -> int:
    return int(value > 0) - int(value < 0)

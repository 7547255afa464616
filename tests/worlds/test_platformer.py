import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import observation

from socialrl.worlds.platformer import PlatformerSettings
from socialrl.worlds.platformer import levels as level
from socialrl.worlds.platformer.levels import LEVELS, TILE
from socialrl.worlds.platformer.rules import DIED, FIERY, LARGE, SMALL, TIMED_OUT, WON

SETTINGS = PlatformerSettings()
SPACES = SETTINGS.spaces()
WAIT, RIGHT, JUMP, RUN = 0, 2, 3, 6
FLOOR = 13


def flat(power=SMALL, turns=3000):
    world = PlatformerSettings(turns=turns).build()
    world.reset(0)
    world.tiles[:] = level.AIR
    world.tiles[:, FLOOR:] = level.GROUND
    world.enemies["kind"] = level.GONE
    world.player.y = FLOOR * TILE
    world.resize(power)
    return world


def walker(world, dx, vx=-1.75):
    level.spawn(world.enemies, level.WALKER, world.player.x + dx, FLOOR * TILE, vx)


def earned(world, actions):
    return [reward for action in actions if (reward := world.step(action)[0])]


def test_the_interface_is_the_benchmarks():
    assert (len(SPACES.features), len(SPACES.actions)) == (27, 12)
    assert SPACES.actions[RIGHT + JUMP + RUN] == "right+jump+run"


def test_a_held_jump_rises_about_66_pixels_and_a_tap_less():
    def rise(actions):
        world = flat()
        return FLOOR * TILE - min(world.step(action) and world.player.y for action in actions)

    assert rise([JUMP] * 20) == pytest.approx(66.5, abs=1)
    assert rise([JUMP] + [WAIT] * 20) < 40


def test_a_hit_costs_one_size_and_gives_time_to_get_away():
    world = flat(LARGE)
    walker(world, 12, vx=0)
    world.enemies[0].x = world.player.x
    assert earned(world, [WAIT] * 32) == [-42]
    assert world.step(WAIT) == (-512, DIED, True)


def test_landing_on_a_walker_stomps_it():
    world = flat()
    walker(world, 0, vx=0)
    world.player.y -= 50
    assert earned(world, [WAIT] * 12) == [10]
    assert world.enemies[0].kind == level.GONE


def test_fireballs_fly_two_at_a_time_and_kill():
    world = flat(FIERY)
    walker(world, 120)
    earned(world, [RUN, WAIT] * 3)
    assert (world.fireballs["kind"] == level.FIREBALL).all()
    assert observation(world, SPACES)[SPACES.names.index("can shoot")] == 0
    earned(world, [WAIT] * 15)
    assert world.enemies[0].kind == level.GONE


@pytest.mark.parametrize(("tile", "rewards"), [(level.COIN_BLOCK, [16]), (level.HIDDEN, [24])])
def test_a_block_pays_once(tile, rewards):
    world = flat()
    world.tiles[2, FLOOR - 4] = tile
    assert earned(world, ([JUMP] * 8 + [WAIT] * 15) * 2) == rewards


@pytest.mark.parametrize(
    ("power", "item", "reward"), [(SMALL, level.MUSHROOM, 58), (LARGE, level.FLOWER, 64)]
)
def test_a_power_block_holds_the_next_size(power, item, reward):
    world = flat(power)
    world.tiles[2, FLOOR - 4] = level.POWER_BLOCK
    earned(world, [JUMP] * 6)
    assert world.items[0].kind == item
    world.player.x, world.player.y = world.items[0].x, world.items[0].y
    assert (earned(world, [WAIT]), world.hero.power) == ([reward], power + 1)


def test_running_out_of_time_is_punished_but_is_no_true_ending():
    assert flat(turns=1).step(WAIT) == (-512, TIMED_OUT, False)


def test_enemies_and_walls_show_in_the_features():
    world = flat()
    walker(world, 2 * TILE)
    walker(world, -TILE)
    world.tiles[3, FLOOR - 2] = level.BRICK
    seen = {
        name: value
        for name, value in zip(SPACES.names, observation(world, SPACES), strict=True)
        if value
    }
    flags = ["can jump", "on ground", "near enemy left", "mid enemy right", "solid ahead 1"]
    assert seen == dict.fromkeys(flags, 1) | {"enemy x": -1}


def test_the_level_depends_on_its_number_alone():
    first, second = SETTINGS.build(), SETTINGS.build()
    first.reset(5)
    sizes = {second.reset(5 + k * LEVELS) for k in range(20)}
    assert (first.tiles == second.tiles).all() and sizes == {SMALL, LARGE, FIERY}
    second.reset(6)
    assert (first.tiles != second.tiles).any()


USED = SETTINGS.build()
keys = st.lists(
    st.tuples(st.sampled_from([*range(12), 2, 5, 8, 8, 11, 11]), st.integers(1, 12)),
    min_size=60,
    max_size=60,
)


@given(st.integers(0, 2**63 - 1), keys)
def test_no_one_enters_a_wall_and_the_same_keys_give_the_same_game(seed, held):
    world = SETTINGS.build()
    assert world.reset(seed) == USED.reset(seed)
    for action in np.repeat(*zip(*held, strict=True)):
        result = world.step(action)
        assert USED.step(action) == result and USED.player.tolist() == world.player.tolist()
        x, y, height = world.player.x, world.player.y, world.player.height
        rows = slice(max(0, int((y - height + 0.02) // TILE)), max(0, int((y - 0.02) // TILE) + 1))
        assert (
            x >= 4
            and (
                world.tiles[int((x - 3.98) // TILE) : int((x + 3.98) // TILE) + 1, rows]
                < level.GROUND
            ).all()
        )
        if result[1]:
            break


def test_a_player_that_runs_and_jumps_finishes_every_level():
    from benchmarks.levels import attempts_needed

    world = SETTINGS.build()
    assert all(attempts_needed(world, seed) > 0 for seed in range(0, LEVELS, 2000))
    assert world.step(WAIT)[1] == WON


def test_swapped_controls_trade_left_for_right():
    usual, swapped = (PlatformerSettings(swapped_controls=swap).build() for swap in (False, True))
    usual.reset(4), swapped.reset(4)
    for action in np.random.default_rng(0).integers(12, size=40):
        mirrored = action - action % 3 + (0, 2, 1)[action % 3]
        assert usual.step(action) == swapped.step(mirrored)
        assert usual.player.tolist() == swapped.player.tolist()

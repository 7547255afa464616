import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import observation

from socialrl.worlds.bushes import (
    DOWN,
    EAT,
    EATEN,
    LEFT,
    RIGHT,
    STARVED,
    SURVIVED,
    UP,
    BushSettings,
)
from socialrl.worlds.encoding import Encoder


def from_map(picture, **changes):
    rows = picture.split()
    places = {
        mark: [(x, y) for y, row in enumerate(rows) for x, at in enumerate(row) if at == mark]
        for mark in "FBW"
    }
    table = {
        "size": len(rows),
        "bushes": len(places["B"]),
        "wolves": len(places["W"]),
        "wolf_chance": 1,
        "start_energy": 20,
    }
    settings = BushSettings(**table | changes)
    world = settings.build()
    world.reset(0)
    world.forager.x, world.forager.y = places["F"][0]
    for things, mark in ((world.bushes, "B"), (world.wolves, "W")):
        for thing, place in zip(things, places[mark], strict=True):
            thing.x, thing.y = place
    return world, settings


def test_a_bite_moves_energy_until_the_bush_is_empty():
    world, settings = from_map("FB. ... ...", bush_energy=15)
    assert [world.step(EAT)[0] for _ in range(3)] == [settings.rewards.eat] * 2 + [0]
    assert (world.forager.energy, world.bushes[0].energy) == (20 + 15 - 3, 0)


def test_a_diagonal_bush_is_out_of_reach():
    world, _ = from_map("F.. .B. ...")
    assert world.step(EAT) == (0, 0, False)


@pytest.mark.parametrize("action", [UP, DOWN, LEFT, RIGHT])
def test_walls_bushes_and_wolves_block(action):
    world, _ = from_map("FB. W.. ...", hunting=0)
    world.step(action)
    assert (world.forager.x, world.forager.y, world.forager.energy) == (0, 0, 19)


def test_a_hunting_wolf_closes_in():
    world, settings = from_map("F.W ... ...", hunting=1)
    assert world.step(EAT) == (0, 0, False)
    assert world.step(EAT) == (settings.rewards.eaten, EATEN, True)


def test_with_no_food_a_test_game_lasts_fifteen_turns():
    world, settings = from_map("F.. ... ...", start_energy=15)
    assert [world.step(UP) for _ in range(15)] == [(0, 0, False)] * 14 + [
        (settings.rewards.starve, STARVED, True)
    ]


def test_the_last_turn_is_a_true_ending():
    world, settings = from_map("F.. ... ...", turns=1)
    assert world.step(UP) == (settings.rewards.survive, SURVIVED, True)


def test_the_network_sees_181_numbers():
    world, settings = from_map(
        "F.B....... " + ".......... " * 2 + ".W........ " + ".......... " * 5 + ".........B"
    )
    inputs = Encoder.new(settings.spaces()).dense(observation(world, settings.spaces()))
    expected = np.zeros(181)
    expected[[4 * 9 + 6, 81 + 7 * 9 + 5, 162 + 3, 171 + 3, 180]] = 1, 1, 1, 1, 0.8
    np.testing.assert_allclose(inputs, expected)


worlds = st.builds(
    BushSettings,
    size=st.integers(3, 12),
    bushes=st.integers(0, 4),
    wolves=st.integers(0, 3),
    sight=st.integers(1, 6),
    hunting=st.floats(0, 1),
    bite=st.integers(1, 60),
    action_cost=st.integers(0, 3),
)


@given(
    worlds,
    st.integers(0, 2**63 - 1),
    st.lists(st.sampled_from([0, 1, 2, 3, 4, 4]), min_size=50, max_size=50),
)
def test_the_rules_hold_in_any_game(settings, seed, actions):
    world, spaces = settings.build(), settings.spaces()
    world.reset(seed)
    forager = world.forager
    for action in actions:
        energy, food = int(forager.energy), world.bushes["energy"].sum()
        _, outcome, _ = world.step(action)
        eaten = food - world.bushes["energy"].sum()
        assert 0 <= eaten <= settings.bite * (action == EAT)
        assert forager.energy == np.clip(
            energy + eaten - settings.action_cost, 0, settings.max_energy
        )

        wolves = [wolf for wolf in world.wolves if wolf.energy]
        places = [(thing.x, thing.y) for thing in (forager, *world.bushes, *wolves)]
        assert len(set(places)) == len(places) - (outcome == EATEN)
        assert all(0 <= x < settings.size and 0 <= y < settings.size for x, y in places)

        seen = dict(zip(spaces.names, observation(world, spaces).tolist(), strict=True))
        for name, things in (("bush", world.bushes), ("wolf", world.wolves)):
            offsets = [
                (thing.x - forager.x, thing.y - forager.y) for thing in things if thing.energy
            ]
            visible = [offset for offset in offsets if max(map(abs, offset)) <= settings.sight]
            shown = [
                (seen[f"{name} {n} x"], seen[f"{name} {n} y"]) for n in range(1, len(things) + 1)
            ]
            assert sorted(shown[: len(visible)]) == sorted(visible)
            assert set(shown[len(visible) :]) <= {(settings.sight + 1,) * 2}
            distances = [abs(x) + abs(y) for x, y in shown]
            assert distances == sorted(distances)
        assert all(f.low <= seen[f.name] <= f.high for f in spaces.features)
        if outcome:
            break
    assert outcome


def test_starts_are_spread_as_the_settings_say():
    world = BushSettings().build()
    starts = np.array(
        [(world.reset(seed), world.forager.energy, world.forager.x) for seed in range(4000)]
    )
    assert starts.mean(0) == pytest.approx([0.5, 57.5, 4.5], rel=0.04)
    assert (starts[:, 1].min(), starts[:, 1].max()) == (15, 100)

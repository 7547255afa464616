"""Further foods, walls and measures: worked cases, then rules that hold in any game."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import observation

from socialrl.errors import BadInput
from socialrl.worlds.bushes import DOWN, DX, DY, EAT, EATEN, LEFT, RIGHT, UP, BushSettings
from socialrl.worlds.encoding import Encoder


def start(layout, **changes):
    table = {"layout": layout, "start_energy": 50, "wolf_chance": 1}
    table |= {key: 0 for key, letter in (("bushes", "B"), ("wolves", "W")) if letter not in layout}
    world = BushSettings(**table | changes).build()
    world.reset(0)
    return world


def rewards(world, *actions):
    return [world.step(action)[0] for action in actions]


def test_poison_takes_energy_and_pays_less_than_nothing():
    world = start("FT.", foods={"toadstool": {"poisonous": True, "bite": 20}})
    assert (rewards(world, EAT), world.forager.energy) == ([-1], 50 - 20 - 1)


def test_a_shell_yields_only_to_eats_in_a_row():
    world = start("FN.", foods={"nut": {"tries": 3, "reward": 5}})
    assert rewards(world, EAT, EAT, UP, EAT, EAT) == [0] * 5
    assert world.forager.energy == 45
    assert rewards(world, EAT, EAT, EAT, EAT) == [5, 0, 0, 5]


def test_an_emptied_food_can_be_crossed_and_grows_back_once_its_cell_is_free():
    world = start("FP.", foods={"plum": {"energy": 10, "regrowth": 2}})
    assert rewards(world, EAT, RIGHT, EAT, EAT) == [1, 0, 0, 0]
    assert rewards(world, RIGHT, EAT, EAT, EAT, EAT) == [0, 1, 0, 0, 1]
    assert world.forager.x == 2


def test_an_emptied_bush_blocks_and_grows_back():
    world = start("FB.", bush_energy=10, bush_regrowth=2)
    assert (rewards(world, EAT, RIGHT, EAT, EAT), world.forager.x) == ([1, 0, 0, 1], 0)


def test_a_wolf_takes_the_shortest_way_round_a_wall():
    world = start("F#W\n.#.\n.#.\n...", hunting=1)
    assert [world.step(UP)[1] for _ in range(8)] == [0] * 7 + [EATEN]


def test_a_seed_deals_the_rest_alike_with_a_further_food_and_without():
    plain, richer = BushSettings().build(), BushSettings(foods={"plum": {"count": 3}}).build()
    for seed in range(20):
        assert plain.reset(seed) == richer.reset(seed)
        assert plain.forager == richer.forager
        assert (plain.wolves == richer.wolves).all() and (plain.bushes == richer.bushes[:2]).all()


def test_a_kind_has_one_map_whatever_its_count_and_wherever_it_is_declared():
    none, many = (BushSettings(foods={"plum": {"count": count}}) for count in (0, 4))
    assert Encoder.new(none.spaces()).inputs == Encoder.new(many.spaces()).inputs == 181 + 81
    worlds = [BushSettings(), many, BushSettings(foods={"nut": {}}, layout="..#\n...\n...")]
    shared = worlds[0].spaces_with(worlds)
    assert shared.measures[:4] == ("bites", "bites:bush", "bites:nut", "bites:plum")
    for settings in worlds:
        assert settings.spaces_with(worlds).features == shared.features
        own, roomy = settings.build(), settings.build_for(shared)
        assert own.reset(1) == roomy.reset(1)
        seen = dict(zip(shared.names, observation(roomy, shared), strict=True))
        expected = observation(own, settings.spaces()).tolist()
        assert [seen.pop(name) for name in settings.spaces().names] == expected
        assert all(value == (5 if name[-2:] in (" x", " y") else 0) for name, value in seen.items())


@pytest.mark.parametrize("thing", ["bush", "wolf", "plum"])
def test_a_scene_is_what_the_world_would_show(thing):
    rows = [["."] * 11 for _ in range(11)]
    rows[5][5], rows[4][7] = "F", thing[0].upper()
    settings = BushSettings(
        layout=["".join(row) for row in rows],
        bushes=int(thing == "bush"),
        wolves=int(thing == "wolf"),
        foods={"plum": {"count": int(thing == "plum")}},
        wolf_chance=1,
        start_energy=25,
        wall_slots=3,
    )
    world, spaces = settings.build(), settings.spaces()
    world.reset(0)
    assert (settings.scene(spaces, thing, 2, -1, 0.75) == observation(world, spaces)).all()
    with pytest.raises(BadInput, match="Did you mean 'plum'"):
        settings.scene(spaces, "plums", 1, 0, 0)


foods = st.fixed_dictionaries(
    {
        "count": st.integers(0, 3),
        "energy": st.integers(1, 20),
        "bite": st.integers(1, 20),
        "poisonous": st.booleans(),
        "reward": st.integers(-3, 3),
        "tries": st.integers(1, 3),
        "regrowth": st.integers(0, 4),
    }
)
LAYOUTS = ["", "f..#..\n.#.#..\n.#...f\n...##.", "F#...\n.#.#.\n.#.#.\n...#."]
worlds = st.builds(
    BushSettings,
    size=st.integers(4, 7),
    layout=st.sampled_from(LAYOUTS),
    foods=st.dictionaries(st.sampled_from(["plum", "nut"]), foods),
    bushes=st.integers(0, 2),
    bush_energy=st.integers(1, 20),
    bush_regrowth=st.integers(0, 4),
    wolves=st.integers(0, 2),
    hunting=st.sampled_from([0, 0.1, 0.5]),
    sight=st.integers(1, 4),
)
seeds = st.integers(0, 2**32)


def random_actions(seed):
    """Often the same again, as it takes to open a shell."""
    rng = np.random.default_rng(seed)
    return np.repeat(rng.choice([UP, DOWN, LEFT, RIGHT, EAT, EAT], 50), rng.integers(1, 4, 50))


def offsets(world, things):
    return [(thing.x - world.forager.x, thing.y - world.forager.y) for thing in things]


def length(offset):
    return abs(offset[0]) + abs(offset[1])


@given(worlds, seeds)
def test_bites_and_regrowth_follow_the_settings(settings, seed):
    world = settings.build()
    world.reset(seed)
    kinds = [food for food in settings.all_foods().values() for _ in range(food.count)]
    endings = [0, settings.rewards.survive, settings.rewards.eaten, settings.rewards.starve]
    left, due, tries = [kind.energy for kind in kinds], {}, []
    for turn, action in enumerate(random_actions(seed), 1):
        beside = [length(offset) == 1 for offset in offsets(world, world.bushes)]
        target = next((n for n, near in enumerate(beside) if near and left[n]), None)
        tries = [n for n in tries if n == target] + [target] if action == EAT else []
        energy, paid = world.forager.energy - settings.action_cost, 0
        if target is not None and len(tries) == (kind := kinds[target]).tries:
            bite, paid, tries = min(kind.bite, left[target]), kind.reward, []
            energy += -bite if kind.poisonous else bite
            left[target] -= bite
            if not left[target] and kind.regrowth:
                due[target] = turn + kind.regrowth
        wolves = [(wolf.x, wolf.y) for wolf in world.wolves]
        reward, outcome, _ = world.step(action)
        for n, food in enumerate(world.bushes):
            is_taken = (food.x, food.y) in [*wolves, (world.forager.x, world.forager.y)]
            if due.get(n, math.inf) <= turn and not is_taken:
                left[n] = kinds[n].energy
                del due[n]
        assert world.bushes["energy"].tolist() == left
        assert world.forager.energy == np.clip(energy, 0, settings.max_energy)
        assert reward == paid + endings[outcome]
        if outcome:
            break


@given(worlds, seeds)
def test_all_that_blocks_is_seen_but_for_emptied_bushes(settings, seed):
    world, spaces = settings.build(), settings.spaces()
    world.reset(seed)
    forager, walls = world.forager, settings.wall_cells()
    for action in random_actions(seed):
        seen = dict(zip(spaces.names, observation(world, spaces).tolist(), strict=True))
        assert all(f.low <= seen[f.name] <= f.high for f in spaces.features)
        marks = [mark for shown in spaces.inputs for mark in getattr(shown, "marks", ())]
        shown = [(seen[x], seen[y]) for x, y in marks if seen[x] <= settings.sight]
        full = [thing for thing in (*world.bushes, *world.wolves) if thing.energy]
        there = offsets(world, full) + [(x - forager.x, y - forager.y) for x, y in walls]
        assert len({*there, (0, 0)}) == len(there) + 1
        assert sorted(shown) == sorted(at for at in there if max(map(abs, at)) <= settings.sight)

        before = forager.x, forager.y
        outcome = world.step(action)[1]
        if action != EAT:
            dx, dy = DX[action], DY[action]
            to = before[0] + dx, before[1] + dy
            blocked = (dx, dy) in shown or seen["wall x"] == dx != 0 or seen["wall y"] == dy != 0
            blocked |= to in [(bush.x, bush.y) for bush in world.bushes[: settings.bushes]]
            assert (forager.x, forager.y) == (before if blocked else to)
            assert seen.get(f"wall {spaces.actions[action]}", 0) == (to in walls)
        if outcome:
            break


@given(worlds, seeds)
def test_measures_and_facts_agree_with_the_turns(settings, seed):
    world, spaces = settings.build(), settings.spaces()
    names = [name for name, food in settings.all_foods().items() for _ in range(food.count)]
    for game in (seed, seed + 1):  # The second would show anything left from the first.
        world.reset(game)
        cells, distances, bitten = set(), [], []
        for action in random_actions(game):
            world.reveal(facts := np.zeros(6))
            assert tuple(facts[:2]) == (world.forager.x, world.forager.y)
            for pair, things in ((facts[2:4], world.bushes), (facts[4:], world.wolves)):
                present = offsets(world, things[things["energy"] > 0])
                np.testing.assert_equal(tuple(pair), min(present, key=length, default=[np.nan] * 2))
            cells.add(tuple(facts[:2]))
            distances.append(length(facts[4:]))
            left = world.bushes["energy"].copy()
            outcome = world.step(action)[1]
            bitten += [names[n] for n in np.flatnonzero(world.bushes["energy"] < left)]
            if outcome:
                break
        expected = {"bites": len(bitten)}
        if settings.foods:
            expected |= {f"bites:{name}": bitten.count(name) for name in settings.food_names}
        expected["cells_visited"] = len(cells | {(world.forager.x, world.forager.y)})
        expected["wolf_distance"] = np.mean(distances)
        world.measure(values := np.zeros(len(spaces.measures)))
        found = dict(zip(spaces.measures, values, strict=True))
        assert found == pytest.approx(expected, nan_ok=True)

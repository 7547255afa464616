"""The scripted teacher among further foods and walls."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from support import observation

from socialrl.compiled import Dice
from socialrl.errors import BadInput
from socialrl.teachers.scripted import ScriptedSettings
from socialrl.worlds.bushes import EAT, SURVIVED, BushSettings

FOODS = {
    "acid": {"poisonous": True, "count": 4},
    "nut": {"tries": 3, "bite": 30, "energy": 90, "reward": 3},
}
MAZE = """
    F.#.....#.
    .##.###.#.
    ......#...
    .####.#.#B
"""


def games(settings, count=20, followed=1.0, **teacher_settings):
    """Its bites of each kind, and games survived. Advice that is not followed is a random move."""
    world, spaces = settings.build(), settings.spaces()
    stage = SimpleNamespace(world_settings=settings, spaces=spaces)
    teacher, dice = ScriptedSettings(**teacher_settings).build(stage), Dice.new(1)
    totals, rng = Counter(), np.random.default_rng(0)
    for seed in range(count):
        world.reset(teacher.begin(seed, dice))
        outcome = 0
        while not outcome:
            teacher.watch(seen := observation(world, spaces))
            action = teacher.advise(seen, dice)[0]
            outcome = world.step(action if rng.random() < followed else rng.integers(EAT))[1]
        world.measure(values := np.zeros(len(spaces.measures)))
        totals.update(dict(zip(spaces.measures, values, strict=True)))
        totals["survived"] += outcome == SURVIVED
    return totals


def test_it_opens_the_better_food_and_never_bites_poison():
    totals = games(BushSettings(foods=FOODS, size=6, start_energy=15))
    assert totals["bites:acid"] == 0
    assert totals["bites:nut"] > 30


def test_it_passes_a_nearer_bush_for_better_food_unless_it_would_starve():
    table = {"layout": "BF...N", "foods": {"nut": FOODS["nut"]}, "wolves": 0, "turns": 6}
    fed, starving = (games(BushSettings(**table, start_energy=energy), 1) for energy in (30, 3))
    assert (fed["bites:bush"], fed["bites:nut"]) == (0, 1)
    assert starving["bites:bush"] > 0 and starving["survived"] == 1


def test_it_keeps_to_the_foods_that_it_is_given(tmp_path):
    settings = BushSettings(foods=FOODS, size=6, start_energy=15)
    totals = games(settings, foods=["bush"])
    assert totals["bites"] == totals["bites:bush"] > 50
    with pytest.raises(BadInput, match="Did you mean 'nut'"):
        ScriptedSettings(foods=["nuts"]).check(settings, tmp_path)


@pytest.mark.parametrize(("followed", "least"), [(1, 20), (0.8, 18)])
def test_it_finds_food_out_of_sight_in_a_maze(followed, least):
    settings = BushSettings(layout=MAZE, wolves=0, sight=2, start_energy=40, turns=60)
    assert games(settings, followed=followed)["survived"] >= least

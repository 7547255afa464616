"""Measures of behaviour: the world's, a user's, their pictures, and a person scored on them."""

import shutil

import numpy as np
import pytest
from support import TINY, assemble, first_phase, run, stamps, study_file

import socialrl
from socialrl.errors import BadInput, Unfinished
from socialrl.storage import load_arrays
from socialrl.training import behaviour
from socialrl.worlds.bushes import DOWN, EAT, LEFT, RIGHT, UP

pytestmark = pytest.mark.usefixtures("no_report")
MINE = """
def cells(turns):
    return len(set(zip(turns.x, turns.y)))

def meals(turns):
    return ((turns.action == "eat") & (turns.reward % 50 == 1)).sum() or None

def wrong(turns):
    return turns.reward
"""


def test_the_worlds_measures_agree_across_the_tables_and_with_the_turns(tiny):
    names = ["bites", "cells_visited", "wolf_distance"]
    means = tiny.final.groupby(["condition", "seed"], sort=False)[names].mean()
    assert means.to_numpy() == pytest.approx(tiny.runs[names].to_numpy())
    assert tiny.final["wolf_distance"].isna().equals(tiny.final["setup"] == "no wolf")
    in_training = tiny.curves.groupby(["condition", "seed"], sort=False)["training_bites"].mean()
    assert in_training.tolist() == pytest.approx(tiny.runs["training_bites"].tolist())

    turns, games = tiny.turns("half", 2, games=60), tiny.final.tail(60).set_index("game")
    stood_on = turns.drop_duplicates(["game", "x", "y"]).groupby("game").size()
    assert set(games["cells_visited"] - stood_on) <= {0, 1}  # The last move may reach one more.
    distance = (
        turns[["wolf dx", "wolf dy"]].abs().sum(axis=1, min_count=1).groupby(turns["game"]).mean()
    )
    assert distance.tolist() == pytest.approx(games["wolf_distance"].tolist(), nan_ok=True)

    stored, _ = load_arrays(tiny.folder / "runs" / tiny.runs["run"][5] / "result.safetensors")
    shares = turns.value_counts(["y", "x"], normalize=True)
    y, x = map(int, shares.idxmax())
    assert stored["behaviour.learner.where.grid"][y, x] == pytest.approx(shares.max())
    near = turns.dropna(subset="food dx")
    left_of_food = ((near["food dx"] == 1) & (near["food dy"] == 0)).mean()
    assert stored["behaviour.learner.where.food"][4, 3] == pytest.approx(left_of_food)


def test_a_users_measure_joins_a_finished_study_without_training(tiny, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    folder = shutil.copytree(tiny.folder, tmp_path / "out")
    before, more = stamps(folder), {"transfer": {"same": {}}}
    study = study_file(
        tmp_path, TINY, more, {"measures": {"cells": "mine:cells", "meals": "mine:meals"}}
    )
    results = run(study, folder)
    assert stamps(folder) == before
    assert results.final["meals"].fillna(0).tolist() == results.final["bites"].tolist()
    assert results.runs["cells"].tolist() == results.transfer["cells"].tolist()
    assert "cells" in set(results.measures["measure"])

    (tmp_path / "mine.py").write_text(MINE.replace("return len(", "return -len("))
    assert run(study, folder).runs["cells"].tolist() == (-results.runs["cells"]).tolist()
    with pytest.raises(Unfinished, match="wrong returned Series"):
        run(study, folder, {"measures.third": "mine:wrong"})
    with pytest.raises(BadInput, match="already have a column"):
        run(study, folder, {"measures.bites": "mine:cells"})
    assert run(study, folder).complete and stamps(folder) == before


def test_a_policy_map_shows_the_scripted_forager_going_to_food_and_away_from_the_wolf():
    assembly = assemble({"teachers": {"t": {"kind": "scripted"}}, "reliance": {"share": 1}})
    phase = first_phase(assembly)
    choose = behaviour.teachers_choice(assembly.members(phase)[0].teacher)
    bush, wolf = (
        behaviour.policy_map(choose, phase.world, assembly.spaces, thing)
        for thing in ("bush", "wolf")
    )
    assert bush[4].tolist() == [RIGHT] * 3 + [EAT, behaviour.NO_ACTION, EAT] + [LEFT] * 3
    assert bush[[0, 8], 4].tolist() == [DOWN, UP]
    assert wolf[4, 2] != RIGHT and wolf[2, 4] != DOWN


def test_an_agents_recording_is_scored_and_is_not_taken_for_test_games(tiny, tmp_path):
    recorded = socialrl.record(tiny.folder, tmp_path / "games", "half", teacher="expert")
    table = socialrl.score(tmp_path / "games", tiny.folder)
    assert table["score"].tolist() == [len(game.actions) for game in recorded.games]
    assert table["bites"].tolist() == [np.sum(game.rewards % 50 == 1) for game in recorded.games]

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CARTPOLE, TINY, assemble, run, stamps, train

import socialrl
from socialrl.errors import BadInput
from socialrl.learners.base import scheduled
from socialrl.settings import merge
from socialrl.storage import load_arrays
from socialrl.study.plan import plan
from socialrl.teachers import Demonstrations

pytestmark = pytest.mark.usefixtures("no_report")

PHASED = {key: value for key, value in TINY.items() if key != "games"}
SHOWN = {"a": {"kind": "random"}, "b": {"kind": "prior", "demonstrator": "a", "model": "tree"}}


def stored_bytes(results, condition):
    (name,) = results.runs.query("condition == @condition")["run"]
    files = sorted((results.folder / "runs" / name).glob("*.safetensors"))
    return {file.name: file.read_bytes() for file in files}


@given(
    st.lists(st.integers(1, 59), max_size=4, unique=True),
    st.sampled_from(["fading", "drop", "chat", "adaptive"]),
    st.booleans(),
)
@settings(max_examples=10)
def test_phases_that_change_nothing_give_the_uncut_run(tmp_path_factory, cuts, kind, repeated):
    rule = {"reliance": {"kind": kind}}
    phases = [
        {"games": int(games)} | (rule if repeated else {})
        for games in np.diff([0, *sorted(cuts), 60])
    ]
    conditions = {"whole": rule, "cut": {"phases": phases} | ({} if repeated else rule)}
    study = CARTPOLE | {"seeds": 1, "teachers": SHOWN, "conditions": conditions}
    results = run(study, tmp_path_factory.mktemp("cut"), {"learner.explore.start": 0.9})
    assert stored_bytes(results, "cut") == stored_bytes(results, "whole")


def test_a_cut_network_equals_the_uncut_one_and_curves_name_the_phase(tiny, tmp_path):
    phases = [{"name": "NA", "games": 100}, {"games": 37}, {"name": "last", "games": 163}]
    results = run(PHASED | {"phases": phases}, tmp_path)
    assert results.final.equals(tiny.final)
    assert results.curves.drop(columns="phase").equals(tiny.curves)
    assert results.curves["phase"].tolist()[:3] == ["NA", "last", "last"]
    assert "phase" not in tiny.curves


def test_the_world_the_rule_and_the_rates_change_at_the_set_game(tmp_path):
    calm = {"games": 100, "reliance": {"share": 1}, "world": {"wolves": 0}}
    wild = {
        "games": 200,
        "world": {"wolves": 3, "wolf_chance": 1},
        "learner": {"learning_rate": 1e-30},
    }
    study = PHASED | {"seeds": 1, "snapshots": 3, "conditions": {}, "phases": [calm, wild]}
    results = run(study, tmp_path / "out")
    assert results.curves["teacher_games"].tolist() == [1, 0, 0]
    assert (results.curves["eaten"] > 0).tolist() == [False, True, True]
    first, *later = (results.network(trained=games).head.weight for games in (100, 200, 300))
    assert all(weights.equal(first) for weights in later)
    assert results.turns(games=30)["wolf 3 x"].min() < 5

    socialrl.record(results.folder, tmp_path / "calm", games=2, trained=100)
    calm_games = Demonstrations.load(tmp_path / "calm")
    assert (calm_games.world["wolves"], calm_games.games[0].seen.shape[1]) == (0, 9)


def test_a_phases_own_schedule_runs_over_that_phase():
    late = {
        "games": 100,
        "reliance": {"kind": "fading", "start": 1},
        "learner": {"explore": {"start": 0.5}},
    }
    assembly = assemble({"teachers": {"t": {"kind": "scripted"}}, "phases": [{"games": 100}, late]})
    early, late = map(assembly.training_parts, assembly.settings.phases)
    assert scheduled(early.learner.explore, 50) == pytest.approx(0.7)
    assert [scheduled(late.learner.explore, game) for game in (100, 150)] == pytest.approx(
        [0.5, 0.3]
    )
    taught = train(late, 100, first=100).taught[:, 0] > 0
    assert [taught[:50].sum(), taught[50:].sum()] == pytest.approx([37.5, 12.5], abs=1)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (
            {"phases": [{"games": 5, "learner": {"hidden": 8}}]},
            "phases.phase 1.learner.hidden: the",
        ),
        (
            {"phases": [{"games": 5}, {"games": 5, "world": {"sight": 2}}]},
            "phase 2.world: it changes",
        ),
        ({"phases": [{"games": 5}], "games": 6}, "the phases add up to 5"),
        ({"phases": [{"name": "a"}]}, "phases.a.games: this setting is needed"),
        ({"phases": [{"name": "a", "games": 1}] * 2}, "two are named 'a'"),
        ({"phases": [{"name": "=1", "games": 1}]}, "formula"),
        ({"phases": {"games": 5}}, "phases: "),
        ({"phases": [{"name": "late", "games": 1}], "sweep": {"phases.lat.games": [2]}}, "'late'"),
        (
            {"phases": [{"games": 1, "world": {"size": 5}}], "sweep": {"world.size": [6]}},
            "every phase sets this itself",
        ),
        ({"transfer": {"far": {"world": {"sight": 2}}}}, "transfer.far.world: this changes"),
        ({"transfer": {"far": {"wolves": 2}}}, "transfer.far.wolves: unknown setting"),
        ({"test": {"world": {"wolves": 2}}}, r"add a \[transfer.NAME\]"),
    ],
)
def test_what_cannot_work_is_refused_by_name(study, message):
    with pytest.raises(BadInput, match=message):
        plan(study)


@pytest.mark.parametrize("learner", ["lstm-dqn", "q-learning"])
def test_transfer_tests_are_added_to_a_finished_study_without_training(tmp_path, learner):
    study = TINY | {"conditions": {}, "learner": {"kind": learner}, "test": {"final_games": 300}}
    run(study, tmp_path)
    before = stamps(tmp_path)
    transfer = {
        "same": {},
        "none": {"world": {"wolves": 0}},
        "pack": {"world": {"wolves": 5, "bushes": 4, "size": 7}, "games": 200},
    }
    results = run(study | {"transfer": transfer}, tmp_path)
    assert stamps(tmp_path) == before
    assert list(results.transfer) == [
        *("condition", "seed", "transfer", "score", "survived", "eaten", "starved"),
        *("bites", "cells_visited", "wolf_distance"),
    ]
    same, none, pack = (results.transfer.query("transfer == @name") for name in transfer)
    assert same["score"].tolist() == results.runs["score"].tolist()
    assert none["eaten"].max() == 0 and pack["eaten"].min() > same["eaten"].max()
    turns = results.turns(seed=0, transfer="pack", games=200)
    assert len(turns) / 200 == pack["score"].iloc[0] and turns["wolf 5 x"].min() < 5


def test_no_test_changes_an_expert_a_prior_or_a_learner(tmp_path):
    expert = {"kind": "pretrained", "games": 300, "test": {"games": 10}}
    teachers = {"a": expert, "b": SHOWN["b"]}
    other = {"test": {"world": {"turns": 8}, "explore": 0.5, "every": 7}}
    study = merge(CARTPOLE, {"seeds": 1, "teachers": teachers, "reliance": {"kind": "drop"}})
    results = run(study | {"conditions": {"usual": {}, "other": other}}, tmp_path)
    weights = [
        load_arrays(tmp_path / "runs" / name / "weights-60.safetensors")[0]["table"]
        for name in results.runs["run"]
    ]
    assert np.array_equal(*weights) and len(list(tmp_path.glob("teachers/*"))) == 1

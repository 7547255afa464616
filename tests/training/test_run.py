import numpy as np
import pytest
from support import CARTPOLE, TINY, assemble, contents, score_of, train, training

import socialrl
from socialrl.settings import merge
from socialrl.training import run
from socialrl.training.loop import GameResult, Played
from socialrl.training.pace import Pace
from socialrl.training.tallies import Tallies

pytestmark = pytest.mark.usefixtures("no_report")

SHOWN = {
    "expert": {
        "kind": "pretrained",
        "games": 300,
        "test": {"every": 50, "games": 10, "final_games": 10},
    },
    "prior": {"kind": "prior", "demonstrator": "expert", "games": 5, "model": "tree"},
}
SCRIPTED = {
    "teachers": {"t": {"kind": "scripted"}},
    "games": 40,
    "test": {"every": 15, "games": 3, "final_games": 5},
}
STUDIES = {
    "lstm-dqn, share": TINY | {"conditions": {}, "reliance": {"share": 0.3}},
    "torch, fading": SCRIPTED
    | {
        "games": 20,
        "learner": {"engine": "torch", "target_every": 3},
        "reliance": {"kind": "fading"},
    },
    "drop": CARTPOLE | {"teachers": SHOWN, "reliance": {"kind": "drop"}},
    "chat": CARTPOLE | {"teachers": SHOWN, "reliance": {"kind": "chat"}},
    "dagger": CARTPOLE
    | {
        "teachers": SHOWN,
        "reliance": {"kind": "dagger", "room": 500, "classifier": {"model": "tree"}},
    },
    "earned": CARTPOLE | {"teachers": SHOWN, "reliance": {"kind": "earned"}},
    "adaptive": CARTPOLE | {"teachers": SHOWN, "reliance": {"kind": "adaptive"}},
    "requests": {
        "games": 20,
        "world": {"kind": "platformer", "turns": 200},
        "learner": {"rows": 4096},
        "test": {"every": 7, "games": 2, "final_games": 3},
        "teachers": {"expert": {"kind": "random"}, "prior": SHOWN["prior"]},
        "reliance": {"kind": "requests", "demonstrator": "expert", "budget": 900},
    },
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_run_that_is_stopped_again_and_again_ends_the_same(name, tmp_path, monkeypatch):
    study = STUDIES[name] | {"seeds": 1}
    undisturbed = socialrl.run(study, tmp_path / "whole", workers=1, quiet=True)
    assert undisturbed.runs["teacher_turns"][0] > 0

    save = run.Run.checkpoint

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(run.Run, "checkpoint", save_and_stop)
    monkeypatch.setattr(
        Pace, "__init__", lambda self: setattr(self, "games", 190 if "share" in name else 23)
    )
    stops = 0
    while stops < 500:
        try:
            socialrl.run(study, tmp_path / "broken", workers=1, quiet=True)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops > 3
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_testing_does_not_disturb_training(tiny, tmp_path):
    other = socialrl.run(
        merge(TINY, {"test": {"every": 7, "games": 3}}), tmp_path, workers=1, quiet=True
    )
    assert other.final.equals(tiny.final)
    of_tests = ["run", "curve_area"]
    assert other.runs.drop(columns=of_tests).equals(tiny.runs.drop(columns=of_tests))
    for ours, theirs in zip(other.runs["run"], tiny.runs["run"], strict=True):
        weights = [
            folder / "runs" / id / "weights-300.safetensors"
            for folder, id in ((tmp_path, ours), (tiny.folder, theirs))
        ]
        assert weights[0].read_bytes() == weights[1].read_bytes()


def test_replay_holds_the_share_of_games_and_the_share_of_turns_is_reported(tiny):
    assembly = assemble(SCRIPTED | {"reliance": {"share": 0.25}, "learner": {"replay_games": 40}})
    played = train(training(assembly), 120)
    assert assembly.learner.replay.lengths.tolist() == played.results["turns"][-40:].tolist()
    assert (
        (played.taught[-40:, 0] == played.results["turns"][-40:]).sum()
        == 10
        == np.count_nonzero(played.taught[-40:])
    )
    half = tiny.curves[tiny.curves["condition"] == "half"]
    assert (half["teacher_games"] == 0.5).all() and half["reliance"].between(0.45, 0.7).all()


def test_the_papers_measures_by_hand():
    spaces = assemble({}).spaces
    tallies, results = Tallies.new(1, 1, spaces), GameResult.array(40)
    results["turns"] = np.arange(1, 41)
    measured = np.zeros((40, 3))
    measured[[0, 6, 9], 0], measured[:, 2] = 4, [np.nan, 3] * 20
    played = Played(results, np.ones((40, 1), np.int64), False, measured, None)
    tallies.add(played, spaces, 0, 0, 40)
    found = tallies.world_measures(spaces)  # The teacher played all of the first game.
    assert (found["training_bites"], found["first_bites"]) == (0.3, 7)
    assert (found["training_wolf_distance"], found["first_cells_visited"]) == (3, None)
    measures = tallies.measures(["t"])
    assert [
        measures[key] for key in ("early_reward", "total_reward", "final_reward", "teacher_turns")
    ] == [1.5, 410, 39.5, 40]
    assert measures["converged_reliance:t"] == 2 / 79


@pytest.mark.parametrize("name", ["drop", "chat", "dagger", "adaptive", "earned"])
def test_a_good_teacher_gives_a_jumpstart(name, tmp_path):
    conditions = {"alone": {"reliance": {"kind": "share"}}, "helped": {}}
    runs = socialrl.run(
        STUDIES[name] | {"seeds": 3, "games": 200, "conditions": conditions},
        tmp_path,
        workers=1,
        quiet=True,
    ).runs
    jumpstart = runs.groupby("condition")["jumpstart"].mean()
    assert jumpstart["alone"] == pytest.approx(0) and jumpstart["helped"] > 10


def test_drop_learns_to_leave_a_random_teacher_and_still_learns():
    teachers = {"expert": {"kind": "random"}, "prior": SHOWN["prior"]}
    assembly = assemble(
        {"world": {"kind": "cartpole"}, "teachers": teachers, "reliance": {"kind": "drop"}}
    )
    played = train(training(assembly), 1000)
    early, late = (
        played.taught[games].sum() / played.results["turns"][games].sum()
        for games in (slice(10), slice(-200, None))
    )
    assert late < early and score_of(assembly, 20) > 40

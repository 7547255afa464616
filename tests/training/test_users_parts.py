"""A user's world, teacher and rule: checked on every turn, resumed exactly, and never stale."""

import sys
from types import ModuleType

import numpy as np
import pytest
from support import CARTPOLE, assemble, contents, run, study_file, train, training

import socialrl
from socialrl.errors import BadInput, Unfinished
from socialrl.reliance import Rule
from socialrl.training import run as runs
from socialrl.training.checks import CheckedRule, Evidence, Mistake
from socialrl.training.pace import Pace

pytestmark = pytest.mark.usefixtures("no_report")

PARTS = """
from __future__ import annotations

import random
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, part_like
from socialrl.reliance import Rule, RuleSettings
from socialrl.teachers import Teacher, TeacherSettings
from socialrl.worlds import Feature, Spaces, World, WorldSettings

PRIZES = np.array([1.0, 2.0])


class Cue(World):
    games = 0

    def reset(self, seed):
        self.cue = int(np.random.default_rng(seed).integers(2))
        self.games += 1
        return 0

    def step(self, action):
        return float(action == self.cue), 1, True

    def observe(self, seen):
        seen[0] = self.cue


class CueSettings(WorldSettings):
    label: int = 0

    def spaces(self):
        return Spaces((Feature("cue", 0, 1, categorical=True),), ("a", "b"), ("done",), 1)

    def build(self):
        return Cue()


class Count(Record):
    games: int


@part_like(World)
class Slot(NamedTuple):
    count: Count

    def reset(self, seed):
        self.count.games += 1
        return 0

    def step(self, action):
        return PRIZES[action], 1, True

    def observe(self, seen):
        seen[0] = 0


class SlotSettings(CueSettings):
    def build(self):
        return Slot(Count())


class Oracle(Teacher):
    def __init__(self, stage):
        self.world, self.games = stage.world, 0

    def begin(self, seed, dice):
        self.games += 1
        return seed

    def advise(self, seen, dice):
        return self.world.cue, 1.0


class OracleSettings(TeacherSettings):
    def build(self, stage):
        return Oracle(stage)


class Always(Rule):
    def __init__(self):
        self.since = None

    def player(self, log, dice):
        return 1


class AlwaysSettings(RuleSettings):
    whole_games = True

    def build(self, stage, teachers):
        return Always()
"""
STUDY = {
    "seeds": 1,
    "games": 60,
    "world": {"kind": "mine:CueSettings"},
    "learner": {"kind": "q-learning"},
    "test": {"every": 20, "games": 5, "final_games": 20},
    "teachers": {"t": {"kind": "mine:OracleSettings"}},
    "reliance": {"kind": "mine:AlwaysSettings"},
}
COMPILED = {"world": {"kind": "mine:SlotSettings"}, "reliance": {"kind": "share"}}
ADVICE, PLAYER = "return self.world.cue, 1.0", "        return 1\n"
REWARD = "float(action == self.cue), 1"


def written(folder, *edits, study=None):
    code = PARTS
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in code
        code = code.replace(old, new)
    (folder / "mine.py").write_text(code)
    return study_file(folder, STUDY, study or {})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seen[0] = self.cue", "return np.array([self.cue])", "left 'cue' unset"),
        ("seen[0] = self.cue", "seen[0] = self.cue + 10", "'cue' the value 1[01], .* 0 to 1"),
        ("seen[0] = self.cue", "seen[0] = 0.5", "'cue' the value 0.5"),
        ("seen[0] = self.cue", "seen[1] = 0", r"IndexError.*mine.py, line 3\d"),
        (REWARD, "0.0, 2", "the outcome 2"),
        (REWARD, "float('nan'), 1", "the reward nan"),
        (
            "default_rng(seed).integers(2)",
            "default_rng().integers(2**20) % 2",
            "must come from the seed",
        ),
        ("self.since = None", "self.since = np.random.default_rng()", "starts differently"),
    ],
)
def test_a_mistake_that_shows_at_once_is_refused_before_any_work(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        run(written(tmp_path, old, new), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ADVICE, "return 2, 1.0", "advised the action 2. Actions run from 0 to 1"),
        (ADVICE, "return -1, 1.0", "advised the action -1"),
        (ADVICE, "return 0.5, 1.0", "advised the action 0.5"),
        (ADVICE, "return 0, 80", "the sureness 80"),
        (PLAYER, "        return 2\n", "`player` returned 2"),
        (PLAYER, "        pass\n", "`player` returned nan"),
        ("seen[0] = self.cue", "seen[0] = self.cue + (self.games > 50)", "'cue' the value 2"),
    ],
)
def test_a_mistake_during_training_stops_the_run_and_is_named(tmp_path, old, new, message):
    with pytest.raises(Unfinished, match=message):
        run(written(tmp_path, old, new), tmp_path / "out")


def test_compiled_code_cannot_read_past_an_arrays_end(tmp_path):
    study = written(tmp_path, "PRIZES[action]", "PRIZES[self.count.games // 25]", study=COMPILED)
    with pytest.raises(Unfinished, match=r"IndexError.*your compiled code"):
        run(study, tmp_path / "out")


def test_a_teacher_that_looks_into_the_world_is_shown_the_one_being_played(tmp_path):
    phases = {"games": 60, "phases": [{"games": 30}, {"games": 30, "world": {"label": 1}}]}
    results = run(written(tmp_path, study=phases), tmp_path / "out")
    assert results.curves["training_score"].tolist() == [1, 1, 1]
    assert results.runs.loc[0, ["teacher_score:t", "helped_score"]].tolist() == [1, 1]


def test_a_rule_that_is_stuck_on_one_player_in_tests_gets_no_score_with_help(tmp_path):
    alternating = """        return int(bool(self.since))

    def end_game(self, log):
        self.since = not self.since
"""
    runs = run(written(tmp_path, PLAYER, alternating), tmp_path / "out").runs
    assert runs["teacher_games"][0] == 0.5 and runs["helped_score"].isna().all()


class EveryThird(Rule):
    def __init__(self):
        self.sources, self.games = [], 0

    def choose(self, world, teachers, log, dice):
        return int(log.now.turn % 3 == 0) if self.games < 5 else 7

    def learn_turn(self, log):
        self.sources.append(log.turns[log.now.turn].source)

    def end_game(self, log):
        self.games += 1


def test_a_plain_rule_is_called_from_the_compiled_loop_and_its_mistakes_are_caught():
    table = CARTPOLE | {"teachers": {"t": {"kind": "random"}}, "reliance": {"share": 1}}
    parts, rule = training(assemble(table)), EveryThird()
    parts = parts._replace(rule=CheckedRule(rule, parts.world, 1, True, Evidence()))
    lengths = train(parts, 5).results["turns"]
    assert rule.sources == [turn % 3 == 0 for length in lengths for turn in range(length)]
    with pytest.raises(Mistake, match="`choose` returned") as caught:
        train(parts, 1)
    assert "take_turn" not in [entry.name for entry in caught.traceback]


REMEMBERING = {
    "None that becomes a number": (
        PLAYER,
        "        if log.now.game == 9: self.since = 9\n        return int(self.since is None)\n",
    ),
    "a new attribute": (
        PLAYER,
        "        self.seen = getattr(self, 'seen', deque()) + deque([dice.random()])\n"
        "        return int(sum(self.seen) < 9)\n",
    ),
    "a teacher's counter": (ADVICE, "return self.world.cue ^ (self.games > 30), 1.0"),
    "a world's counter": (REWARD, "float(self.games), 1"),
    "the global generators": (ADVICE, "return np.random.randint(2) & random.randrange(2), 1.0"),
}
UNSAVEABLE = {
    "an iterator": (
        "self.since = None",
        "self.since = iter(range(1000))",
        PLAYER,
        "        return int(next(self.since) < 30)\n",
    ),
    "a global": (PLAYER, "        PRIZES[0] += 1\n        return int(PRIZES[0] < 30)\n"),
}


@pytest.mark.parametrize("name", REMEMBERING | UNSAVEABLE)
def test_whatever_a_part_remembers_a_stopped_run_ends_the_same(tmp_path, monkeypatch, name):
    study = written(tmp_path, *(REMEMBERING | UNSAVEABLE)[name])
    whole = run(study, tmp_path / "whole")
    assert whole.curves[["training_score", "reliance"]].nunique().max() > 1
    save, saves = runs.Run.checkpoint, iter(range(1, 1000))

    def save_and_stop(self):
        save(self)
        if next(saves) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(runs.Run, "checkpoint", save_and_stop)
    monkeypatch.setattr(Pace, "__init__", lambda self: setattr(self, "games", 15))
    with pytest.raises(KeyboardInterrupt):
        run(study, tmp_path / "broken")
    assert any(tmp_path.glob("broken/runs/*/checkpoint*")) == (name in REMEMBERING)
    np.random.seed(1)
    run(study, tmp_path / "broken")
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
    assert np.random.random() == np.random.RandomState(1).random()


@pytest.mark.parametrize("when", ["imported", "played"])
def test_data_that_has_changed_is_never_taken_from_a_cache_or_a_folder(tmp_path, monkeypatch, when):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "data" / "prizes.txt").parent.mkdir()
    load = "np.loadtxt(Path('data') / 'prizes.txt')"
    if when == "imported":
        study = written(tmp_path, "np.array([1.0, 2.0])", load, study=COMPILED)
    else:
        study = written(tmp_path, REWARD, f"{load}[action], 1")
    for prize in (3, 300):
        data.write_text(f"{prize} {prize}")
        assert run(study, tmp_path / str(prize)).runs["score"].tolist() == [prize]
    with pytest.raises(BadInput, match=r"prizes\.txt: its content has changed"):
        run(study, tmp_path / "3")


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell, whose classes have no file."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    exec(PARTS, vars(main))
    return lambda cell: exec(cell, vars(main))


def test_a_class_redefined_in_a_notebook_never_gives_the_old_results(tmp_path, notebook):
    study = STUDY | {
        "seeds": 2,
        "world": {"kind": "__main__:CueSettings"},
        "teachers": {"t": {"kind": "random"}},
        "reliance": {"kind": "__main__:AlwaysSettings"},
    }
    first = socialrl.run(study, tmp_path / "first", workers=2, quiet=True)
    assert first.runs["teacher_games"].tolist() == [1, 1]
    notebook(PARTS)
    assert run(study, first.folder).complete
    notebook("class Always(Rule):\n    def player(self, log, dice): return 0")
    for attempt in (lambda: run(study, first.folder), first.turns):
        with pytest.raises(BadInput, match="__main__:AlwaysSettings"):
            attempt()
    assert run(study, tmp_path / "second").runs["teacher_games"].tolist() == [0, 0]


def test_a_value_frozen_into_a_notebooks_compiled_code_cannot_go_stale(tmp_path, notebook):
    study = STUDY | COMPILED | {"world": {"kind": "__main__:SlotSettings"}, "teachers": {}}
    assert run(study, tmp_path / "first").runs["score"][0] <= 2
    notebook("PRIZES = np.array([7.0, 7.0])")
    with pytest.raises(BadInput, match=r"Slot\.step was compiled before"):
        run(study, tmp_path / "second")
    notebook(PARTS.replace("1.0, 2.0", "7.0, 7.0"))
    assert run(study, tmp_path / "second").runs["score"][0] == 7

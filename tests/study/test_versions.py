"""A results folder and a later socialrl: added settings, other code, and format 1."""

import shutil

import pandas as pd
import pytest
from support import ROOT, TINY, contents, run, stamps

import socialrl
from socialrl.errors import BadInput
from socialrl.learners import LEARNERS, DqnSettings
from socialrl.study.plan import plan
from socialrl.teachers import Demonstrations

pytestmark = pytest.mark.usefixtures("no_report")
STORED = ROOT / "tests" / "stored"


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny.folder, tmp_path / "copy")


@pytest.fixture
def upgrade(monkeypatch):
    """Stand in for a later release, whose network has these settings."""

    def install(settings):
        monkeypatch.setattr("socialrl.study.jobs.own_code", lambda: "later")
        monkeypatch.setitem(LEARNERS, "lstm-dqn", settings)

    return install


def test_a_setting_added_later_changes_no_identity_and_seeds_can_be_added(
    folder, tmp_path, upgrade
):
    class Later(DqnSettings):
        novelty: float = 0.5

    ids, before = set(plan(TINY).graph.nodes), stamps(folder)
    upgrade(Later)
    assert set(plan(TINY).graph.nodes) == ids
    run(TINY, folder, {"seeds": 4})
    assert before.items() < stamps(folder).items() and not any(folder.glob(".check*"))
    assert contents(folder) == contents(run(TINY, tmp_path / "fresh", {"seeds": 4}).folder)


def test_code_that_changes_the_numbers_is_never_pooled_or_credited(folder, upgrade, monkeypatch):
    class Later(DqnSettings):
        def retune(self, learner, tuning):
            return DqnSettings.retune(
                self.model_copy(update={"target_every": 250}), learner, tuning
            )

    before = contents(folder)
    upgrade(Later)
    monkeypatch.setattr("socialrl.study.execution.version", lambda name: "9.9")
    with pytest.raises(BadInput, match=r"other code.*weights come out otherwise"):
        run(TINY, folder, {"seeds": 4})
    assert contents(folder) == before
    assert run(TINY, folder).manifest.versions["socialrl"] != "9.9"


def test_a_default_that_has_changed_is_a_changed_setting(folder, upgrade):
    class Later(DqnSettings):
        batch: int = 16

    upgrade(Later)
    with pytest.raises(BadInput, match="batch: was 32, now 16"):
        run(TINY, folder)
    assert run(folder / "study.toml", folder).complete


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED / "results-1", tmp_path / "old")


def test_format_1_results_open_whole(old, tmp_path):
    names = ("final", "curves", "runs", "comparisons", "measures")
    before = {name: getattr(socialrl.load(old), name) for name in names}
    assert "carried its memory" in socialrl.report(old).read_text("utf-8")
    results = socialrl.load(old)
    for name, table in before.items():
        kept = [column for column in table if column not in ("d_low", "d_high")]
        today = getattr(results, name)
        if name == "measures":
            today = today[today["measure"] != "curve_area"].reset_index(drop=True)
        pd.testing.assert_frame_equal(today[kept], table[kept])
    turns = results.turns("helped", games=3)
    assert turns.groupby("game").size().tolist() == before["final"]["score"][-3:].tolist()
    assert results.complete and results.network("alone").lstm.hidden_size == 4
    assert results.stored("helped").settings.learner.memory == "carried"
    socialrl.watch(old, save=tmp_path / "strip.png", expert=True)
    assert len(socialrl.record(old, tmp_path / "games", "helped", teacher="expert").games) == 20


def test_a_transfer_test_joins_format_1_results_without_training(old):
    before = stamps(old)
    results = run(old / "study.toml", old, {"transfer.same": {}})
    assert results.transfer["score"].tolist() == results.runs["score"].tolist()
    assert stamps(old) == before and run(old / "study.toml", old).complete


def test_adding_to_format_1_results_gives_what_a_fresh_folder_does_or_is_refused(old, tmp_path):
    more = {"seeds": 2}
    fresh, before = run(old / "study.toml", tmp_path / "fresh", more), contents(old)
    name = "weights-200.safetensors"
    repeats = {file.read_bytes() for file in old.glob(f"runs/*/{name}")} <= {
        file.read_bytes() for file in fresh.folder.glob(f"runs/*/{name}")
    }
    if repeats:
        added = run(old / "study.toml", old, more)
        assert added.runs.drop(columns="run").equals(fresh.runs.drop(columns="run"))
        assert added.final.equals(fresh.final) and added.curves.equals(fresh.curves)
    else:  # This processor rounds otherwise than the one that made the folder.
        with pytest.raises(BadInput, match="cannot be pooled"):
            run(old / "study.toml", old, more)
        assert contents(old) == before


def test_format_1_demonstrations_open_whole():
    recorded = Demonstrations.load(STORED / "demonstrations-1.safetensors")
    assert recorded.world["kind"] == "cartpole" and len(recorded.games) == 2
    assert all(
        game.seen.shape == (len(game.actions) + 1, 4) and game.rewards[0] == 1
        for game in recorded.games
    )

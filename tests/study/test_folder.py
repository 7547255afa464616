import errno
import json
import shutil
from pathlib import Path

import pytest
from support import CARTPOLE, TINY, cli, contents, run, stamps, study_file

import socialrl
from socialrl import storage
from socialrl.errors import BadInput, Unfinished
from socialrl.settings import merge
from socialrl.study.folder import locked
from socialrl.teachers import Demonstrations
from socialrl.training import run as training

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny.folder, tmp_path / "copy")


def rerun(folder, *changes):
    return socialrl.run(merge(TINY, *changes), folder, workers=1, quiet=True)


def test_the_tables_have_their_columns_and_agree(tiny):
    assert list(tiny.curves)[:6] == [
        "condition",
        "seed",
        "games",
        "score",
        "training_score",
        "reliance",
    ]
    assert list(tiny.final)[:5] == ["condition", "seed", "game", "score", "outcome"]
    assert (len(tiny.curves), len(tiny.final)) == (2 * 3 * 3, 2 * 3 * 60)
    assert tiny.curves[["survived", "eaten", "starved"]].sum(axis=1).tolist() == pytest.approx(
        [1] * 18
    )
    for level, unit in (("seed", "seed"), ("game", None)):
        ours = tiny.comparisons.set_index("level").loc[level]
        again = socialrl.compare(tiny.folder / "final.csv", "condition", "score", unit).iloc[0]
        assert again["a":"d_high"].tolist() == pytest.approx(ours["a":"d_high"].tolist())


def test_two_workers_and_other_names_and_order_give_the_same_numbers(tiny, tmp_path):
    other = socialrl.run(
        TINY | {"conditions": {"b": TINY["conditions"]["half"], "a": {}}},
        tmp_path,
        workers=2,
        quiet=True,
    )
    renamed = other.final.replace({"condition": {"a": "alone", "b": "half"}})
    assert renamed.sort_values("condition", kind="stable", ignore_index=True).equals(tiny.final)
    ours, theirs = contents(tmp_path), contents(tiny.folder)
    assert all(ours[name] == theirs[name] for name in theirs if name.suffix != ".csv")


def test_the_resolved_study_repeats_it(tiny, tmp_path):
    socialrl.run(tiny.folder / "study.toml", tmp_path, workers=1, quiet=True)
    assert contents(tmp_path) == contents(tiny.folder)


def test_more_seeds_and_conditions_reuse_finished_runs(folder):
    before = stamps(folder)
    results = rerun(folder, {"seeds": 4, "conditions": {"all": {"reliance": {"share": 1}}}})
    assert len(results.runs) == 12 and before.items() <= stamps(folder).items()
    assert len(list((folder / "teachers").iterdir())) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": {"hidden": 8}}, "learner.hidden: was 32, now 8\nUse --out"),
        ({"teachers": {"expert": {"noise": 0.5}}}, "teachers.expert.noise: was 0.0, now 0.5"),
        ({"seeds": 2}, "leaves out .*seed 2"),
    ],
)
def test_a_changed_or_dropped_run_is_refused_and_nothing_is_touched(folder, change, message):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(BadInput, match=message):
        rerun(folder, change)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_changed_demonstrations_are_refused(tiny, tmp_path):
    study = {
        "seeds": 1,
        "conditions": {},
        "reliance": {"share": 1},
        "teachers": {"expert": {"kind": "recorded", "file": str(tmp_path / "d")}},
    }
    socialrl.record(tiny.folder, tmp_path / "d", "half", games=2)
    rerun(tmp_path / "out", study)
    (tmp_path / "d").unlink()
    socialrl.record(tiny.folder, tmp_path / "d", "half", games=3)
    with pytest.raises(BadInput, match=r"teachers\.expert\.file: its content has changed"):
        rerun(tmp_path / "out", study)


def test_a_second_process_and_a_strangers_folder_are_refused(folder, tmp_path):
    with locked(folder), pytest.raises(BadInput, match="in use"):
        rerun(folder)
    with pytest.raises(BadInput, match="holds other files"):
        rerun(tmp_path)


@pytest.mark.parametrize("name", ["result.safetensors", "weights-150.safetensors"])
@pytest.mark.parametrize(
    "harm", [lambda data: data[: len(data) // 2], lambda data: data[:-1] + bytes([data[-1] ^ 1])]
)
def test_a_damaged_file_is_named_and_only_its_run_is_redone(tiny, folder, name, harm, capsys):
    path, before = folder / "runs" / tiny.runs["run"][4] / name, stamps(folder)
    path.write_bytes(harm(path.read_bytes()))
    socialrl.run(TINY, folder, workers=1)
    assert str(path) in capsys.readouterr().err
    assert len(before.items() - stamps(folder).items()) == 1
    assert contents(folder) == contents(tiny.folder)


@pytest.mark.parametrize("lucky_writes", [2, 9, 40, 61])
def test_a_full_disk_in_the_middle_of_a_save_loses_nothing(
    tiny, tmp_path, monkeypatch, lucky_writes
):
    writes, write_bytes = iter(range(1000)), Path.write_bytes

    def filling(path, data):
        if next(writes) >= lucky_writes:
            write_bytes(path, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(training, "CHECKPOINT_SECONDS", -1)
        patch.setattr(Path, "write_bytes", filling)
        rerun(tmp_path)
    for path in tmp_path.glob("*/*/*.safetensors"):
        assert storage.load_arrays(path)[0]
    rerun(tmp_path)
    assert contents(tmp_path) == contents(tiny.folder)


def test_tables_that_outlive_their_runs_are_not_replaced_by_other_settings(folder):
    shutil.rmtree(folder / "runs")
    before = (folder / "final.csv").read_bytes()
    with pytest.raises(BadInput, match="games: was 300, now 200"):
        rerun(folder, {"games": 200})
    rerun(folder)
    assert (folder / "final.csv").read_bytes() == before


def test_a_stranger_s_manifest_is_not_called_damaged(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "an app"}')
    with pytest.raises(BadInput, match="holds other files"):
        rerun(tmp_path)


def test_swept_tables_do_not_take_over_a_column(tmp_path):
    sweep = {"reliance": [{"share": 0}, {"share": 1}], "test": [{"games": 3}]}
    curves = rerun(tmp_path, {"seeds": 1, "sweep": sweep}).curves
    means = curves.groupby(["reliance_rule", "testing"])["reliance"].mean()
    assert means.tolist() == [0, 1]


def test_a_diverging_run_is_reported_and_the_others_go_on(folder):
    with pytest.raises(
        Unfinished, match=r"3 of 9 runs did not finish(.|\n)*wild, seed 0.*diverged"
    ):
        rerun(folder, {"conditions": {"wild": {"learner": {"learning_rate": 1e30}}}})
    page, results = socialrl.report(folder).read_text("utf-8"), socialrl.load(folder)
    assert "Partial results: 6 of 9" in page and "diverged" in page
    assert set(results.final["condition"]) == {"alone", "half"}
    assert results.comparisons.query("b == 'wild'")["p"].isna().all()
    assert socialrl.status(folder)["status"].value_counts().to_dict() == {
        "finished": 6,
        "failed": 3,
    }


def test_swept_keys_become_columns_with_a_family_of_tests_each(tmp_path):
    study = CARTPOLE | {
        "seeds": 3,
        "conditions": {"a": {}, "b": {"learner": {"discount": 0.5}}},
        "sweep": {"games": [20, 40], "learner.learning_rate": [0.1]},
    }
    results = socialrl.run(study, tmp_path, workers=1, quiet=True)
    assert results.curves.groupby("training_games")["games"].max().to_dict() == {"20": 20, "40": 40}
    assert set(results.final["learner.learning_rate"]) == {"0.1"}
    assert (
        results.comparisons["p"].equals(results.comparisons["p_adjusted"])
        and len(results.comparisons) == 4
    )


def test_a_report_never_empties_the_tables_of_a_folder_whose_runs_are_gone(tiny, folder):
    shutil.rmtree(folder / "runs")
    with pytest.raises(BadInput, match="left as they are"):
        socialrl.report(folder)
    assert socialrl.load(folder).final.equals(tiny.final)


def test_nothing_stored_is_a_pickle(tiny):
    kinds = {path.suffix for path in tiny.folder.rglob("*.*") if not path.name.startswith(".")}
    assert kinds == {
        ".safetensors",
        ".csv",
        ".json",
        ".toml",
        ".html",
        ".pdf",
        ".svg",
        ".png",
        ".gif",
    }


def test_a_sweep_over_files_resumes_from_the_folders_own_study(tiny, tmp_path):
    for name, games in (("a", 2), ("b", 3)):
        socialrl.record(tiny.folder, tmp_path / name, "half", games=games)
    study = {
        "seeds": 1,
        "conditions": {"all": {"reliance": {"share": 1}}},
        "teachers": {"expert": {"kind": "recorded"}},
        "sweep": {"teachers.expert.file": ["a", "b"]},
    }
    out = run(study_file(tmp_path, TINY | study), tmp_path / "out").folder
    for seeds in (2, 3):
        results = run(out / "study.toml", out, {"seeds": seeds})
        assert results.runs["teachers.expert.file"].tolist() == ["a"] * seeds + ["b"] * seeds


def test_tables_and_status_never_lag_behind_the_runs(folder, monkeypatch):
    def fill_the_disk(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("socialrl.api._publish", fill_the_disk)
    (folder / "figures" / "mine.png").touch()
    with pytest.raises(OSError):
        rerun(folder, {"seeds": 4})
    assert not [*folder.glob("*.csv"), *folder.glob("*.html")]
    assert [path.name for path in folder.glob("figures/*")] == ["mine.png"]
    assert len(socialrl.load(folder).runs.dropna(subset="score")) == 8
    assert "but not the tables" in cli("status", folder).stdout


def test_newer_formats_are_refused(folder, tmp_path):
    (folder / "manifest.json").write_text(json.dumps({"format": 3}))
    storage.save_arrays(tmp_path / "new", {}, format=3)
    for attempt in (
        lambda: socialrl.load(folder),
        lambda: rerun(folder),
        lambda: Demonstrations.load(tmp_path / "new"),
    ):
        with pytest.raises(BadInput, match=r"format version 3.*Upgrade"):
            attempt()

"""The manual's examples, run as they are printed."""

import re
import shlex
import tomllib

import pytest
from support import CARTPOLE, ROOT, contents, study_file

import socialrl
from docs import make_settings
from socialrl.cli import main
from socialrl.errors import BadInput
from socialrl.study.plan import plan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = (
    "--workers 1 --set seeds=2 --set games=200 --set test.games=10 --set "
    "test.final_games=50 --set teachers.expert.games=1000"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def lay_out(page, folder):
    """Save the examples whose first line is a file name, and return the other Python ones."""
    for code in blocks(page, "python") + blocks(page, "toml"):
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            (folder / named[1]).write_text(code, "utf-8")
    return [code for code in blocks(page, "python") if not code.startswith("# ")]


def test_the_settings_page_is_current():
    assert make_settings.PAGE.read_text("utf-8") == make_settings.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_study_files_are_valid(page, tmp_path, monkeypatch):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link
    lay_out(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "toml"):
        if "file =" not in code:  # The tutorial's test makes that file.
            assert plan(tomllib.loads(code)).arms


def test_the_tutorial_works_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs" / "tutorial.md"
    monkeypatch.chdir(tmp_path)
    scripts = lay_out(page, tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        _, command, *arguments = shlex.split(line, comments=True)
        if command in ("play", "score") or (command == "watch" and "--save" not in arguments):
            continue  # These wait for a person; tests/viewer drives them.
        small = SMALL.split() * (command == "run")
        if "taught.toml" in line:
            small = small[:-2]
        elif "timing.toml" in line:
            small = SMALL.replace(
                "games=200", "phases.first.games=99 --set phases.second.games=99"
            ).split()
        with pytest.raises(SystemExit) as stop:
            main([command, *arguments, *small])
        assert stop.value.code == 0, capsys.readouterr().err
    assert "on its own" in capsys.readouterr().out
    for script in scripts:
        exec(script, {})


@pytest.fixture
def extensions(tmp_path, no_report):
    for script in lay_out(ROOT / "docs" / "extending.md", tmp_path) + lay_out(
        ROOT / "docs" / "gymnasium.md", tmp_path
    ):
        exec(script, {})
    return tmp_path


def test_a_users_world_rule_and_network_run_alike_on_one_worker_and_two(extensions):
    for workers in (2, 1):
        results = socialrl.run(
            extensions / "mine.toml", extensions / str(workers), workers=workers, quiet=True
        )
    assert contents(extensions / "1") == contents(extensions / "2")
    assert (results.final["outcome"] == "arrived").all()
    taught = results.runs.groupby("condition")["teacher_turns"].min()
    assert taught[taught > 0].index.tolist() == ["copying", "help after a loss"]
    assert results.final.query("condition == 'alone'")["steps_back"].max() == 0
    assert type(results.network("GRU")).__name__ == "Gru" and "hidden 31" in results.turns(
        "GRU", games=1
    )
    socialrl.watch(results.folder, save=extensions / "strip.png")

    world = extensions / "corridor.py"
    world.write_text(world.read_text().replace("return 1.0", "return 2.0"))
    with pytest.raises(BadInput, match=r"corridor\.py: its content has changed"):
        socialrl.run(extensions / "mine.toml", extensions / "1", quiet=True)
    assert (
        socialrl.run(extensions / "mine.toml", extensions / "3", {"games": 50}, 1, quiet=True)
        .final["score"]
        .max()
        == 2
    )


def test_the_compiled_rule_is_the_plain_one(extensions):
    rules = {
        name: {"reliance": {"kind": f"{name}:AfterLossSettings"}}
        for name in ("after_loss", "quick_after_loss")
    }
    study = study_file(
        extensions,
        CARTPOLE,
        {"seeds": 1, "teachers": {"t": {"kind": "random"}}, "conditions": rules},
    )
    plain, compiled = (
        socialrl.run(study, extensions / "out", workers=1, quiet=True)
        .runs.loc[:, "score":]
        .to_numpy(float)
    )
    assert plain == pytest.approx(compiled, nan_ok=True, rel=0)

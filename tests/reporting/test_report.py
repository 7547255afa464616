import html
import os
import re
import shutil
import subprocess
from copy import deepcopy
from dataclasses import replace

import pytest
from support import CARTPOLE, cli, study_file

import socialrl
from socialrl.reporting import latex, layout, methods, prose
from socialrl.reporting.cells import cells_of

LABELS = ["None", "NA", "0.10", "0.1", "007", "<b>", "$x$", "a/b", "..", "_x", '[red]"a, b" \\ 50%']
BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    conditions = {
        label: {"learner": {"learning_rate": 0.05 * k}} for k, label in enumerate(LABELS, 1)
    }
    done = cli(
        "run",
        study_file(folder, CARTPOLE, {"seeds": 2, "conditions": conditions}),
        "--workers",
        1,
        cwd=folder,
    )
    assert done.returncode == 0, done.stderr
    return socialrl.load(folder / "results" / "mine"), done


def test_labels_stay_text_in_files_terminal_and_page(awkward):
    results, done = awkward
    for table in (results.final, results.curves, results.runs):
        assert table["condition"].unique().tolist() == LABELS
    page = (results.folder / "report.html").read_text("utf-8")
    shown = [html.unescape(text) for text in re.findall(r'<td class="text">([^<]*)</td>', page)]
    assert shown[: len(LABELS)] == LABELS and "<b>" not in page
    assert all(label in done.stdout for label in LABELS) and "\x1b" not in done.stderr
    assert all(
        re.fullmatch("[0-9a-f]{16}", path.name) for path in (results.folder / "runs").iterdir()
    )
    assert r"\$x\$ & 2 &" in latex.latex(cells_of(results)[0])


def test_labels_stay_text_in_figures(awkward):
    drawn = {name: awkward[0].figure(name) for name in ("learning-curves", "outcomes")}
    titles = [axes.title for axes in drawn["learning-curves"].axes]
    for texts in (titles, drawn["outcomes"].legends[0].get_texts()):
        assert [text.get_text() for text in texts] == LABELS
        assert not any(text.get_parse_math() for text in texts)


def test_twenty_conditions_differ_even_without_colour():
    styles = layout.styles_for(list(map(str, range(20)))).values()
    assert len({(style["linestyle"], style["marker"]) for style in styles}) == 20


def test_the_page_is_offline_and_has_its_figures_and_clip(tiny):
    page = (tiny.folder / "report.html").read_text("utf-8")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert (page.count("image/svg+xml"), page.count("image/gif"), page.count("Partial")) == (
        10,
        1,
        0,
    )
    assert len(list((tiny.folder / "figures").iterdir())) == 10 * 3 + 1
    assert "In “half”, the teacher “expert” played 50% of the training games" in methods.methods(
        tiny.manifest, ["1"], tiny.anova
    )


@pytest.mark.parametrize(
    ("p", "finding", "sentence"),
    [
        (0.049, "reliably ahead of “alone”", "was lower than"),
        (0.051, "(turns survived, 3 seeds), apart from “alone”", "did not differ"),
    ],
)
def test_the_words_follow_the_corrected_seed_level_test(tiny, p, finding, sentence):
    (cell,) = cells_of(tiny)
    cell.runs = cell.runs.assign(score=[1, 2, 3, 11, 12, 13])
    cell.comparisons = cell.comparisons.assign(t=-3.0, p=0.0, p_adjusted=[p, 0])
    assert ("“half” did best on its own, with a mean of 12.0" in prose.finding(cell)) == (p < 0.05)
    assert finding in prose.finding(cell) and sentence in prose.sentences(cell.tests("seed"))[0]


def test_a_study_with_nothing_finished_still_gets_a_page(tiny, tmp_path):
    shutil.copy(tiny.folder / "manifest.json", tmp_path)
    assert "Partial results: 0 of 6" in socialrl.report(tmp_path).read_text("utf-8")


@pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH")
def test_a_browser_shows_every_picture_and_nothing_overflows(tiny, tmp_path):
    probe = """<script>onload = () => document.title = JSON.stringify([
        [...document.images].filter(image => image.naturalWidth && image.clientHeight > 50).length,
        document.documentElement.scrollWidth <= innerWidth,
        document.querySelector(".finding").getBoundingClientRect().bottom < innerHeight
    ])</script>"""
    (page := tmp_path / "page.html").write_text(
        (tiny.folder / "report.html").read_text("utf-8") + probe, "utf-8"
    )
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update "
        "--disable-sync --dump-dom --window-size=800,700"
    )
    root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(
        [BROWSER, *flags.split(), *root, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "<title>[11,true,true]</title>" in done.stdout


def test_shares_of_different_teachers_make_no_curve(tiny):
    (cell,) = cells_of(tiny)
    assert cell.shares == {"alone": 0, "half": 0.5}
    other = deepcopy(cell.arms[1]).model_copy(update={"condition": "clumsy"})
    other.settings["reliance"]["share"] = 0.25
    other.settings["teachers"]["expert"]["noise"] = 0.5
    assert not replace(cell, arms=[*cell.arms, other]).shares

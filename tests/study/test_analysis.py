"""A study's factorial tests, outcome, learning speed and claims."""

import shutil

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from scipy import stats
from support import CARTPOLE, ROOT, run, stamps

import socialrl
from socialrl.errors import BadInput
from socialrl.reporting import apa
from socialrl.settings import merge
from socialrl.study import claims, file
from socialrl.study.execution import draft_manifest
from socialrl.study.plan import plan

CLAIMS = [
    {
        "claim": "Learning helps",
        "higher": "learns",
        "lower": "frozen",
        "where": {"world.turns": 300},
    },
    {"claim": "<b>It hurts</b>", "higher": "frozen", "lower": ["learns"]},
    {"claim": "A copy is alike", "equivalent": ["frozen", "copy"], "bound": 30},
    {
        "claim": "Short games cap it",
        "mean_of": "learns",
        "between": [0, 31],
        "where": {"world.turns": 30},
    },
    {"claim": "They interact", "effect": ["condition", "world.turns"]},
    {
        "claim": "Longer is more",
        "by": "world.turns",
        "higher": "300",
        "lower": "30",
        "where": {"condition": "learns"},
    },
]
FROZEN = {"learner": {"learning_rate": 1e-60}}
STUDY = CARTPOLE | {
    "seeds": 5,
    "games": 300,
    "test": {"every": 10, "games": 10, "final_games": 30},
    "conditions": {"learns": {}, "frozen": FROZEN, "copy": FROZEN},
    "sweep": {"world.turns": [30, 300]},
    "transfer": {"brief": {"world": {"turns": 20}}},
    "statistics": {"criterion": 100},
    "labels": {"world.turns": "time limit", "score": "steps"},
    "claims": CLAIMS,
}


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    return run(STUDY, tmp_path_factory.mktemp("crossed"))


@pytest.fixture
def folder(crossed, tmp_path, no_report):
    return shutil.copytree(crossed.folder, tmp_path / "copy")


def test_the_factorial_tests_are_those_of_the_runs_and_lead_the_report(crossed):
    main = crossed.anova[crossed.anova["at"].isna()].set_index(["analysis", "effect"])
    again = socialrl.anova(crossed.folder / "runs.csv", ["condition", "world.turns"], "score")
    assert main.loc["final test", "F"].tolist() == pytest.approx(again["F"].tolist())
    assert "condition:transfer" in main.loc["transfer tests"].index
    page = (crossed.folder / "report.html").read_text("utf-8")
    top = page[: page.index("<h2>Figures")]
    assert "condition × time limit interaction, <i>F</i>(2, " in top  # noqa: RUF001
    assert top.index("Learning helps") < top.index("interaction") and "<b>It" not in page


def test_the_interaction_plot_has_the_studys_labels_and_is_the_users_to_edit(crossed):
    figure = crossed.figure("interaction")
    (axes,) = figure.axes
    assert (axes.get_ylabel(), figure.legends[0].get_title().get_text()) == ("steps", "time limit")
    means = crossed.runs.groupby(["world.turns", "condition"], sort=False)["score"].mean()
    assert axes.containers[1].lines[0].get_ydata().tolist() == pytest.approx(means["300"].tolist())
    assert crossed.figure("interaction") is not figure and "Learning helps" in crossed._repr_html_()


def test_learning_speed_is_that_of_the_learners_own_tests(crossed):
    keys = ["condition", "world.turns", "seed"]
    runs, curves = crossed.runs.set_index(keys), crossed.curves
    assert runs["curve_area"].tolist() == pytest.approx(
        curves.groupby(keys, sort=False)["score"].mean().tolist()
    )
    first = curves[curves["score"] >= 100].groupby(keys)["games"].min()
    assert runs["games_to_criterion"].dropna().to_dict() == first.to_dict() != {}
    assert "<td>0 of 5</td><td>not reached</td>" in (crossed.folder / "report.html").read_text(
        "utf-8"
    )


def test_claims_get_their_verdicts(crossed):
    assert crossed.claims["verdict"].tolist() == ["holds", "fails", *["holds"] * 4]
    assert set(crossed.claims["written"]) == {"before results"}
    assert crossed.claims["evidence"][1].startswith("time limit = 30")


def test_a_claim_that_is_added_changed_or_dropped_after_results_is_marked(folder):
    def written(claims, **changes):
        return run(merge(STUDY, {"claims": claims}, changes), folder).claims["written"].tolist()

    before, first = stamps(folder), CLAIMS[0]
    assert written(CLAIMS[::-1]) == ["before results"] * 6
    assert written([*CLAIMS, first | {"measure": "curve_area"}])[5:] == [
        "before results",
        "after results",
    ]
    assert written([first | {"margin": 5}, *CLAIMS[1:]])[::6] == [
        "after results",
        "withdrawn after results",
    ]
    assert written(CLAIMS, statistics={"test": "student"}) == ["after results"] * 6
    assert stamps(folder) == before


def test_transfer_tests_report_the_studys_outcome(folder):
    results = run(STUDY | {"claims": []}, folder, {"statistics": {"outcome": "fell"}})
    brief = results.transfer[results.transfer["world.turns"] == "30"].groupby("condition")["fell"]
    test = results.measures[results.measures["measure"] == "transfer:brief"].iloc[0]
    assert test["mean_b"] == pytest.approx(brief.mean()["frozen"]) and test["mean_b"] > 0
    drawn = results.figure("transfer").axes[0]
    assert list(drawn.lines[0].get_xdata()) == list(brief.get_group("learns"))


def test_any_measure_can_be_the_outcome_against_one_control(folder):
    how = {"outcome": "games_to_criterion", "control": "frozen", "equivalence": 10}
    results = run(STUDY | {"claims": []}, folder, {"statistics": how})
    tests = results.comparisons[results.comparisons["world.turns"] == "300"]
    assert tests[["level", "a", "b", "family"]].values.tolist() == [
        ["seed", "learns", "frozen", 2],
        ["seed", "copy", "frozen", 2],
    ]
    runs = results.runs[results.runs["world.turns"] == "300"]
    times = runs["games_to_criterion"][runs["condition"] == "learns"].fillna(300)
    assert times.nunique() > 1
    assert tests["p"].iloc[0] == pytest.approx(stats.ttest_1samp(times, 300).pvalue)
    assert tests["mean_b"].iloc[0] == 300 and "p_equivalence" in tests
    assert "games to criterion" in socialrl.report(folder).read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"statistics": {"outcome": "scor"}}, "statistics.outcome: .*Did you mean 'score'"),
        ({"statistics": {"control": "frozn"}}, "Did you mean 'frozen'"),
        ({"labels": {"world.turn": "x"}}, "Did you mean 'world.turns'"),
        ({"claims": [{"claim": "x", "higher": "learns"}]}, "claims.1: a claim needs"),
        ({"claims": [CLAIMS[1] | {"lower": "lerns"}]}, "claims.1: .*Did you mean 'learns'"),
        ({"claims": [CLAIMS[1] | {"where": {"world.turns": 3}}]}, "claims.1.where"),
        ({"claims": [CLAIMS[1] | {"transfer": "brief", "measure": "turns"}]}, "of a transfer test"),
    ],
)
def test_an_analysis_that_names_nothing_is_refused_before_any_work(tmp_path, change, message):
    with pytest.raises(BadInput, match=message):
        run(merge(STUDY, change), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", file.bundled())
def test_every_bundled_study_carries_claims_that_fit_it(name):
    manifest = draft_manifest(plan(name))
    claims.check(manifest)
    assert manifest.claims


def test_symbols_are_in_italics_and_labels_stay_text():
    text = apa.sentence("<i> t(4) = 1, p < .001, d_z = 2, ηp² = .5, a top = 1")
    assert text == (
        "&lt;i&gt; <i>t</i>(4) = 1, <i>p</i> &lt; .001, <i>d</i><sub>z</sub> = 2, "
        "η<sub>p</sub><sup>2</sup> = .5, a top = 1"
    )


def test_the_example_notebook_runs_under_a_real_kernel(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", 4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("20_000", "200").replace("30_000", "500")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("A noisy expert" in data.get("text/html", "") for data in shown)
    assert any("image/png" in data for data in shown) and (tmp_path / "figure-1.pdf").exists()
    assert len(pd.read_csv(tmp_path / "results" / "noise" / "anova.csv")) > 3

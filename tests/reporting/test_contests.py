"""A rule's worst case, and its score against the help that it took."""

import html

import numpy as np
import pytest
from support import CARTPOLE

import socialrl
from socialrl.errors import BadInput
from socialrl.reporting import prose, worst_case
from socialrl.reporting.cells import cells_of
from socialrl.stats.wording import number


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    study = CARTPOLE | {
        "seeds": 3,
        "teachers": {"guesser": {"kind": "random"}},
        "conditions": {
            "alone": {},
            "half": {"reliance": {"share": 0.5}},
            "fading": {"reliance": {"kind": "fading", "start": 0, "end": 1}},
        },
        "variants": {"slow": {"learner": {"learning_rate": 0.01}}, "usual": {}},
        "statistics": {"outcome": "final_reward", "control": "alone"},
        "claims": [
            {"claim": "c", "higher": "alone", "lower": "half", "times": 100},
            {
                "claim": "d",
                "higher": "alone",
                "lower": "half",
                "where": {"variant": "usual"},
                "than": {"variant": "slow"},
            },
        ],
    }
    return socialrl.run(study, out=tmp_path_factory.mktemp("contest"), workers=1, quiet=True)


def test_the_report_names_each_conditions_worst_cell(contest):
    means = contest.runs.pivot_table("final_reward", "variant", "condition")
    table = worst_case.worst(worst_case.ratios(cells_of(contest))).set_index("condition")
    page = html.unescape((contest.folder / "report.html").read_text("utf-8"))
    assert list(table.index) == ["half", "fading"]
    for name, row in table.iterrows():
        ratios = means[name] / means["alone"]
        assert row["worst case"] == ratios.idxmin()
        assert row["of the control"] == f"{ratios.min():.0%}"
        assert row["95% CI"] in page


def test_each_condition_is_plotted_against_the_control(contest):
    means = contest.runs.pivot_table("final_reward", "variant", "condition")
    bars = contest.figure("against-control").axes[0].containers
    for name, bar in zip(["half", "fading"], bars, strict=True):
        assert list(bar.lines[0].get_xdata()) == pytest.approx(list(means[name] / means["alone"]))


def test_there_is_no_ratio_to_a_control_below_zero(contest):
    cells = cells_of(contest)
    cells[1].runs = cells[1].runs.assign(final_reward=-cells[1].runs["final_reward"])
    assert worst_case.ratios(cells).empty


def test_the_score_is_plotted_against_the_teachers_turns(contest):
    slow = contest.runs.query("variant == 'slow'").groupby("condition", sort=False)
    bars = contest.figure("score-by-help").axes[0].containers
    drawn = np.array([bar.lines[0].get_xydata()[0] for bar in bars])
    assert drawn == pytest.approx(slow[["teacher_turns", "final_reward"]].mean().to_numpy())


def test_a_claim_may_be_about_a_multiple(contest):
    assert contest.claims["verdict"][0] == "fails"


def test_a_claim_may_set_one_gap_against_another(contest):
    means = contest.runs.pivot_table("final_reward", "variant", "condition")
    gaps = (means["alone"] - means["half"]).map(number)
    assert f"is {gaps['usual']}, against {gaps['slow']}:" in contest.claims["evidence"][1]


def test_a_training_score_is_not_said_to_be_the_learners_own(contest):
    assert not any("own" in prose.finding(cell) for cell in cells_of(contest))


def test_a_stored_run_is_never_taken_from_a_cell_that_was_not_named(contest):
    with pytest.raises(BadInput, match="Name a value of variant"):
        contest.stored("alone")
    assert contest.stored("alone", cell={"variant": "usual"}).entry.arm.cell["variant"] == "usual"

"""Steps balanced are never set against turns survived."""

import pytest
from support import CARTPOLE, run

from socialrl.errors import BadInput
from socialrl.study import claims
from socialrl.study.execution import draft_manifest
from socialrl.study.plan import plan

WORLDS = {kind: {"world": {"kind": kind}} for kind in ("bushes", "cartpole")}
TAUGHT = {"reliance": {"share": 0.5}}
BASE = CARTPOLE | {
    "seeds": 3,
    "learner": {"kind": "q-learning"},
    "teachers": {"expert": {"kind": "random"}},
}
CROSSED = BASE | {"conditions": {"alone": {}, "taught": TAUGHT}, "variants": WORLDS}
LEADS = {"higher": "taught", "lower": "alone"}
ACROSS_WORLDS = [
    {"effect": "variant"},
    {"effect": "condition"},
    {"by": "variant", "higher": "bushes", "lower": "cartpole"},
    {"by": "variant", "equivalent": ["bushes", "cartpole"], "bound": 1},
    LEADS | {"where": {"variant": "bushes"}, "than": {"variant": "cartpole"}},
]
WITHIN_A_WORLD = [
    LEADS,
    {"effect": "condition", "where": {"variant": "bushes"}},
    {"by": "variant", "mean_of": ["bushes", "cartpole"], "between": [0, 9]},
]


def check(claim, measure):
    study = CROSSED | {"claims": [claim | {"claim": "It is so", "measure": measure}]}
    claims.check(draft_manifest(plan(study)))


@pytest.mark.parametrize("claim", ACROSS_WORLDS)
def test_a_claim_across_worlds_needs_a_measure_that_they_share(claim):
    check(claim, "converged_reliance")
    for measure in ("score", "final_reward", "teacher_score:expert"):
        with pytest.raises(BadInput, match="test turns survived against steps balanced"):
            check(claim, measure)


@pytest.mark.parametrize("claim", WITHIN_A_WORLD)
def test_a_claim_about_each_world_gets_its_verdict(claim, tmp_path, no_report):
    results = run(CROSSED | {"claims": [claim | {"claim": "It is so"}]}, tmp_path)
    assert "no run" not in results.claims["evidence"].item()


@pytest.mark.parametrize(
    ("outcome", "is_shared"), [("score", False), ("final_reward", False), ("teacher_turns", True)]
)
def test_worlds_are_pooled_only_in_a_measure_that_they_share(
    outcome, is_shared, tmp_path, no_report
):
    labels = {"score": "performance"}  # One name does not make one scale.
    results = run(CROSSED | {"statistics": {"outcome": outcome}, "labels": labels}, tmp_path)
    assert (not results.anova.empty) == ("interaction" in results.figures) == is_shared
    left, right = results.figure("learning-curves").axes
    assert not left.get_shared_y_axes().joined(left, right)


def test_the_report_says_why_it_has_no_factorial_test_and_names_no_one_worlds_score(tmp_path):
    results = run(CROSSED, tmp_path)
    assert "different kinds of score" in (tmp_path / "report.html").read_text("utf-8")
    assert results.figures["score-by-share"].startswith("Mean score against")


def test_jumpstart_is_from_an_untaught_condition_in_the_same_world(tmp_path, no_report):
    conditions = WORLDS | {"taught": WORLDS["cartpole"] | TAUGHT}
    runs = run(BASE | {"conditions": conditions}, tmp_path).runs.set_index("condition")
    expected = runs["early_reward"]["taught"] - runs["early_reward"]["cartpole"].mean()
    assert runs["jumpstart"]["taught"].tolist() == pytest.approx(expected.tolist())


def test_a_world_without_the_outcome_reports_nothing_else_under_its_name(tmp_path):
    brief = {"transfer": {"brief": {"world": {"turns": 20}}}, "statistics": {"outcome": "starved"}}
    tests = run(CROSSED | brief, tmp_path).measures.query("measure == 'transfer:brief'")
    assert tests.set_index("variant")["n_a"].to_dict() == {"bushes": 3, "cartpole": 0}

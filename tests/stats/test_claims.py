"""Equivalence, chosen families, the best level, and the verdicts that rest on them."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from socialrl.errors import BadInput
from socialrl.stats import best_level, compare
from socialrl.stats.power import needed_for
from socialrl.stats.verdicts import FAILS, HOLDS, INCONCLUSIVE, Measure, all_of, inside

SCORES = {
    "a": [31.2, 29.8, 33.1, 30.4, 32.0],
    "b": [30.1, 34.9, 27.5, 33.3, 29.0],
    "near": [28.7, 27.0, 30.9, 27.8, 29.3],
    "low": [20.5, 19.0, 22.0, 18.5, 20.0],
}
RUNS = pd.DataFrame(SCORES).reset_index(names="seed").melt("seed", None, "condition", "score")
SCORE = Measure(RUNS, "score")


@pytest.mark.parametrize(
    ("test", "p"), [("welch", 0.02686609184), ("student", 0.01972816886), ("paired", 0.06626854018)]
)
def test_equivalence_is_the_larger_p_of_rs_two_one_sided_tests(test, p):
    for pair in (("a", "b"), ("b", "a")):
        row = compare(RUNS, "condition", "score", "seed", test=test, equivalence=4, planned=[pair])
        assert row.p_equivalence[0] == pytest.approx(p)
    assert "p_equivalence" not in compare(RUNS, "condition", "score")


def test_the_correction_is_over_the_chosen_family():
    planned = [("near", "a"), ("low", "a"), ("a", "near")]
    tests = compare(RUNS, "condition", "score", control="low", planned=planned)
    assert list(tests.a + "-" + tests.b) == ["a-low", "b-low", "near-low", "near-a"]
    assert tests.p_adjusted.tolist() == pytest.approx((4 * tests.p).tolist())


def test_n_needed_pools_every_group_whatever_the_family():
    row = compare(RUNS, "condition", "score", test="pooled", planned=[("a", "near")]).iloc[0]
    assert row.groups == 4
    assert needed_for(row) < needed_for(row.drop("groups"))


def test_a_number_finds_its_group():
    table = RUNS.assign(condition=np.repeat([0, 0.25, 0.5, 1], 5))
    assert set(compare(table, "condition", "score", control=0).b) == {"0.0"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "lo"}, "Did you mean 'low'"),
        ({"planned": [("a", "a")]}, "two different groups"),
        ({"planned": ("a", "b")}, "two different groups"),
        ({"equivalence": 0}, "above zero"),
        ({"equivalence": math.nan}, "above zero"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(BadInput, match=message):
        compare(RUNS, "condition", "score", **options)


def test_the_best_level_keeps_those_that_nothing_beats():
    table = RUNS.assign(share=np.repeat([0.25, 0.5, 1, 0], 5))
    row = best_level(table, "share", "score").iloc[0]
    beaten = stats.ttest_ind(SCORES["a"], SCORES["near"], equal_var=False, alternative="greater")
    assert 0.05 / 6 < beaten.pvalue < 0.05 / 3  # So the correction is over three rivals.
    assert (row.best, row.low, row.high, row.candidates) == (0.25, 0.25, 0.5, (0.25, 0.5))
    assert math.isnan(best_level(RUNS, "condition", "score").low[0])
    row = best_level(table.query("seed == 0"), "share", "score").iloc[0]
    assert (row.low, row.high) == (0, 1) and "fewer than two" in row.note
    assert best_level(table[:0], "share", "score").candidates[0] == ()


def test_above_needs_every_pair_and_cites_the_weakest():
    assert SCORE.above(["a", "b"], "low").verdict == HOLDS
    assert SCORE.above(["a", "b"], "low").evidence.startswith("b (M = 30.96) against low")
    assert SCORE.above("a", ["low", "b"]).verdict == INCONCLUSIVE
    assert SCORE.above("near", ["low"]).verdict == HOLDS
    assert SCORE.above(["b", "low"], "a").verdict == FAILS


def test_the_family_and_the_test_change_a_verdict():
    assert SCORE.above("a", "near").verdict == INCONCLUSIVE
    planned = Measure(RUNS, "score", planned=[("near", "a")])
    assert planned.above("a", "near").verdict == HOLDS
    with pytest.raises(BadInput, match="not among the planned"):
        planned.above("a", "low")
    shuffled = RUNS.sample(frac=1, random_state=0)
    assert Measure(shuffled, "score", test="paired").above("a", "near").verdict == HOLDS


def test_claims_about_bounds():
    assert SCORE.equivalent("a", "b", 4).verdict == HOLDS
    assert SCORE.equivalent("a", "b", 4).evidence.endswith("within ±4: p = .027")
    assert SCORE.equivalent("a", "b", 1).verdict == INCONCLUSIVE
    assert SCORE.equivalent("low", "a", 4).verdict == FAILS
    assert SCORE.no_worse("a", ["b", "low"], 4).verdict == HOLDS
    assert SCORE.no_worse("near", "a", 2).verdict == INCONCLUSIVE
    assert SCORE.no_worse("low", "a", 4).verdict == FAILS
    verdicts = [SCORE.within("low", *bounds).verdict for bounds in ((18, 22), (20, 25), (25, 30))]
    assert verdicts == [HOLDS, INCONCLUSIVE, FAILS]


def test_claims_about_multiples():
    verdicts = [SCORE.at_least("a", "low", times).verdict for times in (1.2, 1.56, 2)]
    assert verdicts == [HOLDS, INCONCLUSIVE, FAILS]
    own, other = (RUNS["score"][RUNS["condition"] == name] for name in ("a", "low"))
    low, high = stats.ttest_ind(own, 1.2 * other, equal_var=False).confidence_interval()
    assert SCORE.at_least("a", "low", 1.2).evidence.endswith(f"[{low:.2f}, {high:.2f}]")
    below_zero = Measure(RUNS.assign(score=-RUNS["score"]), "score")
    assert below_zero.at_least("low", "a", 0.9).verdict == INCONCLUSIVE


def test_an_effect_holds_or_is_inconclusive():
    runs = pd.concat([RUNS.assign(variant="x"), RUNS.assign(variant="y")])
    runs = runs[["condition", "variant", "seed", "score"]]  # As a study lays them out.
    measure, by = Measure(runs, "score"), ["condition", "variant"]
    assert measure.effect("condition", by).verdict == HOLDS
    verdict, evidence = measure.effect("variant:condition", by)
    assert verdict == INCONCLUSIVE and evidence.startswith("condition:variant: F(3, ")
    with pytest.raises(BadInput, match="would be pooled"):
        measure.above("a", "low")


@pytest.mark.parametrize("test", ["welch", "pooled", "paired"])
@pytest.mark.parametrize(
    "runs", [RUNS.query("seed == 0"), RUNS.query("condition == 'b'"), RUNS.assign(score=np.nan)]
)
def test_too_few_runs_are_inconclusive(runs, test):
    measure = Measure(runs, "score", test=test)
    findings = [measure.above("a", "b"), measure.equivalent("a", "b", 1)]
    findings += [measure.no_worse("a", "b", 1), measure.within("a", 0, 99)]
    findings += [measure.effect("condition"), measure.at_least("a", "b", 0.9)]
    assert {finding.verdict for finding in findings} == {INCONCLUSIVE}


def test_texts_and_combinations():
    assert SCORE.gap("low", "a") == "20.0 against 31.3, p < .001"
    assert SCORE.spread(1)["low"] == "20.0 ± 1.4"
    assert SCORE.mean.idxmax() == "a"
    assert all_of([HOLDS, SCORE.above("a", "low")]) == HOLDS
    assert all_of([HOLDS, INCONCLUSIVE]) == inside(math.nan, math.nan, 0, 1) == INCONCLUSIVE
    assert all_of([INCONCLUSIVE, FAILS, HOLDS]) == FAILS


def test_a_greater_lead_is_the_robust_interaction_with_a_direction():
    def runs(lead, spread):
        scores = [1, 2, 4, 7, lead, lead + spread, lead + 3 * spread, lead + 4 * spread]
        return pd.DataFrame({"condition": [*"bbbbaaaa"], "score": scores})

    verdicts = set()
    for lead in (5, 10, 11, 12, 13, 30):
        here, there = runs(lead, 2), runs(4, 1)
        both = pd.concat([here.assign(at="here"), there.assign(at="there")])
        interacts = Measure(both, "score").effect("condition:at").verdict == "holds"
        one, other = Measure(here, "score"), Measure(there, "score")
        found = one.greater_lead("a", "b", other).verdict, other.greater_lead("a", "b", one).verdict
        assert found == (("holds", "fails") if interacts else ("inconclusive",) * 2)
        verdicts.add(found)
    assert len(verdicts) == 2

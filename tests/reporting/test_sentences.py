"""Every sentence of a report is true of its tables."""

import re

import pandas as pd
import pytest
from scipy import stats
from support import CARTPOLE, TINY, run

from socialrl.reporting import methods, prose
from socialrl.reporting.cells import cells_of
from socialrl.stats.tests import compare_samples

pytestmark = pytest.mark.usefixtures("no_report")


def cell_with(tiny, test="welch", **scores):
    (cell,) = cells_of(tiny)
    samples = {name: pd.Series(values, dtype=float) for name, values in scores.items()}
    cell.arms = [cell.arms[0].model_copy(update={"condition": name}) for name in scores]
    cell.runs = pd.concat(samples, names=["condition", "seed"]).reset_index(name="score")
    cell.lives = cell.runs
    cell.comparisons = pd.DataFrame(compare_samples(samples, "seed", test))
    return cell


def test_a_paired_headline_goes_by_the_matched_seeds(tiny):
    cell = cell_with(
        tiny, "paired", a={0: 20, 1: 22, 2: 24}, b=dict(enumerate([21, 23.1, 25, 1, 2, 3]))
    )
    assert prose.finding(cell) == (
        "“b” did best on its own, with a mean of 23.0 (turns survived, 3 shared seeds). "
        "It was reliably ahead of “a” (22.0)."
    )
    (sentence,) = prose.sentences(cell.tests("seed"))
    assert "(M = 22.00, SD = 2.00) was lower than that in the b condition (M = 23.03" in sentence


@pytest.mark.parametrize(
    ("b", "words"),
    [
        ([31, 30, 32], "“a” and “b” tied for the highest mean"),
        ([29, 30, 32], "cannot tell “a”, which had the highest mean on its own"),
    ],
)
def test_leaders_that_cannot_be_told_apart_are_named_together(tiny, b, words):
    finding = prose.finding(cell_with(tiny, a=[30, 31, 32], b=b, c=[1, 2, 3]))
    assert words in finding and "did best" not in finding
    assert finding.endswith("“a” was reliably ahead of “c” (2.00).")


def test_a_reviewer_recomputes_every_p_from_its_t_and_df(tiny):
    cell = cell_with(tiny, a=[30, 31, 35], b=[20, 22, 29], c=[19, 20, 20.5])
    text = " ".join(prose.sentences(cell.tests("seed")))
    found = re.findall(r"t\(([\d.]+)\) = (-?[\d.]+), p = ([\d.]+), corrected p", text)
    assert len(found) == 3
    for df, t, p in (map(float, test) for test in found):
        assert 2 * stats.t.sf(abs(t), df) == pytest.approx(p, abs=5e-4)


def test_a_useless_expert_and_runaway_values_come_first(tiny, tmp_path):
    assert not prose.cautions(cells_of(tiny)[0])
    conditions = {
        "wild": {"learner": {"learning_rate": 1e5}},
        "misled": {"reliance": {"share": 0.5}, "teachers": {"expert": {"noise": 1}}},
    }
    (cell,) = cells_of(run(TINY | {"conditions": conditions}, tmp_path))
    assert re.match(
        r"Learning diverged in 3 runs of “wild”.* up to 5[01]0\. "
        "The teacher “expert” was not reliably better than chance in . of its 3 runs",
        prose.finding(cell),
    )


@pytest.mark.parametrize("crossing", ["conditions", "variants"])
def test_each_score_stands_under_its_own_name(tmp_path, crossing):
    worlds = {kind: {"world": {"kind": kind}} for kind in ("bushes", "cartpole")}
    study = CARTPOLE | {"seeds": 2, "learner": {"kind": "q-learning"}, crossing: worlds}
    results = run(study, tmp_path)
    curves = results.figure("learning-curves")
    assert [axes.get_ylabel() for axes in curves.axes] == ["turns survived", "steps balanced"]
    assert results.comparisons.empty


def test_the_methods_say_which_conditions_had_which_values(tmp_path):
    other = {"test": {"world": {"turns": 20}}, "learner": {"discount": 0.5}, "seeds": 1}
    study = CARTPOLE | {
        "seeds": 2,
        "teachers": {"t": {"kind": "random"}},
        "conditions": {"a": {"reliance": {"share": 0.5}}, "b": other},
        "sweep": {"world.rewards.fall": [-1, -2]},
    }
    text = methods.methods((results := run(study, tmp_path)).manifest, ["1.0"], results.anova)
    for words in (
        "In “a”, each of 2 seeds (0 and 1) gave one agent per condition, trained for 60 games.",
        "fall = -2, the world was the same but for these values (rewards fall = -2).",
        "In “b”, the learner was the same but for these values (discount = 0.5).",
        "crossed condition (“a” and “b”) and rewards fall (-1 and -2) in a 2 × 2 design",  # noqa: RUF001
        "In “b”, the learner played every training game itself.",
        "In “a”, the teacher “t” was a random player.",
        "In tests, some values were changed (turns = 20)",
    ):
        assert words in text


def test_a_race_to_a_criterion_is_led_by_the_quickest(tiny):
    cell = cell_with(tiny, slow=[900, 910, 950], quick=[100, 120, 110])
    statistics = cell.manifest.statistics.model_copy(update={"outcome": "games_to_criterion"})
    cell.manifest = cell.manifest.model_copy(update={"statistics": statistics})
    cell.runs = cell.runs.rename(columns={"score": "games_to_criterion"})
    assert prose.finding(cell) == (
        "“quick” had the lowest mean, 110.0 (games to criterion, 3 seeds). "
        "It was reliably below “slow” (920.0)."
    )


def test_phases_are_named_on_the_curves(tmp_path):
    phases = [{"name": "calm", "games": 40}, {"name": "$wild$", "games": 20}]
    results = run(CARTPOLE | {"seeds": 2, "phases": phases}, tmp_path)
    (axes,) = results.figure("learning-curves").axes
    assert {text.get_text(): text.xy[0] for text in axes.texts} == {"calm": 0, "$wild$": 40}

"""Analysis of variance, against R 4.2.2 with car and clubSandwich."""

import io
import re
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer
from scipy import stats
from typer.testing import CliRunner

import socialrl
from analysis import error_rates
from socialrl.cli.statistics import COMMANDS
from socialrl.errors import BadInput
from socialrl.stats import anova, simple_effects
from socialrl.stats.wording import apa_f, p_value, readable_f


def made_up():
    """Made by integer arithmetic, so that R can make the very same table."""
    d = pd.DataFrame(product(range(2), range(3), range(4), range(5)))
    d.columns, i = ["A", "B", "time", "seed"], np.arange(len(d))
    noise = ((i * i * 37 + i * 11) % 101 - 50) / 25 * (1 + 3 * d.B) * (1 + d.time / 2)
    return d.assign(y=noise + 2 * d.A * d.B + d.time * (1 + d.A) + d.seed * (d.seed % 2) + d.B)


BALANCED = made_up()
UNBALANCED = BALANCED.query("not (A == 0 and B == 0 and seed > 2)").query(
    "not (A == 1 and B == 2 and seed == 0)"
)
FIRST = BALANCED.query("time == 0")
TABLES = {"balanced": BALANCED, "unbalanced": UNBALANCED}

# F, df, df_error, p, eta_p2. With contr.sum: Anova(lm(y ~ A * B * time), type = 3)
TYPE_III = {
    "balanced": {
        "A": (4.2540882, 1, 96, 0.04185688, 0.042433065),
        "time": (2.2759548, 3, 96, 0.084674441, 0.066400916),
        "A:B": (0.54333563, 2, 96, 0.58258307, 0.011192796),
        "A:B:time": (0.60632752, 6, 96, 0.72467181, 0.036511837),
    },
    "unbalanced": {
        "A": (4.3481877, 1, 84, 0.040083806, 0.04921649),
        "B": (0.81582184, 2, 84, 0.44574886, 0.019054214),
        "time": (2.0245488, 3, 84, 0.1166471, 0.067429783),
        "A:B": (0.68312137, 2, 84, 0.5078214, 0.016004485),
        "A:time": (0.18000152, 3, 84, 0.90969224, 0.0063875624),
        "B:time": (0.70372678, 6, 84, 0.64739162, 0.047860437),
        "A:B:time": (0.41757972, 6, 84, 0.86543134, 0.028963233),
    },
}
# Anova(lm(cbind(y.0, y.1, y.2, y.3) ~ A * B), idata, idesign = ~time, type = 3), with GG's epsilon
MIXED = {
    "balanced": {
        "A": (5.2663499, 1, 24, 0.030788291, 0.17994557),
        "time": (2.1389124, 2.3707639, 56.898333, 0.11860906, 0.08182867),
        "A:B:time": (0.56981865, 4.7415277, 56.898333, 0.71395047, 0.045332289),
    },
    "unbalanced": {
        "A": (5.4369378, 1, 21, 0.029752759, 0.20565687),
        "B": (1.0200969, 2, 21, 0.3777446, 0.08854933),
        "A:B": (0.8541693, 2, 21, 0.43990237, 0.075229572),
        "time": (1.8978659, 2.3450704, 49.246478, 0.15421369, 0.082883963),
        "A:time": (0.16873821, 2.3450704, 49.246478, 0.87604295, 0.0079711037),
        "B:time": (0.65969219, 4.6901407, 49.246478, 0.64626648, 0.059113834),
        "A:B:time": (0.39145033, 4.6901407, 49.246478, 0.84162642, 0.035941066),
    },
}
# At time 0, weighted by 1 / the cell's variance: Wald_test(CR2 with a cluster a row, test = "HTZ")
HOTELLING = {
    "balanced": {
        "A": (0.4613113, 1, 12.561611, 0.50933352),
        "B": (0.41486077, 2, 11.333314, 0.67006714),
        "A:B": (1.5096604, 2, 11.333314, 0.26226739),
    },
    "unbalanced": {
        "A": (0.81370045, 1, 9.503334, 0.38931851),
        "B": (0.6190793, 2, 9.831703, 0.55817139),
        "A:B": (1.7840086, 2, 9.831703, 0.21826308),
    },
}


def assert_rows(tests, expected):
    for effect, numbers in expected.items():
        found = tests.set_index("effect").loc[effect].iloc[: len(numbers)]
        assert found.tolist() == pytest.approx(numbers, rel=1e-6), effect


def command(*arguments):
    app = typer.Typer()
    for each in COMMANDS:
        app.command()(each)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", TABLES)
def test_values_are_rs_in_any_order_of_rows(name):
    table = TABLES[name].sample(frac=1, random_state=0)
    assert_rows(anova(table, ["A", "B", "time"], "y", test="classical"), TYPE_III[name])
    assert_rows(anova(table, ["A", "B"], "y", "seed", "classical", "time"), MIXED[name])
    assert_rows(anova(table.query("time == 0"), ["A", "B"], "y"), HOTELLING[name])


def test_two_repeated_factors_are_rs():
    tests = anova(BALANCED, "A", "y", "seed", "classical", ["B", "time"]).set_index("effect")
    expected = {"A": 0.07042227, "B": 0.40483108, "A:time": 0.85108531, "A:B:time": 0.60069026}
    assert tests.p[list(expected)].tolist() == pytest.approx(list(expected.values()))


def test_robust_repeated_measures_follow_the_trace_formulas():
    """These were worked in R on the full 24 x 24 matrices."""
    expected = {
        "time": (2.0048314, 2.1361672, 12.636878, 0.17384988),
        "A:B:time": (0.39274766, 2.5887862, 12.636878, 0.73309015),
    }
    assert_rows(anova(UNBALANCED, ["A", "B"], "y", "seed", repeated="time"), expected)


def test_two_levels_give_welchs_and_the_paired_t():
    table = UNBALANCED.query("time == 0 and B == 0")
    welch = stats.ttest_ind(table.y[table.A == 0], table.y[table.A == 1], equal_var=False)
    assert_rows(anova(table, "A", "y"), {"A": (welch.statistic**2, 1, welch.df, welch.pvalue)})
    table = FIRST.query("B == 0")
    paired = stats.ttest_rel(table.y[table.A == 0], table.y[table.A == 1])
    tests = anova(table, None, "y", "seed", repeated="A")
    assert_rows(tests, {"A": (paired.statistic**2, 1, 4, paired.pvalue)})


def test_units_are_averaged_within_cells():
    means = UNBALANCED.groupby(["A", "B", "seed"], as_index=False).y.mean()
    tests = anova(UNBALANCED, ["A", "B"], "y", unit="seed")
    pd.testing.assert_frame_equal(tests, anova(means, ["A", "B"], "y"))
    assert tests.n[0] == 27


def test_a_unit_that_lacks_an_occasion_is_left_out():
    lacking = anova(BALANCED.iloc[1:], ["A", "B"], "y", "seed", repeated="time")
    without = BALANCED.query("A > 0 or B > 0 or seed > 0")
    expected = anova(without, ["A", "B"], "y", "seed", repeated="time")
    assert lacking.p.tolist() == pytest.approx(expected.p.tolist())
    assert lacking.note[0] == "1 without every repeated measure left out"


@pytest.mark.filterwarnings("ignore::socialrl.stats.LeftOut", "error::RuntimeWarning")
@pytest.mark.parametrize("test", ["robust", "classical"])
@pytest.mark.parametrize("repeated", [None, "time"])
@pytest.mark.parametrize(
    ("table", "note"),
    [
        (BALANCED.query("seed == 0"), "fewer than two"),
        (BALANCED.query("A + B > 0"), "no observations"),
        (BALANCED.assign(y=np.nan), "no observations"),
        (BALANCED[:0], "no observations"),
        (BALANCED.assign(y=0.1 * BALANCED.A + 0.7 * BALANCED.time), "constant"),
    ],
)
def test_degenerate_tables_give_notes(table, note, repeated, test):
    tests = anova(table, ["A", "B"], "y", "seed", test, repeated)
    assert tests.p.isna().all() and tests.note.str.contains(note).all()
    assert "undefined because" in apa_f(tests.iloc[0])
    assert (readable_f(tests).F == "undefined").all()
    readable_f(simple_effects(table, ["A", "B"], "y", "B", "seed", test, repeated), ["B"])


def test_what_can_be_tested_is():
    tests = anova(FIRST.query("A == 0"), ["A", "B"], "y")
    assert tests.p.notna().tolist() == [False, True, False]
    for constant, method in ((1, "approximate Hotelling"), (2, "ANOVA-type")):
        table = FIRST.query("A == 0")
        row = anova(table.assign(y=table.y.where(table.B.ge(constant), 0.1)), "B", "y").iloc[0]
        assert row.method == method and 0 < row.p < 1


def test_simple_effects_are_each_levels_own_and_corrected_together():
    tests = simple_effects(BALANCED, ["A", "B"], "y", "time", "seed", repeated="time")
    assert_rows(tests.query("time == 0"), HOTELLING["balanced"])
    assert tests.p_adjusted.tolist() == pytest.approx(np.minimum(12 * tests.p, 1).tolist())
    assert "corrected p" in apa_f(tests.iloc[0])


def test_f_is_worded_so_that_p_can_be_recomputed():
    row = SimpleNamespace(F=16.6, df=2.0, df_error=12.0, p=stats.f.sf(16.6, 2, 12), eta_p2=0.7345)
    assert apa_f(row) == "F(2, 12) = 16.60, p < .001, ηp² = .73"
    for row in anova(UNBALANCED, ["A", "B"], "y", "seed", repeated="time").itertuples():
        df, df_error, ratio = map(float, re.findall(r"[\d.]+", apa_f(row))[:3])
        assert f"p = {p_value(stats.f.sf(ratio, df, df_error))}," in apa_f(row)


def test_mistakes_are_refused():
    study = BALANCED.rename(columns={"A": "condition", "B": "world.wolves", "time": "generation"})
    with pytest.raises(BadInput, match="give --by generation"):
        anova(study, ["condition", "world.wolves"], "y")
    assert anova(study, ["condition", "world.wolves"], "y", "seed", across="generation").n[0] == 30
    with pytest.raises(BadInput, match="--unit"):
        anova(BALANCED, "A", "y", repeated="time")
    with pytest.raises(BadInput, match="Did you mean 'classical'"):
        anova(BALANCED, "A", "y", test="classic")
    with pytest.raises(BadInput, match="numbers, not groups"):
        socialrl.anova(BALANCED, ["A", "y"], "seed")


def test_the_commands(tmp_path):
    UNBALANCED.to_csv(file := tmp_path / "t.csv", index=False, sep=";", decimal=",")
    design = ["anova", file, "--by", "A", "--by", "B", "--value", "y", "--unit", "seed"]
    text = command(*design, "--repeated", "time", "--test", "classical", "--format", "csv")
    assert text.startswith("effect,F,df,df_error,p,eta_p2,")
    assert_rows(pd.read_csv(io.StringIO(text)), MIXED["unbalanced"])
    assert command(*design, "--simple", "B").split()[:3] == ["B", "effect", "F"]

    pairs = ["compare", file, "--by", "time", "--value", "y", "--unit", "seed"]
    text = command(*pairs, "--planned", 3, 1, "--planned", 0, 2, "--format", "csv")
    assert pd.read_csv(io.StringIO(text))[["a", "b"]].to_numpy().tolist() == [[3, 1], [0, 2]]
    assert "equivalence p" in command(*pairs, "--control", 0, "--equivalence", 5)


def test_the_default_holds_its_error_rate_where_the_classical_does_not(monkeypatch):
    monkeypatch.setattr(error_rates, "rng", np.random.default_rng(0))
    spread = error_rates.SPREADS["one noisy cell"]
    rates = dict(error_rates.factorial_tests(spread)) | dict(error_rates.repeated_tests(spread))
    assert all(0.03 < rate < 0.065 for rate in rates.values()), rates
    assert next(error_rates.other_tests(spread))[1] > 0.1

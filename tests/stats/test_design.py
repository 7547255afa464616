"""Which rows are compared with which."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import cli

import socialrl
from socialrl.errors import BadInput
from socialrl.stats import Caution, LeftOut
from socialrl.stats.tests import compare_samples

WIDE = pd.DataFrame({"before": [5.5, 7.1, 6.2, 9.0], "after": [5.0, 6.0, 6.1, 7.5]})


@pytest.fixture(params=["DataFrame", "file"])
def given(request, tmp_path):
    def given(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        return table if request.param == "DataFrame" else tmp_path / "t.csv"

    return given


def results(factor, after_seed="game"):
    rows = product("abc", ["1", "2"], range(3), range(2))
    table = pd.DataFrame(rows, columns=["condition", factor, "seed", after_seed])
    return table.assign(score=np.random.default_rng(0).normal(size=len(table)))


def test_columns_are_compared_row_by_row(given):
    gappy = pd.concat([pd.DataFrame({"before": [50.0]}), WIDE])
    row = socialrl.compare(given(gappy), value=["before", "after"]).iloc[0]
    assert row.t == pytest.approx(stats.ttest_rel(WIDE.before, WIDE.after).statistic)
    assert (row.a, row.n_a, row.note) == ("before", 4, "1 without a partner left out")


def test_a_row_of_means_is_not_one_more_pair(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,x,y\n1,1,2\n2,2,5\n3,6,8\nMean,3,5\n")
    with pytest.warns(LeftOut, match="line 5"):
        assert socialrl.compare(path, value=["x", "y"]).n_a[0] == 3


def test_measurements_are_not_groups_but_doses_are(given):
    with pytest.raises(BadInput, match="--value before --value after"):
        socialrl.compare(given(WIDE), "before", "after")
    doses = pd.DataFrame({"dose": [10, 10, 2.5, 2.5, 40], "x": [1, 2, 4, 7, 9]})
    assert socialrl.compare(given(doses), "dose", "x").mean_a.tolist() == [5.5, 5.5, 1.5]


def test_a_label_with_no_values_is_no_group_but_an_unfinished_condition_is(given):
    table = pd.DataFrame({"g": list("caabb"), "x": [np.nan, 1, 2, 5, 7]})
    with pytest.warns(LeftOut) as notes:
        tests = socialrl.compare(given(table), "g", "x")
    assert tests.p_adjusted.tolist() == tests.p.tolist() and "'c'" in str(notes[-1].message)
    samples = {name: rows.x.dropna() for name, rows in table.groupby("g")}
    assert ["note" in row for row in compare_samples(samples, "seed")] == [False, True, True]


@pytest.mark.parametrize("factor", ["learner.discount", "variant", "generation", "transfer"])
def test_a_studys_cells_are_kept_apart(given, factor):
    table = results(factor)
    with pytest.raises(BadInput, match=f"--within {factor}"):
        socialrl.compare(given(table), "condition", "score", "seed")
    with pytest.raises(BadInput, match="--within condition"):
        socialrl.compare(given(table), factor, "score", "seed")

    tests = socialrl.compare(given(table), "condition", "score", "seed", within=factor)
    assert tests.iloc[:, 0].tolist() == list("111222") and tests.columns[0] == factor
    alone = socialrl.compare(given(table[table[factor] == "2"]), "condition", "score", "seed")
    assert tests.p_adjusted[3:].tolist() == pytest.approx(alone.p_adjusted.tolist())
    assert socialrl.compare(given(table), "condition", "score", across=factor).n_a[0] == 12


def test_pooling_that_may_be_meant_is_said_aloud(given):
    curves = results("variant", after_seed="games")
    with pytest.warns(Caution, match="values of 'games' are pooled"):
        socialrl.compare(given(curves), "condition", "score", within="variant")
    with pytest.warns(Caution, match="values of 'site' are pooled"):
        socialrl.compare(given(results("site", "trial")), "condition", "score")


def test_the_command_drops_no_option_and_shows_each_cell(tmp_path):
    results("level").to_csv(path := tmp_path / "t.csv", index=False)
    common = ("compare", path, "--value", "score", "--by", "condition")
    assert "--by condition --within level" in cli(*common, "--by", "level").stderr
    assert "--unit takes one" in cli(*common, "--unit", "seed", "--unit", "game").stderr
    printed = cli(*common, "--within", "level", "--within", "game").stdout.splitlines()
    assert printed[0].split()[:3] == ["within_level", "game", "a"] and len(printed) == 14

"""What is printed about a test agrees with the test."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from stats.interval_coverage import DESIGNS, simulate

from socialrl.stats import compare
from socialrl.stats.intervals import critical_t, effect_interval, noncentrality_interval
from socialrl.stats.power import needed_for
from socialrl.stats.tests import COLUMNS, TESTS
from socialrl.stats.wording import apa, p_value, readable


def compared(test="welch", **groups):
    rows = [(name, k, x) for name, values in groups.items() for k, x in enumerate(values)]
    table = pd.DataFrame(rows, columns=["g", "id", "x"])
    return compare(table, "g", "x", pair="id" if test == "paired" else None, test=test)


def test_the_sentence_labels_both_p_values_and_gives_the_difference():
    tests = compared(a=[1, 2, 3], b=[4, 5, 6], c=[0, 4, 9])
    assert apa(tests.iloc[0]).startswith(
        "t(4) = -3.67, p = .021, corrected p = .064, difference = -3.00, 95% CI [-5.27, -0.73], "
        "d = -3.00, 95% CI ["
    )
    assert readable(tests)["difference [95% CI]"][0] == "-3.00 [-5.27, -0.73]"
    assert apa(compared("student", a=range(900), b=range(900)).iloc[0]).startswith("t(1798) = 0.00")
    assert p_value(0.04962) == ".0496"


def test_a_table_from_before_the_newer_columns_is_still_worded():
    older = compared(a=[1, 2, 3], b=[4, 5, 6])[list(COLUMNS[: COLUMNS.index("difference")])]
    assert "corrected p = .021, d = -3.00" in apa(older.iloc[0])
    assert readable(older, needed=True).loc[0, ["t", "n needed"]].tolist() == ["-3.67", ""]


samples = st.lists(st.integers(-60, 60), min_size=2, max_size=8, unique=True)


@given(samples, samples, samples, st.integers(0, 90), st.sampled_from(TESTS))
def test_p_can_be_recomputed_and_both_intervals_agree_with_it(a, b, c, shift, test):
    for row in compared(test, a=np.add(a, shift), b=b, c=c).dropna(subset="t").itertuples():
        df, t, p = re.match(r"t\(([\d.]+)\) = (\S+), p (?:= )?([^,]+),", apa(row)).groups()
        assert p_value(2 * stats.t.sf(abs(float(t)), float(df))) == p
        assert (row.d_low * row.d_high > 0) == (row.p < 0.05)
        assert (row.difference_low * row.difference_high > 0) == (row.p < 0.05)
        assert row.d_low < row.d < row.d_high


@pytest.mark.parametrize("sd_df", [1, 7.5, 4999, 5000, 1e6])
def test_a_bound_is_zero_where_p_is_exactly_five_percent(sd_df):
    assert effect_interval(3, 3, 2, sd_df)[0] == pytest.approx(0, abs=1e-8)


def test_students_interval_is_the_textbook_one_and_welchs_difference_is_scipys():
    a, b = [1, 2, 6, 7], [4, 8, 9, 20, 30, 31]
    row = compared("student", a=a, b=b).iloc[0]
    textbook = np.multiply(noncentrality_interval(row.t, 8), np.sqrt(1 / 4 + 1 / 6))
    assert (row.d_low, row.d_high) == pytest.approx(textbook)
    row = compared(a=a, b=b).iloc[0]
    theirs = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert (row.difference_low, row.difference_high) == pytest.approx(tuple(theirs))
    assert critical_t(8) == pytest.approx(2.306, abs=1e-3)


@pytest.mark.parametrize("design", DESIGNS[:2])
def test_welchs_interval_of_d_covers_with_unequal_sizes_and_spreads(design):
    share, disagreed = simulate(*design, d=0.8, repeats=600)
    assert 0.925 < share < 0.975 and disagreed == 0


@pytest.mark.parametrize("test", TESTS)
def test_n_needed_gives_the_test_in_use_80_percent_power(test):
    a, b, c = [0, 3, 6, 9, 12], np.linspace(1, 3, 20), [0, 5, 10, 20]
    row = compared(test, a=a, b=b, c=c).iloc[0]
    sds = {
        "welch": (row.sd_a, row.sd_b),
        "student": [row.difference / row.d] * 2,
        "pooled": [row.difference / row.t / np.sqrt(1 / 5 + 1 / 20)] * 2,
        "paired": (row.difference / row.d, 0),
    }[test]

    def power(n):
        first, second = np.square(sds)
        welch_df = (n - 1) * (first + second) ** 2 / (first**2 + second**2)
        df = 3 * (n - 1) if test == "pooled" else welch_df
        noncentrality = abs(row.difference) / np.sqrt((first + second) / n)
        return stats.nct.sf(stats.t.isf(0.05 / 3 / 2, df), df, noncentrality)

    n = needed_for(row)
    assert power(n - 1) < 0.8 <= power(n)

"""Time to a criterion, against R's survival package."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from socialrl.errors import BadInput
from socialrl.stats import survival

COLUMNS = ("group", "time", "reached")


def table(**groups):
    """A negative time is that of a run which stopped without reaching the criterion."""
    rows = [(name, abs(time), time >= 0) for name, times in groups.items() for time in times]
    return pd.DataFrame(rows, columns=list(COLUMNS))


TIMES = table(
    a=[10, 20, 20, 35, 50],
    b=[15, -25, 30, 60, -80, -100],
    c=[70, -100, -100, -100, -100],
    d=[20, 40, 60, 70, 90, -100],
)


@pytest.mark.parametrize(
    ("horizon", "means", "errors"),
    [
        (None, [27, 62.91666667, 94, 63.33333333], [6.26099034, 15.0784024, 5.36656315, 11.221672]),
        (65, [27, 48.33333333, 65, 52.5], [6.26099034, 8.59822064, 0, 6.94722167]),
    ],
)
def test_summaries_are_rs(horizon, means, errors):
    """summary(survfit(Surv(time, reached) ~ group), rmean = horizon)$table"""
    found = survival.summarise(TIMES, *COLUMNS, horizon)
    assert found["mean"].tolist() == pytest.approx(means)
    assert (found.se * np.sqrt(1 - 1 / found.n)).tolist() == pytest.approx(errors)
    assert found["median"].tolist() == pytest.approx([20, 60, np.nan, 65], nan_ok=True)
    assert found.reached.tolist() == ([5, 3, 0, 3] if horizon else [5, 3, 1, 5])


def test_the_interval_is_ts_unless_few_reached():
    found = survival.summarise(table(a=[10, 20, 20, 35, 50], b=[-100] * 5), *COLUMNS)
    expected = stats.ttest_1samp([10, 20, 20, 35, 50], 0).confidence_interval()
    assert (found.low[0], found.high[0]) == pytest.approx(expected)
    assert (found.low[1], found.high[1]) == pytest.approx((100 * 0.025**0.2, 100))


def test_the_test_is_rs_welch_test_of_log_times():
    tests = survival.compare(TIMES, *COLUMNS, control="d")
    found = tests.loc[0, ["t", "df", "p", "ratio_low", "ratio_high"]].tolist()
    assert found == pytest.approx([-2.365767, 8.5473088, 0.04361216, 0.18118329, 0.96915626])
    assert tests.p_adjusted[0] == pytest.approx(3 * 0.04361216)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("times", "p", "note"),
    [
        (table(a=[10] * 5, b=[-100] * 5), 2 / 252, "permutation"),
        (table(a=[0] * 5, b=[10] * 5), 2 / 252, "permutation"),
        (table(a=[-100] * 5, b=[-100] * 5), np.nan, "no run reached"),
        (table(a=[0] * 5, b=[0] * 5), np.nan, "same time"),
        (table(a=[30] * 5, b=[30] * 3), np.nan, "same time"),
        (table(a=[10], b=[20]), np.nan, "fewer than two"),
    ],
)
def test_degenerate_tables_give_notes(times, p, note):
    row = survival.compare(times, *COLUMNS).iloc[0]
    assert row.p == pytest.approx(p, nan_ok=True) and note in row.note
    assert len(survival.summarise(times, *COLUMNS)) == 2
    assert survival.summarise(times[:0], *COLUMNS).empty


def test_mistakes_are_refused():
    with pytest.raises(BadInput, match="true and false"):
        survival.summarise(TIMES.assign(reached="no"), *COLUMNS)
    with pytest.raises(BadInput, match="zero or more"):
        survival.summarise(TIMES.assign(time=-1), *COLUMNS)
    with pytest.raises(BadInput, match="positive time"):
        survival.summarise(TIMES, *COLUMNS, horizon=0)

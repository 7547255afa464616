import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from socialrl.errors import BadInput
from socialrl.stats import LeftOut, compare, observations_needed, summarise
from socialrl.stats.intervals import noncentrality_interval
from socialrl.stats.wording import apa, p_value, readable


def table(**groups):
    rows = [(name, k, value) for name, values in groups.items() for k, value in enumerate(values)]
    return pd.DataFrame(rows, columns=["group", "id", "x"])


def first(frame, **options):
    return compare(frame, "group", "x", **options).iloc[0]


samples = st.lists(st.integers(-1000, 1000), min_size=3, max_size=12, unique=True)


@given(samples, samples, st.sampled_from(["welch", "student"]))
def test_it_agrees_with_scipy_and_swapping_the_groups_flips_the_signs(a, b, test):
    ours = first(table(a=a, b=b), test=test)
    theirs = stats.ttest_ind(a, b, equal_var=test == "student")
    assert (ours.t, ours.df, ours.p) == pytest.approx(
        (theirs.statistic, theirs.df, theirs.pvalue), abs=1e-9
    )
    swapped = first(table(b=b, a=a), test=test)
    assert (swapped.t, swapped.d, swapped.d_low) == pytest.approx(
        (-ours.t, -ours.d, -ours.d_high), abs=1e-6
    )
    assert ours.d_low < ours.d < ours.d_high and ours.effect == "d"


def test_the_pooled_test_borrows_every_groups_variance():
    row = first(table(a=[1, 2, 3], b=[3, 4, 5], c=[0, 4, 8]), test="pooled")
    assert (row.t, row.df, row.d) == pytest.approx((-2 / np.sqrt(6 * 2 / 3), 6, -2))


def test_bonferroni_and_holm():
    data = table(a=[1, 2, 3, 4], b=[3, 4, 5, 7], c=[9, 10, 12, 13])
    plain = compare(data, "group", "x")
    assert plain["p_adjusted"].tolist() == pytest.approx(3 * plain["p"])
    holm = compare(data, "group", "x", adjust="holm").sort_values("p")
    assert holm["p_adjusted"].tolist() == pytest.approx(holm["p"] * [3, 2, 1])


def test_pairs_are_matched_by_id_not_by_row():
    data = table(a=[1, 5, 9, 2], b=[2, 7, 10, 6, 50])
    shuffled = pd.concat([data[:4], data[4:].sample(frac=1, random_state=1)])
    row = first(shuffled, pair="id")
    assert (row.t, row.d, row.effect) == (
        pytest.approx(-2 * np.sqrt(2)),
        pytest.approx(-np.sqrt(2)),
        "d_z",
    )
    assert row.note == "1 without a partner left out"
    with pytest.raises(BadInput, match="more than once"):
        first(pd.concat([data, data]), pair="id")


def test_constant_groups_are_undefined_but_one_constant_group_is_not():
    row = first(table(a=[0.1] * 10, b=[0.1] * 20))
    assert (
        np.isnan([row.t, row.p, row.p_adjusted, row.d]).all()
        and row.note == "both groups are constant"
    )
    assert first(table(a=[1, 2, 3], b=[3, 3, 3]), test="student").t == pytest.approx(
        -1.7321, abs=1e-4
    )
    assert (
        first(table(a=[0.1, 0.2, 0.7], b=[0.4, 0.5, 1.0]), pair="id").note
        == "the differences are constant"
    )
    lonely = compare(table(a=[1], b=[2, 3]), "group", "x")
    assert readable(lonely).loc[0, ["t", "note"]].tolist() == [
        "undefined",
        "a group has fewer than two observations",
    ]


def test_rows_are_averaged_within_units_and_missing_ones_counted():
    data = table(a=[1, 3, 5, 7, np.nan], b=[0, 0, 1, 1]).assign(seed=lambda rows: rows["id"] // 2)
    with pytest.warns(LeftOut, match="1 of 9 rows"):
        row = first(data, unit="seed")
    assert (row.level, row.n_a, row.mean_a, row.mean_b) == ("seed", 2, 4, 0.5)


def test_a_tiny_p_keeps_its_digits_in_tables_and_is_never_zero_in_text():
    row = first(table(a=np.arange(50.0), b=np.arange(50.0) + 1000))
    assert 0 < row.p < 1e-100 and "p < .001, corrected p < .001" in apa(row)
    assert [p_value(p) for p in (0.0009, 0.001, 0.0456, 1)] == ["< .001", ".001", ".046", "> .999"]


@pytest.mark.parametrize(
    ("t", "df"), [(0, 2), (2.5, 8), (-7, 38), (60, 4), (30, 4999), (30, 5000), (1001, 8)]
)
def test_the_interval_of_d_inverts_the_noncentral_t(t, df):
    assert stats.nct.cdf(t, df, noncentrality_interval(t, df)) == pytest.approx(
        [0.975, 0.025], abs=1e-3
    )


def test_seed_intervals_are_t_intervals():
    row = summarise(table(a=[1, 2, 3, 4, 5]), "group", "x").iloc[0]
    assert (row.low, row.high) == pytest.approx(
        (3 - 2.7764 * 0.70711, 3 + 2.7764 * 0.70711), abs=1e-3
    )


def test_seeds_needed_are_the_textbook_numbers():
    assert [observations_needed(d) for d in (0.2, 0.5, -0.8, 100)] == [394, 64, 26, 2]
    assert observations_needed(0.5, paired=True) == 34 and observations_needed(0.5, 10) > 100


def test_with_no_true_effect_the_seed_level_errs_rarely_and_the_game_level_often():
    random, wrong = np.random.default_rng(0), {"seed": 0, None: 0}
    labels = pd.DataFrame({"group": np.repeat(["a", "b"], 500), "seed": np.repeat(range(10), 100)})
    for _ in range(200):
        data = labels.assign(x=random.normal(size=10).repeat(100) + random.normal(0, 3, 1000))
        for unit in wrong:
            wrong[unit] += first(data, unit=unit).p < 0.05
    assert wrong["seed"] <= 15 and wrong[None] > 80

"""Time to a criterion, when some runs stop before they reach it.

A table has a row for each run: its group, a time, and whether the criterion was reached then. If
it was not, the time is how long the run was watched.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from socialrl.errors import BadInput
from socialrl.stats import design
from socialrl.stats.families import ADJUSTMENTS, Pairs, correct, pairs_of, require_method
from socialrl.stats.intervals import critical_t
from socialrl.stats.samples import Columns, as_list, complete_rows, in_order, require_columns
from socialrl.stats.tests import ALPHA, satterthwaite

SUMMARY_COLUMNS = ("n", "reached", "median", "mean", "se", "low", "high", "horizon", "note")
TEST_COLUMNS = (
    *("a", "b", "n_a", "n_b", "reached_a", "reached_b", "mean_a", "mean_b"),
    *("ratio", "ratio_low", "ratio_high", "t", "df", "p", "p_adjusted", "family"),
    *("horizon", "note"),
)
FEW_REACHED = 3
"""With fewer, the times seen say too little about how early a run can be."""


class Runs(NamedTuple):
    times: np.ndarray
    reached: np.ndarray

    def reached_by(self, horizon: float) -> int:
        return int((self.reached & (self.times <= horizon)).sum())


class Curve(NamedTuple):
    """Kaplan and Meier's estimate, at each time when some run reached the criterion."""

    times: np.ndarray
    arrivals: np.ndarray
    at_risk: np.ndarray
    waiting: np.ndarray
    """The share that has still not reached it."""

    @classmethod
    def of(cls, runs: Runs, horizon: float) -> "Curve":
        seen = runs.times[runs.reached & (runs.times <= horizon)]
        times, arrivals = np.unique(seen, return_counts=True)
        at_risk = len(runs.times) - np.searchsorted(np.sort(runs.times), times)
        return cls(times, arrivals, at_risk, np.cumprod(1 - arrivals / at_risk))


def median_time(curve: Curve) -> float:
    """As in R: where exactly half are waiting, midway to the next arrival if there is one."""
    at_most_half = curve.times[curve.waiting < 0.5 + 1e-9]
    under_half = curve.times[curve.waiting < 0.5 - 1e-9]
    if not len(at_most_half):
        return math.nan
    return float((at_most_half[0] + under_half[0]) / 2 if len(under_half) else at_most_half[0])


def restricted_mean(runs: Runs, horizon: float) -> tuple[float, float]:
    """The mean of min(time, horizon), which is the area under the curve, and its standard error.

    The variance is Greenwood's times n / (n - 1). If no run stops short of the horizon without
    reaching the criterion, these are the ordinary mean and standard error.
    """
    curve, n = Curve.of(runs, horizon), len(runs.times)
    if len(curve.times):
        areas = curve.waiting * np.diff(curve.times, append=horizon)
        area_after = areas[::-1].cumsum()[::-1]
        left = np.maximum(curve.at_risk - curve.arrivals, 1)  # With none left there is no area.
        mean = curve.times[0] + area_after[0]
        variance = (area_after**2 * curve.arrivals / (curve.at_risk * left)).sum()
    else:
        mean, variance = horizon, 0
    return float(mean), math.sqrt(variance * n / (n - 1)) if n > 1 else math.nan


def summarise_runs(runs: Runs, horizon: float) -> dict[str, Any]:
    """A row of SUMMARY_COLUMNS."""
    n, reached = len(runs.times), runs.reached_by(horizon)
    row: dict[str, Any] = {"n": n, "reached": reached, "horizon": horizon}
    if n == 0:
        return row | {"note": "there are no runs"}
    mean, error = restricted_mean(runs, horizon)
    row |= {"median": median_time(Curve.of(runs, math.inf)), "mean": mean, "se": error}
    if n < 2:
        return row | {"note": "there are fewer than two runs"}
    margin = critical_t(n - 1) * error
    row |= {"low": max(mean - margin, 0), "high": min(mean + margin, horizon)}
    lasted = int((runs.times >= horizon).sum())
    if reached < FEW_REACHED and lasted:
        # The mean is at least the horizon times the share that lasts so long (Clopper-Pearson).
        least_share = special.betaincinv(lasted, n - lasted + 1, ALPHA / 2)
        row["low"] = min(row["low"], horizon * least_share)
    if _watched_until(runs) < horizon:
        row["note"] = "no run was watched up to the horizon"
    return row


def _log_mean(runs: Runs, horizon: float, earliest: float) -> tuple[float, float]:
    log_times = np.log(np.maximum(runs.times, earliest))
    return restricted_mean(Runs(log_times, runs.reached), float(np.log(max(horizon, earliest))))


def compare_runs(a: Runs, b: Runs, horizon: float) -> dict[str, Any]:
    """Welch's test of two groups' restricted mean log times."""
    n_a, n_b = len(a.times), len(b.times)
    if min(n_a, n_b) < 2:
        return {"note": "a group has fewer than two runs"}
    if not a.reached_by(horizon) + b.reached_by(horizon):
        return {"note": "no run reached the criterion"}
    # Zero has no logarithm, so it counts as half of the next shortest time.
    times = np.concatenate([a.times, b.times])
    earliest = times[times > 0].min(initial=horizon or 1) / 2
    (mean_a, error_a), (mean_b, error_b) = (_log_mean(runs, horizon, earliest) for runs in (a, b))
    difference, error = mean_a - mean_b, math.hypot(error_a, error_b)
    if error == 0 and difference == 0:
        return {"note": "every run took the same time"}
    if error == 0:
        return {
            "ratio": math.exp(difference),
            "p": 2 / math.comb(n_a + n_b, n_a),
            "note": "both groups are constant, so p is the exact permutation test's",
        }
    t, df = difference / error, satterthwaite((error_a**2, error_b**2), (n_a - 1, n_b - 1))
    margin = critical_t(df) * error
    return {
        "ratio": math.exp(difference),
        "ratio_low": math.exp(difference - margin),
        "ratio_high": math.exp(difference + margin),
        "t": t,
        "df": df,
        "p": 2 * special.stdtr(df, -abs(t)),
    }


def _watched_until(runs: Runs) -> float:
    """How far a group's curve is known: for ever, if its last runs reached the criterion."""
    if not len(runs.times) or runs.reached[runs.times == runs.times.max()].all():
        return math.inf
    return float(runs.times.max())


def _groups(
    table: pd.DataFrame, by: str, time: str, reached: str, across: Columns
) -> dict[Any, Runs]:
    require_columns(table, [by, reached, *as_list(across)], [time])
    names = in_order(table[by])
    design.require_few_groups(len(names), by)
    rows = complete_rows(table, [by, reached], [time])
    design.check_pooling(rows, [by], [time, reached, *as_list(across)], option=None)
    if not set(rows[reached].unique()) <= {0, 1}:
        raise BadInput(f"Column {reached!r} should hold true and false, or 1 and 0.")
    times, flags = rows[time].to_numpy(float), rows[reached].to_numpy(bool)
    if (times < 0).any():
        raise BadInput(f"Column {time!r} should hold times of zero or more, not {times.min():g}.")
    members = {name: (rows[by] == name).to_numpy(bool) for name in names}
    return {name: Runs(times[member], flags[member]) for name, member in members.items()}


def _horizon(groups: dict[Any, Runs], given: float | None) -> float:
    if given is not None:
        if not 0 < given < math.inf:
            raise BadInput(f"The horizon should be a positive time, not {given!r}.")
        return float(given)
    longest = max((runs.times.max(initial=0) for runs in groups.values()), default=0)
    return float(min([longest, *map(_watched_until, groups.values())]))


def summarise(
    table: pd.DataFrame,
    by: str,
    time: str,
    reached: str,
    horizon: float | None = None,
    *,
    across: Columns = None,
) -> pd.DataFrame:
    """Each group's number reached, median time, and restricted mean time with a 95% interval.

    The count and the mean are up to the `horizon`, by default the longest time at which every
    group's curve is known. The median is NaN if the curve never falls to a half.

    >>> table = pd.DataFrame({"g": "a", "games": [10, 20, 60], "reached": [1, 1, 0]})
    >>> summarise(table, "g", "games", "reached")["mean"].round().tolist()
    [30.0]
    """
    groups = _groups(table, by, time, reached, across)
    horizon = _horizon(groups, horizon)
    rows = [summarise_runs(runs, horizon) for runs in groups.values()]
    summary = pd.DataFrame(rows, columns=list(SUMMARY_COLUMNS))
    summary.insert(0, by, list(groups), allow_duplicates=True)
    return summary


def compare(
    table: pd.DataFrame,
    by: str,
    time: str,
    reached: str,
    horizon: float | None = None,
    adjust: str = "bonferroni",
    *,
    control: Any = None,
    planned: Pairs = None,
    across: Columns = None,
) -> pd.DataFrame:
    """Whether one group typically takes longer than another, for each pair of groups.

    The test is Welch's on log times, restricted to the `horizon`. `ratio` is a's geometric mean
    over b's; `mean_a` and `mean_b` are the restricted means of `summarise`. The log-rank test is
    not used, because it takes a difference in spread for one in speed.
    """
    require_method(adjust, ADJUSTMENTS)
    groups = {str(name): runs for name, runs in _groups(table, by, time, reached, across).items()}
    horizon = _horizon(groups, horizon)
    nobody = Runs(np.empty(0), np.empty(0, dtype=bool))
    rows = []
    for pair in pairs_of(list(groups), control, planned):
        both = [groups.get(name, nobody) for name in pair]
        row: dict[str, Any] = {"horizon": horizon}
        for side, name, runs in zip("ab", pair, both, strict=True):
            summary = summarise_runs(runs, horizon)
            row[side] = name
            row |= {f"{key}_{side}": summary.get(key, math.nan) for key in ("n", "reached", "mean")}
        rows.append(row | compare_runs(both[0], both[1], horizon))
    correct(rows, adjust)
    return pd.DataFrame(rows, columns=list(TEST_COLUMNS))

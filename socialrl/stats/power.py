"""How many observations a test needs."""

import math
from functools import cache
from typing import Any

from scipy import special

from socialrl.stats.tests import ALPHA, satterthwaite


@cache
def _smallest_n(effect: float, df_each: float, comparisons: int, power: float) -> float:
    """For a test whose noncentrality is `effect * sqrt(n)`, on `df_each * (n - 1)` df."""
    too_few, enough = 1, 10**9
    while enough - too_few > 1:
        n = (too_few + enough) // 2
        df = df_each * (n - 1)
        critical = -special.stdtrit(df, ALPHA / comparisons / 2)
        missed = special.nctdtr(df, effect * math.sqrt(n), critical)
        if missed > 1 - power:  # It is NaN where it is within rounding of zero.
            too_few = n
        else:
            enough = n
    return enough


def observations_needed(
    d: float,
    comparisons: int = 1,
    paired: bool = False,
    power: float = 0.8,
    groups_pooled: float = 2,
) -> float:
    """Observations per group (seeds, say) to detect `d` at a Bonferroni-corrected 5%.

    The test is Student's, or the paired one. `groups_pooled` is how many groups' worth of degrees
    of freedom its variance has.
    """
    if not abs(d) > 1e-3:
        return math.nan
    if paired:
        return _smallest_n(abs(d), 1, comparisons, power)
    return _smallest_n(abs(d) / math.sqrt(2), groups_pooled, comparisons, power)


def needed_for(row: Any) -> float:
    """The n per group at which a row's own test has 80% power, if its means and SDs are true."""
    if math.isnan(row.t) or math.isnan(row.family):
        return math.nan
    family = int(row.family)
    if row.test == "welch":
        variances = (row.sd_a**2, row.sd_b**2)
        d = row.difference / math.sqrt(sum(variances) / 2)
        groups_worth = satterthwaite(variances, (1, 1))
        return observations_needed(d, family, groups_pooled=groups_worth)
    if row.test == "pooled":
        d_over_all_groups = row.t * math.sqrt(1 / row.n_a + 1 / row.n_b)
        groups = getattr(row, "groups", math.nan)
        if math.isnan(groups):  # The family is all pairs, and k groups make k(k - 1)/2.
            groups = (1 + math.sqrt(1 + 8 * family)) / 2
        return observations_needed(d_over_all_groups, family, groups_pooled=groups)
    return observations_needed(row.d, family, paired=row.test == "paired")

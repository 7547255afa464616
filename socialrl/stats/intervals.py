"""95% intervals for a standardised difference."""

import math

from scipy import optimize, special

NORMAL_CRITICAL = 1.959964


def critical_t(df: float) -> float:
    """The |t| above which a two-sided test has p < .05."""
    return float(special.stdtrit(df, 0.975))


def noncentrality_interval(t: float, df: float) -> tuple[float, float]:
    """The 95% interval of a t statistic's noncentrality (Cumming and Finch 2001)."""
    if df >= 5000:  # The normal limit is then right to within 0.0005 in d, and far quicker.
        # Written so that a bound is zero exactly where t is critical.
        critical = critical_t(df)
        margin = math.sqrt(critical**2 + NORMAL_CRITICAL**2 * (t**2 - critical**2) / (2 * df))
        return t - margin, t + margin
    if abs(t) > 1000:  # Nearly all the uncertainty is then in the standard deviation.
        low, high = sorted(t * (special.chdtri(df, [0.975, 0.025]) / df) ** 0.5)
        return low, high

    def miss(centre: float, level: float) -> float:
        below = special.nctdtr(df, centre, t)
        return (float(centre < t) if math.isnan(below) else below) - level

    reach = 6 * math.sqrt(1 + t * t / (2 * df))
    low, high = (optimize.brentq(miss, t - reach, t + reach, (level,)) for level in (0.975, 0.025))
    return low, high


def effect_interval(
    difference: float, margin: float, sd: float, sd_df: float
) -> tuple[float, float]:
    """The 95% interval of `difference / sd`, given the test's own interval `difference ± margin`.

    It is the noncentral t interval on the degrees of freedom of `sd`, with the standard error
    that would give the same `margin` there. It therefore excludes zero exactly when the test
    rejects, and for Student's and the paired test it is the textbook interval.
    """
    error = margin / critical_t(sd_df)
    low, high = noncentrality_interval(difference / error, sd_df)
    return low * error / sd, high * error / sd

"""Numbers and tests as a paper prints them (APA style)."""

import math
from typing import Any

import pandas as pd

from socialrl.stats.tests import observations_needed


def number(value: float, digits: int = 2) -> str:
    """Fixed decimals, with more where they would all be zero."""
    if math.isnan(value):
        return "undefined"
    return f"{value:.{digits}g}" if 0 < abs(value) < 10**-digits * 5 else f"{value:z,.{digits}f}"


def p_value(p: float) -> str:
    if math.isnan(p):
        return "undefined"
    return "< .001" if p < 0.001 else "> .999" if p > 0.999 else f"{p:.3f}".lstrip("0")


def degrees(df: float) -> str:
    return number(df, 0 if math.isnan(df) or df == round(df) else 2)


def apa(row: Any) -> str:
    """`t(7.21) = 3.10, p = .017, d = 1.96, 95% CI [0.36, 3.48]`, with the corrected p."""
    if math.isnan(row.t):
        return f"the test is undefined because {row.note}"
    p = p_value(row.p_adjusted)
    return (
        f"t({degrees(row.df)}) = {row.t:.2f}, p {p if p[0] in '<>' else f'= {p}'}, "
        f"{row.effect} = {row.d:.2f}, 95% CI [{row.d_low:.2f}, {row.d_high:.2f}]"
    )


def readable(tests: pd.DataFrame, needed: bool = False) -> pd.DataFrame:
    """A table of tests as text. `needed` adds the n for 80% power at the observed effect."""
    rows = []
    for row in tests.itertuples():
        defined = not math.isnan(row.t)
        text = {
            "a": row.a,
            "b": row.b,
            "n": f"{row.n_a:,}, {row.n_b:,}",
            "mean a": number(row.mean_a),
            "mean b": number(row.mean_b),
            "t": number(row.t),
            "df": degrees(row.df) * defined,
            "p": p_value(row.p) * defined,
            "corrected p": p_value(row.p_adjusted) * defined,
            f"{row.effect} [95% CI]": f"{row.d:.2f} [{row.d_low:.2f}, {row.d_high:.2f}]" * defined,
        }
        if needed:
            n = observations_needed(row.d, len(tests), row.test == "paired")
            text["n needed"] = "" if math.isnan(n) else f"{n:,}"
        rows.append(text | ({"note": row.note} if isinstance(row.note, str) else {}))
    return pd.DataFrame(rows).fillna("")

"""Numbers and tests as a paper prints them (APA style)."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy import special

from socialrl.stats.power import needed_for
from socialrl.stats.tests import ALPHA, COLUMNS, OPTIONAL_COLUMNS

MAX_DECIMALS = 8


def number(value: float, digits: int = 2) -> str:
    """Fixed decimals, with more where they would all be zero."""
    if math.isnan(value):
        return "undefined"
    return f"{value:.{digits}g}" if 0 < abs(value) < 10**-digits * 5 else f"{value:z,.{digits}f}"


def p_value(p: float) -> str:
    """Three decimals, with more where a significant p would be rounded up to .050."""
    if math.isnan(p):
        return "undefined"
    if p < 0.001:
        return "< .001"
    if p > 0.999:
        return "> .999"
    decimals = 3
    while p < ALPHA <= round(p, decimals) and decimals < MAX_DECIMALS:
        decimals += 1
    return f"{p:.{decimals}f}".lstrip("0")


def _clause(symbol: str, text: str) -> str:
    return f"{symbol} {text}" if text[0] in "<>" else f"{symbol} = {text}"


def p_clause(p: float) -> str:
    return _clause("p", p_value(p))


def _df(df: float, decimals: int) -> str:
    return f"{df:.0f}" if math.isclose(df, round(df)) else f"{df:.{decimals}f}"


def _t_and_df(row: Any) -> tuple[str, str]:
    """Two decimals, or as many more as a reader needs to recompute the printed p from them."""
    for decimals in range(2, MAX_DECIMALS + 1):
        t = f"{row.t:z.{decimals}f}"
        df = _df(row.df, decimals)
        recomputed = 2 * special.stdtr(float(df), -abs(float(t)))
        if p_value(recomputed) == p_value(row.p):
            break
    return t, df


def interval(low: float, high: float) -> str:
    """Without thousands marks, which would look like the comma between the bounds."""
    return "[{}, {}]".format(*(number(bound).replace(",", "") for bound in (low, high)))


def apa(row: Any) -> str:
    """A row of a table of tests as text. The p that follows t is t's own, uncorrected.

    `t(4) = -3.67, p = .021, corrected p = .064, difference = -3.00, 95% CI [-5.27, -0.73],
    d = -3.00, 95% CI [-5.50, -0.37]`
    """
    if math.isnan(row.t):
        return f"the test is undefined because {row.note}"
    t, df = _t_and_df(row)
    parts = [f"t({df}) = {t}", p_clause(row.p)]
    if not math.isnan(row.p_adjusted):
        parts.append(f"corrected {p_clause(row.p_adjusted)}")
    if hasattr(row, "difference"):  # Older results folders have no such column.
        bounds = interval(row.difference_low, row.difference_high)
        parts.append(f"difference = {number(row.difference)}, 95% CI {bounds}")
    parts.append(f"{row.effect} = {row.d:z.2f}, 95% CI {interval(row.d_low, row.d_high)}")
    if not math.isnan(getattr(row, "p_equivalence", math.nan)):
        parts.append(f"equivalence within ±{row.equivalence:g}: {p_clause(row.p_equivalence)}")
    return ", ".join(parts)


def _readable_row(row: Any) -> dict[str, str]:
    effect_heading = f"{row.effect} [95% CI]"
    text = {
        "a": row.a,
        "b": row.b,
        "n": f"{row.n_a:,}, {row.n_b:,}",
        "mean a": number(row.mean_a),
        "mean b": number(row.mean_b),
        "difference [95% CI]": "",
        "t": "undefined",
        "df": "",
        "p": "",
        "corrected p": "",
        effect_heading: "",
    }
    if not math.isnan(row.t):
        text["t"], text["df"] = _t_and_df(row)
        text["p"], text["corrected p"] = p_value(row.p), p_value(row.p_adjusted)
        text[effect_heading] = f"{row.d:z.2f} {interval(row.d_low, row.d_high)}"
    if not math.isnan(row.difference_low):
        bounds = interval(row.difference_low, row.difference_high)
        text["difference [95% CI]"] = f"{number(row.difference)} {bounds}"
    return text


def readable(tests: pd.DataFrame, needed: bool = False, within: Sequence[str] = ()) -> pd.DataFrame:
    """A table of tests as text, after its `within` columns.

    `needed` adds the n at which each test has 80% power for the observed effect.
    """
    rows = []
    # Older tables have fewer columns.
    for row in tests.reindex(columns=[*COLUMNS, *OPTIONAL_COLUMNS]).itertuples():
        text = _readable_row(row)
        if "p_equivalence" in tests:
            text["equivalence p"] = "" if math.isnan(row.t) else p_value(row.p_equivalence)
        if needed:
            n = needed_for(row)
            text["n needed"] = "" if math.isnan(n) else f"{n:,}"
        if isinstance(row.note, str):
            text["note"] = row.note
        rows.append(text)
    return _after_labels(rows, tests, within)


def _after_labels(
    rows: list[dict[str, str]], tests: pd.DataFrame, within: Sequence[str]
) -> pd.DataFrame:
    table = pd.DataFrame(rows).fillna("")
    for position, column in enumerate(within):
        table.insert(position, column, tests[column].tolist(), allow_duplicates=True)
    return table


def _f_and_dfs(row: Any) -> tuple[str, str, str]:
    """With as many decimals as a reader needs to recompute the printed p from them."""
    for decimals in range(2, MAX_DECIMALS + 1):
        ratio = f"{row.F:.{decimals}f}"
        df, df_error = _df(row.df, decimals), _df(row.df_error, decimals)
        recomputed = special.fdtrc(float(df), float(df_error), float(ratio))
        if p_value(recomputed) == p_value(row.p):
            break
    return ratio, df, df_error


def _proportion(share: float) -> str:
    """Never exactly none or all, which an estimate is not."""
    if share < 0.005:
        return "< .01"
    return "> .99" if share >= 0.995 else f"{share:.2f}".lstrip("0")


def apa_f(row: Any) -> str:
    """A row of `anova` or `simple_effects` as text: `F(2, 12) = 16.60, p < .001, ηp² = .73`."""
    if math.isnan(row.F):
        return f"the test is undefined because {row.note}"
    ratio, df, df_error = _f_and_dfs(row)
    parts = [f"F({df}, {df_error}) = {ratio}", p_clause(row.p)]
    if not math.isnan(getattr(row, "p_adjusted", math.nan)):
        parts.append(f"corrected {p_clause(row.p_adjusted)}")
    parts.append(_clause("ηp²", _proportion(row.eta_p2)))
    return ", ".join(parts)


def readable_f(tests: pd.DataFrame, within: Sequence[str] = ()) -> pd.DataFrame:
    """A table of `anova` or `simple_effects` as text, after its `within` columns."""
    rows = []
    for row in tests.itertuples():
        text = {"effect": row.effect, "F": "undefined", "df": "", "error df": "", "p": ""}
        if "p_adjusted" in tests:
            text["corrected p"] = "" if math.isnan(row.F) else p_value(row.p_adjusted)
        text["ηp²"] = ""
        if not math.isnan(row.F):
            text["F"], text["df"], text["error df"] = _f_and_dfs(row)
            text["p"], text["ηp²"] = p_value(row.p), _proportion(row.eta_p2)
        if isinstance(row.note, str):
            text["note"] = row.note
        rows.append(text)
    return _after_labels(rows, tests, within)

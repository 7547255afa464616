"""The factorial tests, and the games that learners take to get somewhere, in words and tables."""

import math
from typing import Any

import pandas as pd

from socialrl.reporting.cells import Cell
from socialrl.stats import survival
from socialrl.stats.tests import ALPHA
from socialrl.stats.wording import apa_f, interval, number, p_value, readable_f
from socialrl.study.design import FINAL, TEST, Design, is_time
from socialrl.study.manifest import Manifest


def _factor(name: str, manifest: Manifest) -> str:
    return "test world" if name == TEST else manifest.label(name)


def _factors(effect: str, manifest: Manifest) -> list[str]:
    return [_factor(name, manifest) for name in effect.split(":")]


def _phrase(row: Any, manifest: Manifest, simple: bool = False) -> str:
    factors = _factors(row.effect, manifest)
    if len(factors) > 1:
        return f"{' × '.join(factors)} interaction"  # noqa: RUF001
    return f"{'' if simple else 'main '}effect of {factors[0]}"


def headline(anova: pd.DataFrame, manifest: Manifest, outcome: str) -> list[str]:
    """A sentence for each significant effect, interactions first."""
    said: list[str] = []
    for analysis, rows in anova[anova["at"].isna()].groupby("analysis", sort=False):
        tested = rows.dropna(subset="F")
        if analysis != FINAL:  # What else it tests is said of the final test already.
            tested = tested[tested["effect"].str.contains(f"{TEST}|generation")]
        found = sorted(
            tested[tested["p"] < ALPHA].itertuples(), key=lambda row: -row.effect.count(":")
        )
        for row in found:
            opening = "There was also" if said else f"In {outcome}, there was"
            said.append(f"{opening} a significant {_phrase(row, manifest)}, {apa_f(row)}.")
        if len(tested) and not found:
            said.append(f"In the factorial analysis of the {analysis}, no effect was significant.")
    return said


def paragraphs(anova: pd.DataFrame, manifest: Manifest, outcome: str) -> list[str]:
    """Every effect, for a manuscript, and the simple effects where factors interact."""
    written = []
    for analysis, rows in anova.dropna(subset="F").groupby("analysis", sort=False):
        main, simple = rows[rows["at"].isna()], rows[rows["at"].notna()]
        over = "" if analysis == FINAL else f" over the {analysis}"
        said = [f"The analysis of variance of {outcome}{over} gave these effects."]
        for row in main.itertuples():
            verb = "was significant" if row.p < ALPHA else "was not significant"
            said.append(f"The {_phrase(row, manifest)} {verb}, {apa_f(row)}.")
        if ((main["p"] < ALPHA) & main["effect"].str.contains(":")).any():
            for row in simple.itertuples():
                verb = "was significant" if row.p_adjusted < ALPHA else "was not significant"
                at = f"Where {_factor(row.within, manifest)} was “{row.at}”"
                said.append(f"{at}, the {_phrase(row, manifest, True)} {verb}, {apa_f(row)}.")
        written.append(" ".join(said))
    return written


def table(rows: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Of main effects and interactions, or else of simple effects."""
    effects = [" × ".join(_factors(effect, manifest)) for effect in rows["effect"]]  # noqa: RUF001
    rows = rows.assign(effect=effects)
    if rows["at"].isna().all():
        return readable_f(rows.drop(columns="p_adjusted"))
    levels = [f"{_factor(row.within, manifest)} = {row.at}" for row in rows.itertuples()]
    return readable_f(rows.assign(at=levels), ["at"])


def times_of(cell: Cell) -> list[str]:
    """The columns that count games until something happened, where runs differ in them."""
    columns = [column for column in cell.runs if is_time(column, cell.manifest)]
    # Every learner visits a cell in its first game.
    return [name for name in columns if name == "games_to_criterion" or cell.runs[name].max() > 100]


def _times(cell: Cell, design: Design, column: str) -> pd.DataFrame:
    rows = design.values(column)
    for key, level in cell.values.items():
        rows = rows[rows[key] == level]
    rows = rows[rows["condition"].isin(cell.runs["condition"])]
    return rows[["condition", "value", "reached"]]


def time_table(cell: Cell, design: Design, column: str) -> pd.DataFrame:
    rows = survival.summarise(_times(cell, design, column), "condition", "value", "reached")
    return pd.DataFrame(
        {
            "condition": row.condition,
            "got there": f"{row.reached} of {row.n}",
            "median games": "not reached" if math.isnan(row.median) else f"{row.median:,.0f}",
            "restricted mean": f"{row.mean:,.0f}",
            "95% CI": "" if math.isnan(row.low) else f"[{row.low:.0f}, {row.high:.0f}]",
            "up to": f"{row.horizon:,.0f}",
        }
        for row in rows.itertuples()
    )


def time_tests(cell: Cell, design: Design, column: str) -> pd.DataFrame:
    how, rows = cell.manifest.statistics, _times(cell, design, column)
    named = {how.control, *(name for pair in how.planned for name in pair)} - {None}
    if rows["condition"].nunique() < 2 or not named <= set(rows["condition"]):
        return pd.DataFrame()
    family: dict[str, Any] = {"control": how.control, "planned": how.planned or None}
    tests = survival.compare(rows, "condition", "value", "reached", adjust=how.adjust, **family)
    return pd.DataFrame(
        {
            "a": row.a,
            "b": row.b,
            "ratio of typical times": number(row.ratio),
            "95% CI": "" if math.isnan(row.ratio_low) else interval(row.ratio_low, row.ratio_high),
            "p": p_value(row.p),
            "corrected p": p_value(row.p_adjusted),
            "note": row.note if isinstance(row.note, str) else "",
        }
        for row in tests.itertuples()
    )

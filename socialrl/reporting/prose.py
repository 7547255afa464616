"""The report's sentences about results: the finding, and one for each comparison."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from socialrl.reporting.cells import Cell
from socialrl.stats import best_level
from socialrl.stats.tests import ALPHA
from socialrl.stats.wording import apa, number
from socialrl.study.design import is_time

RELIABLE_LEAD = 1.645  # Standard errors: one-sided, at 5%.
RUNAWAY = 10  # Q-values this many times what the rewards could add up to have diverged.
MOST_NAMED = 6


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(name: str) -> str:
    return f"“{name}”"


def _named(names: list[str]) -> str:
    return listed(names) if len(names) <= MOST_NAMED else f"{len(names)} conditions"


def _weak_teachers(cell: Cell) -> list[str]:
    said = []
    for column in cell.lives.filter(regex="^teacher_lead:"):
        name = column.partition(":")[2]
        # That a random player is no better than chance is no news.
        meant = [
            arm.condition
            for arm in cell.arms
            if arm.settings["teachers"].get(name, {}).get("kind") != "random"
        ]
        runs = cell.lives[cell.lives["condition"].isin(meant)].dropna(subset=column)
        if len(weak := runs[runs[column] < RELIABLE_LEAD]):
            own, chance = weak[f"teacher_score:{name}"].mean(), weak["random_score"].mean()
            said.append(
                f"The teacher {quoted(name)} was not reliably better than chance in {len(weak)} of "
                f"its {counted(len(runs), 'run')}: on their final test games it scored "
                f"{number(own)}, and random play {number(chance)}."
            )
    return said


def _diverged(cell: Cell) -> list[str]:
    if "largest_q" not in cell.lives:
        return []
    limit = RUNAWAY * cell.lives["possible_return"].clip(lower=1)
    wild = cell.lives[cell.lives["largest_q"] > limit]
    if wild.empty:
        return []
    names, worst = (
        [quoted(name) for name in wild["condition"].unique()],
        wild.loc[wild["largest_q"].idxmax()],
    )
    return [
        f"Learning diverged in {counted(len(wild), 'run')} of {_named(names)}: Q-values reached "
        f"{worst['largest_q']:.2g}, where rewards can add up to {worst['possible_return']:.3g}."
    ]


def cautions(cell: Cell) -> list[str]:
    """What a reader must know before believing the scores."""
    return _diverged(cell) + _weak_teachers(cell)


def comparable_runs(cell: Cell) -> pd.DataFrame:
    """Under a paired test, the runs of the seeds that every condition has."""
    if not (cell.comparisons["test"] == "paired").any():
        return cell.runs
    per_seed = cell.runs.groupby("seed")["condition"].transform("size")
    shared = cell.runs[per_seed == cell.runs["condition"].nunique()]
    return shared if len(shared) else cell.runs


def _against(best: str, row: Any, means: pd.Series) -> str:
    """The other condition of a test, with the mean that the test used."""
    other, theirs, ours = (
        (row.b, row.mean_b, row.mean_a) if row.a == best else (row.a, row.mean_a, row.mean_b)
    )
    if math.isnan(theirs) or (
        math.isclose(theirs, means[other]) and math.isclose(ours, means[best])
    ):
        return f"{quoted(other)} ({_mean(means[other])})"
    shared = counted(row.n_a, "shared seed")
    return f"{quoted(other)} ({_mean(theirs)} against {_mean(ours)}, on {shared})"


def _mean(value: float) -> str:
    return number(value, 1 if abs(value) >= 10 else 2)


def _standing(cell: Cell) -> str:
    tests = cell.tests("seed")
    runs = comparable_runs(cell)
    summary = cell.summary_of(cell.outcome, runs)
    if summary.empty:
        return f"No run has a value of {cell.outcome_name}."
    means = summary["mean"]
    is_race = is_time(cell.outcome, cell.manifest)  # Then fewer games are better.
    best, extreme = (means.idxmin(), "lowest") if is_race else (means.idxmax(), "highest")
    tied = [name for name in means.index if math.isclose(means[name], means[best], rel_tol=1e-12)]
    seeds = counted(summary["n"][best], "seed" if len(runs) == len(cell.runs) else "shared seed")
    generation = ", in the last generation" if cell.has_generations else ""
    figure = f"{_mean(means[best])} ({cell.outcome_name}, {seeds}{generation})"
    if len(means) == 1:
        return f"{quoted(best)} reached a mean of {figure}."

    others: dict[str, list[str]] = defaultdict(list)
    compared = {
        name for row in tests.itertuples() if best in (row.a, row.b) for name in (row.a, row.b)
    }
    others["unplanned"] = [quoted(name) for name in means.index if name not in (*compared, *tied)]
    for row in tests.itertuples():
        other = row.b if row.a == best else row.a
        if best not in (row.a, row.b) or other not in means or other in tied:
            continue
        if math.isnan(row.p):
            verdict = "untested"
        elif row.p_adjusted >= ALPHA and getattr(row, "p_equivalence", 1) < ALPHA:
            verdict = "equivalent"
        elif row.p_adjusted >= ALPHA:
            verdict = "unclear"
        else:
            verdict = "above" if (row.t > 0) == (row.a == best) else "below"
        others[verdict].append(_against(best, row, means))

    subject = quoted(best) if len(tied) > 1 else "It"
    # Other outcomes may come from training games, in which a teacher helps.
    unaided = " on its own" if cell.outcome == "score" else ""
    if len(tied) > 1:
        unaided = unaided.replace("its", "their")
        said = [f"{_named([*map(quoted, tied)])} tied for the {extreme} mean{unaided}, {figure}."]
    elif others["unclear"]:
        rivals = _named(others.pop("unclear"))
        said = [
            f"These seeds cannot tell {quoted(best)}, which had the {extreme} mean{unaided}, "
            f"{figure}, apart from {rivals}."
        ]
        subject = quoted(best)
    elif cell.outcome != "score" or any(others[key] for key in others if key != "above"):
        said = [f"{quoted(best)} had the {extreme} mean{unaided}, {figure}."]
    else:
        said = [f"{quoted(best)} did best on its own, with a mean of {figure}."]
    endings = {
        "unclear": "cannot be told apart from {}.",
        "equivalent": f"is equivalent to {{}}, to within {cell.manifest.statistics.equivalence}.",
        "above": "was reliably ahead of {}."
        if cell.outcome == "score"
        else "was reliably above {}.",
        "below": "was reliably below {}.",
        "unplanned": "was not compared with {}.",
        "untested": "could not be tested against {}: too few seeds, or no variation between them.",
    }
    said += [
        f"{subject} {ending.format(_named(others[verdict]))}"
        for verdict, ending in endings.items()
        if others.get(verdict)
    ]
    return " ".join(said)


def finding(cell: Cell) -> str:
    """Who did best alone, and which gaps the seeds can vouch for."""
    return " ".join([*cautions(cell), _standing(cell)])


def sentences(tests: pd.DataFrame, what: str = "The final score") -> list[str]:
    """Each mean is the one that its test used: under a paired test, that of the matched seeds."""

    def described(name: str, mean: float, sd: float) -> str:
        return f"the {name} condition (M = {number(mean)}, SD = {number(sd)})"

    written = []
    for row in tests.itertuples():
        if math.isnan(row.t):
            continue
        if row.p_adjusted >= ALPHA:
            verb = "did not differ significantly from"
        else:
            verb = "was higher than" if row.t > 0 else "was lower than"
        first, second = (
            described(row.a, row.mean_a, row.sd_a),
            described(row.b, row.mean_b, row.sd_b),
        )
        written.append(f"{what} in {first} {verb} that in {second}, {apa(row)}.")
    return written


def best_share(cell: Cell) -> str:
    """With a 95% confidence set, if three fixed shares or more were tried."""
    if len(cell.shares) < 3 or cell.outcome != "score":
        return ""
    runs = cell.runs[cell.runs["condition"].isin(cell.shares)]
    table = pd.DataFrame({"share": runs["condition"].map(cell.shares), "score": runs["score"]})
    found = best_level(table, "share", "score").iloc[0]
    if isinstance(found["note"], str):
        return ""
    shares = [f"{100 * share:g}%" for share in found["candidates"]]
    return (
        f"The share with the highest mean was {100 * found['best']:g}%. With 95% confidence, the "
        f"best of those tried is {listed(shares, 'or')}."
    )


def outcome_phrase(cell: Cell) -> str:
    """The subject of a sentence about the study's outcome."""
    return "The final score" if cell.outcome == "score" else f"The mean of {cell.outcome_name}"

"""What the analysis scripts share: verdicts from seed-level tests, and Markdown tables."""

import sys
from collections.abc import Iterable

import pandas as pd

import socialrl
from socialrl.stats import summarise
from socialrl.stats.wording import p_value
from socialrl.study.results import Results

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"


def opened(position: int = 1) -> Results:
    """The results folder named on the command line."""
    if len(sys.argv) <= position:
        sys.exit(f"Usage: python {sys.argv[0]} RESULTS_FOLDER")
    results = socialrl.load(sys.argv[position])
    if not results.complete:
        sys.exit(f"{results.folder} is unfinished. Verdicts need every seed.")
    return results


class Measure:
    """One number per run, compared by Welch's test with Bonferroni's correction over all pairs."""

    def __init__(self, runs: pd.DataFrame, column: str) -> None:
        runs = runs.dropna(subset=column)
        self.summary = summarise(runs, "condition", column).set_index("condition")
        self.mean = self.summary["mean"]
        self.p = {
            frozenset((row.a, row.b)): row.p_adjusted
            for row in socialrl.compare(runs, "condition", column).itertuples()
        }

    def above(self, winners: Iterable[str], losers: Iterable[str]) -> str:
        """Holds if every gap is significant that way; fails if any is significant the other."""
        return all_of(self._above(a, b) for a in winners for b in list(losers))

    def _above(self, a: str, b: str) -> str:
        if not self.p[frozenset((a, b))] < 0.05:
            return INCONCLUSIVE
        return HOLDS if self.mean[a] > self.mean[b] else FAILS

    def within(self, condition: str, low: float, high: float) -> str:
        """Holds if the mean's 95% interval is inside the range; fails if it is outside."""
        return inside(*self.summary.loc[condition, ["low", "high"]], low, high)

    def gap(self, a: str, b: str, digits: int = 1) -> str:
        p = p_value(self.p[frozenset((a, b))])
        return (
            f"{self.mean[a]:z.{digits}f} against {self.mean[b]:z.{digits}f}, "
            f"p {p if p[0] in '<>' else '= ' + p}"
        )

    def spread(self, digits: int = 0) -> pd.Series:
        return self.summary.apply(
            lambda row: f"{row['mean']:z.{digits}f} ± {row['sd']:.{digits}f}", axis=1
        )


def inside(start: float, end: float, low: float, high: float) -> str:
    if low <= start and end <= high:
        return HOLDS
    return FAILS if end < low or start > high else INCONCLUSIVE


def all_of(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    return FAILS if FAILS in found else INCONCLUSIVE if INCONCLUSIVE in found else HOLDS


def show(table: pd.DataFrame) -> None:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").astype(str).to_numpy()]
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def show_claims(claims: list[tuple[str, str, str]]) -> None:
    show(pd.DataFrame(claims, columns=["claim", "verdict", "evidence"]))

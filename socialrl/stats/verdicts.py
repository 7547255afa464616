"""Verdicts on claims about one number per run: holds, fails or inconclusive."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import product
from types import SimpleNamespace
from typing import Any, NamedTuple

import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.stats import design
from socialrl.stats.factorial import anova, factors_of
from socialrl.stats.families import ADJUSTMENTS, Pairs, label_of, require_method
from socialrl.stats.intervals import critical_t
from socialrl.stats.samples import Columns, as_list, require_columns, samples_by
from socialrl.stats.tests import (
    ALPHA,
    COLUMNS,
    TESTS,
    compare_samples,
    require_bound,
    satterthwaite,
)
from socialrl.stats.tidy import summarise
from socialrl.stats.wording import apa, apa_f, interval, number, p_clause

HOLDS, FAILS, INCONCLUSIVE = "holds", "fails", "inconclusive"
WORST_FIRST = (FAILS, INCONCLUSIVE, HOLDS)
Names = str | Iterable[str]


class Finding(NamedTuple):
    verdict: str
    evidence: str


def inside(start: float, end: float, low: float, high: float) -> str:
    """Holds if the interval from `start` to `end` is inside the range; fails if it is outside."""
    if low <= start and end <= high:
        return HOLDS
    return FAILS if end < low or start > high else INCONCLUSIVE


def all_of(verdicts: Iterable[str | Finding]) -> str:
    """Fails if any fails, and holds only if all hold."""
    found = [each.verdict if isinstance(each, Finding) else each for each in verdicts]
    return min(found, key=WORST_FIRST.index, default=HOLDS)


class Measure:
    """One number per run, and claims about its mean in the groups of `by`.

    `above` is corrected over all pairs of groups, or over the `control` and `planned` ones. The
    paired test matches runs on `seed`. Runs with no value are left out, and a claim about a group
    with too few is inconclusive.

    A claim may name several groups on either side, and is then about every pair. Its evidence is
    that of the pair which supports it least.
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        column: str,
        by: str = "condition",
        test: str = "welch",
        adjust: str = "bonferroni",
        *,
        control: Any = None,
        planned: Pairs = None,
        seed: str = "seed",
    ) -> None:
        require_method(test, TESTS)
        require_method(adjust, ADJUSTMENTS)
        require_columns(runs, [], [column])
        self.runs = runs.dropna(subset=column)
        self.column, self.by, self.seed = column, by, seed
        self.test, self.adjust = test, adjust
        self.control, self.planned = control, planned

    @cached_property
    def _samples(self) -> dict[str, pd.Series]:
        """Made when first needed, since `effect` takes runs that `by` alone would pool."""
        pair = self.seed if self.test == "paired" else None
        require_columns(self.runs, [self.by, *as_list(pair)], [self.column])
        design.check_pooling(self.runs, [self.by], [self.column], option=None)
        samples = samples_by(self.runs, self.by, self.column, pair=pair)
        return {str(name): values for name, values in samples.items()}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each group's n, mean, sd, se, low and high, indexed by its name."""
        design.check_pooling(self.runs, [self.by], [self.column], option=None)
        return summarise(self.runs, self.by, self.column).set_index(self.by)

    @property
    def mean(self) -> pd.Series:
        return self.summary["mean"]

    @cached_property
    def p(self) -> dict[frozenset[str], float]:
        """The corrected p of each pair in the family."""
        rows = compare_samples(
            self._samples, "run", self.test, self.adjust, control=self.control, planned=self.planned
        )
        return {frozenset((row["a"], row["b"])): row["p_adjusted"] for row in rows}

    def difference(self, a: str, b: str, equivalence: float | None = None) -> Any:
        """The uncorrected test of a minus b, with `compare`'s columns as attributes."""
        (row,) = compare_samples(
            self._samples, "run", self.test, equivalence=equivalence, planned=[(a, b)]
        )
        return SimpleNamespace(**dict.fromkeys(COLUMNS, math.nan) | row | {"p_adjusted": math.nan})

    def _corrected(self, a: str, b: str) -> Any:
        row = self.difference(a, b)
        if not math.isnan(row.p):
            if (pair := frozenset((row.a, row.b))) not in self.p:
                raise BadInput(f"{a!r} against {b!r} is not among the planned comparisons.")
            row.p_adjusted = self.p[pair]
        return row

    def above(self, winners: Names, losers: Names) -> Finding:
        """Holds if every gap is significant that way; fails if any is significant the other."""

        def judge(a: str, b: str) -> tuple[str, float, Any]:
            row = self._corrected(a, b)
            if not row.p_adjusted < ALPHA:
                return INCONCLUSIVE, row.t, row
            return (HOLDS if row.difference > 0 else FAILS), row.t, row

        return _weakest(winners, losers, judge)

    def equivalent(self, first: Names, second: Names, bound: float) -> Finding:
        """Holds if both one-sided tests reject; fails if the 95% interval is beyond a bound."""

        def judge(a: str, b: str) -> tuple[str, float, Any]:
            row = self.difference(a, b, equivalence=bound)
            if row.p_equivalence < ALPHA:
                verdict = HOLDS
            elif row.difference_low > bound or row.difference_high < -bound:
                verdict = FAILS
            else:
                verdict = INCONCLUSIVE
            return verdict, -row.p_equivalence, row

        return _weakest(first, second, judge)

    def no_worse(self, first: Names, second: Names, margin: float) -> Finding:
        """Holds if the 95% interval of first minus second is above `-margin`; fails if below.

        Where less is better, swap the two.
        """
        require_bound(margin, "margin")

        def judge(a: str, b: str) -> tuple[str, float, Any]:
            row = self.difference(a, b)
            verdict = inside(row.difference_low, row.difference_high, -margin, math.inf)
            return verdict, row.difference_low, row

        return _weakest(first, second, judge)

    def at_least(self, first: Names, second: Names, times: float) -> Finding:
        """Holds if the 95% interval of first less `times` second is above 0; fails if below."""
        require_bound(times, "times")
        judged = []
        for a, b in product(as_list(first), as_list(second)):
            plain = self.difference(a, b)
            if not plain.mean_b > 0:
                return Finding(INCONCLUSIVE, f"a multiple of {b} needs a mean above zero")
            scaled = self._samples | {plain.b: times * self._samples[plain.b]}
            (row,) = compare_samples(scaled, "run", self.test, planned=[(a, b)])
            low, high = (row.get(f"difference_{end}", math.nan) for end in ("low", "high"))
            evidence = (
                f"{a} (M = {number(plain.mean_a)}) is {plain.mean_a / plain.mean_b:.2f} times "
                f"{b} (M = {number(plain.mean_b)}); its lead over {times:g} times that has a "
                f"95% CI of {interval(low, high)}"
            )
            verdict = inside(low, high, 0, math.inf)
            judged.append((WORST_FIRST.index(verdict), low, Finding(verdict, evidence)))
        return min(judged)[-1]

    def greater_lead(self, first: Names, second: Names, other: "Measure") -> Finding:
        """Holds if first leads second by more here than among the runs of `other`.

        The two leads are taken to be independent, with Satterthwaite's degrees of freedom.
        """
        judged = []
        for a, b in product(as_list(first), as_list(second)):
            leads = here, there = self.difference(a, b), other.difference(a, b)
            if undefined := [lead for lead in leads if math.isnan(lead.t)]:
                return Finding(INCONCLUSIVE, apa(undefined[0]))
            errors = [
                (lead.difference_high - lead.difference) / critical_t(lead.df) for lead in leads
            ]
            df = satterthwaite([error**2 for error in errors], [here.df, there.df])
            gap, margin = here.difference - there.difference, critical_t(df) * math.hypot(*errors)
            evidence = (
                f"{a} less {b} is {number(here.difference)}, against {number(there.difference)}: "
                f"a difference of {number(gap)}, 95% CI {interval(gap - margin, gap + margin)}"
            )
            verdict = inside(gap - margin, gap + margin, 0, math.inf)
            judged.append((WORST_FIRST.index(verdict), gap - margin, Finding(verdict, evidence)))
        return min(judged)[-1]

    def within(self, group: str, low: float, high: float) -> Finding:
        """Holds if the mean's 95% interval is inside the range; fails if it is outside."""
        if not low <= high:
            raise BadInput(f"A range goes from low to high, not from {low:g} to {high:g}.")
        name = label_of(group, list(self.summary.index))
        if name not in self.summary.index or self.summary.loc[name, "n"] < 2:
            return Finding(INCONCLUSIVE, f"{group} has fewer than two runs")
        mean, start, end = self.summary.loc[name, ["mean", "low", "high"]]
        evidence = f"{group}: M = {number(mean)}, 95% CI {interval(start, end)}"
        return Finding(inside(start, end, low, high), evidence)

    def effect(
        self,
        effect: str | Sequence[str],
        by: Columns = None,
        test: str = "robust",
        repeated: Columns = None,
    ) -> Finding:
        """Holds if an effect, "A" or "A:B", is significant; it cannot fail.

        `by` and `repeated` are the analysis's factors, by default the effect's own.
        """
        own = effect.split(":") if isinstance(effect, str) else list(effect)
        factors = factors_of(own if by is None else by, repeated)
        for factor in own:
            if factor not in factors:
                raise BadInput(f"{factor!r} is not among the factors. {suggest(factor, factors)}")
        unit = self.seed if as_list(repeated) else None
        tests = anova(self.runs, factors, self.column, unit, test, repeated)
        name = ":".join(factor for factor in factors if factor in own)
        row = next(row for row in tests.itertuples() if row.effect == name)
        return Finding(HOLDS if row.p < ALPHA else INCONCLUSIVE, f"{name}: {apa_f(row)}")

    def gap(self, a: str, b: str, digits: int = 1) -> str:
        """Two means and their corrected p: `34.6 against 20.0, p = .012`."""
        row = self._corrected(a, b)
        means = f"{row.mean_a:z.{digits}f} against {row.mean_b:z.{digits}f}"
        return f"{means}, {p_clause(row.p_adjusted)}"

    def spread(self, digits: int = 0) -> pd.Series:
        """Each group's mean ± SD, as text."""
        means, sds = self.summary["mean"], self.summary["sd"]
        texts = [f"{m:z.{digits}f} ± {sd:.{digits}f}" for m, sd in zip(means, sds, strict=True)]
        return pd.Series(texts, self.summary.index)


def _weakest(
    first: Names, second: Names, judge: Callable[[str, str], tuple[str, float, Any]]
) -> Finding:
    """`judge` gives a pair's verdict, a number that grows with its support, and its test."""
    firsts, seconds = as_list(first), as_list(second)
    judged = [judge(a, b) for a in firsts for b in seconds]
    if not judged:
        return Finding(INCONCLUSIVE, "there are no groups to compare")

    def rank(pair: tuple[str, float, Any]) -> tuple[int, float]:
        verdict, support, _ = pair
        return WORST_FIRST.index(verdict), -math.inf if math.isnan(support) else support

    verdict, _, row = min(judged, key=rank)
    means = f"{row.a} (M = {number(row.mean_a)}) against {row.b} (M = {number(row.mean_b)})"
    return Finding(verdict, f"{means}: {apa(row)}")

"""A study's runs as a factorial design, with one number for each run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from socialrl import stats
from socialrl.settings import Table
from socialrl.study.manifest import ArmRecord, Manifest
from socialrl.training.measures import IN_WORLDS_UNITS

MOST_FACTORS, MOST_CELLS = 4, 400
TEST, FINAL = "transfer", "final test"  # The repeated factor of tests, and its first level.
ANOVA_COLUMNS = [
    *("analysis", "within", "at", "effect", "F", "df", "df_error", "p", "eta_p2"),
    *("p_adjusted", "n", "test", "method", "note"),
]


def is_time(measure: str, manifest: Manifest) -> bool:
    """Whether this counts the games until something happened, and is empty if it never did."""
    firsts = [f"first_{name}" for arm in manifest.arms for name in arm.measures]
    return measure in ("games_to_criterion", *firsts)


def scales(measure: str, arms: Iterable[ArmRecord], transfer: str | None = None) -> list[str]:
    """The kinds of score that a measure is in. Values can be compared only if there is one."""
    if measure.partition(":")[0] not in IN_WORLDS_UNITS:
        return []
    tests = [arm if transfer is None else arm.transfers.get(transfer) for arm in arms]
    return list(dict.fromkeys(test.score_name for test in tests if test))


@dataclass
class Design:
    manifest: Manifest
    runs: pd.DataFrame
    transfer: pd.DataFrame

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Those of every factor, as text, even of one that has only a single level."""
        table = pd.DataFrame([entry.labels for entry in self.manifest.entries]).astype(str)
        return {name: list(table[name].unique()) for name in self.manifest.label_columns[:-1]}

    @property
    def factors(self) -> list[str]:
        """Those between runs that have two levels or more."""
        return [name for name, own in self.levels.items() if len(own) > 1 and name != "generation"]

    @property
    def mixes_scales(self) -> bool:
        """Whether the outcome is, say, steps balanced in some runs and turns survived in others."""
        return len(scales(self.manifest.statistics.outcome, self.manifest.arms)) > 1

    @cached_property
    def _planned(self) -> pd.DataFrame:
        """Each run's labels, its training games, and whether it is the last of its chain."""
        arms = self.manifest.arms
        last = {(arm.condition, *arm.cell.values()): arm.generation for arm in arms}
        return pd.DataFrame(
            labels
            | {
                "_games": arm.games,
                "_is_last": arm.generation == last[arm.condition, *arm.cell.values()],
            }
            for arm, _, labels in self.manifest.entries
        )

    def values(
        self, measure: str, transfer: str | None = None, last_only: bool = True
    ) -> pd.DataFrame:
        """The labels of the finished runs, and the measure as `value`.

        A run in which something never happened counts as taking all of its games, which makes the
        mean a restricted mean, and has `reached` false.
        """
        labels = self.manifest.label_columns
        if transfer is None:
            table = self.runs[self.runs["status"] == "finished"]
        else:
            table = self.transfer[self.transfer["transfer"] == transfer]
        value = table.reindex(columns=[measure])[measure].astype(float)
        rows = (
            table[labels]
            .assign(value=value)
            .astype(self._planned[labels].dtypes)
            .merge(self._planned)
        )
        rows["reached"] = rows["value"].notna()
        if is_time(measure, self.manifest) and measure in table:
            rows["value"] = rows["value"].fillna(rows["_games"])
        rows = rows[rows["_is_last"]] if last_only else rows
        kept = rows[[*labels, "value", "reached"]].dropna(subset="value")
        return kept.astype(dict.fromkeys(labels[:-1], str))

    def _analyses(self, measure: str) -> Iterator[tuple[str, pd.DataFrame, str | None]]:
        """Each one's name, its rows and its repeated factor."""
        arms, final = self.manifest.arms, self.values(measure)
        yield FINAL, final, None
        if self.manifest.has_generations:
            lives, most = self.values(measure, last_only=False), self.levels["generation"][-1]
            chains = lives[lives["generation"] == most][self.manifest.label_columns[:-2]]
            yield "generations", lives.merge(chains.drop_duplicates()), "generation"
        shared = [
            name
            for name in arms[0].transfers
            if all(
                name in arm.transfers and arm.transfers[name].score_name == arm.score_name
                for arm in arms
            )
        ]
        if shared and measure in self.transfer:
            tests = [final.assign(**{TEST: FINAL})]
            tests += [self.values(measure, name).assign(**{TEST: name}) for name in shared]
            yield "transfer tests", pd.concat(tests), TEST

    def anova(self) -> pd.DataFrame:
        """Main effects and interactions, then simple effects `at` each level of a factor."""
        how, tables = self.manifest.statistics, []
        for name, rows, repeated in () if self.mixes_scales else self._analyses(how.outcome):
            factors = [
                factor
                for factor in [*self.factors, repeated]
                if factor and rows[factor].nunique() > 1
            ]
            is_factorial = len(factors) > 1 or repeated in factors
            cells = rows[factors].nunique().prod()
            if not is_factorial or len(factors) > MOST_FACTORS or cells > MOST_CELLS:
                continue
            repeated = repeated if repeated in factors else None
            rows = rows[[*factors, "seed", "value"]]
            options: Table = {
                "unit": "seed" if repeated else None,
                "test": how.anova,
                "repeated": repeated,
            }
            tables.append(stats.anova(rows, factors, "value", **options).assign(analysis=name))
            for within in factors[::-1] if len(factors) == 2 else factors[1:]:
                simple = stats.simple_effects(
                    rows, factors, "value", within, adjust=how.adjust, **options
                )
                tables.append(simple.assign(analysis=name, within=within, at=simple[within]))
        if not tables:
            return pd.DataFrame(columns=ANOVA_COLUMNS)
        return pd.concat(tables, ignore_index=True).reindex(columns=ANOVA_COLUMNS)

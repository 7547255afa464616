"""A study's tables, cut into its sweep cells."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from socialrl.stats import summarise
from socialrl.study.design import is_time
from socialrl.study.manifest import ArmRecord, Manifest
from socialrl.study.results import Results


@dataclass
class Cell:
    """The conditions that are compared with each other: one sweep cell, and one kind of score."""

    manifest: Manifest
    values: dict[str, str]
    arms: list[ArmRecord]
    """The last generation of each condition."""
    runs: pd.DataFrame
    """Their finished runs."""
    lives: pd.DataFrame
    """The finished runs of every generation."""
    curves: pd.DataFrame
    """With `games` counted along each chain of generations."""
    comparisons: pd.DataFrame
    measures: pd.DataFrame
    transfer: pd.DataFrame
    names_score: bool = False
    """Whether another cell has the same swept values and another kind of score."""
    _lines: dict[str, dict[str, pd.DataFrame]] = field(default_factory=dict, init=False)

    @property
    def title(self) -> str:
        parts = [
            value if key == "variant" else f"{self.manifest.label(key)} = {value}"
            for key, value in self.values.items()
        ]
        return ", ".join([*parts, self.score_name] if self.names_score else parts)

    @property
    def score_name(self) -> str:
        return self.name_of("score")

    def name_of(self, measure: str) -> str:
        if measure == "score" and "score" not in self.manifest.labels:
            return self.arms[0].score_name
        return self.manifest.label(measure)

    @property
    def outcome(self) -> str:
        return self.manifest.statistics.outcome

    @property
    def outcome_name(self) -> str:
        return self.name_of(self.outcome)

    @property
    def references(self) -> dict[str, float]:
        """Scores in the final test to set the learners' against."""
        if self.outcome != "score":
            return {}
        teachers = {}
        for column in self.runs.filter(regex="^teacher_score:"):
            by_condition = self.runs.groupby("condition")[column].mean().dropna()
            # A teacher that is noisy in only some conditions has no one score.
            if len(by_condition) and np.ptp(by_condition) <= 0.05 * by_condition.abs().max():
                teachers[column.partition(":")[2]] = self.runs[column].mean()
        untrained = {"untrained": self.runs["untrained_score"].mean()}
        return (teachers if len(teachers) <= 2 else {}) | untrained

    @property
    def has_generations(self) -> bool:
        return any(arm.generation > 1 for arm in self.arms)

    @property
    def measure_names(self) -> list[str]:
        """The world's measures of a game, and the user's."""
        names = (name for arm in self.arms for name in (*arm.measures, *arm.users_measures))
        return [
            name
            for name in dict.fromkeys(names)
            if name in self.runs and self.runs[name].notna().any()
        ]

    @property
    def transfer_measure(self) -> str:
        return self.manifest.transfer_measure

    @property
    def transfer_scores(self) -> dict[str, str]:
        """Each transfer test that has results, and the name of what is reported of it."""
        taken = self.transfer["transfer"].unique()
        if self.transfer_measure != "score":
            return dict.fromkeys(taken, self.outcome_name)
        names = {name: test.score_name for arm in self.arms for name, test in arm.transfers.items()}
        return {name: names[name] for name in taken}

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.summary_of(self.outcome)

    def summary_of(self, measure: str, runs: pd.DataFrame | None = None) -> pd.DataFrame:
        """Mean and interval over seeds, a row for each condition in the study's order."""
        runs = self.runs if runs is None else runs
        rows = summarise(runs.dropna(subset=measure)[["condition", measure]], "condition", measure)
        rows = rows.set_index("condition")
        return rows.loc[[arm.condition for arm in self.arms if arm.condition in rows.index]]

    def in_transfer(self, name: str) -> pd.DataFrame:
        return self.transfer[self.transfer["transfer"] == name]

    def lines(self, column: str) -> dict[str, pd.DataFrame]:
        """For each condition, the mean and standard error over seeds at each test."""
        if column not in self._lines:
            table = self.curves.groupby(["condition", "games"], sort=False)[column].agg(
                ["mean", "sem"]
            )
            self._lines[column] = {
                name: table.loc[name] for name in table.index.unique("condition")
            }
        return self._lines[column]

    def tests(self, level: str) -> pd.DataFrame:
        return self.comparisons[self.comparisons["level"] == level]

    def tests_of(self, measure: str) -> pd.DataFrame:
        return self.measures[self.measures["measure"] == measure]

    @property
    def shares(self) -> dict[str, float]:
        """The conditions that are fixed shares, if they differ in nothing else."""
        fixed = [arm for arm in self.arms if _is_fixed_share(arm)]
        shares = {arm.condition: arm.settings["reliance"]["share"] for arm in fixed}
        apart = dict.fromkeys(("reliance", "teachers", "transfer"))
        rest = [(arm.generation, arm.settings | apart) for arm in fixed]
        teachers = [arm.settings["teachers"] for arm in fixed if shares[arm.condition]]
        groups: list[list[Any]] = [rest, teachers]
        alike = all(other == group[0] for group in groups for other in group)
        return shares if alike and len(set(shares.values())) == len(shares) > 1 else {}

    @property
    def has_dynamic_help(self) -> bool:
        return not all(map(_is_fixed_share, self.arms))

    @property
    def phase_starts(self) -> dict[int, str]:
        """The game at which each phase starts, if all the conditions that have phases agree.

        The name is empty where they call it differently.
        """
        each = [arm.phases for arm in self.arms if len(arm.phases) > 1]
        lengths = {tuple(phase["games"] for phase in phases[:-1]) for phases in each}
        if len(lengths) != 1 or self.has_generations:
            return {}
        names = [{phase["name"] for phase in alike} for alike in zip(*each, strict=True)]
        starts = zip(accumulate(lengths.pop(), initial=0), names, strict=True)
        return {start: own.pop() if len(own) == 1 else "" for start, own in starts}


def outcome_in(cells: list[Cell]) -> str:
    """The outcome's name, in a sentence about all of these cells."""
    names = {cell.outcome_name for cell in cells}
    return names.pop() if len(names) == 1 else "score"


def _is_fixed_share(arm: ArmRecord) -> bool:
    return arm.settings["reliance"]["kind"] == "share" and not arm.settings.get("phases")


def _cell(
    manifest: Manifest, arms: list[ArmRecord], tables: list[pd.DataFrame], names_score: bool
) -> Cell:
    last = {arm.condition: arm for arm in arms}
    lives, curves, comparisons, measures, transfer = (
        table[table["condition" if "condition" in table else "a"].isin(last)] for table in tables
    )
    outcome = manifest.statistics.outcome
    if is_time(outcome, manifest) and outcome in lives:  # As in the tests.
        games = lives["condition"].map({name: arm.games for name, arm in last.items()})
        lives = lives.assign(**{outcome: lives[outcome].fillna(games)})
    runs = lives = lives.reindex(columns=list(dict.fromkeys([*lives, outcome])))
    transfer = transfer.reindex(columns=list(dict.fromkeys([*transfer, manifest.transfer_measure])))
    if "generation" in lives:
        generations = {name: arm.generation for name, arm in last.items()}
        runs, transfer = (
            table[table["generation"] == table["condition"].map(generations)]
            for table in (lives, transfer)
        )
        comparisons, measures = (
            table[table["generation"] == max(generations.values())]
            for table in (comparisons, measures)
        )
        life = curves["condition"].map({name: arm.games for name, arm in last.items()})
        curves = curves.assign(games=curves["games"] + life * (curves["generation"] - 1))
    return Cell(
        manifest,
        arms[0].cell,
        list(last.values()),
        runs,
        lives,
        curves,
        comparisons,
        measures,
        transfer,
        names_score,
    )


def cells_of(results: Results) -> list[Cell]:
    finished = results.runs[results.runs["status"] == "finished"]
    tables = [finished, results.curves, results.comparisons, results.measures, results.transfer]
    groups: list[dict[Any, pd.DataFrame]] = [
        dict(iter(table.groupby(results.swept))) if results.swept else {(): table}
        for table in tables
    ]
    arms: dict[tuple[str, ...], dict[str, list[ArmRecord]]] = {}
    for arm in results.manifest.arms:
        arms.setdefault(tuple(arm.cell.values()), {}).setdefault(arm.score_name, []).append(arm)
    cells = []
    for key, by_score in arms.items():
        own = [group.get(key, table[:0]) for group, table in zip(groups, tables, strict=True)]
        cells += [
            _cell(results.manifest, alike, own, len(by_score) > 1) for alike in by_score.values()
        ]
    return [cell for cell in cells if len(cell.runs)]

"""A study's tables, cut into its sweep cells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from socialrl.settings import Table
from socialrl.stats import summarise
from socialrl.study.results import Results


@dataclass
class Cell:
    values: dict[str, str]
    arms: list[Table]
    runs: pd.DataFrame
    """Finished runs only."""
    curves: pd.DataFrame
    comparisons: pd.DataFrame
    measures: pd.DataFrame
    _lines: dict[str, dict[str, pd.DataFrame]] = field(default_factory=dict, init=False)

    @property
    def title(self) -> str:
        return ", ".join(
            value if key == "variant" else f"{key} = {value}" for key, value in self.values.items()
        )

    @property
    def score_name(self) -> str:
        return " or ".join(dict.fromkeys(arm["score"] for arm in self.arms))

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.summary_of("score")

    def summary_of(self, measure: str) -> pd.DataFrame:
        """Mean and interval over seeds, a row for each condition in the study's order."""
        rows = summarise(self.runs.dropna(subset=measure), "condition", measure).set_index(
            "condition"
        )
        return rows.loc[[arm["condition"] for arm in self.arms if arm["condition"] in rows.index]]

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

    @property
    def shares(self) -> dict[str, float]:
        """The conditions that are fixed shares, if they differ in nothing else."""
        fixed = [arm for arm in self.arms if arm["essence"]["reliance"]["kind"] == "share"]
        shares = {arm["condition"]: arm["essence"]["reliance"]["share"] for arm in fixed}
        rest = [{**arm["essence"], "reliance": None, "teachers": None} for arm in fixed]
        teachers = [arm["essence"]["teachers"] for arm in fixed if shares[arm["condition"]]]
        alike = all(other == group[0] for group in (rest, teachers) for other in group)
        return shares if alike and len(set(shares.values())) == len(shares) > 1 else {}

    @property
    def has_dynamic_help(self) -> bool:
        return any(arm["essence"]["reliance"]["kind"] != "share" for arm in self.arms)


def cells_of(results: Results) -> list[Cell]:
    finished = results.runs[results.runs["status"] == "finished"]
    tables = [finished, results.curves, results.comparisons, results.measures]
    groups: list[dict[Any, pd.DataFrame]] = [
        dict(iter(table.groupby(results.swept))) if results.swept else {(): table}
        for table in tables
    ]
    arms: dict[tuple[str, ...], list[Table]] = {}
    for arm in results.manifest["arms"]:
        arms.setdefault(tuple(arm["cell"].values()), []).append(arm)
    cells = [
        Cell(
            own[0]["cell"],
            own,
            *(group.get(key, table[:0]) for group, table in zip(groups, tables, strict=True)),
        )
        for key, own in arms.items()
    ]
    return [cell for cell in cells if len(cell.runs)]

"""A study as the runs that it asks for: conditions x sweep cells x seeds."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product, starmap
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from socialrl.errors import BadInput
from socialrl.labels import is_formula
from socialrl.settings import Seed, Settings, Table, flatten, merge
from socialrl.study import file
from socialrl.training.assembly import try_users_parts
from socialrl.training.settings import Outline, RunSettings, parse

MAX_RUNS = 50_000
# Swept keys become columns, and the tables already have columns of these names.
RENAMED = {"games": "training_games", "reliance": "reliance_rule", "test": "testing"}
Seeds = Annotated[int, Field(ge=1, le=MAX_RUNS)] | Annotated[tuple[Seed, ...], Field(min_length=1)]


class Statistics(Settings):
    """The tests behind comparisons.csv and the report."""

    test: Literal["welch", "student", "pooled", "paired"] = "welch"
    """The t-test. `paired` matches conditions by seed, and by seed and game."""
    adjust: Literal["bonferroni", "holm"] = "bonferroni"
    """The correction, over all pairs of conditions within one level and one sweep cell."""


class Slurm(Settings):
    """Used by `--on slurm`. These never change a result."""

    partition: str | None = None
    """The partition. Left out: the cluster's default."""
    minutes: int = Field(60, ge=2)
    """Each task's time limit. A task that reaches it is requeued and resumes."""
    memory_gb: float = Field(2, gt=0)
    """Each task's memory."""
    games_per_task: int = Field(1_000_000, ge=1)
    """Runs are packed into one task until they add up to this many games."""
    options: dict[str, str | int] = {}
    """Further `sbatch` options, such as `{ account = "lab" }`."""
    cluster: Literal["slurm", "local"] = "slurm"
    """`local` rehearses the submission on this machine, with submitit's local executor."""


class Condition(Outline):
    seeds: Seeds = 5
    """A count (seeds 0, 1, ...), or a list such as `[11, 12, 13]`."""


class StudyFile(Condition):
    description: str = ""
    """One line, for `socialrl list` and the report."""
    conditions: dict[str, Table] = {}
    """Named tables, each of which overrides any part of the study."""
    sweep: Table = {}
    """Dotted keys with lists of values. Every condition is crossed with every combination."""
    variants: dict[str, Table] = {}
    """Named tables of overrides, crossed with every condition like one more swept key."""
    statistics: Statistics = Statistics()
    slurm: Slurm = Slurm()


@dataclass(frozen=True)
class Arm:
    """One condition in one sweep cell."""

    condition: str
    cell: dict[str, str]
    settings: RunSettings
    seeds: list[int]

    @cached_property
    def runs(self) -> list[RunSettings]:
        return [replace(self.settings, seed=seed) for seed in self.seeds]


@dataclass(frozen=True)
class Study:
    name: str
    source: StudyFile
    arms: list[Arm]

    @cached_property
    def runs(self) -> list[RunSettings]:
        return list({run.id: run for arm in self.arms for run in arm.runs}.values())

    @cached_property
    def experts(self) -> list[RunSettings]:
        return list(
            {run.id: run for arm in self.arms for run in arm.settings.experts.values()}.values()
        )

    def resolved(self) -> Table:
        """A study file with nothing left to defaults: shared settings, then the differences."""
        tables: dict[str, list[Table]] = {}
        for arm in self.arms:
            tables.setdefault(arm.condition, []).append({"seeds": arm.seeds} | arm.settings.dump())
        # What differs between cells stays as written: a variant may leave it alone.
        written = self.source.model_dump(include=set(Condition.model_fields), exclude_unset=True)
        conditions = {
            name: merge(written, self.source.conditions.get(name, {}), _common(cells))
            for name, cells in tables.items()
        }
        shared = _common(list(conditions.values()))
        table = {"description": self.source.description} | shared
        table["conditions"] = {name: _without(own, shared) for name, own in conditions.items()}
        table["statistics"] = self.source.statistics.dump()
        table["slurm"] = self.source.slurm.dump()
        crossed = {"sweep": flatten(self.source.sweep), "variants": self.source.variants}
        return table | {key: value for key, value in crossed.items() if value}

    def originals(self) -> dict[str, Path]:
        return {copy: path for arm in self.arms for copy, path in arm.settings.inputs.items()}


def _common(tables: list[Table]) -> Table:
    shared = {}
    for key, value in tables[0].items():
        values = [table[key] for table in tables if key in table]
        if len(values) == len(tables) and all(other == value for other in values):
            shared[key] = value
        elif len(values) == len(tables) and all(isinstance(other, dict) for other in values):
            shared |= {key: inner} if (inner := _common(values)) else {}
    return shared


def _without(table: Table, shared: Table) -> Table:
    return {
        key: _without(value, shared[key]) if key in shared else value
        for key, value in table.items()
        if key not in shared or shared[key] != value
    }


def _check_label(label: str, where: str) -> str:
    if not label or label != label.strip() or not label.isprintable() or len(label) > 200:
        raise BadInput(
            f"{where}: {label[:200]!r} should be one line of up to "
            "200 characters, with no space at its ends."
        )
    if is_formula(label):
        raise BadInput(
            f"{where}: a spreadsheet would read {label!r} as a formula. "
            "Start it with a letter or digit."
        )
    return label


def _axes(source: StudyFile) -> dict[str, dict[str, Table]]:
    """For each swept column, the change that each of its labels stands for."""
    axes = {}
    if source.variants:
        axes["variant"] = {
            _check_label(name, "variants"): table for name, table in source.variants.items()
        }
    for key, values in flatten(source.sweep).items():
        if not isinstance(values, list) or not values:
            raise BadInput(f"sweep.{key}: found {values!r}, but this should be a list of values.")
        labels = [
            value if isinstance(value, str) else json.dumps(value, default=str) for value in values
        ]
        if len(set(labels)) < len(labels):
            raise BadInput(f"sweep.{key}: {values} has a value twice.")
        axes[RENAMED.get(key, key)] = {
            _check_label(label, f"sweep.{key}"): file.nest(key, value)
            for label, value in zip(labels, values, strict=True)
        }
    return axes


def _arm(condition: str, cell: dict[str, str], table: Table, base: Path) -> Arm:
    seeds = Condition.parse(table, "").seeds
    listed = list(range(seeds) if isinstance(seeds, int) else seeds)
    if len(set(listed)) < len(listed):
        raise BadInput(f"seeds: {listed} has a seed twice, which would count one run as two.")
    settings = parse({key: value for key, value in table.items() if key != "seeds"}, base)
    try_users_parts(settings, base)
    return Arm(condition, cell, settings, listed)


def _plan(name: str, table: Table, base: Path) -> Study:
    source = StudyFile.parse(table, "")
    shared = {key: value for key, value in table.items() if key in Condition.model_fields}
    conditions, axes = source.conditions or {"default": {}}, _axes(source)
    counts = [own.get("seeds", source.seeds) for own in conditions.values()]
    per_cell = sum(
        len(n) if isinstance(n, list | tuple) else n if isinstance(n, int) else 1 for n in counts
    )
    if (runs := per_cell * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise BadInput(
            f"sweep, conditions and seeds make {runs:,} runs, and the limit is {MAX_RUNS:,}."
        )
    arms = []
    for labels in product(*axes.values()):
        cell = dict(zip(axes, labels, strict=True))
        for condition, own in conditions.items():
            _check_label(condition, "conditions")
            try:
                changes = (axes[column][label] for column, label in cell.items())
                arms.append(_arm(condition, cell, file.overlay(shared, own, *changes), base))
            except BadInput as error:
                place = [f"condition {condition!r}"] * bool(source.conditions)
                place += [f"{column} = {label}" for column, label in cell.items()]
                raise BadInput(
                    f"{error} (In {', '.join(place)}.)" if place else str(error)
                ) from None
    return Study(name, source, arms)


def plan(study: str | Path | Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Study:
    """Check a whole study before any work starts. It may be a file, a bundled name or a dict."""
    path = Path("study") if isinstance(study, Mapping) else file.locate(study)
    try:
        table = file.changed(
            dict(study) if isinstance(study, Mapping) else file.read(path), changes or {}
        )
        sweep = table.get("sweep")
        for key in flatten(merge({}, *starmap(file.nest, (changes or {}).items()))):
            if isinstance(sweep, dict) and key in flatten(sweep):
                raise BadInput(
                    f"{key} is swept, so setting it would do nothing. Set sweep.{key} to a list."
                )
        return _plan(path.stem, table, path.parent)
    except BadInput as error:
        raise BadInput(f"{path if isinstance(study, Mapping) else study}: {error}") from None

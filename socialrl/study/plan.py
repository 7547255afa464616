"""A study as the runs that it asks for: conditions x sweep cells x generations x seeds."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product, starmap
from pathlib import Path
from typing import Any

from socialrl.errors import BadInput
from socialrl.labels import is_formula, swept_label
from socialrl.settings import Table, flatten, merge
from socialrl.stats.design import MAX_GROUPS
from socialrl.study import file, layouts, migration
from socialrl.study.generations import first_generation, parents
from socialrl.study.graph import Arm, Graph
from socialrl.study.outline import MAX_RUNS, Claim, Condition, StudyFile
from socialrl.training.inputs import copy_name
from socialrl.training.parsing import parse
from socialrl.training.settings import RunSettings
from socialrl.training.trial import try_users_parts

# Swept keys become columns, and the tables already have columns of these names.
RENAMED = {
    "games": "training_games",
    "reliance": "reliance_rule",
    "test": "testing",
    "transfer": "transfer_tests",
}
TOO_MANY = (
    f"sweep, conditions, generations and seeds make {{:,}} runs, and the limit is {MAX_RUNS:,}."
)


@dataclass
class Study:
    name: str
    source: StudyFile
    arms: list[Arm] = field(default_factory=list)
    tables: dict[str, list[Table]] = field(default_factory=dict)
    """Each condition's table in each sweep cell, with every default filled in."""
    copies: dict[str, str] = field(default_factory=dict)
    """Each teacher's file as it was named, and the name of its copy in the results folder."""
    originals: dict[str, Path] = field(default_factory=dict)
    """Files to copy into the results folder: where to, and where from."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.arms)

    @cached_property
    def claims(self) -> list[Claim]:
        tables = enumerate(self.source.claims, 1)
        return [Claim.parse(table, f"claims.{number}") for number, table in tables]

    def swept_change(self, key: str, value: Any, base: Path) -> Table:
        """A swept layout file stays a label, and its copy in the results folder is what is read."""
        if not key.endswith(layouts.KEY) or not isinstance(value, str):
            return layouts.with_layouts_read(file.nest(key, value), base, [])
        name = self.source.files.get(value, value)
        change = layouts.with_layouts_read(file.nest(key, name), base, [])
        self.copies[value] = copy = copy_name(base / name, ".txt")
        self.originals[copy] = base / name
        return change

    def add(self, condition: str, cell: dict[str, str], table: Table, base: Path) -> None:
        checked = Condition.parse(table, "")
        seeds = list(range(checked.seeds) if isinstance(checked.seeds, int) else checked.seeds)
        if len(set(seeds)) < len(seeds):
            raise BadInput(f"seeds: {seeds} has a seed twice, which would count one run as two.")
        named = _with_files(run_table(table), self.source.files)
        later = parse(named, base)
        if checked.generations is None and (names := list(parents(later))):
            raise BadInput(
                f"teachers.{names[0]}: a parent teaches only where `generations` is set. "
                "Set that, or list the other teachers in reliance.teachers."
            )
        _check_labels_of(later)
        try_users_parts(later, base)
        first = first_generation(named, later, base)
        for generation in range(1, (checked.generations or 1) + 1):
            self.arms.append(
                Arm(condition, cell, generation, later if generation > 1 else first, seeds)
            )

        filled_in = {"seeds": seeds} | checked.model_dump(
            include={"generations"}, exclude_none=True
        )
        filled_in |= later.outline.dump()
        if later.outline.phases:
            del filled_in["games"]
        for key in ("transfer", "measures"):
            if not filled_in[key]:
                del filled_in[key]
        if "phases" not in table:
            del filled_in["phases"]
        self.tables.setdefault(condition, []).append(filled_in)
        for run in (later, *later.experts.values()):
            self.originals |= run.inputs
        for name, teacher in table.get("teachers", {}).items():
            for key, typed in teacher.items():
                if str(copy := filled_in["teachers"][name].get(key)) in later.inputs:
                    self.copies[typed] = copy


def run_table(table: Table) -> Table:
    """A condition's table, without the keys that say how many runs it has."""
    return {key: value for key, value in table.items() if key not in ("seeds", "generations")}


def _with_files(table: Table, files: Mapping[str, str]) -> Table:
    moved = {
        name: {key: files[typed] for key, typed in teacher.items() if str(typed) in files}
        for name, teacher in table.get("teachers", {}).items()
        if isinstance(teacher, dict)
    }
    return merge(table, {"teachers": moved}) if files and moved else table


def _check_labels_of(settings: RunSettings) -> None:
    for name in settings.transfers:
        _check_label(name, "transfer")
    for phase in settings.phases:
        if phase.name is not None:
            _check_label(phase.name, "phases")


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


def _axes(study: Study, base: Path) -> dict[str, dict[str, Table]]:
    """For each swept column, the change that each of its labels stands for."""
    axes, source = {}, study.source
    if source.variants:
        axes["variant"] = {
            _check_label(name, "variants"): table for name, table in source.variants.items()
        }
    for key, values in flatten(source.sweep).items():
        if not isinstance(values, list) or not values:
            raise BadInput(f"sweep.{key}: found {values!r}, but this should be a list of values.")
        labels = [swept_label(value) for value in values]
        if len(set(labels)) < len(labels):
            raise BadInput(f"sweep.{key}: {values} has a value twice.")
        axes[RENAMED.get(key, key)] = {
            _check_label(label, f"sweep.{key}"): study.swept_change(key, value, base)
            for label, value in zip(labels, values, strict=True)
        }
    return axes


def _require_few_enough(source: StudyFile, conditions: dict[str, Table], cells: int) -> None:
    """A quick count, before any condition is looked into."""
    if len(conditions) > MAX_GROUPS:
        raise BadInput(
            f"conditions: there are {len(conditions):,}, and the limit is {MAX_GROUPS}, because "
            "every pair is compared. Put a factor into [sweep] or [variants]."
        )
    runs = 0
    for own in conditions.values():
        seeds = own.get("seeds", source.seeds)
        count = len(seeds) if isinstance(seeds, list | tuple) else seeds
        runs += cells * (count if isinstance(count, int) else 1)
    if runs > MAX_RUNS:
        raise BadInput(TOO_MANY.format(runs))


def _require_effect(swept: list[str], table: Table) -> None:
    """Refuse a sweep over a setting that every phase sets for itself."""
    phases = table.get("phases")
    if isinstance(phases, list) and phases and all(isinstance(phase, dict) for phase in phases):
        for key in swept:
            if all(key in flatten(phase) for phase in phases):
                raise BadInput(
                    f"sweep.{key}: every phase sets this itself. Sweep phases.NAME.{key} instead."
                )


def _plan(name: str, table: Table, base: Path, upgrade: Callable[[Table], Table]) -> Study:
    source = StudyFile.parse(table, "")
    shared = {key: value for key, value in table.items() if key in Condition.model_fields}
    study, runs = Study(name, source), 0
    conditions, axes = source.conditions or {"default": {}}, _axes(study, base)
    _require_few_enough(source, conditions, math.prod(map(len, axes.values())))
    for labels in product(*axes.values()):
        cell = dict(zip(axes, labels, strict=True))
        changes = [axes[column][label] for column, label in cell.items()]
        for condition, own in conditions.items():
            _check_label(condition, "conditions")
            try:
                whole = file.overlay(shared, own, *changes)
                _require_effect(list(flatten(source.sweep)), whole)
                study.add(condition, cell, upgrade(whole), base)
            except BadInput as error:
                place = [f"condition {condition!r}"] if source.conditions else []
                place += [f"{column} = {label}" for column, label in cell.items()]
                where = f" (In {', '.join(place)}.)" if place else ""
                raise BadInput(f"{error}{where}") from None
            runs += study.arms[-1].generation * len(study.arms[-1].seeds)
            if runs > MAX_RUNS:
                raise BadInput(TOO_MANY.format(runs).replace("make", "make at least"))
    _ = study.graph, study.claims  # Building them checks them.
    return study


def _upgraded(folder: Path, files: Mapping[str, str], table: Table) -> Table:
    """A condition of a format-1 folder's study.toml, with the settings added since."""
    filled_in = parse(_with_files(run_table(table), files), folder)
    learners = {name: expert.learner.kind for name, expert in filled_in.experts.items()}
    return merge(migration.added_settings(filled_in.table, learners), table)


def plan(study: str | Path | Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Study:
    """Check a whole study before any work starts. It may be a file, a bundled name or a dict."""
    path = Path("study") if isinstance(study, Mapping) else file.locate(study)
    layout_files: list[str] = []
    try:
        table = file.changed(
            dict(study) if isinstance(study, Mapping) else file.read(path), changes or {}
        )
        table = layouts.with_layouts_read(table, path.parent, layout_files)
        sweep = table.get("sweep")
        for key in flatten(merge({}, *starmap(file.nest, (changes or {}).items()))):
            if isinstance(sweep, dict) and key in flatten(sweep):
                raise BadInput(
                    f"{key} is swept, so setting it would do nothing. Set sweep.{key} to a list."
                )
        if isinstance(study, Mapping) or not migration.is_format_1_study(path):
            return _plan(path.stem, table, path.parent, lambda table: table)
        table = merge({"files": migration.copied_files(path.parent, table)}, table)
        return _plan(path.stem, table, path.parent, partial(_upgraded, path.parent, table["files"]))
    except BadInput as error:
        is_layouts = layout_files and "layout" in str(error) and layouts.KEY not in str(error)
        note = f" (Layouts were read from {', '.join(layout_files)}.)" if is_layouts else ""
        raise BadInput(f"{path if isinstance(study, Mapping) else study}: {error}{note}") from None

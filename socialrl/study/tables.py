"""The CSV files of a results folder, written from its finished runs one at a time."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.stats.tests import COLUMNS
from socialrl.storage import Arrays, load_arrays, replacing, write
from socialrl.study import claims, published
from socialrl.study.comparisons import MEASURES, RunRow, families, measure_tests, outcome_tests
from socialrl.study.design import Design
from socialrl.study.folder import (
    failure,
    lost_runs,
    measure_file,
    state,
    transfer_file,
    whole_state,
)
from socialrl.study.manifest import Entry, Manifest
from socialrl.training.measures import COLUMNS as RESERVED
from socialrl.training.measures import mean_where_defined
from socialrl.training.run import RESULT
from socialrl.training.tallies import DIAGNOSTICS

LAST_COLUMNS = (
    *DIAGNOSTICS,
    "random_score",
    "largest_q",
    "possible_return",
    "teacher_lead:",
    "curve_area",
    "games_to_criterion",
)


def _line(fields: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()


def _texts(values: np.ndarray | None, games: int) -> list[str]:
    """A measure's column of final.csv. Few of its values are distinct, so each is written once."""
    if values is None:
        return [""] * games
    distinct, which = np.unique(values, return_inverse=True)
    texts = ["" if np.isnan(value) else f"{value:.10g}" for value in distinct.tolist()]
    return np.array(texts, object)[which].tolist()


def _final_rows(
    entry: Entry, arrays: Arrays, notes: Table, measures: Mapping[str, np.ndarray | None]
) -> str:
    count = len(arrays["score"])
    outcomes = np.array(["", *(_line([name]) for name in notes["outcomes"])], object)
    setups = np.array([_line([name]) for name in notes["setups"]] or [""], object)
    columns = [
        [_line(entry.labels.values())] * count,
        map(str, range(count)),
        map(str, arrays["score"].tolist()),
        outcomes[arrays["outcome"]],
        setups[arrays["setup"]],
        *(_texts(values, count) for values in measures.values()),
    ]
    return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _game_measures(folder: Path, entry: Entry, games: Arrays, transfer_id: str | None) -> Arrays:
    """The world's measures of each game of a test, and those of the user's that have been taken."""
    found = {
        name: games[key] for name in entry.arm.measures if (key := f"measures.{name}") in games
    }
    for name, id in entry.arm.users_measures.items():
        if (file := measure_file(folder / entry.path, id, transfer_id)).exists():
            found[name] = load_arrays(file)[0]["values"]
    return found


def _means(measures: Arrays) -> Table:
    return {name: mean_where_defined(values) for name, values in measures.items()}


def _curve(entry: Entry, arrays: Arrays, notes: Table) -> pd.DataFrame:
    columns = {key: arrays[f"curves.{key}"] for key in notes["curves"]}
    if not entry.arm.settings.get("phases"):
        return pd.DataFrame(entry.labels | columns)
    ends = list(accumulate(phase["games"] for phase in entry.arm.phases))
    names = [entry.arm.phases[at]["name"] for at in np.searchsorted(ends, columns["games"])]
    return pd.DataFrame(entry.labels | {"phase": names} | columns)


def _transfer_rows(folder: Path, entry: Entry) -> list[Table]:
    rows = []
    for name, transfer in entry.arm.transfers.items():
        if (file := transfer_file(folder / entry.path, transfer.id)).exists():
            games, notes = load_arrays(file)
            means = _means(_game_measures(folder, entry, games, transfer.id))
            row = (
                {"transfer": name, "score": games["score"].mean()}
                | _endings(games, notes["outcomes"])
                | means
            )
            rows.append(entry.labels | row)
    return rows


def _speed(arrays: Arrays, criterion: float | None) -> Table:
    """How fast the learner alone came on, from its tests during training."""
    scores, games = arrays["curves.score"], arrays["curves.games"]
    if criterion is None:
        return {"curve_area": scores.mean()}
    reached = games[scores >= criterion]
    first = int(reached[0]) if len(reached) else None
    return {"curve_area": scores.mean(), "games_to_criterion": first}


def _endings(games: Arrays, outcomes: list[str]) -> Table:
    return {name: np.mean(games["outcome"] == number) for number, name in enumerate(outcomes, 1)}


def _add_jumpstart(runs: list[RunRow]) -> None:
    """Early reward, less the mean of these runs' first condition that has no teacher."""
    taught = {run.entry.arm.condition for run in runs if run.entry.arm.sources}
    alone = [run.entry.arm.condition for run in runs if run.entry.arm.condition not in taught]
    finished = [run.values for run in runs if run.is_finished]
    baseline = [row["early_reward"] for row in finished if row["condition"] in alone[:1]]
    for row in finished if baseline else ():
        row["jumpstart"] = row["early_reward"] - float(np.mean(baseline))


class Tables:
    """Gathers the rows of every table but final.csv, which is too long to hold."""

    def __init__(self, folder: Path, manifest: Manifest, final: TextIO) -> None:
        self.folder, self.manifest, self.final = folder, manifest, final
        self.rows: dict[str, list[Table]] = defaultdict(list)
        self.curves: list[pd.DataFrame] = []
        self.game_measures = manifest.game_measures
        header = [*manifest.label_columns, "game", "score", "outcome", "setup", *self.game_measures]
        final.write(_line(header) + "\n")

    def read(self, entry: Entry) -> RunRow:
        path = self.folder / entry.path
        status = state(path)
        why = failure(path) if status == "failed" else None
        values = entry.labels | {"run": entry.run.id, "status": status, "failure": why}
        if status != "finished":
            return RunRow(entry, values)
        arrays, notes = load_arrays(path / RESULT)
        measures = _game_measures(self.folder, entry, arrays, None)
        columns = {name: measures.get(name) for name in self.game_measures}
        self.final.write(_final_rows(entry, arrays, notes, columns))
        self.curves.append(_curve(entry, arrays, notes))
        transfers = _transfer_rows(self.folder, entry)
        how = self.manifest.statistics
        values |= notes["measures"] | _means(measures) | _speed(arrays, how.criterion)
        values = values | _endings(arrays, notes["outcomes"]) | values
        games = arrays["score"] if how.outcome == "score" else measures.get(how.outcome)
        return RunRow(entry, values, True, games, transfers)

    def add_cell(self, entries: list[Entry]) -> None:
        runs = [self.read(entry) for entry in entries]
        for score_name in {entry.arm.score_name for entry in entries}:
            _add_jumpstart([run for run in runs if run.entry.arm.score_name == score_name])
        self.rows["runs"] += [run.values for run in runs]
        self.rows["transfer"] += [row for run in runs for row in run.transfers]
        for generation, family in families(runs):
            labels = entries[0].arm.cell | {"generation": generation}
            self.rows["comparisons"] += [
                labels | row for row in outcome_tests(family, self.manifest)
            ]
            self.rows["measures"] += [labels | row for row in measure_tests(family, self.manifest)]

    def comes_last(self, column: str) -> bool:
        """Diagnostics and measures follow the columns that describe the run."""
        measure = column.removeprefix("training_").removeprefix("first_")
        return column.startswith(LAST_COLUMNS) or not {column, measure}.isdisjoint(
            self.game_measures
        )

    def frames(self) -> dict[str, pd.DataFrame]:
        """runs.csv comes last."""
        manifest = self.manifest
        labels, arms = manifest.label_columns, manifest.arms
        phase = ["phase"] if any(arm.settings.get("phases") for arm in arms) else []
        first = [*labels, *phase, "games", "score", "training_score", "reliance"]
        curves = pd.concat(self.curves) if self.curves else pd.DataFrame()
        frames = {"curves": _leading(curves, first + [c for c in curves if not self.comes_last(c)])}
        for name, own in (("comparisons", []), ("measures", ["measure"])):
            tests = pd.DataFrame(self.rows[name])
            if not manifest.has_generations:
                tests = tests.drop(columns="generation", errors="ignore")
            frames[name] = _leading(tests, [*labels[1:-1], *own, *COLUMNS])

        runs = pd.DataFrame(self.rows["runs"])
        endings = {name for arm in arms for name in arm.outcomes} - set(RESERVED)
        usual = [column for column in runs if not self.comes_last(column) and column not in endings]
        runs = _leading(runs, [*usual, "score", *MEASURES])
        transfer = _leading(pd.DataFrame(self.rows["transfer"]), [*labels, "transfer", "score"])
        design = Design(manifest, runs, transfer)
        if any(arm.transfers for arm in arms):
            frames["transfer"] = transfer
        if len(anova := design.anova()):
            frames["anova"] = anova
        if manifest.claims:
            states = {whole_state(self.folder, entry) for entry in manifest.entries}
            frames["claims"] = claims.verdicts(design, is_complete=states == {"finished"})
        return frames | {"runs": runs}


def _leading(table: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    return table.reindex(columns=list(dict.fromkeys([*first, *table])))


def write_tables(folder: Path, to: Path | None = None) -> None:
    """Into the results folder, unless `to` names another."""
    manifest = Manifest.read(folder)
    if to is None:
        if lost := lost_runs(folder):
            raise BadInput(
                f"{folder / 'runs' / lost[0]} has lost its result, so the tables are left as they "
                f"are. To redo it: socialrl run {folder / 'study.toml'}"
            )
        if not published.tables_are_current(folder, manifest):
            published.withdraw(folder)
    to = to or folder
    cells: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in manifest.entries:
        cells[tuple(entry.arm.cell.values())].append(entry)
    with (
        replacing(to / "final.csv") as draft,
        draft.open("w", encoding="utf-8", newline="") as final,
    ):
        tables = Tables(folder, manifest, final)
        for entries in cells.values():
            tables.add_cell(entries)
    for name, frame in tables.frames().items():
        write(to / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))

"""The CSV files of a results folder, written from its finished runs one at a time."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.stats.tests import COLUMNS, compare_samples
from socialrl.storage import Arrays, load_arrays, replacing, write
from socialrl.study import published
from socialrl.study.folder import failure, lost_runs, measure_file, state, transfer_file
from socialrl.study.manifest import Entry, Manifest
from socialrl.training.measures import mean_where_defined
from socialrl.training.run import RESULT
from socialrl.training.tallies import DIAGNOSTICS

MEASURES = ("helped_score", "jumpstart", "total_reward", "final_reward", "converged_reliance")
LAST_COLUMNS = (*DIAGNOSTICS, "random_score", "largest_q", "possible_return", "teacher_lead:")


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
            endings = {
                outcome: np.mean(games["outcome"] == number)
                for number, outcome in enumerate(notes["outcomes"], 1)
            }
            means = _means(_game_measures(folder, entry, games, transfer.id))
            row = {"transfer": name, "score": games["score"].mean()} | endings | means
            rows.append(entry.labels | row)
    return rows


class RunRow(NamedTuple):
    entry: Entry
    values: Table
    """Its row of runs.csv."""
    games: np.ndarray | None = None
    """The scores of its final test, if it has finished."""
    transfers: Sequence[Table] = ()

    def measure(self, name: str) -> float | None:
        in_transfers = {f"transfer:{row['transfer']}": row["score"] for row in self.transfers}
        return self.values.get(name, in_transfers.get(name))


def _add_jumpstart(runs: list[RunRow]) -> None:
    """Early reward, less the mean of the cell's first condition that has no teacher."""
    taught = {run.entry.arm.condition for run in runs if run.entry.arm.sources}
    alone = [run.entry.arm.condition for run in runs if run.entry.arm.condition not in taught]
    finished = [run.values for run in runs if run.games is not None]
    baseline = [row["early_reward"] for row in finished if row["condition"] in alone[:1]]
    for row in finished if baseline else ():
        row["jumpstart"] = row["early_reward"] - float(np.mean(baseline))


def _by_generation(runs: list[RunRow]) -> Iterator[tuple[int, list[RunRow]]]:
    """The runs to compare at each generation. A shorter chain takes part with its last."""
    last = {run.entry.arm.condition: run.entry.arm.generation for run in runs}
    for generation in range(1, max(last.values()) + 1):
        at = {condition: min(generation, own) for condition, own in last.items()}
        yield (
            generation,
            [run for run in runs if run.entry.arm.generation == at[run.entry.arm.condition]],
        )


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
        return RunRow(
            entry, values | notes["measures"] | _means(measures), arrays["score"], transfers
        )

    def add_cell(self, entries: list[Entry]) -> None:
        runs = [self.read(entry) for entry in entries]
        _add_jumpstart(runs)
        self.rows["runs"] += [run.values for run in runs]
        self.rows["transfer"] += [row for run in runs for row in run.transfers]
        for generation, compared in _by_generation(runs):
            # Steps balanced are not tested against turns survived.
            for name in dict.fromkeys(run.entry.arm.score_name for run in compared):
                alike = [run for run in compared if run.entry.arm.score_name == name]
                self.compare(alike, entries[0].arm.cell | {"generation": generation})

    def compare(self, runs: list[RunRow], labels: Table) -> None:
        how = self.manifest.statistics.dump()
        levels = {"seed": _by_seed(runs, "score"), "game": _by_game(runs, how["test"] == "paired")}
        for level, samples in levels.items():
            self.rows["comparisons"] += [
                labels | row for row in compare_samples(samples, level, **how)
            ]
        measured = [
            name
            for name in (*DIAGNOSTICS, *self.game_measures)
            if any(name in run.values for run in runs)
        ]
        takers = dict.fromkeys((*MEASURES, *measured), runs)
        for name in dict.fromkeys(name for run in runs for name in run.entry.arm.transfers):
            takers[f"transfer:{name}"] = [run for run in runs if name in run.entry.arm.transfers]
        for measure, own in takers.items():
            tested = compare_samples(_by_seed(own, measure), "seed", **how)
            self.rows["measures"] += [labels | {"measure": measure} | row for row in tested]

    def comes_last(self, column: str) -> bool:
        """Diagnostics and measures follow the columns that describe the run."""
        measure = column.removeprefix("training_").removeprefix("first_")
        return column.startswith(LAST_COLUMNS) or not {column, measure}.isdisjoint(
            self.game_measures
        )

    def frames(self) -> dict[str, pd.DataFrame]:
        """runs.csv comes last."""
        labels, arms = self.manifest.label_columns, self.manifest.arms
        families = labels[1:-1]
        phase = ["phase"] if any(arm.settings.get("phases") for arm in arms) else []
        first = [*labels, *phase, "games", "score", "training_score", "reliance"]
        curves = pd.concat(self.curves) if self.curves else pd.DataFrame()
        first += [column for column in curves if not self.comes_last(column)]
        frames = {
            "curves": _leading(curves, first),
            "comparisons": pd.DataFrame(self.rows["comparisons"], columns=[*families, *COLUMNS]),
            "measures": pd.DataFrame(
                self.rows["measures"], columns=[*families, "measure", *COLUMNS]
            ),
        }
        if any(arm.transfers for arm in arms):
            transfer = pd.DataFrame(self.rows["transfer"])
            frames["transfer"] = _leading(transfer, [*labels, "transfer", "score"])
        runs = pd.DataFrame(self.rows["runs"])
        usual = [column for column in runs if not self.comes_last(column)]
        return frames | {"runs": _leading(runs, [*usual, "score", *MEASURES])}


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


def _by_seed(runs: list[RunRow], measure: str) -> dict[str, pd.Series]:
    values: dict[str, dict[int, float]] = {run.entry.arm.condition: {} for run in runs}
    for run in runs:
        if (value := run.measure(measure)) is not None and not np.isnan(value):
            values[run.entry.arm.condition][run.entry.run.seed] = value
    return {name: pd.Series(by_seed, dtype=float) for name, by_seed in values.items()}


def _by_game(runs: list[RunRow], paired: bool) -> dict[str, pd.Series]:
    """Conditions that share a seed play the same final games, so those can be paired."""
    games: dict[str, dict[int, pd.Series]] = {run.entry.arm.condition: {} for run in runs}
    for run in runs:
        if run.games is not None:
            games[run.entry.arm.condition][run.entry.run.seed] = pd.Series(run.games, dtype=float)
    return {
        name: pd.concat(by_seed, ignore_index=not paired) if by_seed else pd.Series(dtype=float)
        for name, by_seed in games.items()
    }

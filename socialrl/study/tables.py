"""The CSV files of a results folder, written from its finished runs one at a time."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.stats.tests import COLUMNS, compare_samples
from socialrl.storage import Arrays, load_arrays, replacing, write
from socialrl.study.folder import FAILURE, Entry, entries, read_manifest, state, tabled_runs
from socialrl.training.run import RESULT

MEASURES = ("helped_score", "jumpstart", "total_reward", "final_reward", "converged_reliance")


def _line(fields: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()


def _final_rows(entry: Entry, arrays: Arrays, notes: Table) -> str:
    start = _line(entry.labels.values())
    outcomes = ["", *(_line([name]) for name in notes["outcomes"])]
    setups = [_line([name]) for name in notes["setups"]] or [""]
    games = zip(*(arrays[column].tolist() for column in ("score", "outcome", "setup")), strict=True)
    return "".join(
        f"{start},{game},{score},{outcomes[outcome]},{setups[setup]}\n"
        for game, (score, outcome, setup) in enumerate(games)
    )


def _with_jumpstart(rows: list[Table], members: list[Entry]) -> None:
    """Early reward, less the mean of the cell's first condition that has no teacher."""
    alone = [entry.arm["condition"] for entry in members if not entry.arm["essence"]["teachers"]]
    finished = [row for row in rows if "early_reward" in row]
    baseline = [row["early_reward"] for row in finished if row["condition"] in alone[:1]]
    for row in finished if baseline else ():
        row["jumpstart"] = row["early_reward"] - float(np.mean(baseline))


def _refuse_loss(folder: Path) -> None:
    """Tables may be all that is left of a run, if its folder was deleted or not copied."""
    for run in tabled_runs(folder):
        if state(folder / "runs" / run) in ("waiting", "started"):
            raise BadInput(
                f"{folder / 'runs' / run} has lost its result, so the tables are left as they are. "
                f"To redo it: socialrl run {folder / 'study.toml'}"
            )


def write_tables(folder: Path) -> None:
    _refuse_loss(folder)
    manifest = read_manifest(folder)
    cells: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries(manifest):
        cells[tuple(entry.arm["cell"].values())].append(entry)
    swept = list(manifest["arms"][0]["cell"])
    labels = ["condition", *swept, "seed"]
    runs, curves, comparisons, measures = [], [], [], []

    with (
        replacing(folder / "final.csv") as draft,
        draft.open("w", encoding="utf-8", newline="") as final,
    ):
        final.write(_line([*labels, "game", "score", "outcome", "setup"]) + "\n")
        for members in cells.values():
            rows: list[Table] = []
            games: dict[str, dict[int, np.ndarray]] = {
                entry.arm["condition"]: {} for entry in members
            }
            for entry in members:
                path = folder / "runs" / entry.id
                rows.append(
                    entry.labels | {"run": entry.id, "status": state(path), "failure": None}
                )
                if rows[-1]["status"] == "failed":
                    rows[-1]["failure"] = (path / FAILURE).read_text("utf-8").partition("\n")[0]
                if rows[-1]["status"] != "finished":
                    continue
                arrays, notes = load_arrays(path / RESULT)
                rows[-1] |= notes["measures"]
                final.write(_final_rows(entry, arrays, notes))
                curves.append(
                    pd.DataFrame(
                        entry.labels | {key: arrays[f"curves.{key}"] for key in notes["curves"]}
                    )
                )
                games[entry.arm["condition"]][entry.seed] = arrays["score"]
            _with_jumpstart(rows, members)
            runs += rows
            cell, how = members[0].arm["cell"], manifest["statistics"]
            levels = {
                "seed": _by_seed(rows, "score"),
                "game": _by_game(games, how["test"] == "paired"),
            }
            for level, samples in levels.items():
                comparisons += [cell | row for row in compare_samples(samples, level, **how)]
            for measure in MEASURES:
                tested = compare_samples(_by_seed(rows, measure), "seed", **how)
                measures += [cell | {"measure": measure} | row for row in tested]

    table = pd.DataFrame(runs)
    blank_curves = pd.DataFrame(columns=[*labels, "games", "score", "training_score", "reliance"])
    for name, frame in {
        "runs": table.reindex(columns=list(dict.fromkeys([*table, "score", *MEASURES]))),
        "curves": pd.concat(curves) if curves else blank_curves,
        "comparisons": pd.DataFrame(comparisons, columns=[*swept, *COLUMNS]),
        "measures": pd.DataFrame(measures, columns=[*swept, "measure", *COLUMNS]),
    }.items():
        write(folder / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))


def _by_seed(rows: list[Table], measure: str) -> dict[str, pd.Series]:
    values: dict[str, dict[int, float]] = {row["condition"]: {} for row in rows}
    for row in rows:
        if row.get(measure) is not None:
            values[row["condition"]][row["seed"]] = row[measure]
    return {name: pd.Series(by_seed, dtype=float) for name, by_seed in values.items()}


def _by_game(games: dict[str, dict[int, np.ndarray]], paired: bool) -> dict[str, pd.Series]:
    """Conditions that share a seed play the same final games, so those can be paired."""
    samples = {}
    for name, runs in games.items():
        series = {seed: pd.Series(scores, dtype=float) for seed, scores in runs.items()}
        samples[name] = (
            pd.concat(series, ignore_index=not paired) if runs else pd.Series(dtype=float)
        )
    return samples

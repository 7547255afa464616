"""The t-tests between a sweep cell's conditions: comparisons.csv and measures.csv."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialrl.settings import Table
from socialrl.stats.tests import compare_samples
from socialrl.study.design import is_time
from socialrl.study.manifest import Entry, Manifest
from socialrl.training.tallies import DIAGNOSTICS

MEASURES = ("helped_score", "jumpstart", "total_reward", "final_reward", "converged_reliance")


class RunRow(NamedTuple):
    entry: Entry
    values: Table
    """Its row of runs.csv."""
    is_finished: bool = False
    games: np.ndarray | None = None
    """The study's outcome in each game of its final test, if it is a measure of a game."""
    transfers: Sequence[Table] = ()


def families(runs: list[RunRow]) -> Iterator[tuple[int, list[RunRow]]]:
    """The runs to compare at each generation. A shorter chain takes part with its last."""
    last = {run.entry.arm.condition: run.entry.arm.generation for run in runs}
    for generation in range(1, max(last.values()) + 1):
        at = {condition: min(generation, own) for condition, own in last.items()}
        alive = [run for run in runs if run.entry.arm.generation == at[run.entry.arm.condition]]
        # Steps balanced are not tested against turns survived.
        for name in dict.fromkeys(run.entry.arm.score_name for run in alive):
            yield generation, [run for run in alive if run.entry.arm.score_name == name]


def _by_seed(runs: list[RunRow], values: list[float | None]) -> dict[str, pd.Series]:
    samples: dict[str, dict[int, float]] = {run.entry.arm.condition: {} for run in runs}
    for run, value in zip(runs, values, strict=True):
        if value is not None and not np.isnan(value):
            samples[run.entry.arm.condition][run.entry.run.seed] = value
    return {name: pd.Series(by_seed, dtype=float) for name, by_seed in samples.items()}


def _by_game(runs: list[RunRow], paired: bool) -> dict[str, pd.Series]:
    """Conditions that share a seed play the same final games, so those can be paired."""
    games: dict[str, dict[int, pd.Series]] = {run.entry.arm.condition: {} for run in runs}
    for run in runs:
        if run.games is not None:
            values = pd.Series(run.games, dtype=float).dropna()
            games[run.entry.arm.condition][run.entry.run.seed] = values
    return {
        name: pd.concat(by_seed, ignore_index=not paired) if by_seed else pd.Series(dtype=float)
        for name, by_seed in games.items()
    }


def outcome_tests(runs: list[RunRow], manifest: Manifest) -> list[Table]:
    """Over seeds and, for a measure of a game, over games."""
    how = manifest.statistics
    values = [run.values.get(how.outcome) for run in runs]
    if is_time(how.outcome, manifest):  # A run that never got there counts as all of its games.
        values = [
            run.entry.arm.games if value is None and how.outcome in run.values else value
            for run, value in zip(runs, values, strict=True)
        ]
    levels = {"seed": _by_seed(runs, values)}
    if how.outcome in ("score", *manifest.game_measures):
        levels["game"] = _by_game(runs, how.test == "paired")
    return [
        row
        for level, samples in levels.items()
        for row in compare_samples(samples, level, equivalence=how.equivalence, **how.pairwise())
    ]


def measure_tests(runs: list[RunRow], manifest: Manifest) -> list[Table]:
    others = ["curve_area", *DIAGNOSTICS, *manifest.game_measures]
    if manifest.statistics.outcome != "score":
        others.insert(0, "score")
    names = [*MEASURES, *(name for name in others if any(name in run.values for run in runs))]
    samples = {name: _by_seed(runs, [run.values.get(name) for run in runs]) for name in names}
    in_transfer = manifest.transfer_measure
    for name in dict.fromkeys(name for run in runs for name in run.entry.arm.transfers):
        takers = [run for run in runs if name in run.entry.arm.transfers]
        scores = [
            next((row.get(in_transfer) for row in run.transfers if row["transfer"] == name), None)
            for run in takers
        ]
        samples[f"transfer:{name}"] = _by_seed(takers, scores)
    return [
        {"measure": measure} | row
        for measure, own in samples.items()
        for row in compare_samples(own, "seed", **manifest.statistics.pairwise())
    ]

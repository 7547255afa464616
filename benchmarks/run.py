"""The tables of docs/performance.md: python benchmarks/run.py [TABLE ...]

The tables are `peers` (the default), `sizes`, `gpu`, `rules` and `mechanisms`.

Each time is one whole run on one core, with its tests and saving, after a warm-up that compiles.
The JAX peer needs `pip install jax optax`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from socialrl.storage import load_arrays
from socialrl.study.jobs import jobs_of, perform
from socialrl.study.plan import plan

HERE = Path(__file__).parent
USERS_GRU = {"learner.engine": "torch", "learner.network": "gru:Gru"}
RACES = {  # The peer, the games, the units, and our other settings.
    "LSTM of 32 units, against JAX": ("jax", 200_000, 32, {}),
    "128 units": ("jax", 20_000, 128, {}),
    "400 units": ("jax", 4000, 400, {}),
    "a user's torch GRU, against plain PyTorch": ("torch", 10_000, 32, USERS_GRU),
    '`cell = "gru"`, against plain PyTorch': ("torch", 10_000, 32, {"learner.cell": "gru"}),
}
SIZES = {
    "16 units": {"learner.hidden": 16},
    "32 units": {},
    "50 units": {"learner.hidden": 50},
    "128 units": {"learner.hidden": 128},
    "400 units": {"learner.hidden": 400},
    "batch 8": {"learner.batch": 8},
    "batch 256": {"learner.batch": 256},
    "whole-game replay": {"learner.window": "game"},
    "30x30 grid, sight 10, 12 bushes": {"world.size": 30, "world.sight": 10, "world.bushes": 12},
}
GPU_SIZES = {
    "32 units": {},
    "400 units": {"learner.hidden": 400},
    "400 units, batch 256": {"learner.hidden": 400, "learner.batch": 256},
    "1,024 units, batch 256": {"learner.hidden": 1024, "learner.batch": 256},
}
MECHANISMS = {
    "cloning": {"learner.imitation.kind": "cloning"},
    "margin": {"learner.imitation.kind": "margin"},
    "distillation": {"learner.imitation.kind": "distillation"},
    "value shaping": {"learner.imitation.kind": "value-shaping"},
    "margin, by the teacher's lead": {"learner.imitation": {"kind": "margin", "by_lead": True}},
    "10-step returns": {"learner.n_step": 10},
    "prioritised replay": {"learner.priority.exponent": 0.4},
    "lasting demonstrations": {"learner.demonstrations": {"games": 1000, "share": 0.25}},
    "the teacher's rewards unseen": {"learner.sees_teachers_rewards": False},
    "softmax choice": {"learner.choice": "softmax", "learner.temperature": 0.03},
    "decision biasing": {"reliance": {"kind": "biasing"}},
    "Jump-Start": {"reliance": {"kind": "jump-start"}},
}


def timed(folder: Path, games: int, changes: dict[str, Any], seed: int = 0) -> tuple[float, float]:
    """Seconds, and the last test's score. Tests keep their proportion to the games."""
    tests = {"test.every": min(games, 1000), "test.games": max(1, min(games, 1000) * 9 // 10)}
    tests["test.final_games"] = max(1, games // 200)
    study = plan(HERE / "peer.toml", changes | tests | {"games": games, "seeds": [seed]})
    *teachers, run = jobs_of(study, folder)
    for job in teachers:
        perform(job)
    began = time.perf_counter()
    perform(run)
    seconds = time.perf_counter() - began
    arrays, _ = load_arrays(run.path / "result.safetensors")
    shutil.rmtree(run.path)  # So that it can be timed again.
    return seconds, float(arrays["curves.score"][-1])


def per_game(folder: Path, changes: dict[str, Any], seconds: float = 2) -> float:
    """Microseconds for a game, its update and its share of the tests."""
    timed(folder, 2, changes)
    games = 50
    while (taken := timed(folder, games, changes)[0]) < seconds / 2:
        games = int(games * min(10, seconds / taken))
    return 1e6 * taken / games


@cache
def peer_timed(library: str, games: int, units: int, seed: int) -> tuple[float, float]:
    """Seconds and final score. Races against the same peer share each seed's run of it."""
    python = os.environ.get(f"{library.upper()}_PYTHON", sys.executable)
    command = [python, HERE / f"{library}_peer.py", *map(str, (games, units, seed))]
    seconds, score = subprocess.check_output(command, text=True).split()[-2:]
    return float(seconds), float(score)


def peers(folder: Path, seeds: int = 3) -> None:
    """Means over seeds, with the two sides run in turn."""
    print("| work | games | ours, s | peer, s | lead | last test, ours and the peer's |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, (library, games, units, changes) in RACES.items():
        changes = changes | {"learner.hidden": units}
        if library == "torch":
            changes["learner.explore.games"] = games // 10
        timed(folder, 2, changes)
        pairs = [
            (timed(folder, games, changes, seed), peer_timed(library, games, units, seed))
            for seed in range(seeds)
        ]
        print(name, np.round(pairs, 1).tolist(), file=sys.stderr)
        (ours, our_score), (theirs, their_score) = np.mean(pairs, axis=0)
        print(
            f"| {name} | {games:,} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.2f}x "
            f"| {our_score:.1f}, {their_score:.1f} |",
            flush=True,
        )
    print()


def sizes(folder: Path) -> None:
    print("| microseconds a game | compiled | torch | lead |\n| --- | --- | --- | --- |")
    for name, changes in SIZES.items():
        ours, torch = (
            per_game(folder, changes | {"learner.engine": engine})
            for engine in ("compiled", "torch")
        )
        print(f"| {name} | {ours:,.0f} | {torch:,.0f} | {torch / ours:.1f}x |", flush=True)
    print()


def gpu(folder: Path) -> None:
    print("| milliseconds a game | compiled | torch on the CPU | torch on the GPU |")
    print("| --- | --- | --- | --- |")
    torch = {"learner.engine": "torch"}
    for name, changes in GPU_SIZES.items():
        engines = {}, torch, torch | {"learner.device": "cuda"}
        times = [f"{per_game(folder, changes | engine, 6) / 1000:.3g}" for engine in engines]
        print(f"| {name} | {' | '.join(times)} |", flush=True)
    print()


def rules(folder: Path) -> None:
    expert = {"teachers.expert": {"kind": "pretrained", "games": 20_000}}
    cases = {"25% share": expert | {"reliance.share": 0.25}}
    cases |= {
        kind: expert | {"reliance.kind": kind}
        for kind in ("fading", "adaptive", "drop", "hat", "chat", "earned", "dagger")
    }
    for name, compiled in {"compiled": True, "in plain Python": False}.items():
        coin = {"kind": "coin:CoinSettings", "compiled": compiled}
        cases[f"a user's coin for each game, {name}"] = expert | {"reliance": coin}
    for games in (20, 500):
        for model in ("network", "gaussian", "tree"):
            prior = {"kind": "prior", "demonstrator": "expert", "model": model, "games": games}
            cases[f"drop, {model} prior, {games} games"] = expert | {
                "reliance.kind": "drop",
                "teachers.prior": prior,
            }
    cases["requests, tree prior"] = cases["drop, tree prior, 20 games"] | {
        "reliance.kind": "requests",
        "reliance.demonstrator": "expert",
    }
    print("| 20,000 games, fitting included | seconds |\n| --- | --- |")
    for name, changes in cases.items():
        timed(folder, 2, changes)
        print(f"| {name} | {timed(folder, 20_000, changes)[0]:.1f} |", flush=True)


def mechanisms(folder: Path, games: int = 20_000) -> None:
    """The best of three sittings, each of which goes through every case."""
    half = {"reliance": {"kind": "share", "share": 0.5}}
    cases = {"plain": {}} | MECHANISMS
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for sitting in range(3):
        for name, changes in cases.items():
            changes = half | changes | {"teachers.expert.games": 20_000}
            timed(folder, 2 + sitting, changes)
            seconds[name].append(timed(folder, games + sitting, changes)[0])
    print(f"| {games:,} games | seconds | against plain |\n| --- | --- | --- |")
    for name, taken in seconds.items():
        print(f"| {name} | {min(taken):.2f} | {min(taken) / min(seconds['plain']):.2f}x |")


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    tables = {table.__name__: table for table in (peers, sizes, gpu, rules, mechanisms)}
    with tempfile.TemporaryDirectory() as scratch:
        for users_file in ("gru.py", "coin.py"):
            shutil.copy(HERE / users_file, scratch)
        for table in sys.argv[1:] or ["peers"]:
            tables[table](Path(scratch))

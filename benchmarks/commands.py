"""All but training, at a usual size and ten times that: python benchmarks/commands.py

Each time is a whole new process, with one worker, once its code is compiled. Runs are kept tiny, so
that what grows is the feature named. Any arguments are words, and choose the rows that hold them.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from socialrl.settings import merge

Table = dict[str, Any]
Row = tuple[str, int, Callable[[int], list[str]]]  # A name, a usual size, and Python's arguments.

TINY = {
    "seeds": 2,
    "games": 100,
    "test": {"every": 100, "games": 20, "final_games": 200},
    "teachers": {"expert": {"kind": "pretrained", "games": 100, "seed": 0}},
    "conditions": {"alone": {}, "half": {"reliance": {"share": 0.5}}},
}
MEASURE = "def eats(turns):\n    return (turns['action'] == 'eat').sum()\n"


def rooms(side: int) -> str:
    """A square grid with a wall across every fifth row, and a door in every fifth column."""
    wall = ("####." * side)[:side]
    return "\n".join(wall if row % 5 == 3 else "." * side for row in range(side))


STUDIES: dict[str, tuple[int, Callable[[int], Table]]] = {
    "seeds": (20, lambda n: {"seeds": n}),
    "sweep cells": (5, lambda n: {"sweep": {"world.turns": list(range(20, 20 + n))}}),
    "generations": (
        5,
        lambda n: {"generations": n, "teachers": {"expert": {"kind": "parent"}}},
    ),
    "phases": (2, lambda n: {"games": 100 * n, "phases": [{"games": 100}] * n}),
    "transfer tests": (
        2,
        lambda n: {"transfer": {f"t{k}": {"world": {"turns": 20 + k}} for k in range(n)}},
    ),
    "claims": (
        5,
        lambda n: {
            "claims": [
                {"claim": str(k), "higher": "half", "lower": "alone", "margin": 1 + k}
                for k in range(n)
            ]
        },
    ),
    "final games with a measure of your own": (
        1000,
        lambda n: {"test": {"final_games": n}, "measures": {"eats": "mine:eats"}},
    ),
    "cells along a walled layout": (20, lambda n: {"world": {"layout": rooms(n)}}),
    "kinds of food": (
        2,
        lambda n: {"world": {"foods": {f"food {k}": {"count": 1} for k in range(n)}}},
    ),
}


def socialrl(*arguments: Any) -> list[str]:
    return ["-m", "socialrl", *map(str, arguments)]


def rows(folder: Path) -> Iterator[Row]:
    def study(name: str, size: int) -> list[str]:
        file = folder / f"{name} {size}.toml"
        file.write_text(tomli_w.dumps(merge(TINY, STUDIES[name][1](size))))
        return socialrl("run", file, "--out", file.with_suffix(""), "--workers", 1)

    def finished(seeds: int = 20) -> Path:
        if not (results := folder / f"seeds {seeds}").exists():
            seconds(study("seeds", seeds))
        return results

    def python(call: str, seeds: int = 20) -> list[str]:
        return ["-c", f"import socialrl; socialrl.load({str(finished(seeds))!r}).{call}"]

    def table(length: int, suffix: str) -> Path:
        random, file = np.random.default_rng(0), folder / f"{length}{suffix}"
        factors = {name: random.choice(list("abcde"), length) for name in ("group", "site")}
        frame = pd.DataFrame(factors | {"score": random.normal(size=length)})
        (frame.to_csv if suffix == ".csv" else frame.to_excel)(file, index=False)
        return file

    def record(games: int) -> list[str]:
        file = folder / f"{games}.games"
        return socialrl("record", finished(), file, "--condition", "half", "--games", games)

    def score(games: int) -> list[str]:
        if not (file := folder / f"{games}.games").exists():
            seconds(record(games))
        return socialrl("score", file)

    def compare(length: int, suffix: str) -> list[str]:
        return socialrl("compare", table(length, suffix), "--by", "group", "--value", "score")

    def anova(length: int) -> list[str]:
        factors = "--by", "group", "--by", "site"
        return socialrl("anova", table(length, ".csv"), *factors, "--value", "score")

    def clip(length: int) -> list[str]:
        file = folder / f"{length}.gif"
        return socialrl("watch", finished(), "--save", file, "--seconds", length)

    for name, (usual, _) in STUDIES.items():
        yield f"`run`: {name}", usual, lambda size, name=name: study(name, size)
    yield "`status`: seeds", 20, lambda size: socialrl("status", finished(size))
    yield "`report`: seeds", 20, lambda size: socialrl("report", finished(size))
    yield "`watch --save`: seconds at most", 5, clip
    yield "`record`: games", 200, record
    yield "`score`: games", 200, score
    yield "`compare`: CSV rows", 250_000, lambda size: compare(size, ".csv")
    yield "`compare`: Excel rows", 5000, lambda size: compare(size, ".xlsx")
    yield "`anova`: rows", 10_000, anova
    yield "`results.figure()`: seeds", 20, lambda size: python("figure()", size)
    yield "`results.turns()`: games", 100, lambda size: python(f"turns('half', games={size})")


def seconds(arguments: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main(folder: Path, words: list[str]) -> None:
    (folder / "mine.py").write_text(MEASURE)
    print("| what grows | usual size | seconds | at ten times that |\n| --- | --- | --- | --- |")
    for name, usual, command in rows(folder):
        if not words or any(word in name for word in words):
            small, large = (seconds(command(size)) for size in (usual, 10 * usual))
            print(f"| {name} | {usual:,} | {small:.1f} | {large:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])

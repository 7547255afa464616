"""Small studies and shortcuts that the tests share.

Each new mix of world, learner, teachers and rule costs a compilation, so tests reuse a few.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomli_w

from socialrl.settings import merge
from socialrl.training.assembly import Assembly
from socialrl.training.loop import RULE_DECIDES, Session, play
from socialrl.training.settings import parse

ROOT = Path(__file__).parent.parent
SCRATCH = TemporaryDirectory()
SOCIALRL = [sys.executable, "-m", "socialrl"]
TINY = {
    "seeds": 3,
    "games": 300,
    "snapshots": 2,
    "test": {"every": 100, "games": 20, "final_games": 60},
    "teachers": {
        "expert": {"kind": "pretrained", "games": 3000, "test": {"games": 50, "final_games": 50}}
    },
    "conditions": {"alone": {}, "half": {"reliance": {"share": 0.5}}},
}
CARTPOLE = {
    "games": 60,
    "world": {"kind": "cartpole", "turns": 300},
    "test": {"every": 20, "games": 5, "final_games": 10},
}


def study_file(folder, *tables):
    path = folder / "mine.toml"
    path.write_text(tomli_w.dumps(merge(*tables)), "utf-8")
    return path


def assemble(table, folder=None, seed=0):
    folder = folder or Path(SCRATCH.name)
    return Assembly(replace(parse(table, folder), seed=seed), folder)


def train(cast, games, first=0):
    return play(
        cast, Session(key=7, first=first, last=first + games, player=RULE_DECIDES, learning=True)
    )


def score_alone(parts, games=200):
    return (
        play(parts.cast(test=True), parts.tests(1, range(games), 0, 0))
        .results[parts.spaces.score]
        .mean()
    )


def observation(world, spaces):
    world.observe(seen := spaces.blank())
    return seen


def contents(folder):
    """The bytes of everything that must repeat exactly."""
    files = [*folder.glob("*.csv"), *folder.glob("*/*/weights-*"), *folder.glob("*/*/reliance-*")]
    assert len(files) > 5
    return {file.relative_to(folder): file.read_bytes() for file in files}


def cli(*arguments, **options):
    return subprocess.run(
        [*SOCIALRL, *map(str, arguments)], capture_output=True, text=True, **options
    )


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def close(a, b, tolerance):
    np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)

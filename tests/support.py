"""Small studies and shortcuts that the tests share.

Each new mix of world, learner, teachers and rule costs a compilation, so tests reuse a few.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomli_w

import socialrl
from socialrl.settings import merge
from socialrl.training.assembly import Assembly
from socialrl.training.evaluation import final_stage
from socialrl.training.loop import RULE_DECIDES, GameRange, play
from socialrl.training.parsing import parse
from socialrl.training.placement import Placement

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
    return Assembly(parse(table, folder), Placement(folder, "runs/test", seed))


def first_phase(assembly):
    return assembly.settings.phases[0]


def training(assembly):
    return assembly.training_parts(first_phase(assembly))


def train(parts, games, first=0):
    return play(
        parts, GameRange(key=7, first=first, last=first + games, player=RULE_DECIDES, learning=True)
    )


def score_of(assembly, games=200, source=0):
    """In the test world, of the learner or a teacher."""
    stage, explore = final_stage(assembly), assembly.settings.test.explore
    parts = assembly.parts(stage, assembly.members(first_phase(assembly), stage) if source else [])
    played = play(parts, GameRange(key=1, last=games, player=source, explore=explore))
    return played.results[assembly.spaces.score].mean()


def run(study, folder, changes=None):
    return socialrl.run(study, folder, changes, workers=1, quiet=True)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*/*/result.safetensors")}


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

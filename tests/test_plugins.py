"""A user's own world: what is tracked with it, and what is refused before any training."""

import pytest
from support import cli, study_file

import socialrl
from socialrl.errors import BadInput
from socialrl.study.plan import plan

WORLD = """
from pathlib import Path

from helpers import sizes
from socialrl.worlds import Feature, Spaces, World, WorldSettings


class Coin(World):
    def reset(self, seed):
        return 0

    def step(self, action):
        return float(Path(__file__).with_name("prize.txt").read_text()), 1, True

    def observe(self, seen):
        seen[0] = 0


class CoinSettings(WorldSettings):
    def spaces(self):
        return Spaces((Feature("x", 0, 1),), ("a", "b"), ("over",), sizes.TURNS)

    def build(self):
        return Coin()
"""
STUDY = {
    "seeds": 1,
    "games": 5,
    "world": {"kind": "coin:CoinSettings"},
    "learner": {"kind": "q-learning"},
    "test": {"games": 2, "final_games": 2},
}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "helpers").mkdir()
    files = {
        "coin.py": WORLD,
        "prize.txt": "7",
        "helpers/sizes.py": "from .base import TURNS",
        "helpers/base.py": "TURNS = 3",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return study_file(tmp_path, STUDY)


def test_its_neighbours_and_data_travel_with_the_results_and_count_as_settings(study, no_report):
    out = study.with_name("out")
    assert socialrl.run(study, out, workers=1, quiet=True).final["score"].tolist() == [7, 7]
    for name, text in (("prize.txt", "8"), ("helpers/base.py", "TURNS = 4")):
        (study.parent / name).write_text(text)
        with pytest.raises(BadInput, match=f"{name}: its content has changed"):
            socialrl.run(study, out, {"seeds": 2}, workers=1, quiet=True)
    assert plan(study).arms[0].settings.spaces.max_turns == 4
    done = cli("record", out, study.with_name("games"), "--games", 1)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return 0", "return None", "reset returned None"),
        ("return 0", "return 1", "reset returned 1"),
        ('("over",)', '("score",)', "Rename that outcome"),
        ("class Coin(World):", "class Coin(World)", "cannot import 'coin'.*SyntaxError"),
    ],
)
def test_a_faulty_world_is_refused_at_once(study, old, new, message):
    study.with_name("coin.py").write_text(WORLD.replace(old, new))
    with pytest.raises(BadInput, match=message):
        plan(study)

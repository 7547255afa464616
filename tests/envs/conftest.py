from itertools import count

import gymnasium
import pytest

import socialrl

NUMBERS = count()


@pytest.fixture
def register():
    """Registers an environment class for the length of a test, and gives its id."""
    names = []

    def register(env, **more):
        names.append(f"Toy{next(NUMBERS)}-v0")
        gymnasium.register(names[-1], env, **more)
        return names[-1]

    yield register
    for name in names:
        del gymnasium.registry[name]


@pytest.fixture
def run(tmp_path, no_report):
    """Runs one seed of Q-learning in this process. Keywords change the study."""

    def run(name, games, final_games=20, world=None, **more):
        study = {
            "seeds": 1,
            "games": games,
            "snapshots": 1,
            "test": {"every": games, "games": 1, "final_games": final_games},
            "world": {"kind": "gymnasium", "id": name} | (world or {}),
            "learner": {"kind": "q-learning"},
        }
        return socialrl.run(study | more, tmp_path / f"out{next(NUMBERS)}", workers=1, quiet=True)

    return run

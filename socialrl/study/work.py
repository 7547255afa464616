"""A rough guess at how long a run takes, for ordering runs and packing them into tasks.

Games are taken to last as long as they may, so the guess errs toward more tasks.
"""

from typing import Any

from socialrl.teachers import PriorSettings
from socialrl.training.assembly import is_foreign
from socialrl.training.evaluation import SIDE_GAMES
from socialrl.training.settings import RunSettings

PLAIN_PYTHON_TURN = 100  # Microseconds.
SETTING_UP, NETWORK_FIT = 0.05, 2  # Seconds.


def expected_seconds(run: RunSettings) -> float:
    turn, update = run.learner.microseconds(run.spaces)
    teachers = list(run.teachers.values())
    parts: list[Any] = [
        *teachers,
        *(part for phase in run.phases for part in (phase.world, phase.reliance)),
    ]
    if any(is_foreign(part) or part.kind == "gymnasium" for part in parts):
        turn += PLAIN_PYTHON_TURN
    priors = [teacher for teacher in teachers if isinstance(teacher, PriorSettings)]
    turn *= 1 + len(priors)

    test = run.test
    test_games = run.games // test.every * test.games + 2 * test.final_games
    test_games += (2 + len(teachers)) * min(SIDE_GAMES, test.final_games)
    test_games += sum(transfer.games for transfer in run.transfers.values())
    microseconds = (run.games + test_games) * run.spaces.max_turns * turn + run.games * update

    fits = sum(prior.model == "network" for prior in priors)
    fits += 5 * sum(phase.reliance.kind in ("dagger", "requests") for phase in run.phases)
    return SETTING_UP + microseconds / 1e6 + fits * NETWORK_FIT

"""Running totals of training games, kept in a size that does not grow with them."""

from typing import NamedTuple

import numpy as np

from socialrl.storage import Arrays
from socialrl.training.evaluation import Test
from socialrl.training.loop import Played
from socialrl.worlds import Spaces

WINDOWS = 20  # Wang and Taylor measure every 5% of training.
GAMES, SCORE, TURNS, TEACHER_GAMES, TAUGHT = range(5)  # Then a column for each further teacher.
DIAGNOSTICS = ("agreement", "overestimation")


def scores(results: np.ndarray, spaces: Spaces) -> np.ndarray:
    return results[spaces.score]


def _add_in_order(total: np.ndarray, rows: np.ndarray) -> None:
    """Game by game, so that rounding cannot depend on how a run was cut into pieces."""
    total[:] = np.concatenate([total[None], rows]).cumsum(axis=0)[-1]


def _means(sums_and_counts: np.ndarray) -> np.ndarray:
    sums, counts = sums_and_counts[..., 0], sums_and_counts[..., 1]
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)


class Tallies(NamedTuple):
    periods: np.ndarray  # A row for the training games before each test.
    windows: np.ndarray  # A row for each twentieth of the run, however often it is tested.
    tests: np.ndarray  # A row for each test: the mean score, then the share of each outcome.
    test_means: np.ndarray  # A row for each test: the diagnostics, then the world's measures.
    measured: np.ndarray  # [period, measure]: its sum in training, and the games it applied to.
    measured_in_all: np.ndarray  # [measure]: likewise, over the whole run.
    first_games: np.ndarray  # For each measure. Zero until it has occurred.
    largest_reward: np.ndarray

    @classmethod
    def new(cls, tests: int, teachers: int, spaces: Spaces) -> "Tallies":
        columns, measures = TAUGHT + teachers, len(spaces.measures)
        return cls(
            periods=np.zeros((tests, columns)),
            windows=np.zeros((WINDOWS, columns)),
            tests=np.zeros((tests, 1 + len(spaces.outcomes))),
            test_means=np.zeros((tests, len(DIAGNOSTICS) + measures)),
            measured=np.zeros((tests, measures, 2)),
            measured_in_all=np.zeros((1, measures, 2)),
            first_games=np.zeros(measures, np.int64),
            largest_reward=np.zeros(1),
        )

    def add(self, played: Played, spaces: Spaces, period: int, first: int, run_games: int) -> None:
        """`played.taught` has a column for each of the run's teachers."""
        results, taught = played.results, played.taught
        self.largest_reward[0] = max(self.largest_reward[0], results["largest_reward"].max())
        turns = results["turns"]
        whole = taught.sum(1) == turns
        rows = np.column_stack([np.ones(len(turns)), scores(results, spaces), turns, whole, taught])
        applies = ~np.isnan(played.measures)
        measured = np.stack([np.where(applies, played.measures, 0), applies], axis=2)
        _add_in_order(self.periods[period], rows)
        _add_in_order(self.measured[period], measured)
        _add_in_order(self.measured_in_all[0], measured)
        windows = (first + np.arange(len(rows))) * WINDOWS // run_games
        for window in range(windows[0], windows[-1] + 1):
            _add_in_order(self.windows[window], rows[windows == window])

        occurred = (played.measures > 0) & ~whole[:, None]
        is_new = occurred.any(0) & (self.first_games == 0)
        self.first_games[is_new] = first + 1 + occurred.argmax(0)[is_new]

    def add_test(self, test: Test, spaces: Spaces, period: int) -> None:
        results = test.results
        counts = np.bincount(results["outcome"], minlength=self.tests.shape[1])
        self.tests[period] = scores(results, spaces).mean(), *counts[1:] / len(results)
        self.test_means[period] = list(test.means(spaces).values())

    def curves(self, teachers: list[str], spaces: Spaces) -> Arrays:
        periods, in_training = self.periods, _means(self.measured)
        return {
            "games": periods[:, GAMES].cumsum().astype(np.int64),
            "score": self.tests[:, 0],
            "training_score": periods[:, SCORE] / periods[:, GAMES],
            "reliance": periods[:, TAUGHT:].sum(1) / periods[:, TURNS],
            "teacher_games": periods[:, TEACHER_GAMES] / periods[:, GAMES],
            **{outcome: self.tests[:, k] for k, outcome in enumerate(spaces.outcomes, 1)},
            **{
                f"reliance:{name}": periods[:, k] / periods[:, TURNS]
                for k, name in enumerate(teachers, TAUGHT)
            },
            **dict(zip((*DIAGNOSTICS, *spaces.measures), self.test_means.T, strict=True)),
            **{f"training_{name}": in_training[:, k] for k, name in enumerate(spaces.measures)},
        }

    def world_measures(self, spaces: Spaces) -> dict[str, float | None]:
        """Each one's mean over training, and the first of the learner's games that had any."""
        found: dict[str, float | None] = {}
        (means,) = _means(self.measured_in_all)
        for name, mean, first in zip(spaces.measures, means, self.first_games, strict=True):
            found |= {f"training_{name}": mean, f"first_{name}": int(first) or None}
        return found

    def measures(self, teachers: list[str]) -> dict[str, float]:
        """Wang and Taylor's measures of a run, on training scores."""
        windows = self.windows[self.windows[:, GAMES] > 0]
        means, last = windows[:, SCORE] / windows[:, GAMES], windows[-1]
        return {
            "early_reward": means[0],
            "total_reward": means.mean() * WINDOWS,
            "final_reward": means[-1],
            "converged_reliance": last[TAUGHT:].sum() / last[TURNS],
            "turns": int(windows[:, TURNS].sum()),
            "teacher_turns": int(windows[:, TAUGHT:].sum()),
            "teacher_games": windows[:, TEACHER_GAMES].sum() / windows[:, GAMES].sum(),
            **{
                f"converged_reliance:{name}": last[k] / last[TURNS]
                for k, name in enumerate(teachers, TAUGHT)
            },
        }

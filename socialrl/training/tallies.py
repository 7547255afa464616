"""Running totals of training games, kept in a size that does not grow with them."""

from typing import NamedTuple

import numpy as np

from socialrl.storage import Arrays
from socialrl.worlds import Spaces

WINDOWS = 20  # Wang and Taylor measure every 5% of training.
GAMES, SCORE, TURNS, TEACHER_GAMES, TAUGHT = range(5)  # Then a column for each further teacher.
DIAGNOSTICS = ("agreement", "overestimation")


def scores(results: np.ndarray, spaces: Spaces) -> np.ndarray:
    return results[spaces.score]


class Tallies(NamedTuple):
    periods: np.ndarray  # A row for the training games before each test.
    windows: np.ndarray  # A row for each twentieth of the run, however often it is tested.
    tests: np.ndarray  # A row for each test: the mean score, then the share of each outcome.
    diagnostics: np.ndarray  # A row for each test.
    largest_reward: np.ndarray

    @classmethod
    def new(cls, tests: int, teachers: int, spaces: Spaces) -> "Tallies":
        columns = TAUGHT + teachers
        blank = np.zeros((tests, 1 + len(spaces.outcomes)))
        return cls(
            np.zeros((tests, columns)),
            np.zeros((WINDOWS, columns)),
            blank,
            np.zeros((tests, len(DIAGNOSTICS))),
            np.zeros(1),
        )

    def add(
        self,
        results: np.ndarray,
        taught: np.ndarray,
        spaces: Spaces,
        period: int,
        first: int,
        run_games: int,
    ) -> None:
        """`taught` has a row for each game, and the turns that each teacher played in it."""
        self.largest_reward[0] = max(self.largest_reward[0], results["largest_reward"].max())
        turns = results["turns"]
        whole = taught.sum(1) == turns
        rows = np.column_stack([np.ones(len(turns)), scores(results, spaces), turns, whole, taught])
        # `add.at` sums game by game, so rounding cannot depend on how a run was cut into pieces.
        np.add.at(self.periods, np.full(len(rows), period), rows)
        np.add.at(self.windows, (first + np.arange(len(rows))) * WINDOWS // run_games, rows)

    def add_test(
        self, results: np.ndarray, diagnostics: dict[str, float], spaces: Spaces, period: int
    ) -> None:
        self.diagnostics[period] = [diagnostics[name] for name in DIAGNOSTICS]
        counts = np.bincount(results["outcome"], minlength=self.tests.shape[1])
        self.tests[period] = scores(results, spaces).mean(), *counts[1:] / len(results)

    def curves(self, teachers: list[str], spaces: Spaces) -> Arrays:
        periods = self.periods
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
            **dict(zip(DIAGNOSTICS, self.diagnostics.T, strict=True)),
        }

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

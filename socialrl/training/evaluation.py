"""Test games. Each test has a newly built world, and leaves no trace on training."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from socialrl.compiled.state import Unsaveable, export_state, import_state
from socialrl.learners import LEARNER
from socialrl.teachers import Member, PriorSettings, Stage
from socialrl.training.assembly import Assembly, Purpose, is_foreign
from socialrl.training.loop import RULE_DECIDES, GameRange, Parts
from socialrl.training.pace import Pace
from socialrl.training.settings import Phase, Transfer

SIDE_GAMES = 1000  # The most that a teacher, random play and the untrained learner are tested on.
JUDGED_GAMES = 30  # Of each test during training, for `agreement`.


def final_stage(assembly: Assembly) -> Stage:
    last = assembly.settings.phases[-1]
    return assembly.fresh_stage(last, last.test_world)


def transfer_parts(assembly: Assembly, transfer: Transfer) -> Parts:
    """The learner as it now stands, reading the observations of another world."""
    settings, folder = assembly.settings, assembly.place.folder
    learner = settings.learner.build(transfer.spaces, folder, 0, settings.games)
    learner.policy.from_arrays(assembly.learner.policy.to_arrays())
    return assembly.parts(assembly.transfer_stage(transfer), [])._replace(learner=learner)


def lead_over(scores: np.ndarray, others: np.ndarray) -> float:
    """The difference between two means, in standard errors."""
    error = np.sqrt(scores.var() / len(scores) + others.var() / len(others))
    difference = scores.mean() - others.mean()
    return float(difference / error if error else np.sign(difference) * 1e3)


@contextmanager
def _unchanged(members: list[Member], stage: Stage) -> Iterator[None]:
    """A user's teacher that tires or learns takes each test as it left training."""
    states = []
    for _, settings, teacher in members:
        if is_foreign(settings):
            with suppress(Unsaveable):
                states.append((teacher, deepcopy(export_state(teacher, "teacher", [stage.world]))))
    yield
    for teacher, state in states:
        import_state(teacher, "teacher", state)


class Test(NamedTuple):
    results: np.ndarray
    judged: int
    """The teacher was asked about so many of the first games."""

    def diagnostics(self) -> dict[str, float]:
        """Means over turns."""
        judged, valued = self.results[: self.judged], self.results["valued"].sum()
        return {
            "agreement": judged["agreed"].sum() / judged["turns"].sum() if self.judged else np.nan,
            "overestimation": self.results["excess"].sum() / valued if valued else np.nan,
        }


class Evaluation:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.settings, self.pace = assembly, assembly.settings, Pace()
        self.side_games = min(SIDE_GAMES, self.settings.test.final_games)

    def _play(self, parts: Parts, games: GameRange) -> np.ndarray:
        return np.concatenate([played.results for played in self.pace.pieces(parts, games)])

    def _final_games(self, count: int, player: int = LEARNER) -> GameRange:
        return GameRange(
            key=self.assembly.key(Purpose.FINAL),
            last=count,
            player=player,
            trained=self.settings.games,
            explore=self.settings.test.explore,
            discount=self.settings.phases[-1].learner.discount,
        )

    def _scores(self, parts: Parts, games: GameRange) -> np.ndarray:
        return self._play(parts, games)[self.settings.spaces.score]

    def _alone(self) -> Parts:
        return self.assembly.parts(final_stage(self.assembly), [])

    def _test(self, phase: Phase, games: GameRange, most_judged: int) -> Test:
        stage, count = self.assembly.fresh_stage(phase, phase.test_world), int(games.last)
        games.discount, pieces, judged = phase.learner.discount, [], 0
        if with_judge := self.assembly.judged_parts(phase, stage):
            games.last, games.judged = (judged := min(most_judged, count)), True
            pieces.append(self._play(with_judge, games))
        if judged < count:
            games.first, games.last, games.judged = judged, count, False
            pieces.append(self._play(self.assembly.parts(stage, []), games))
        return Test(np.concatenate(pieces), judged)

    def during_training(self, trained: int) -> Test:
        """The test after so many training games, in the world of their phase."""
        games = self._final_games(self.settings.test.games)
        games.key = self.assembly.key(Purpose.TEST, trained)
        return self._test(self.settings.phase_after(trained), games, JUDGED_GAMES)

    def final(self) -> Test:
        count = self.settings.test.final_games
        return self._test(self.settings.phases[-1], self._final_games(count), count)

    def transfer(self, transfer: Transfer) -> np.ndarray:
        games = self._final_games(transfer.games)
        games.explore = transfer.explore
        return self._play(transfer_parts(self.assembly, transfer), games)

    def first_final_games(self) -> float:
        return self._scores(self._alone(), self._final_games(self.side_games)).mean()

    def random_play(self) -> np.ndarray:
        games = self._final_games(self.side_games)
        games.explore = 1
        return self._scores(self._alone(), games)

    def teachers(self) -> dict[str, np.ndarray]:
        """How each teacher that can play does alone, on the first of the final games."""
        scores = {}
        for phase in reversed(self.settings.phases):
            stage = final_stage(self.assembly)
            members = self.assembly.members(phase, stage)
            imitated = phase.teachers[len(phase.sources) :]
            members += [self.assembly.teacher(name, stage) for name in imitated]
            parts = self.assembly.parts(stage, members)
            for source, member in enumerate(members, 1):
                if member.settings.plays_tests and member.name not in scores:
                    with _unchanged(members, stage):
                        games = self._final_games(self.side_games, source)
                        scores[member.name] = self._scores(parts, games)
        return scores

    def demonstrations(self) -> dict[str, float]:
        """The mean of the games that each prior was fitted to."""
        stage, means = self.assembly.stage(self.settings.phases[0]), {}
        for name in self.settings.sources:
            if isinstance(teacher := self.settings.teachers[name], PriorSettings):
                means[name] = float(np.mean(teacher.demonstrations(stage).scores(stage.spaces)))
        return means

    def helped(self) -> float | None:
        """The final test under the last phase's rule, if its teachers can play new games."""
        last = self.settings.phases[-1]
        players = last.sources if last.reliance.whole_games else last.sources[:1]
        if not all(self.settings.teachers[name].plays_tests for name in players):
            return None
        parts = self.assembly.helped_parts(last, final_stage(self.assembly))
        games = self._final_games(self.settings.test.final_games, RULE_DECIDES)
        return self._scores(parts, games).mean()

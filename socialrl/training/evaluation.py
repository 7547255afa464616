"""Test games. They have worlds of their own, and leave no trace on training."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from socialrl.compiled.parts import is_compiled
from socialrl.compiled.state import Unsaveable, export_state, import_state
from socialrl.learners import LEARNER
from socialrl.learners.network import Network
from socialrl.learners.torch_parts import TorchPolicy
from socialrl.storage import Arrays
from socialrl.teachers import Member, PriorSettings, Stage
from socialrl.training import behaviour
from socialrl.training.assembly import Assembly, is_foreign
from socialrl.training.checks import CheckedTeacher
from socialrl.training.loop import RULE_DECIDES, GameRange, Parts
from socialrl.training.measures import mean_where_defined
from socialrl.training.pace import Pace
from socialrl.training.placement import Purpose
from socialrl.training.settings import Phase, Transfer
from socialrl.training.side_by_side import LANES, MOST_UNITS_ALONE, Lanes
from socialrl.training.turns import Turns, retrace
from socialrl.worlds import Spaces
from socialrl.worlds.bushes import BushSettings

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
    measures: np.ndarray
    """The world's own, a row for each game."""
    judged: int = 0
    """The teacher was asked about so many of the first games."""

    def stored(self, spaces: Spaces) -> Arrays:
        """What is kept of each game."""
        ending = {column: self.results[column].astype(np.int16) for column in ("outcome", "setup")}
        measures = {
            f"measures.{name}": self.measures[:, k] for k, name in enumerate(spaces.measures)
        }
        return {"score": self.results[spaces.score]} | ending | measures

    def means(self, spaces: Spaces) -> dict[str, float]:
        """The diagnostics, and the world's measures."""
        measured = zip(spaces.measures, self.measures.T, strict=True)
        return self.diagnostics() | {name: mean_where_defined(values) for name, values in measured}

    def diagnostics(self) -> dict[str, float]:
        """Means over turns."""
        judged, valued = self.results[: self.judged], self.results["valued"].sum()
        return {
            "agreement": judged["agreed"].sum() / judged["turns"].sum() if self.judged else np.nan,
            "overestimation": self.results["excess"].sum() / valued if valued else np.nan,
        }


def _joined(tests: list[Test]) -> Test:
    if len(tests) == 1:
        return tests[0]
    results, measures, _ = zip(*tests, strict=True)
    return Test(np.concatenate(results), np.concatenate(measures))


class Testers(NamedTuple):
    """The learner in one phase's test world."""

    phase: Phase
    with_judge: Parts | None
    alone: Parts
    side_by_side: Lanes | None


class Evaluation:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.settings, self.pace = assembly, assembly.settings, Pace()
        self.side_games = min(SIDE_GAMES, self.settings.test.final_games)
        self._lasting: Testers | None = None

    def _play(self, parts: Parts | Lanes, games: GameRange) -> Test:
        pieces = self.pace.pieces(parts, games)
        return _joined([Test(piece.results, piece.measures) for piece in pieces])

    def _testers(self, phase: Phase) -> Testers:
        """Users' parts may remember, so are built anew for each test."""
        if self._lasting and self._lasting.phase is phase:
            return self._lasting
        assembly = self.assembly
        stage = assembly.fresh_stage(phase, phase.test_world)
        testers = Testers(
            phase, assembly.judged_parts(phase, stage), assembly.parts(stage, []), None
        )
        users_parts = (phase.test_world, *self.settings.teachers.values())
        if any(map(is_foreign, users_parts)) or not is_compiled(testers.alone):
            return testers
        self._lasting = testers._replace(side_by_side=self._side_by_side(phase))
        return self._lasting

    def _side_by_side(self, phase: Phase) -> Lanes | None:
        policy = self.assembly.learner.policy
        is_wide = isinstance(policy, Network) and policy.units > MOST_UNITS_ALONE
        if not is_wide and not isinstance(policy, TorchPolicy):
            return None
        stages = [self.assembly.fresh_stage(phase, phase.test_world) for _ in range(LANES)]
        seats = [self.assembly.parts(stage, [])._replace(learner=0) for stage in stages]
        return Lanes(policy.with_lanes(LANES), tuple(seats))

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
        return self._play(parts, games).results[self.settings.spaces.score]

    def _alone(self) -> Parts:
        return self.assembly.parts(final_stage(self.assembly), [])

    def _test(self, phase: Phase, games: GameRange, is_final: bool) -> Test:
        _, with_judge, alone, side_by_side = self._testers(phase)
        if is_final and side_by_side and isinstance(side_by_side.network, TorchPolicy):
            side_by_side = None
        count = int(games.last)
        most_judged = count if is_final else JUDGED_GAMES
        games.discount, pieces, judged = phase.learner.discount, [], 0
        if with_judge:
            games.last, games.judged = (judged := min(most_judged, count)), True
            pieces.append(self._play(with_judge, games))
        if judged < count:
            games.first, games.last, games.judged = judged, count, False
            pieces.append(self._play(side_by_side or alone, games))
        return _joined(pieces)._replace(judged=judged)

    def during_training(self, trained: int) -> Test:
        """The test after so many training games, in the world of their phase."""
        games = self._final_games(self.settings.test.games)
        games.key = self.assembly.key(Purpose.TEST, trained)
        return self._test(self.settings.phase_after(trained), games, is_final=False)

    def final(self) -> Test:
        count = self.settings.test.final_games
        return self._test(self.settings.phases[-1], self._final_games(count), is_final=True)

    def _transfer_games(self, transfer: Transfer) -> GameRange:
        games = self._final_games(transfer.games)
        games.explore = transfer.explore
        return games

    def transfer(self, transfer: Transfer) -> Test:
        return self._play(transfer_parts(self.assembly, transfer), self._transfer_games(transfer))

    def _turns(self, parts: Parts, games: GameRange, stage: Stage) -> Iterator[Turns]:
        """Play the games, and go over them again in `stage`'s world, a piece at a time."""
        first = 0
        for played in self.pace.pieces(parts, games, keep_actions=True):
            seeds, lengths = played.results["seed"], played.results["turns"]
            yield retrace(stage.world, stage.spaces, seeds, lengths, played.flat_actions(), first)
            first += len(seeds)

    def turns(self, transfer: Transfer | None) -> Iterator[Turns]:
        """Of the final test, or of a transfer test."""
        if transfer is None:
            games = self._final_games(self.settings.test.final_games)
            return self._turns(self._alone(), games, final_stage(self.assembly))
        parts, stage = (
            transfer_parts(self.assembly, transfer),
            self.assembly.transfer_stage(transfer),
        )
        return self._turns(parts, self._transfer_games(transfer), stage)

    def behaviour(self) -> Arrays:
        """In the bush world: pictures of the learner, and of the teacher that judges it."""
        last, spaces = self.settings.phases[-1], self.settings.spaces
        if not isinstance(world := last.test_world, BushSettings) or self.settings.is_expert:
            return {}
        stage, policy = final_stage(self.assembly), self.assembly.learner.policy
        players: dict[str, tuple[Parts, behaviour.Chooser | None]] = {
            "learner": (self.assembly.parts(stage, []), behaviour.learners_choice(policy, spaces))
        }
        if with_judge := self.assembly.judged_parts(last, stage):
            teacher = with_judge.teachers.first
            # A user's teacher may look into the world, where the made-up scenes are not.
            choose = (
                None if isinstance(teacher, CheckedTeacher) else behaviour.teachers_choice(teacher)
            )
            players["teacher"] = with_judge, choose
        found = Arrays()
        for source, (who, (parts, choose)) in enumerate(players.items()):
            games = self._final_games(self.side_games, source)
            pieces = self._turns(parts, games, final_stage(self.assembly))
            turns = Turns(*map(np.concatenate, zip(*pieces, strict=True)))
            pictures = behaviour.pictures(turns, choose, world, spaces)
            found |= {f"behaviour.{who}.{name}": grid for name, grid in pictures.items()}
        return found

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

    def helped(self, reliance: float) -> float | None:
        """The final test under the last phase's rule, if its teachers can play new games.

        `reliance` is the teachers' share of turns at the end of training.
        """
        last = self.settings.phases[-1]
        players = last.sources if last.reliance.whole_games else last.sources[:1]
        if not all(self.settings.teachers[name].plays_tests for name in players):
            return None
        parts = self.assembly.helped_parts(last, final_stage(self.assembly))
        games = self._final_games(self.settings.test.final_games, RULE_DECIDES)
        pieces = list(self.pace.pieces(parts, games))
        results = np.concatenate([piece.results for piece in pieces])
        taught = sum(int(piece.taught.sum()) for piece in pieces)
        # A rule learns nothing in tests. One that goes by the last game is stuck on one player.
        is_stuck = 0 < reliance < 1 and taught in (0, results["turns"].sum())
        if is_stuck and is_foreign(last.reliance):
            return None
        return results[self.settings.spaces.score].mean()

"""Training one run to its end, from the start or from its last checkpoint."""

import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np

from socialrl.compiled.state import export_state, import_state
from socialrl.learners import LEARNER
from socialrl.storage import Arrays, digest, load_arrays, save_arrays
from socialrl.teachers import PriorSettings
from socialrl.training.assembly import Assembly, Purpose, snapshot_file, snapshot_games
from socialrl.training.loop import RULE_DECIDES, Cast, Played, Session, play
from socialrl.training.settings import RunSettings
from socialrl.training.tallies import Tallies, scores

CHECKPOINT, RESULT, PROGRESS = "checkpoint.safetensors", "result.safetensors", "progress"
CHECKPOINT_SECONDS = 20.0
SIDE_GAMES = 1000  # The most that the untrained learner and each teacher are tested on.


class Failed(RuntimeError):
    """A run cannot go on, for a reason that needs no traceback."""


class Pace:
    """Cuts games into pieces short enough for Ctrl-C and the progress display to feel prompt."""

    def __init__(self) -> None:
        self.games = 16

    def pieces(self, cast: Cast, session: Session) -> Iterator[Played]:
        end = int(session.last)
        while session.first < end:
            session.last, began = min(end, session.first + self.games), time.monotonic()
            played = play(cast, session)
            seconds, count = time.monotonic() - began, len(played.results)
            if count == self.games or seconds > 0.2:
                self.games = max(1, min(8 * count, int(0.2 * count / max(seconds, 1e-4))))
            session.first = session.last
            yield played
            if played.refit:
                return


class Run:
    def __init__(self, settings: RunSettings, folder: Path) -> None:
        self.settings, self.path = settings, folder / settings.path
        self.parts = Assembly(settings, folder)
        self.policy, self.spaces = self.parts.learner.policy, self.parts.spaces
        self.test_games = [
            *range(settings.test.every, settings.games, settings.test.every),
            settings.games,
        ]
        self.names = [member.name for member in self.parts.members]
        self.tallies = Tallies.new(len(self.test_games), len(self.names), self.spaces)
        self.games = 0
        self.kept: Arrays = {}  # An expert's weights whose test came closest to its aim.
        self.training_pace, self.test_pace = Pace(), Pace()
        self.saved_at = self.shown_at = time.monotonic()

    def finish(self) -> None:
        settings = self.settings
        self.casts = self.parts.cast(), self.parts.cast(test=True)
        untrained = self.mean_final_score(LEARNER, SIDE_GAMES)
        if (self.path / CHECKPOINT).exists():
            self.resume()
        tests = {games: k for k, games in enumerate(self.test_games)}
        snapshots = snapshot_games(settings)
        for stop in sorted({*tests, *snapshots}):
            if stop < self.games:
                continue
            self.train_until(stop)
            if stop in tests:
                self.test(tests[stop])
            if stop in snapshots:
                self.snapshot()
        self.save_result(untrained)
        for leftover in (CHECKPOINT, PROGRESS):
            (self.path / leftover).unlink(missing_ok=True)

    def train_until(self, stop: int) -> None:
        key = self.parts.key(Purpose.TRAINING)
        period = (stop - 1) // self.settings.test.every
        while self.games < stop:
            session = Session(
                key=key, first=self.games, last=stop, player=RULE_DECIDES, learning=True
            )
            for played in self.training_pace.pieces(self.casts[0], session):
                self.tallies.add(played, self.spaces, period, self.games, self.settings.games)
                self.games += len(played.results)
                self.require_finite({"Q-values": self.casts[0].log.q})
                if played.refit:
                    self.refit()
                now = time.monotonic()
                # A person's demonstrations cannot be played again, so those runs save at once.
                in_person = played.refit and not all(
                    m.settings.plays_tests for m in self.parts.members
                )
                if now - self.saved_at > CHECKPOINT_SECONDS or in_person:
                    self.checkpoint()
                if now - self.shown_at > 0.5:
                    (self.path / PROGRESS).write_text(str(self.games))
                    self.shown_at = now

    def refit(self) -> None:
        self.parts.refit()
        self.casts = self.parts.cast(), self.parts.cast(test=True)

    def require_finite(self, arrays: Arrays) -> Arrays:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            (self.path / CHECKPOINT).unlink(missing_ok=True)
            raise Failed("it diverged: the learner's values became infinite or NaN")
        return arrays

    def play_tests(self, key: int, games: int, player: int) -> Played:
        session = self.parts.tests(key, range(games), player, self.games)
        results, taught, _ = zip(*self.test_pace.pieces(self.casts[1], session), strict=True)
        return Played(np.concatenate(results), np.concatenate(taught), False)

    def mean_final_score(self, player: int, most_games: int) -> float:
        games = min(most_games, self.settings.test.final_games)
        return scores(
            self.play_tests(self.parts.key(Purpose.FINAL), games, player).results, self.spaces
        ).mean()

    def test(self, period: int) -> None:
        played = self.play_tests(
            self.parts.key(Purpose.TEST, self.games), self.settings.test.games, LEARNER
        )
        self.tallies.add_test(played.results, self.spaces, period)
        aim = self.settings.aim
        if aim is not None and np.abs(self.tallies.tests[: period + 1, 0] - aim).argmin() == period:
            self.kept = self.policy.to_arrays()

    def snapshot(self) -> None:
        if self.kept and self.games == self.settings.games:
            self.policy.from_arrays(self.kept)
        weights = self.require_finite(self.policy.to_arrays())
        save_arrays(snapshot_file(self.path, "weights", self.games), weights)
        if self.names:
            rule = export_state(self.parts.rule, "reliance")
            save_arrays(snapshot_file(self.path, "reliance", self.games), rule)

    def changing_parts(self) -> dict[str, object]:
        return {"learner": self.parts.learner, "reliance": self.parts.rule, "tallies": self.tallies}

    def checkpoint(self) -> None:
        arrays = {f"kept.{name}": array for name, array in self.kept.items()}
        for name, part in self.changing_parts().items():
            arrays |= export_state(part, name)
        save_arrays(self.path / CHECKPOINT, arrays, games=self.games)
        self.saved_at = time.monotonic()

    def resume(self) -> None:
        arrays, notes = load_arrays(self.path / CHECKPOINT)
        for name, part in self.changing_parts().items():
            import_state(part, name, arrays)
        self.kept = {
            name.removeprefix("kept."): arrays[name] for name in arrays if name.startswith("kept.")
        }
        self.games = notes["games"]
        self.refit()

    def side_tests(self) -> dict[str, float]:
        """How the teachers do alone, and how the learner does with their help."""
        measures, members = {}, self.parts.members
        for source, (name, teacher, _) in enumerate(members, 1):
            if teacher.plays_tests:
                measures[f"teacher_score:{name}"] = self.mean_final_score(source, SIDE_GAMES)
            if isinstance(teacher, PriorSettings):
                shown = teacher.demonstrations(self.parts.stage).scores(self.spaces)
                measures[f"demonstration_score:{name}"] = float(np.mean(shown))
        players = members if self.settings.reliance.whole_games else members[:1]
        if players and all(member.settings.plays_tests for member in players):
            measures["helped_score"] = self.mean_final_score(
                RULE_DECIDES, self.settings.test.final_games
            )
        return measures

    def save_result(self, untrained: float) -> None:
        final = self.play_tests(
            self.parts.key(Purpose.FINAL), self.settings.test.final_games, LEARNER
        ).results
        score = scores(final, self.spaces)
        curves = self.tallies.curves(self.names, self.spaces)
        measures = {"score": score.mean(), "helped_score": score.mean() if not self.names else None}
        measures |= (
            {"untrained_score": untrained} | self.tallies.measures(self.names) | self.side_tests()
        )
        snapshots = [*self.path.glob("weights-*"), *self.path.glob("reliance-*")]
        save_arrays(
            self.path / RESULT,
            {
                "score": score,
                "outcome": final["outcome"].astype(np.int16),
                "setup": final["setup"].astype(np.int16),
            }
            | {f"curves.{column}": values for column, values in curves.items()},
            curves=list(curves),
            measures=measures,
            outcomes=self.spaces.outcomes,
            setups=self.spaces.setups,
            files={file.name: digest(file.read_bytes()) for file in sorted(snapshots)},
            version=version("socialrl"),
        )

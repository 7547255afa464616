"""Training one run to its end, from the start or from its last checkpoint."""

import time
from contextlib import suppress
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np

from socialrl.compiled.state import Unsaveable, export_state, import_state
from socialrl.plugins.fingerprint import fingerprint
from socialrl.plugins.reads import Reads
from socialrl.storage import Arrays, digest, load_arrays, save_arrays
from socialrl.teachers.yoked import TRAINING_GAMES, GameArchive
from socialrl.training.assembly import Assembly, is_foreign
from socialrl.training.evaluation import Evaluation, lead_over
from socialrl.training.loop import RULE_DECIDES, GameRange, Parts, Played
from socialrl.training.pace import Pace
from socialrl.training.placement import Purpose, snapshot_file
from socialrl.training.settings import Phase
from socialrl.training.tallies import Tallies, scores

CHECKPOINT, RESULT, PROGRESS = "checkpoint.safetensors", "result.safetensors", "progress"
CHECKPOINT_SECONDS = 20.0


class Failed(RuntimeError):
    """A run cannot go on, for a reason that needs no traceback."""


class Run:
    """`code` and `reads` say what made the numbers, and are stored with them."""

    def __init__(self, assembly: Assembly, keeps_games: bool, code: str, reads: Reads) -> None:
        self.assembly, self.settings = assembly, assembly.settings
        self.path, self.spaces = assembly.place.directory, assembly.spaces
        self.code, self.reads = code, reads
        self.policy, self.evaluation = assembly.learner.policy, Evaluation(assembly)
        every, games = self.settings.test.every, self.settings.games
        self.test_games = [*range(every, games, every), games]
        self.source_names = {
            phase.games: [member.name for member in assembly.members(phase)]
            for phase in self.settings.phases
        }
        self.names = list(dict.fromkeys(chain(*self.source_names.values())))
        self.tallies = Tallies.new(len(self.test_games), len(self.names), self.spaces)
        self.archive = GameArchive() if keeps_games else None
        self.games = 0
        self.kept: Arrays = {}  # An expert's weights whose test came closest to its aim.
        self.training: tuple[Phase, Parts] | None = None
        self.pace, self.users_globals = Pace(), self.fingerprint_users_code()
        self.saved_at = self.shown_at = time.monotonic()

    def finish(self) -> None:
        untrained = self.evaluation.first_final_games()
        if (self.path / CHECKPOINT).exists():
            self.resume()
        tests = {games: period for period, games in enumerate(self.test_games)}
        snapshots = set(self.settings.snapshot_games)
        phase_ends = [phase.games.stop for phase in self.settings.phases]
        for stop in sorted({*tests, *snapshots, *phase_ends}):
            if stop < self.games:
                continue
            self.train_until(stop)
            if stop in tests:
                self.test(tests[stop])
            if stop in snapshots:
                self.snapshot()
        self.save_result(untrained)
        (self.path / CHECKPOINT).unlink(missing_ok=True)
        with suppress(PermissionError):  # Windows refuses while the progress bar is reading it.
            (self.path / PROGRESS).unlink(missing_ok=True)

    def parts_for(self, phase: Phase) -> Parts:
        if self.training is None or self.training[0] is not phase:
            self.training = phase, self.assembly.training_parts(phase)
        return self.training[1]

    def train_until(self, stop: int) -> None:
        """No phase and no test falls between here and `stop`."""
        key, phase = self.assembly.key(Purpose.TRAINING), self.settings.phase_after(stop)
        # A person's demonstrations cannot be played again, so those runs save at once.
        in_person = any(self.settings.teachers[name].kind == "person" for name in phase.sources)
        self.parts_for(phase)  # A run that resumes at its very end needs its rates set too.
        while self.games < stop:
            parts = self.parts_for(phase)
            games = GameRange(
                key=key, first=self.games, last=stop, player=RULE_DECIDES, learning=True
            )
            for played in self.pace.pieces(parts, games, self.archive is not None):
                self.count(played, phase, (stop - 1) // self.settings.test.every)
                self.require_finite({"Q-values": parts.log.q})
                if played.refit:
                    self.training = None
                now = time.monotonic()
                if now - self.saved_at > CHECKPOINT_SECONDS or (in_person and played.refit):
                    self.checkpoint()
                if now - self.shown_at > 0.5:
                    (self.path / PROGRESS).write_text(str(self.games))
                    self.shown_at = now

    def count(self, played: Played, phase: Phase, period: int) -> None:
        results = played.results
        taught = np.zeros((len(results), len(self.names)), np.int64)
        taught[:, [self.names.index(name) for name in self.source_names[phase.games]]] = (
            played.taught
        )
        by_teacher = played._replace(taught=taught)
        self.tallies.add(by_teacher, self.spaces, period, self.games, self.settings.games)
        if self.archive is not None:
            self.archive.add(
                seeds=results["seed"], lengths=results["turns"], actions=played.flat_actions()
            )
        self.games += len(results)

    def require_finite(self, arrays: Arrays) -> Arrays:
        if not all(np.isfinite(array).all() for array in arrays.values()):
            (self.path / CHECKPOINT).unlink(missing_ok=True)
            raise Failed("it diverged: the learner's values became infinite or NaN")
        return arrays

    def test(self, period: int) -> None:
        test = self.evaluation.during_training(self.games)
        self.tallies.add_test(test, self.spaces, period)
        aim = self.settings.aim
        if aim is not None and np.abs(self.tallies.tests[: period + 1, 0] - aim).argmin() == period:
            self.kept = self.policy.to_arrays()

    def snapshot(self) -> None:
        if self.kept and self.games == self.settings.games:
            self.policy.from_arrays(self.kept)
        weights = self.require_finite(self.policy.to_arrays())
        save_arrays(snapshot_file(self.path, "weights", self.games), weights)
        if (phase := self.settings.phase_after(self.games)).sources:
            with suppress(Unsaveable):  # The viewer then shows the learner alone.
                worlds = self.assembly.training_worlds()
                rule = export_state(self.assembly.rule(phase), "reliance", worlds)
                save_arrays(snapshot_file(self.path, "reliance", self.games), rule)

    def changing_parts(self) -> dict[str, Any]:
        archive = {} if self.archive is None else {"archive": self.archive}
        return self.assembly.changing_parts() | {"tallies": self.tallies} | archive

    def fingerprint_users_code(self) -> list[str]:
        parts: list[Any] = [*self.settings.teachers.values()]
        parts += [
            part
            for phase in self.settings.phases
            for part in (phase.world, phase.reliance, phase.imitation)
            if part
        ]
        return [fingerprint(type(part)) for part in parts if is_foreign(part)]

    def checkpoint(self) -> None:
        """Nothing is saved unless everything can be. Such a run starts again, and ends the same."""
        with suppress(Unsaveable):
            if self.fingerprint_users_code() != self.users_globals:
                raise Unsaveable("a global or a class attribute that has changed")
            arrays = {f"kept.{name}": array for name, array in self.kept.items()}
            for name, part in self.changing_parts().items():
                arrays |= export_state(part, name, self.assembly.training_worlds())
            notes = {"games": self.games, "code": self.code, "reads": self.reads}
            notes["keeps_games"] = self.archive is not None
            save_arrays(self.path / CHECKPOINT, arrays, **notes)
        self.saved_at = time.monotonic()

    def resume(self) -> None:
        arrays, notes = load_arrays(self.path / CHECKPOINT)
        for name, part in self.changing_parts().items():
            import_state(part, name, arrays)
        self.kept = {
            name.removeprefix("kept."): arrays[name] for name in arrays if name.startswith("kept.")
        }
        self.games = notes["games"]
        self.reads |= notes["reads"]

    def possible_return(self, final: np.ndarray) -> float:
        """The most that the rewards met so far could add up to, once discounted."""
        reward = max(self.tallies.largest_reward[0], final["largest_reward"].max())
        discount = max(phase.learner.discount for phase in self.settings.phases)
        return float(reward * (1 / (1 - discount) if discount < 1 else self.spaces.max_turns))

    def measures(self, final: np.ndarray, untrained: float) -> dict[str, Any]:
        score, evaluation = scores(final, self.spaces).mean(), self.evaluation
        measures: dict[str, Any] = {
            "score": score,
            "helped_score": None,
            "untrained_score": untrained,
        }
        measures |= self.tallies.measures(self.names)
        teachers, shown = evaluation.teachers(), evaluation.demonstrations()
        for name in dict.fromkeys([*self.names, *teachers]):
            if name in teachers:
                measures[f"teacher_score:{name}"] = teachers[name].mean()
            if name in shown:
                measures[f"demonstration_score:{name}"] = shown[name]
        is_helped = bool(self.settings.phases[-1].sources)
        measures["helped_score"] = (
            evaluation.helped(measures["converged_reliance"]) if is_helped else score
        )

        random = evaluation.random_play()
        measures["random_score"] = random.mean()
        measures["largest_q"] = final["largest_q"].max()
        measures["possible_return"] = self.possible_return(final)
        return measures | {
            f"teacher_lead:{name}": lead_over(own, random) for name, own in teachers.items()
        }

    def save_result(self, untrained: float) -> None:
        test = self.evaluation.final()
        curves, measures = (
            self.tallies.curves(self.names, self.spaces),
            self.measures(test.results, untrained),
        )
        measures |= test.means(self.spaces) | self.tallies.world_measures(self.spaces)
        if self.archive is not None:
            save_arrays(self.path / TRAINING_GAMES, self.archive.export_state())
        kept = [*self.path.glob("weights-*"), *self.path.glob("reliance-*")]
        kept += self.path.glob(TRAINING_GAMES)
        save_arrays(
            self.path / RESULT,
            test.stored(self.spaces)
            | self.evaluation.behaviour()
            | {f"curves.{column}": values for column, values in curves.items()},
            curves=list(curves),
            measures=measures,
            outcomes=self.spaces.outcomes,
            setups=self.spaces.setups,
            files={file.name: digest(file.read_bytes()) for file in sorted(kept)},
            version=version("socialrl"),
            code=self.code,
            reads=self.reads,
        )

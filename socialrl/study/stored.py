"""Finding a run in a results folder, and playing its games again."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from socialrl.errors import BadInput, suggest
from socialrl.learners import LEARNER
from socialrl.storage import load_arrays
from socialrl.study.folder import state, transfer_file
from socialrl.study.manifest import Entry, Manifest
from socialrl.teachers import Demonstrations, Member, PriorSettings
from socialrl.teachers.demonstrations import Game
from socialrl.training.assembly import Assembly, is_foreign
from socialrl.training.evaluation import final_stage, transfer_parts
from socialrl.training.loop import RULE_DECIDES, GameRange, Parts, last_game, play
from socialrl.training.parsing import parse
from socialrl.training.placement import Purpose, snapshot_file
from socialrl.training.run import RESULT
from socialrl.training.settings import Phase
from socialrl.worlds import Spaces, WorldSettings


class Replayed(NamedTuple):
    game: Game
    outcome: int
    score: float
    q: np.ndarray
    sources: np.ndarray
    trust: np.ndarray
    teachers: list[str]
    advice: np.ndarray | None
    """What a teacher would have done on each turn, if the learner played alone and has one."""


def _matches(label: str, wanted: Any) -> bool:
    try:
        return label == str(wanted) or float(label) == float(wanted)
    except (ValueError, TypeError):
        return False


def finished_entries(
    folder: Path, cell: Mapping[str, Any] | None = None, generation: int | None = None
) -> list[Entry]:
    """The finished runs of the first sweep cell that matches, in one generation of each chain.

    That is the last generation, unless another is named.
    """
    manifest = Manifest.read(folder)
    found = [entry for entry in manifest.entries if state(folder / entry.path) == "finished"]
    if not found:
        raise BadInput(f"{folder} has no finished run yet.")
    for key, wanted in (cell or {}).items():
        if key not in manifest.swept:
            raise BadInput(f"{key!r} is not swept in {folder}. {suggest(key, manifest.swept)}")
        labels = dict.fromkeys(entry.arm.cell[key] for entry in found)
        exact = [entry for entry in found if entry.arm.cell[key] == str(wanted)]
        found = exact or [entry for entry in found if _matches(entry.arm.cell[key], wanted)]
        if not found:
            raise BadInput(f"No finished run has {key} = {wanted}. {suggest(str(wanted), labels)}")
    found = [entry for entry in found if entry.arm.cell == found[0].arm.cell]
    last = {entry.arm.condition: entry.arm.generation for entry in found}
    if generation is not None and not 1 <= generation <= max(last.values()):
        raise BadInput(
            f"Generations 1 to {max(last.values())} have finished, and not {generation}."
        )
    at = {condition: min(generation or own, own) for condition, own in last.items()}
    return [entry for entry in found if entry.arm.generation == at[entry.arm.condition]]


def pick(found: list[Entry], condition: str | None, seed: int | None) -> Entry:
    names = list(dict.fromkeys(entry.arm.condition for entry in found))
    if condition is None and len(names) > 1:
        raise BadInput(f"Name a condition. {suggest('', names)}")
    own = [entry for entry in found if condition in (None, entry.arm.condition)]
    if not own:
        raise BadInput(
            f"No finished run has the condition {condition!r}. {suggest(str(condition), names)}"
        )
    for entry in own:
        if seed in (None, entry.run.seed):
            return entry
    raise BadInput(
        f"{own[0].arm.condition!r} has no finished run with "
        f"seed {seed}; it has {[entry.run.seed for entry in own]}."
    )


class StoredRun:
    """A finished run, in its final test or a `transfer` test.

    Building it imports any user's code that its study named.
    """

    def __init__(self, folder: Path, entry: Entry, transfer: str | None = None) -> None:
        self.entry, self.name = entry, entry.arm.condition
        self.settings = parse(entry.arm.settings | {"measures": {}}, folder)
        for name, then in entry.arm.code.items():
            if name.startswith("__main__:") and self.settings.code[name] != then:
                raise BadInput(f"{name} has been redefined since {folder} was made with it.")
        if transfer is not None and transfer not in self.settings.transfers:
            raise BadInput(
                f"{self.name!r} has no transfer test {transfer!r}. "
                f"{suggest(transfer, self.settings.transfers)}"
            )
        self.assembly = Assembly(self.settings, entry.placement(folder))
        self.snapshots = self.settings.snapshot_games
        self.loaded: int | None = None
        self.helped_parts: Parts | None = None

        run, test = folder / entry.path, self.settings.test
        self.transfer = None if transfer is None else self.settings.transfers[transfer]
        self.world: WorldSettings = self.settings.phases[-1].test_world
        self.spaces: Spaces = self.settings.spaces
        self.explore, self.games_file = test.explore, run / RESULT
        if transfer is not None and self.transfer is not None:
            self.world, self.spaces = self.transfer.world, self.transfer.spaces
            self.explore = self.transfer.explore
            self.games_file = transfer_file(run, entry.arm.transfers[transfer].id)

    def is_helped_by_turn(self, games: int) -> bool:
        """Whether the rule in force after so many games steps into the learner's games."""
        phase = self.settings.phase_after(games)
        is_kept = snapshot_file(self.assembly.place.directory, "reliance", games).exists()
        return is_kept and self.transfer is None and not phase.reliance.whole_games

    @cached_property
    def test_games(self) -> dict[str, np.ndarray]:
        """The `score` and `outcome` of each game of the test, as they were stored."""
        return load_arrays(self.games_file)[0]

    def load(self, games: int | None = None) -> int:
        """Go back to the learner as it was after so many training games, by default all."""
        games = self.snapshots[-1] if games is None else games
        if games not in self.snapshots:
            raise BadInput(
                f"Weights were kept after these numbers of games: {self.snapshots}, not {games}."
            )
        if self.loaded != games:
            self.assembly.load(games)
            self.loaded, self.helped_parts = games, None
        return games

    def alone(self, games: int | None = None) -> Parts:
        self.load(games)
        if self.transfer is not None:
            return transfer_parts(self.assembly, self.transfer)
        return self.assembly.parts(final_stage(self.assembly), [])

    def judged(self, phase: Phase) -> Parts | None:
        if self.transfer is not None:
            return None
        return self.assembly.judged_parts(phase, final_stage(self.assembly))

    def replay(self, number: int, games: int | None = None, helped: bool = False) -> Replayed:
        """Game `number` of the test: alone and fully trained, it is that row of final.csv."""
        games = self.load(games)
        phase = self.settings.phase_after(games)
        if helped and phase.sources and self.transfer is None:
            if self.helped_parts is None:
                self.assembly.load(games, with_rule=True)
                stage = final_stage(self.assembly)
                self.helped_names = [member.name for member in self.assembly.members(phase, stage)]
                self.helped_parts = self.assembly.helped_parts(phase, stage)
            return self._play(self.helped_parts, number, RULE_DECIDES, self.helped_names, games)
        judged = self.judged(phase)
        replayed = self._play(judged or self.alone(games), number, LEARNER, [], games, bool(judged))
        if games == self.settings.games and is_foreign(self.world):
            self._require_as_stored(number, replayed)
        return replayed

    def _require_as_stored(self, number: int, replayed: Replayed) -> None:
        scores = self.test_games["score"]
        if number < len(scores) and not np.isclose(scores[number], replayed.score):
            raise BadInput(
                f"Game {number} of {self.name!r} scored {scores[number]:g}, and played again alone "
                f"it scores {replayed.score:g}. Its world may carry something from game to game."
            )

    def replay_teacher(self, number: int) -> Replayed:
        """The same game, played by the run's first teacher."""
        name = self.settings.sources[0]
        teacher = self.settings.teachers[name]
        if self.transfer is None:
            member = self.assembly.teacher(name, stage := final_stage(self.assembly))
        elif isinstance(teacher, PriorSettings) and self.spaces.names != self.settings.spaces.names:
            raise BadInput(f"{name!r} was fitted to other features than this world has.")
        elif isinstance(teacher, PriorSettings):
            stage = self.assembly.transfer_stage(self.transfer)
            member = self.assembly.teacher(name, stage)
        else:
            stage = self.assembly.transfer_stage(self.transfer)
            member = Member(name, teacher, teacher.build(stage))
        parts = self.assembly.parts(stage, [member])
        replayed = self._play(parts, number, 1, [name], self.settings.games)
        q = np.full_like(replayed.q, np.nan)
        if policy := getattr(member.teacher, "policy", None):
            policy.begin()
            for seen, values in zip(replayed.game.seen, q, strict=False):
                policy.evaluate(seen, values)
        return replayed._replace(q=q)

    def _play(
        self,
        parts: Parts,
        number: int,
        player: int,
        names: list[str],
        games: int,
        judged: bool = False,
    ) -> Replayed:
        if number < 0:
            raise BadInput(f"Games are numbered from 0, so there is no game {number}.")
        one_game = GameRange(
            key=self.assembly.key(Purpose.FINAL),
            first=number,
            last=number + 1,
            player=player,
            trained=games,
            explore=self.explore,
            judged=judged,
        )
        result, log = play(parts, one_game).results[0], parts.log
        return Replayed(
            last_game(log, result),
            int(result.outcome),
            float(result[self.spaces.score]),
            log.q[: result.turns].copy(),
            log.turns["source"][: result.turns].copy(),
            log.trust[: result.turns].copy(),
            names,
            log.turns["advice"][: result.turns].copy() if judged else None,
        )

    def demonstrate(
        self, games: int, trained: int | None = None, teacher: str | None = None
    ) -> Demonstrations:
        """New games in the training world, by the learner alone or by one of its teachers."""
        if teacher is not None and teacher not in self.settings.sources:
            raise BadInput(
                f"{self.name!r} has no teacher {teacher!r}. "
                f"{suggest(teacher, self.settings.sources)}"
            )
        if teacher is not None and self.settings.teachers[teacher].kind == "yoked":
            raise BadInput(f"{teacher!r} cannot play new games. Record its own condition instead.")
        phase = self.settings.phase_after(self.load(trained))
        key = self.assembly.key(Purpose.DEMONSTRATIONS, 1)
        shown = GameRange(key=key, last=games, explore=self.explore)
        by = f"agent: {teacher or self.name}, seed {self.entry.run.seed}"
        recorded = self.assembly.record(phase, teacher, shown, np.inf, by)
        # The run's observations may have room for features that this phase's world lacks.
        own = phase.world.spaces().names
        columns = [recorded.features.index(name) for name in own]
        narrowed = [game._replace(seen=game.seen[:, columns]) for game in recorded.games]
        return replace(recorded, features=own, games=narrowed)

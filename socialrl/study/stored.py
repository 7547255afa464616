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
from socialrl.study.folder import Entry, entries, read_manifest, state
from socialrl.teachers import Demonstrations
from socialrl.teachers.demonstrations import Game
from socialrl.training.assembly import Assembly, Purpose, snapshot_games
from socialrl.training.loop import RULE_DECIDES, Cast, last_game, play
from socialrl.training.run import RESULT
from socialrl.training.settings import RunSettings, parse


class Replayed(NamedTuple):
    game: Game
    outcome: int
    score: float
    q: np.ndarray
    sources: np.ndarray
    trust: np.ndarray
    teachers: list[str]


def _matches(label: str, wanted: Any) -> bool:
    try:
        return label == str(wanted) or float(label) == float(wanted)
    except (ValueError, TypeError):
        return False


def finished_entries(folder: Path, cell: Mapping[str, Any] | None = None) -> list[Entry]:
    """The finished runs of one sweep cell: the first that matches `cell`."""
    found = [
        entry
        for entry in entries(read_manifest(folder))
        if state(folder / "runs" / entry.id) == "finished"
    ]
    if not found:
        raise BadInput(f"{folder} has no finished run yet.")
    for key, wanted in (cell or {}).items():
        if key not in found[0].arm["cell"]:
            raise BadInput(
                f"{key!r} is not swept in {folder}. {suggest(key, found[0].arm['cell'])}"
            )
        labels = dict.fromkeys(entry.arm["cell"][key] for entry in found)
        exact = [entry for entry in found if entry.arm["cell"][key] == str(wanted)]
        found = exact or [entry for entry in found if _matches(entry.arm["cell"][key], wanted)]
        if not found:
            raise BadInput(f"No finished run has {key} = {wanted}. {suggest(str(wanted), labels)}")
    return [entry for entry in found if entry.arm["cell"] == found[0].arm["cell"]]


def pick(found: list[Entry], condition: str | None, seed: int | None) -> Entry:
    names = list(dict.fromkeys(entry.arm["condition"] for entry in found))
    if condition is None and len(names) > 1:
        raise BadInput(f"Name a condition. {suggest('', names)}")
    own = [entry for entry in found if condition in (None, entry.arm["condition"])]
    if not own:
        raise BadInput(
            f"No finished run has the condition {condition!r}. {suggest(str(condition), names)}"
        )
    for entry in own:
        if seed in (None, entry.seed):
            return entry
    raise BadInput(
        f"{own[0].arm['condition']!r} has no finished run with "
        f"seed {seed}; it has {[e.seed for e in own]}."
    )


class StoredRun:
    """A finished run. Building it imports any user's code that its study named."""

    def __init__(self, folder: Path, entry: Entry) -> None:
        self.folder, self.entry, self.name = folder, entry, entry.arm["condition"]
        settings = parse(
            {key: value for key, value in entry.arm["essence"].items() if key != "code"}, folder
        )
        experts = {
            name: replace(run, stored_as=entry.arm["experts"][name])
            for name, run in settings.experts.items()
        }
        self.settings: RunSettings = replace(
            settings, seed=entry.seed, stored_as=entry.id, experts=experts
        )
        self.parts = Assembly(self.settings, folder)
        self.snapshots = snapshot_games(self.settings)
        self.loaded: tuple[int, bool] | None = None

    @property
    def helped_by_turn(self) -> bool:
        return bool(self.settings.cast) and not self.settings.reliance.whole_games

    @cached_property
    def final_outcomes(self) -> np.ndarray:
        return load_arrays(self.folder / self.settings.path / RESULT)[0]["outcome"]

    def load(self, games: int | None = None, helped: bool = False) -> Any:
        """The policy as it was after `games` training games, by default all of them."""
        games = self.snapshots[-1] if games is None else games
        if games not in self.snapshots:
            raise BadInput(
                f"Weights were kept after these numbers of games: {self.snapshots}, not {games}."
            )
        if self.loaded != (games, helped):
            self.parts.load(games, helped)
            self.loaded = games, helped
        return self.parts.learner.policy

    def replay(self, number: int, games: int | None = None, helped: bool = False) -> Replayed:
        """Game `number` of the final test: alone and fully trained, it is that row of final.csv."""
        self.load(games, helped)
        if helped and self.settings.cast:
            names = [member.name for member in self.parts.members]
            return self._play(self.parts.cast(test=True), number, RULE_DECIDES, names, games)
        return self._play(self.parts.cast_of(self.settings.test_world, []), number, LEARNER, [])

    def replay_teacher(self, number: int) -> Replayed:
        """The same game, played by the run's first teacher."""
        member = self.parts.first_members[0]
        cast = self.parts.cast_of(self.settings.test_world, [member])
        replayed = self._play(cast, number, 1, [member.name])
        q = np.full_like(replayed.q, np.nan)
        if policy := getattr(member.teacher, "policy", None):
            policy.begin()
            for seen, values in zip(replayed.game.seen, q, strict=False):
                policy.evaluate(seen, values)
        return replayed._replace(q=q)

    def _play(
        self, cast: Cast, number: int, player: int, names: list[str], games: int | None = None
    ) -> Replayed:
        if number < 0:
            raise BadInput(f"Games are numbered from 0, so there is no game {number}.")
        key, trained = self.parts.key(Purpose.FINAL), games or self.settings.games
        result = play(
            cast, self.parts.tests(key, range(number, number + 1), player, trained)
        ).results[0]
        log, turns = cast.log, result.turns
        score = float(result[self.parts.spaces.score])
        sources = log.turns["source"][:turns]
        return Replayed(
            last_game(log, result),
            int(result.outcome),
            score,
            log.q[:turns],
            sources,
            log.trust[:turns],
            names,
        )

    def demonstrate(
        self, games: int, trained: int | None = None, teacher: str | None = None
    ) -> Demonstrations:
        """New games in the training world, by the learner alone or by one of its teachers."""
        members = (
            [member for member in self.parts.first_members if member.name == teacher]
            if teacher
            else []
        )
        if teacher and not members:
            raise BadInput(
                f"{self.name!r} has no teacher {teacher!r}. {suggest(teacher, self.settings.cast)}"
            )
        self.load(trained)
        by = f"agent: {teacher or self.name}, seed {self.entry.seed}"
        return self.parts.record(
            members, self.parts.key(Purpose.DEMONSTRATIONS, 1), games, np.inf, by
        )

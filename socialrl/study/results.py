"""A results folder, read from Python."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from socialrl.errors import BadInput, suggest
from socialrl.learners import DqnSettings
from socialrl.storage import Arrays
from socialrl.study import claims, published
from socialrl.study.design import ANOVA_COLUMNS, Design
from socialrl.study.folder import lost_runs, whole_state
from socialrl.study.manifest import Manifest
from socialrl.study.stored import StoredRun, finished_entries, pick
from socialrl.study.tables import write_tables
from socialrl.training.turns import retrace

LABELS = (
    "condition",
    "a",
    "b",
    "run",
    "failure",
    "note",
    "outcome",
    "setup",
    "phase",
    "transfer",
    "at",
    "claim",
)


class Results:
    """The tables as DataFrames, and the trained agents behind them.

    Conditions and swept values are text, exactly as in the study file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, Manifest.read(folder)
        self.swept, self.conditions = self.manifest.swept, self.manifest.conditions

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {len(self.conditions)} conditions>"

    @cached_property
    def _tables(self) -> Path:
        """Tables that lag behind the runs are not read: current ones are made on the side."""
        if published.tables_are_current(self.folder, self.manifest) or lost_runs(self.folder):
            return self.folder
        self._scratch = TemporaryDirectory(prefix="socialrl-")
        write_tables(self.folder, to=Path(self._scratch.name))
        return Path(self._scratch.name)

    def _read(self, name: str) -> pd.DataFrame:
        path = self._tables / f"{name}.csv"
        if not path.is_file():
            raise BadInput(f"{path} is missing. `socialrl report {self.folder}` writes it.")
        text = [*LABELS, *self.swept]
        return pd.read_csv(
            path,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=[""],
        )

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run."""
        return self._read("runs")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each test during training."""
        return self._read("curves")

    @cached_property
    def final(self) -> pd.DataFrame:
        """A row for each game of the final test."""
        return self._read("final")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Tests of the study's outcome, over seeds and over games."""
        return self._read("comparisons")

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Seed-level tests of the score with help, and of Wang and Taylor's measures."""
        return self._read("measures")

    @cached_property
    def transfer(self) -> pd.DataFrame:
        """A row for each run and transfer test."""
        return self._read_if_there("transfer", [*self.manifest.label_columns, "transfer", "score"])

    @cached_property
    def anova(self) -> pd.DataFrame:
        """The factorial tests and their simple effects. Empty in a study of one factor."""
        return self._read_if_there("anova", ANOVA_COLUMNS)

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A verdict on each of the study's claims."""
        return self._read_if_there("claims", claims.COLUMNS)

    @cached_property
    def design(self) -> Design:
        return Design(self.manifest, self.runs, self.transfer)

    def _read_if_there(self, name: str, columns: list[str]) -> pd.DataFrame:
        is_there = (self._tables / f"{name}.csv").exists()
        return self._read(name) if is_there else pd.DataFrame(columns=columns)

    @property
    def complete(self) -> bool:
        states = (whole_state(self.folder, entry) for entry in self.manifest.entries)
        return all(state == "finished" for state in states)

    def stored(
        self,
        condition: str | None = None,
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        generation: int | None = None,
        transfer: str | None = None,
    ) -> StoredRun:
        if not isinstance(cell, Mapping | None):
            raise BadInput(f"cell: found {cell!r}, but it should map swept keys to their values.")
        for key in self.swept:
            levels = dict.fromkeys(arm.cell[key] for arm in self.manifest.arms)
            if key not in (cell or {}) and len(levels) > 1:
                raise BadInput(
                    f"Name a value of {key}: cell={{{key!r}: ...}}, or --cell {key}=... "
                    f"{suggest('', levels)}"
                )
        entry = pick(finished_entries(self.folder, cell, generation), condition, seed)
        return StoredRun(self.folder, entry, transfer)

    def network(
        self,
        condition: str | None = None,
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        trained: int | None = None,
        generation: int | None = None,
    ) -> Any:
        """A run's network as a torch module, at the end or after `trained` games."""
        run = self.stored(condition, seed, cell, generation)
        if not isinstance(run.settings.learner, DqnSettings):
            raise BadInput(f"{run.name!r} learns a table, not a network.")
        learner = run.settings.learner.model_copy(update={"engine": "torch", "device": "cpu"})
        network = learner.policy(run.spaces, self.folder).network
        return network.plain_twin(run.alone(trained).learner.policy.to_arrays())

    def turns(
        self,
        condition: str | None = None,
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        trained: int | None = None,
        games: Iterable[int] | int = 100,
        generation: int | None = None,
        transfer: str | None = None,
    ) -> pd.DataFrame:
        """A row for each turn of test games: what the learner saw, valued, did and held."""
        run = self.stored(condition, seed, cell, generation, transfer)
        spaces, policy = run.spaces, run.alone(trained).learner.policy
        world, facts = run.assembly.build_world(run.world, spaces), list[np.ndarray]()
        labels, numbers, advice, memory = [], [], list[str | None](), Arrays()
        for number in range(games) if isinstance(games, int) else games:
            replayed = run.replay(number, trained)
            game, outcome = replayed.game, spaces.outcomes[replayed.outcome - 1]
            if replayed.advice is None:
                advice += [None] * len(game.actions)
            else:
                advice += [spaces.actions[action] for action in replayed.advice]
            if spaces.facts:
                seeds, lengths = np.array([game.seed]), np.array([len(game.actions)])
                facts += [*retrace(world, spaces, seeds, lengths, game.actions).facts]
            policy.begin()
            for turn, (seen, action, reward) in enumerate(
                zip(game.seen, game.actions, game.rewards, strict=False)
            ):
                policy.evaluate(seen, q := np.empty(len(spaces.actions), np.float32))
                memory = policy.recall() if hasattr(policy, "recall") else {}
                labels.append((number, turn, spaces.actions[action], reward, outcome))
                numbers.append(np.concatenate([seen, q, *memory.values()]))
        columns = [*spaces.names, *(f"q {action}" for action in spaces.actions)]
        columns += [
            f"{name} {unit}" for name, units in memory.items() for unit in range(len(units))
        ]
        table = pd.DataFrame(labels, columns=["game", "turn", "action", "reward", "outcome"])
        return (
            table.join(
                pd.DataFrame(np.reshape(numbers, (len(labels), len(columns))), columns=columns)
            )
            .join(pd.DataFrame(facts, columns=list(spaces.facts)))
            .assign(teacher_action=advice)
        )

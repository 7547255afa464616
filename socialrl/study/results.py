"""A results folder, read from Python."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.learners import DqnSettings
from socialrl.storage import Arrays
from socialrl.study.folder import entries, read_manifest, state
from socialrl.study.stored import StoredRun, finished_entries, pick


class Results:
    """The tables as DataFrames, and the trained agents behind them.

    Conditions and swept values are text, exactly as in the study file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_manifest(folder)
        self.swept: list[str] = list(self.manifest["arms"][0]["cell"])
        self.conditions: list[str] = list(
            dict.fromkeys(arm["condition"] for arm in self.manifest["arms"])
        )

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {len(self.conditions)} conditions>"

    def _read(self, name: str) -> pd.DataFrame:
        path = self.folder / f"{name}.csv"
        if not path.is_file():
            raise BadInput(f"{path} is missing. `socialrl report {self.folder}` writes it.")
        text = ["condition", "a", "b", "run", "failure", "note", "outcome", "setup", *self.swept]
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
        """Tests of the final score, over seeds and over games."""
        return self._read("comparisons")

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Seed-level tests of the score with help, and of Wang and Taylor's measures."""
        return self._read("measures")

    @property
    def complete(self) -> bool:
        return all(
            state(self.folder / "runs" / entry.id) == "finished" for entry in entries(self.manifest)
        )

    def stored(
        self, condition: str | None, seed: int | None, cell: Mapping[str, Any] | None
    ) -> StoredRun:
        return StoredRun(self.folder, pick(finished_entries(self.folder, cell), condition, seed))

    def network(
        self,
        condition: str | None = None,
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        trained: int | None = None,
    ) -> Any:
        """A run's network as a torch module, at the end or after `trained` games."""
        run = self.stored(condition, seed, cell)
        if not isinstance(run.settings.learner, DqnSettings):
            raise BadInput(f"{run.name!r} learns a table, not a network.")
        learner = run.settings.learner.model_copy(update={"engine": "torch", "device": "cpu"})
        policy = learner.policy(run.parts.spaces, self.folder)
        policy.from_arrays(run.load(trained).to_arrays())
        return policy.module

    def turns(
        self,
        condition: str | None = None,
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        trained: int | None = None,
        games: Iterable[int] | int = 100,
    ) -> pd.DataFrame:
        """A row for each turn of final test games: what the learner saw, valued, did and held."""
        run = self.stored(condition, seed, cell)
        spaces, policy = run.parts.spaces, run.load(trained)
        labels, numbers, memory = [], [], Arrays()
        for number in range(games) if isinstance(games, int) else games:
            replayed = run.replay(number, trained)
            game, outcome = replayed.game, spaces.outcomes[replayed.outcome - 1]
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
        return table.join(
            pd.DataFrame(np.reshape(numbers, (len(labels), len(columns))), columns=columns)
        )

"""Recorded games, and their file. docs/files.md describes the format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from socialrl.errors import BadInput
from socialrl.settings import Table
from socialrl.storage import load_arrays, require_new, save_arrays, sole_writer
from socialrl.worlds import Spaces, WorldSettings

FORMAT = 1
NO_SEED = -1


class Game(NamedTuple):
    seed: int
    """What the world was reset with, or NO_SEED if it cannot be played again from its start."""
    seen: np.ndarray
    """One more row than there are actions."""
    actions: np.ndarray
    rewards: np.ndarray
    terminal: bool


class Examples(NamedTuple):
    """What a prior is fitted to."""

    seen: np.ndarray
    actions: np.ndarray


@dataclass(frozen=True)
class Demonstrations:
    world: Table
    features: list[str]
    action_names: list[str]
    demonstrator: str
    games: list[Game]

    @classmethod
    def of(cls, world: WorldSettings, demonstrator: str, games: Iterable[Game]) -> "Demonstrations":
        spaces = world.spaces()
        return cls(world.dump(), spaces.names, list(spaces.actions), demonstrator, list(games))

    def examples(self) -> Examples:
        return Examples(
            np.concatenate([game.seen[:-1] for game in self.games]),
            np.concatenate([game.actions for game in self.games]),
        )

    def scores(self, spaces: Spaces) -> list[float]:
        turns = spaces.score == "turns"
        return [len(game.actions) if turns else game.rewards.sum() for game in self.games]

    def save(self, path: Path) -> None:
        seeds, seen, actions, rewards, terminal = zip(*self.games, strict=True)
        arrays = {
            "seeds": np.array(seeds, np.int64),
            "lengths": np.array([len(game) for game in actions], np.int64),
            "terminal": np.array(terminal, np.bool_),
            "observations": np.concatenate(seen).astype(np.float32),
            "actions": np.concatenate(actions).astype(np.int64),
            "rewards": np.concatenate(rewards).astype(np.float64),
        }
        notes = {name: value for name, value in vars(self).items() if name != "games"}
        save_arrays(path, arrays, format=FORMAT, holds="demonstrations", **notes)

    def save_new(self, path: Path) -> None:
        """Save, unless a file of that name has appeared meanwhile."""
        with sole_writer(path):
            require_new(path)
            self.save(path)

    @classmethod
    def load(cls, path: Path) -> "Demonstrations":
        arrays, notes = load_arrays(path, FORMAT)
        if notes.get("holds") != "demonstrations":
            raise BadInput(f"{path} holds no demonstrations. `socialrl record` writes some.")
        ends = np.cumsum(arrays["lengths"])[:-1]
        games = map(
            Game,
            arrays["seeds"].tolist(),
            np.split(arrays["observations"], ends + np.arange(1, len(ends) + 1)),
            np.split(arrays["actions"], ends),
            np.split(arrays["rewards"], ends),
            arrays["terminal"].tolist(),
        )
        described = {
            key: notes[key] for key in ("world", "features", "action_names", "demonstrator")
        }
        return cls(**described, games=list(games))

    def require_fit(self, world: WorldSettings, what: str) -> None:
        """Refuse games whose observations or actions mean something else in this world."""
        spaces, here = world.spaces(), world.dump()
        then = dict(self.world)
        for table in (then, here):
            if "id" in table:  # `minigrid:Name-v0` and `Name-v0` are one environment.
                table["id"] = str(table["id"]).rpartition(":")[2]
        facts = [(key, then.get(key), here.get(key)) for key in world.shapes_observations]
        facts += [("actions", self.action_names, list(spaces.actions))]
        facts += [("features", self.features, spaces.names)]
        for key, recorded, wanted in chain(facts, self._categories(world)):
            if recorded != wanted:
                raise BadInput(
                    f"{what} does not fit this world: it was recorded with {key} = {recorded!r}, "
                    f"and the world has {wanted!r}."
                )

    def _categories(self, world: WorldSettings) -> Iterator[tuple[str, Any, Any]]:
        """Square 5 of a 4x4 lake is not square 5 of an 8x8 one."""
        then = world.parse(self.world, "the recording's world").spaces().features
        for recorded, wanted in zip(then, world.spaces().features, strict=True):
            if wanted.categorical:
                yield f"the range of {wanted.name}", recorded[1:3], wanted[1:3]

"""Which run this is: where its files lie, and the random streams that its seed gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from socialrl.compiled.dice import key_for, nth
from socialrl.settings import Settings, Table


class Purpose(IntEnum):
    """The separate random streams of a run."""

    WEIGHTS, TRAINING, TEST, FINAL, DEMONSTRATIONS, FITTING, LEAD = range(7)


class Upstream(Settings):
    """The run that a teacher comes from."""

    path: str
    games: int
    learner: Table | None = None
    """Left out for a pretrained teacher, whose own settings give it."""


@dataclass(frozen=True)
class Placement:
    """Which run of its settings this is, and where it lies."""

    folder: Path
    """The results folder."""
    path: str
    """The run's own folder, within that."""
    seed: int = 0
    generation: int = 1
    upstream: Mapping[str, Upstream] = field(default_factory=dict)
    yokes: int = 0
    """How many yokes lie between this learner and one that is not yoked."""

    @property
    def directory(self) -> Path:
        return self.folder / self.path


def final_game_seed(seed: int, number: int) -> int:
    """What the world is reset with in that game of the final test, for any learner of that seed."""
    return int(nth(key_for(seed, False, Purpose.FINAL), 2 * number))


def snapshot_file(run: Path, what: str, games: int) -> Path:
    return run / f"{what}-{games}.safetensors"

"""manifest.json: which run is which, and what made them."""

import json
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from socialrl.errors import BadInput, Damaged
from socialrl.settings import Table, merge
from socialrl.storage import require_format, write
from socialrl.study import migration
from socialrl.study.outline import Claim, Statistics
from socialrl.training.placement import Placement, Upstream

FORMAT = 2
MANIFEST = "manifest.json"


class RunRecord(BaseModel):
    seed: int
    id: str
    """The name of its folder under runs/."""
    upstream: dict[str, Upstream] = {}
    yokes: int = 0


class TransferRecord(BaseModel):
    id: str
    score_name: str


class ArmRecord(BaseModel):
    """One generation of one condition, in one sweep cell."""

    condition: str
    cell: dict[str, str]
    generation: int = 1
    settings: Table
    """A table that `parse` accepts, with nothing unused and nothing implied."""
    code: dict[str, str]
    """A digest of each piece of the user's code that it depends on."""
    score_name: str
    outcomes: list[str]
    notes: list[str] = []
    """What a reader should know of how its worlds were used."""
    transfers: dict[str, TransferRecord] = {}
    measures: list[str] = []
    """The world's own."""
    users_measures: dict[str, str] = {}
    """The id of each."""
    runs: list[RunRecord]

    @property
    def games(self) -> int:
        return self.settings["games"]

    @property
    def phases(self) -> list[Table]:
        """Each has `games`, `world`, `learner` and `reliance`, and any given `name`."""
        return self.settings.get("phases") or [self.settings]

    @property
    def test_world(self) -> Table:
        """That of the final test."""
        return merge(self.phases[-1]["world"], self.settings["test"]["world"])

    @property
    def sources(self) -> list[str]:
        """Every teacher that plays or is imitated, in any phase."""
        names = []
        for phase in self.phases:
            model = phase["learner"].get("imitation", {}).get("teacher")
            names += [*phase["reliance"]["teachers"], *([model] if model else [])]
        return list(dict.fromkeys(names))


class CodeCheck(BaseModel):
    """This code was found to give the same numbers as those others did."""

    code: str
    reproduces: list[str]


class ClaimRecord(BaseModel):
    claim: Claim
    statistics: Statistics
    """As they were when it was written."""
    late: bool
    """Whether it was added or changed after some run had finished."""
    withdrawn: bool = False

    def is_judged_by(self, how: Statistics) -> bool:
        """Whether these are still its tests."""
        apart = {"equivalence", "outcome" if self.claim.measure else ""}
        if (self.claim.measure or how.outcome) != "games_to_criterion":
            apart.add("criterion")
        return self.statistics.model_dump(exclude=apart) == how.model_dump(exclude=apart)


class Entry(NamedTuple):
    """One row of runs.csv."""

    arm: ArmRecord
    run: RunRecord
    labels: dict[str, Any]

    @property
    def path(self) -> str:
        return f"runs/{self.run.id}"

    def placement(self, folder: Path) -> Placement:
        run = self.run
        return Placement(folder, self.path, run.seed, self.arm.generation, run.upstream, run.yokes)


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    description: str
    statistics: Statistics
    versions: dict[str, str]
    """Of the code that last trained a run here."""
    machine: dict[str, str | int | None]
    started: str
    finished: str | None = None
    seconds: float = 0
    checked: CodeCheck | None = None
    labels: dict[str, str] = {}
    claims: list[ClaimRecord] = []
    arms: list[ArmRecord]

    @property
    def swept(self) -> list[str]:
        return list(self.arms[0].cell)

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(arm.condition for arm in self.arms))

    @property
    def game_measures(self) -> list[str]:
        """The worlds' measures, then the user's."""
        names = [name for arm in self.arms for name in arm.measures]
        return list(
            dict.fromkeys([*names, *(name for arm in self.arms for name in arm.users_measures)])
        )

    @property
    def test_measures(self) -> list[str]:
        """All that test games give, so that a transfer test has them too."""
        outcomes = [name for arm in self.arms for name in arm.outcomes]
        return list(dict.fromkeys(["score", *outcomes, *self.game_measures]))

    @cached_property
    def transfer_measure(self) -> str:
        """What transfer tests are compared in: the study's outcome, if they have it."""
        outcome = self.statistics.outcome
        return outcome if outcome in self.test_measures else "score"

    def label(self, column: str) -> str:
        """A factor or a measure in words: the study's own, or else those of its name."""
        if column in self.labels:
            return self.labels[column]
        for table in ("teachers.", "world.", "learner."):
            column = column.removeprefix(table)
        return column.replace(".", " ").replace("_", " ").replace(":", ": ")

    @cached_property
    def has_generations(self) -> bool:
        return any(arm.generation > 1 for arm in self.arms)

    @property
    def label_columns(self) -> list[str]:
        generation = ["generation"] if self.has_generations else []
        return ["condition", *self.swept, *generation, "seed"]

    @cached_property
    def entries(self) -> list[Entry]:
        found = []
        for arm in self.arms:
            labels: dict[str, Any] = {"condition": arm.condition, **arm.cell}
            if self.has_generations:
                labels["generation"] = arm.generation
            found += [Entry(arm, run, labels | {"seed": run.seed}) for run in arm.runs]
        return found

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise BadInput(f"{folder} is not a results folder: it has no {MANIFEST}.")
        try:
            table = json.loads(path.read_bytes())
            require_format(path, int(table["format"]), FORMAT)
            if table["format"] == 1:
                table = migration.manifest_from_format_1(table, folder)
            return cls.model_validate(table)
        except BadInput:
            raise
        except (ValidationError, ValueError, KeyError, TypeError):
            raise Damaged(
                f"{path} is damaged. Delete it and run the study again; finished runs are reused."
            ) from None

    def write(self, folder: Path) -> None:
        write(folder / MANIFEST, self.model_dump_json(indent=1) + "\n")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")

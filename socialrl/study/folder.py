"""The results folder: what it holds, and the rules that keep different settings out of one."""

import csv
import json
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli_w
from filelock import FileLock, Timeout

from socialrl.errors import BadInput, Damaged
from socialrl.settings import Table, flatten
from socialrl.storage import digest, load_arrays, require_format, write
from socialrl.study.plan import Arm, Study
from socialrl.training.run import CHECKPOINT, PROGRESS, RESULT

FORMAT = 1
MANIFEST, FAILURE, LOCK = "manifest.json", "failure.txt", ".lock"
PACKAGES = (
    "socialrl",
    "numpy",
    "numba",
    "torch",
    "scipy",
    "statsmodels",
    "pandas",
    "scikit-learn",
    "gymnasium",
)

State = Literal["finished", "failed", "started", "waiting"]


class Entry(NamedTuple):
    """One row of a study: a condition, a sweep cell and a seed."""

    arm: Table
    seed: int
    id: str

    @property
    def labels(self) -> dict[str, Any]:
        return {"condition": self.arm["condition"], **self.arm["cell"], "seed": self.seed}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_manifest(folder: Path) -> Table:
    path = folder / MANIFEST
    if not path.is_file():
        raise BadInput(f"{folder} is not a results folder: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        found = int(manifest["format"])
    except (ValueError, KeyError, TypeError):
        raise Damaged(
            f"{path} is damaged. Delete it and run the study again; finished runs are reused."
        ) from None
    require_format(path, found, FORMAT)
    return manifest


def write_manifest(folder: Path, manifest: Table) -> None:
    write(folder / MANIFEST, json.dumps(manifest, indent=1, ensure_ascii=False) + "\n")


def entries(manifest: Table) -> list[Entry]:
    return [
        Entry(arm, int(seed), id) for arm in manifest["arms"] for seed, id in arm["runs"].items()
    ]


def state(run: Path) -> State:
    if (run / RESULT).exists():
        return "finished"
    if (run / FAILURE).exists():
        return "failed"
    return "started" if (run / CHECKPOINT).exists() or (run / PROGRESS).exists() else "waiting"


def games_played(run: Path) -> int:
    try:
        return int((run / PROGRESS).read_text())
    except (OSError, ValueError):  # Not begun, just finished, or being rewritten.
        return 0


def damage(run: Path) -> str | None:
    """What is wrong with a run's files, if anything."""
    try:
        if (run / RESULT).exists():
            for name, expected in load_arrays(run / RESULT)[1]["files"].items():
                if not (run / name).is_file() or digest((run / name).read_bytes()) != expected:
                    return f"{run / name} is missing or damaged."
        elif (run / CHECKPOINT).exists():
            for file in run.glob("*.safetensors"):
                load_arrays(file)
    except Damaged as error:
        return str(error)
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise BadInput(
            f"{folder} is in use by another socialrl process. Wait for it, or choose another --out."
        ) from None
    with lock:
        yield


def require_ours(folder: Path) -> None:
    """Refuse a folder in which writing results could replace someone's files."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file. Choose a folder with --out.")
    has_results = any(folder.glob(f"runs/*/{RESULT}"))
    try:
        is_ours = (folder / MANIFEST).exists() and read_manifest(folder)
    except Damaged:
        if has_results:
            raise
        is_ours = False
    if not (is_ours or has_results) and any(folder.glob("[!.]*")):
        raise BadInput(
            f"{folder} holds other files and no results. Choose a new or empty folder with --out."
        )


def _holds_work(run: Path) -> bool:
    return (run / RESULT).exists() or (run / CHECKPOINT).exists()


def tabled_runs(folder: Path) -> list[str]:
    """The runs whose results are in the CSV files."""
    if not (folder / "runs.csv").exists():
        return []
    with (folder / "runs.csv").open(encoding="utf-8", errors="replace", newline="") as file:
        return [row["run"] for row in csv.DictReader(file) if row.get("status") == "finished"]


def _refuse_loss(study: Study, folder: Path) -> None:
    """Every run that has stored work must still be part of the study."""
    stored = {run.name for run in (folder / "runs").glob("*") if _holds_work(run)}
    lost = sorted(stored.union(tabled_runs(folder)) - {run.id for run in study.runs})
    if not lost:
        return
    known = entries(read_manifest(folder)) if (folder / MANIFEST).exists() else []
    way_out = f"Use --out with a new folder, undo the change, or delete {folder} to start again."
    for old in (entry for entry in known if entry.id in lost):
        name = ", ".join(f"{key} {value!r}" for key, value in old.labels.items())
        same = [
            arm
            for arm in study.arms
            if arm.condition == old.arm["condition"] and old.seed in arm.seeds
        ]
        same = [arm for arm in same if arm.cell == old.arm["cell"]] or same
        if not same:
            raise BadInput(f"{folder} holds a run that this study leaves out ({name}). {way_out}")
        was, new = flatten(old.arm["essence"]), flatten(same[0].settings.essence())
        lines = [
            f"  {key}: its content has changed"
            if key.startswith("code.") or key.endswith(".file")
            else f"  {key}: was {was.get(key, 'unset')}, now {new.get(key, 'unset')}"
            for key in was | new
            if was.get(key) != new.get(key)
        ]
        raise BadInput(
            "\n".join([f"{folder} holds a run with other settings ({name}):", *lines, way_out])
        )
    raise BadInput(f"{folder / 'runs' / lost[0]} is not a run of this study. {way_out}")


def _describe(arm: Arm) -> Table:
    spaces = arm.settings.world.spaces()
    return {
        "condition": arm.condition,
        "cell": arm.cell,
        "score": spaces.score_name,
        "outcomes": spaces.outcomes,
        "essence": arm.settings.essence(),
        "experts": {name: expert.id for name, expert in arm.settings.experts.items()},
        "runs": {str(run.seed): run.id for run in arm.runs},
    }


def prepare(study: Study, folder: Path) -> list[str]:
    """Make the folder this study's. Returns what was found damaged; those runs start again."""
    _refuse_loss(study, folder)
    before = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    write_manifest(
        folder,
        {
            "format": FORMAT,
            "name": before.get("name", study.name),
            "description": study.source.description,
            "statistics": study.source.statistics.dump(),
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in PACKAGES},
            "machine": {
                "system": platform.system(),
                "processor": platform.machine(),
                "cores": os.cpu_count(),
            },
            "started": before.get("started", now()),
            "finished": None,
            "seconds": before.get("seconds", 0),
            "arms": [_describe(arm) for arm in study.arms],
        },
    )
    for copy, original in study.originals().items():
        write(folder / copy, original.read_bytes())
    write(folder / "study.toml", tomli_w.dumps(study.resolved()))
    damaged = []
    for run in (*study.experts, *study.runs):
        if (problem := damage(folder / run.path)) is not None:
            damaged.append(problem)
            shutil.rmtree(folder / run.path)
        (folder / run.path / FAILURE).unlink(missing_ok=True)
    return damaged

"""The results folder: the state of each run in it, and keeping it apart from other files."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from socialrl.errors import BadInput, Damaged
from socialrl.storage import digest, load_arrays
from socialrl.study.manifest import MANIFEST, Entry, Manifest
from socialrl.training.run import CHECKPOINT, PROGRESS, RESULT

FAILURE, LOCK = "failure.txt", ".lock"

State = Literal["finished", "failed", "started", "waiting"]


def transfer_file(run: Path, transfer_id: str) -> Path:
    return run / f"transfer-{transfer_id}.safetensors"


def measure_file(run: Path, measure_id: str, transfer_id: str | None) -> Path:
    """A user's measure of each game of the final test, or of a transfer test."""
    return run / f"measure-{measure_id}-{transfer_id or 'final'}.safetensors"


def further_files(run: Path, transfers: Collection[str], measures: Collection[str]) -> list[Path]:
    """What is made from a trained learner, given the ids of its transfer tests and measures."""
    files = [transfer_file(run, transfer) for transfer in transfers]
    tests = [None, *transfers]
    return files + [measure_file(run, measure, test) for measure in measures for test in tests]


def further_files_in(run: Path) -> list[Path]:
    return [*run.glob("transfer-*"), *run.glob("measure-*")]


def further_files_of(folder: Path, entry: Entry) -> list[Path]:
    transfers = [transfer.id for transfer in entry.arm.transfers.values()]
    return further_files(folder / entry.path, transfers, entry.arm.users_measures.values())


def state(run: Path) -> State:
    """Of its training and final test."""
    if (run / RESULT).exists():
        return "finished"
    if (run / FAILURE).exists():
        return "failed"
    return "started" if (run / CHECKPOINT).exists() or (run / PROGRESS).exists() else "waiting"


def whole_state(folder: Path, entry: Entry) -> State:
    """Of its transfer tests and the user's measures too."""
    run = folder / entry.path
    tested = all(file.exists() for file in further_files_of(folder, entry))
    if (trained := state(run)) != "finished" or tested:
        return trained
    return "failed" if (run / FAILURE).exists() else "started"


def failure(run: Path) -> str:
    return (run / FAILURE).read_text("utf-8").partition("\n")[0]


def games_played(run: Path) -> int:
    try:
        return int((run / PROGRESS).read_text())
    except (OSError, ValueError):  # Not begun, just finished, or being rewritten.
        return 0


def damage(run: Path) -> str | None:
    """What is wrong with the files of a run's training, if anything."""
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
        is_ours = (folder / MANIFEST).exists() and Manifest.read(folder)
    except Damaged:
        if has_results:
            raise
        is_ours = False
    if not (is_ours or has_results) and any(folder.glob("[!.]*")):
        raise BadInput(
            f"{folder} holds other files and no results. Choose a new or empty folder with --out."
        )


def holds_work(run: Path) -> bool:
    return (run / RESULT).exists() or (run / CHECKPOINT).exists()


def table_rows(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.DictReader(file))


def tabled_runs(folder: Path) -> list[str]:
    """The runs whose results are in the CSV files."""
    rows = table_rows(folder / "runs.csv")
    return [row["run"] for row in rows if row.get("status") == "finished"]


def lost_runs(folder: Path) -> list[str]:
    """Runs of which only the tables are left, because their folder was deleted or not copied."""
    runs = tabled_runs(folder)
    return [run for run in runs if state(folder / "runs" / run) in ("waiting", "started")]

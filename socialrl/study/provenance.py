"""Which code made a folder's runs, and whether today's code may add to them.

An edit or an upgrade may or may not change the numbers, and only running it can tell. So before
runs are added to those of other code, one stored run of each kind is made again and compared.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from socialrl.errors import BadInput
from socialrl.storage import load_arrays, write
from socialrl.study.folder import FAILURE, failure
from socialrl.study.jobs import Job, made_by
from socialrl.study.plan import Study
from socialrl.training.evaluation import Evaluation
from socialrl.training.run import RESULT


def _witnesses(older: list[Job], jobs: list[Job]) -> list[Job]:
    """One run for each set of settings and each code, with the runs that it learns from."""
    first: dict[tuple[str, str], Path] = {}
    for job in older:
        first.setdefault((job.kind, made_by(job.path / RESULT)), job.path)
    wanted = set(first.values())
    for job in reversed(jobs):  # Pupils come after their teachers.
        if job.path in wanted:
            wanted.update(job.needs)
    return [job for job in jobs if job.path in wanted]


def _difference(stored: Path, again: Path) -> str | None:
    """What the run in `again` did otherwise. It may measure more than was stored."""
    if (again / FAILURE).exists():
        return f"it now fails: {failure(again)}"
    (old, old_notes), (new, new_notes) = load_arrays(stored / RESULT), load_arrays(again / RESULT)
    for file in stored.glob("weights-*"):
        if file.read_bytes() != (again / file.name).read_bytes():
            return "its weights come out otherwise"
    for name, values in old.items():
        if name not in new or not np.array_equal(values, new[name], equal_nan=True):
            return f"its {name.replace('.', ' ')} comes out otherwise"
    for name, value in old_notes["measures"].items():
        if repr(value) != repr(new_notes["measures"].get(name)):
            return f"its {name} was {value} and is now {new_notes['measures'].get(name)}"
    return None


def _refuse(job: Job, difference: str) -> BadInput:
    folder, then = job.place.folder, load_arrays(job.path / RESULT)[1]["version"]
    return BadInput(
        f"{folder} holds runs that were made by other code (socialrl {then}, or libraries of other "
        f"versions), and today's code does not repeat {job.place.path}: {difference}. "
        "The two cannot be pooled. Use --out with a new folder; `socialrl report` reads this one."
    )


def require_same_training(
    study: Study, older: list[Job], jobs: list[Job], run: Callable[[list[Job]], None]
) -> bool:
    """Train witnesses again and compare. True if they also measure no more than was stored."""
    folder, measures_alike = jobs[0].place.folder, True
    if any(
        teacher["kind"] == "person" for job in older for teacher in job.table["teachers"].values()
    ):
        raise _refuse(older[0], "a person took part, so it cannot be made again")
    with TemporaryDirectory(prefix=".check-", dir=folder) as name:
        scratch = Path(name)
        for copy, original in study.originals.items():
            write(scratch / copy, original.read_bytes())
        witnesses, older_paths = _witnesses(older, jobs), {job.path for job in older}
        run(
            [
                job._replace(place=replace(job.place, folder=scratch), transfers={}, measures={})
                for job in witnesses
            ]
        )
        for job in (job for job in witnesses if job.path in older_paths):
            again = scratch / job.place.path
            if difference := _difference(job.path, again):
                raise _refuse(job, difference)
            (old, old_notes), (new, new_notes) = (
                load_arrays(at / RESULT) for at in (job.path, again)
            )
            measures_alike &= set(old) == set(new)
            measures_alike &= set(old_notes["measures"]) == set(new_notes["measures"])
    return measures_alike


def require_same_play(older: Iterable[Job]) -> None:
    """Enough for a new test of stored learners: their weights play the final test as before."""
    for job in {job.kind: job for job in older if job.aim is None}.values():
        assembly = job.assemble()
        assembly.load(job.games)
        stored, _ = load_arrays(job.path / RESULT)
        scores = Evaluation(assembly).final().results[assembly.spaces.score]
        if not np.array_equal(scores, stored["score"]):
            raise _refuse(job, "its final test comes out otherwise")

"""A job: one run, in a form that any process can pick up."""

import errno
import traceback
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from socialrl.settings import Table
from socialrl.storage import write
from socialrl.study.folder import FAILURE, LOCK, state
from socialrl.training.run import Failed, Run
from socialrl.training.settings import RunSettings, parse

DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


class Job(NamedTuple):
    folder: Path
    path: Path
    table: Table
    seed: int
    aim: float | None
    needs: list[Path]
    """The folders of its pretrained teachers."""

    @classmethod
    def of(cls, run: RunSettings, folder: Path) -> "Job":
        folder = folder.resolve()
        needs = [folder / expert.path for expert in run.experts.values()]
        return cls(folder, folder / run.path, run.dump(), run.seed, run.aim, needs)

    @property
    def games(self) -> int:
        return self.table["games"]


def perform(job: Job) -> None:
    """Finish the run. A failure of its own is written down, so that other runs go on."""
    job.path.mkdir(parents=True, exist_ok=True)
    with FileLock(job.path / LOCK):
        if state(job.path) == "finished":
            return
        try:
            for teacher in job.needs:
                if state(teacher) != "finished":
                    raise Failed(
                        f"its teacher, in teachers/{teacher.name}, did not finish training"
                    )
            settings = replace(parse(job.table, job.folder), seed=job.seed, aim=job.aim)
            Run(settings, job.folder).finish()
        except Failed as error:
            write(job.path / FAILURE, f"{error}\n")
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_TROUBLE:
                raise  # No fault of this run.
            summary = f"{type(error).__name__}: {error}".splitlines()[0]
            write(job.path / FAILURE, f"{summary}\n\n{traceback.format_exc()}")

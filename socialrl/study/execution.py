"""Taking a study from its plan to its finished runs."""

import time
from pathlib import Path

from loky import cpu_count

from socialrl.study import local
from socialrl.study.folder import now, prepare, read_manifest, state, write_manifest
from socialrl.study.jobs import Job
from socialrl.study.plan import Study
from socialrl.study.progress import Progress


def pending(study: Study, folder: Path, quiet: bool) -> list[Job]:
    """Prepare the folder, and list what is left to do, teachers first."""
    for problem in prepare(study, folder):
        Progress([], quiet).console.print(f"{problem} That run starts again.")
    return [
        Job.of(run, folder)
        for run in (*study.experts, *study.runs)
        if state(folder / run.path) != "finished"
    ]


def execute(study: Study, folder: Path, workers: int | None, quiet: bool) -> None:
    began, jobs = time.monotonic(), pending(study, folder, quiet)
    if jobs:
        with Progress(jobs, quiet) as progress:
            in_person = any(
                run.teachers[name].kind == "person" for run in study.runs for name in run.cast
            )
            if in_person or (workers or cpu_count()) == 1 or len(jobs) == 1:
                local.run_here(jobs, progress)
            else:
                local.run_in_workers(jobs, workers or cpu_count(), progress)
    stamp(folder, time.monotonic() - began)


def stamp(folder: Path, seconds: float) -> None:
    manifest = read_manifest(folder)
    write_manifest(
        folder, manifest | {"finished": now(), "seconds": round(manifest["seconds"] + seconds, 1)}
    )

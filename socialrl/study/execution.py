"""Taking a study from its plan to its finished runs."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loky import cpu_count

from socialrl.errors import BadInput
from socialrl.study import local, slurm
from socialrl.study.folder import (
    locked,
    now,
    prepare,
    read_manifest,
    require_ours,
    state,
    write_manifest,
)
from socialrl.study.jobs import Job
from socialrl.study.plan import Study
from socialrl.study.progress import Progress


def execute(
    study: Study,
    folder: Path,
    workers: int | None,
    on: str,
    quiet: bool,
    publish: Callable[[Path], Any],
) -> None:
    """Do whatever is left of the study in `folder`, then `publish` it."""
    in_person = any(run.teachers[name].kind == "person" for run in study.runs for name in run.cast)
    if on not in ("local", "slurm") or (workers is not None and workers < 1):
        raise BadInput("A study runs on 'local' or 'slurm', with at least one worker.")
    if on == "slurm":
        slurm.require_available(study.source.slurm)
        if in_person:
            raise BadInput("A person cannot demonstrate on a cluster. Leave out --on slurm.")
    require_ours(folder)
    began, workers = time.monotonic(), 1 if in_person else workers or cpu_count()
    with locked(folder):
        if ids := slurm.queued(folder):
            raise BadInput(
                f"{folder} has Slurm jobs under way. Wait, or stop them: scancel {' '.join(ids)}"
            )
        damaged = prepare(study, folder)
        runs = (*study.experts, *study.runs)
        jobs = [Job.of(run, folder) for run in runs if state(folder / run.path) != "finished"]
        if jobs:
            with Progress(jobs, quiet) as progress:
                for problem in damaged:
                    progress.console.print(f"{problem} That run starts again.")
                if on == "slurm":
                    slurm.run_on_slurm(jobs, folder, study.source.slurm, progress, publish)
                elif min(workers, len(jobs)) == 1:
                    local.run_here(jobs, progress)
                else:
                    local.run_in_workers(jobs, workers, progress)
        manifest = read_manifest(folder)
        seconds = round(manifest["seconds"] + time.monotonic() - began, 1)
        write_manifest(folder, manifest | {"finished": now(), "seconds": seconds})
        publish(folder)

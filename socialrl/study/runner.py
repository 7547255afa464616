"""Where a study's jobs are done: in this process, in workers or on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loky import cpu_count

from socialrl.errors import BadInput
from socialrl.study import local, slurm
from socialrl.study.jobs import Job
from socialrl.study.plan import Study
from socialrl.study.progress import Progress
from socialrl.study.schedule import Schedule


@dataclass
class Runner:
    study: Study
    folder: Path
    workers: int
    on: str
    quiet: bool

    @classmethod
    def of(cls, study: Study, folder: Path, workers: int | None, on: str, quiet: bool) -> "Runner":
        if on not in ("local", "slurm") or (workers is not None and workers < 1):
            raise BadInput("A study runs on 'local' or 'slurm', with at least one worker.")
        runs = {node.settings for node in study.graph.nodes.values()}
        runs |= {arm.settings for arm in study.arms}
        in_person = any(each.kind == "person" for run in runs for each in run.teachers.values())
        code = [name for run in runs for name in run.code]
        code += [name for run in runs for test in run.transfers.values() for name in test.code]
        code += [name for run in runs for name in run.outline.measures.values()]
        # No other process can import what a notebook or script has defined.
        in_notebook = any(name.startswith("__main__:") for name in code)
        if on == "slurm":
            slurm.require_available(study.source.slurm)
            if in_person:
                raise BadInput("A person cannot demonstrate on a cluster. Leave out --on slurm.")
            if in_notebook:
                raise BadInput("A cluster cannot import from __main__. Put that code in a file.")
        else:  # A cluster's login node need not have the devices of its compute nodes.
            for run in runs:
                run.learner.require_device()
        return cls(
            study, folder, 1 if in_person or in_notebook else workers or cpu_count(), on, quiet
        )

    def run(self, jobs: list[Job], publish: Callable[[Path], Any] | None = None) -> None:
        schedule, workers = Schedule(jobs), min(self.workers, len(jobs))
        with Progress(jobs, self.quiet) as progress:
            if self.on == "slurm":
                slurm.run_on_slurm(
                    schedule, self.folder, self.study.source.slurm, progress, publish
                )
            elif workers == 1:
                local.run_here(schedule, progress)
            else:
                local.run_in_workers(schedule, workers, progress)

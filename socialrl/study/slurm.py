"""Running jobs on a Slurm cluster through submitit: teachers, then runs, then the report."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from socialrl.errors import BadInput, Unfinished
from socialrl.storage import write
from socialrl.study.folder import state
from socialrl.study.jobs import Job, perform
from socialrl.study.local import ONE_THREAD
from socialrl.study.plan import Slurm
from socialrl.study.progress import Progress

SUBMITTED = Path("slurm", "submitted.json")
MAX_ARRAY = 1000  # Slurm's default MaxArraySize is 1,001.


class Task:
    """One element of a job array. submitit requeues it when it is pre-empted or out of time."""

    def __call__(self, jobs: list[Job]) -> None:
        for job in jobs:
            perform(job)

    def checkpoint(self, jobs: list[Job]) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, jobs)


def pack(jobs: list[Job], games_per_task: int) -> list[list[Job]]:
    """Group runs into tasks of at least so many games, so that short ones share a queue slot."""
    least = max(games_per_task, -(-sum(job.games for job in jobs) // (MAX_ARRAY - 1)))
    tasks: list[list[Job]] = []
    room = 0
    for job in jobs:
        if room <= 0:
            tasks.append([])
            room = least
        tasks[-1].append(job)
        room -= job.games
    return tasks


def queued(folder: Path) -> list[str]:
    """The ids of this folder's Slurm jobs that are still waiting or running."""
    if not (folder / SUBMITTED).exists() or not shutil.which("squeue"):
        return []
    ids = json.loads((folder / SUBMITTED).read_bytes())
    answer = subprocess.run(
        ["squeue", "--noheader", "--format=%F", f"--jobs={','.join(ids)}"],
        capture_output=True,
        text=True,
    )
    if answer.returncode and "Invalid job id" not in answer.stderr:
        return ids  # The controller did not answer, so they may well be there.
    return sorted(set(answer.stdout.split()))


def require_available(settings: Slurm) -> None:
    try:
        import submitit  # noqa: F401
    except ImportError:
        raise BadInput(
            "--on slurm needs the slurm extra. In socialrl's folder: pip install '.[slurm]'"
        ) from None
    if settings.cluster == "slurm" and not shutil.which("sbatch"):
        raise BadInput("--on slurm needs Slurm's sbatch. Run this on a cluster's login node.")


def _executor(folder: Path, settings: Slurm, after: list[str]) -> Any:
    import submitit

    executor = submitit.AutoExecutor(folder / "slurm", settings.cluster, slurm_max_num_timeout=1000)
    options = settings.options | ({"dependency": f"afterany:{after[-1]}"} if after else {})
    executor.update_parameters(
        name="socialrl",
        timeout_min=settings.minutes,
        mem_gb=settings.memory_gb,
        cpus_per_task=1,
        slurm_partition=settings.partition,
        slurm_additional_parameters=options,
        slurm_signal_delay_s=30,
        slurm_setup=[f"export {name}={value}" for name, value in ONE_THREAD.items()],
    )
    return executor


def run_on_slurm(
    jobs: list[Job],
    folder: Path,
    settings: Slurm,
    progress: Progress,
    publish: Callable[[Path], Any],
) -> None:
    """Submit everything at once, so that it finishes even if this process does not."""
    from submitit.core.utils import FailedJobError

    folder, ids = folder.resolve(), list[str]()
    teachers = [job for job in jobs if job.aim is not None]
    runs = [job for job in jobs if job.aim is None]
    stages = [
        (Task(), pack(teachers, 1)),
        (Task(), pack(runs, settings.games_per_task)),
        (publish, [folder]),
    ]
    for job in jobs:
        progress.begin(job)

    def wait_while(busy: Callable[[], Any], seconds: float) -> None:
        while busy():
            time.sleep(seconds)
            for job in [
                job for job in progress.running if state(job.path) in ("finished", "failed")
            ]:
                progress.end(job)

    for function, arguments in (stage for stage in stages if stage[1]):
        try:
            submitted = _executor(folder, settings, ids).map_array(function, arguments)
        except FailedJobError as error:
            raise BadInput(f"Slurm refused the job; check the [slurm] settings. {error}") from None
        if settings.cluster == "slurm":
            ids.append(submitted[0].job_id.partition("_")[0])
            write(folder / SUBMITTED, json.dumps(ids))
        else:  # submitit's local executor knows no dependencies.
            wait_while(lambda: not all(task.done() for task in submitted), 0.2)  # noqa: B023
    try:
        wait_while(lambda: queued(folder), 5)
    except KeyboardInterrupt:
        raise Unfinished(
            f"The jobs go on without this command: `socialrl status {folder}` follows them, "
            f"and `scancel {' '.join(ids)}` stops them."
        ) from None
    for leftover in [*(folder / "slurm").glob("*.pkl"), folder / SUBMITTED]:
        leftover.unlink(missing_ok=True)

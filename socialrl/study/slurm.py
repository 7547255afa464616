"""Running jobs on a Slurm cluster through submitit: an array for each wave, then the report."""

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
from socialrl.study.outline import Slurm
from socialrl.study.progress import Progress
from socialrl.study.schedule import Schedule

SUBMITTED = Path("slurm", "submitted.json")
MAX_ARRAY = 1000  # Slurm's default MaxArraySize is 1,001.
TASK_SECONDS = 20
MOST_STALLS = 5  # Requeues in a row between which nothing was saved.


class Task:
    """One element of a job array. submitit requeues it when it is pre-empted or out of time."""

    def __init__(self) -> None:
        self.saved: list[list[float]] = []

    def __call__(self, jobs: list[Job]) -> None:
        for job in jobs:
            perform(job)

    def checkpoint(self, jobs: list[Job]) -> Any:
        from submitit.helpers import DelayedSubmission

        files = [file for job in jobs for file in sorted(job.path.glob("[crt]*.safetensors"))]
        self.saved = [*self.saved, [file.stat().st_mtime for file in files]][-MOST_STALLS:]
        if self.saved.count(self.saved[-1]) == MOST_STALLS:
            return None  # Some step needs more than the time limit, and would never end.
        return DelayedSubmission(self, jobs)


def pack(jobs: list[Job], games_per_task: int) -> list[list[Job]]:
    """Group short runs into tasks, so that starting a task is a small part of its work."""
    # Tasks are on average half full of work or wholly full of games, so an array can hold them.
    third = MAX_ARRAY // 3 - 1
    seconds = max(TASK_SECONDS, sum(job.seconds for job in jobs) / third)
    games = max(games_per_task, sum(job.games for job in jobs) / third)
    tasks: list[list[Job]] = []
    seconds_left = games_left = 0.0
    for job in jobs:
        if job.seconds > seconds_left or games_left <= 0:
            tasks.append([])
            seconds_left, games_left = seconds, games
        tasks[-1].append(job)
        seconds_left -= job.seconds
        games_left -= job.games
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
    # Some clusters never requeue unless they are asked to.
    options: dict[str, Any] = {"requeue": True, **settings.options}
    if after:
        options["dependency"] = f"afterany:{':'.join(after)}"
    options = {name: value for name, value in options.items() if value is not False}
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
    schedule: Schedule,
    folder: Path,
    settings: Slurm,
    progress: Progress,
    publish: Callable[[Path], Any] | None,
) -> None:
    """Submit everything at once, so that it finishes even if this process does not."""
    from submitit.core.utils import FailedJobError

    folder, ids = folder.resolve(), list[str]()
    for job in schedule.jobs:
        progress.begin(job)

    def wait_while(busy: Callable[[], Any], seconds: float) -> None:
        while busy():
            time.sleep(seconds)
            for job in list(progress.running):
                if state(job.path) in ("finished", "failed"):
                    progress.end(job)

    def submit(function: Any, arguments: list[Any], after: list[str]) -> list[str]:
        """The id of the array, in a list that is empty if there is nothing to wait for."""
        if not arguments:
            return []
        try:
            submitted = _executor(folder, settings, after).map_array(function, arguments)
        except FailedJobError as error:
            raise BadInput(f"Slurm refused the job; check the [slurm] settings. {error}") from None
        if settings.cluster == "local":  # submitit's local executor knows no dependencies.
            wait_while(lambda: not all(task.done() for task in submitted), 0.2)
            return []
        ids.append(submitted[0].job_id.partition("_")[0])
        write(folder / SUBMITTED, json.dumps(ids))
        return ids[-1:]

    after: list[str] = []
    while wave := list(iter(schedule.take, None)):
        # The next wave waits only for those of this one that teach.
        teachers = [job for job in wave if schedule.teaches(job)]
        others = [job for job in wave if not schedule.teaches(job)]
        teaching = submit(Task(), pack(teachers, settings.games_per_task), after)
        submit(Task(), pack(others, settings.games_per_task), after)
        after = teaching
        for job in wave:
            schedule.end(job)
    if publish is not None:
        submit(publish, [folder], list(ids))
    try:
        wait_while(lambda: queued(folder), 5)
    except KeyboardInterrupt:
        raise Unfinished(
            f"The jobs go on without this command: `socialrl status {folder}` follows them, "
            f"and `scancel {' '.join(ids)}` stops them."
        ) from None
    for leftover in [*(folder / "slurm").glob("*.pkl"), folder / SUBMITTED]:
        leftover.unlink(missing_ok=True)

"""Running jobs on this machine's cores."""

import os
import signal
import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from loky import BrokenProcessPool, ProcessPoolExecutor

from socialrl.errors import Unfinished
from socialrl.study.jobs import Job, perform
from socialrl.study.progress import Progress
from socialrl.study.schedule import Schedule

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def _serve(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and die with it however it dies."""

    def wait_for_parent() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


def run_here(schedule: Schedule, progress: Progress) -> None:
    """One after another in this process, where a debugger or a person can reach them."""
    while job := schedule.take():
        progress.begin(job)
        perform(job)
        progress.end(job)
        schedule.end(job)


def run_in_workers(schedule: Schedule, workers: int, progress: Progress) -> None:
    """Start each job once a worker is free and its teachers are trained."""
    theirs, ours = Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_serve, initargs=(theirs,), env=ONE_THREAD)
    running: dict[Future[None], Job] = {}
    try:
        while True:
            while len(running) < workers and (job := schedule.take()):
                progress.begin(job)
                running[pool.submit(perform, job)] = job
            if not running:
                break
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                future.result()
                schedule.end(running[future])
                progress.end(running.pop(future))
    except BrokenProcessPool:
        raise Unfinished(
            "A worker died, perhaps for lack of memory. "
            "The same command goes on from the last checkpoints."
        ) from None
    finally:
        ours.close()
        pool.shutdown(kill_workers=True)

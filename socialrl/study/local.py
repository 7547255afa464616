"""Running jobs on this machine's cores."""

import os
import signal
import threading
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from loky import BrokenProcessPool, ProcessPoolExecutor

from socialrl.errors import Unfinished
from socialrl.study.jobs import Job, perform
from socialrl.study.progress import Progress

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


def run_here(jobs: list[Job], progress: Progress) -> None:
    """One after another in this process, where a debugger or a person can reach them."""
    for job in jobs:
        progress.begin(job)
        perform(job)
        progress.end(job)


def run_in_workers(jobs: list[Job], workers: int, progress: Progress) -> None:
    """Start each job once a worker is free and its teachers are trained."""
    theirs, ours = Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        min(workers, len(jobs)), initializer=_serve, initargs=(theirs,), env=ONE_THREAD
    )
    waiting, unfinished = deque(jobs), {job.path for job in jobs}
    running: dict[Future[None], Job] = {}
    try:
        while waiting or running:
            job = next((job for job in waiting if unfinished.isdisjoint(job.needs)), None)
            if job is not None and len(running) < workers:
                waiting.remove(job)
                progress.begin(job)
                running[pool.submit(perform, job)] = job
                continue
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                future.result()
                unfinished.remove(running[future].path)
                progress.end(running.pop(future))
    except BrokenProcessPool:
        raise Unfinished(
            "A worker died, perhaps for lack of memory. "
            "The same command goes on from the last checkpoints."
        ) from None
    finally:
        ours.close()
        pool.shutdown(kill_workers=True)

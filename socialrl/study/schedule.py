"""The order of a study's jobs: each waits for its teachers, on this machine or on a cluster."""

import heapq
from graphlib import TopologicalSorter

from socialrl.study.jobs import Job


class Schedule:
    """Hands out jobs whose teachers have ended, first those with the most work waiting on them."""

    def __init__(self, jobs: list[Job]) -> None:
        """Each job comes after those that it needs."""
        self.jobs = jobs
        self.numbers = {job.path: number for number, job in enumerate(jobs)}
        needs = {
            number: [self.numbers[path] for path in job.needs if path in self.numbers]
            for number, job in enumerate(jobs)
        }
        self.waiting_on = [0.0] * len(jobs)  # The longest chain of work that follows each job.
        for number in reversed(needs):
            for needed in needs[number]:
                chain = jobs[number].seconds + self.waiting_on[number]
                self.waiting_on[needed] = max(self.waiting_on[needed], chain)
        self.order = TopologicalSorter(needs)
        self.order.prepare()
        self.ready: list[tuple[float, int]] = []

    def take(self) -> Job | None:
        for number in self.order.get_ready():
            work = self.jobs[number].seconds + self.waiting_on[number]
            heapq.heappush(self.ready, (-work, number))
        return self.jobs[heapq.heappop(self.ready)[1]] if self.ready else None

    def end(self, job: Job) -> None:
        self.order.done(self.numbers[job.path])

    def teaches(self, job: Job) -> bool:
        return self.waiting_on[self.numbers[job.path]] > 0

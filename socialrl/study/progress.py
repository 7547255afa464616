"""How far a study has come: a live bar on a terminal, plain lines anywhere else."""

import threading
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar

from socialrl.study.folder import games_played
from socialrl.study.jobs import Job

LINE_SECONDS = 15


def _console(quiet: bool) -> Console:
    return Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
    )


def say(text: str, quiet: bool) -> None:
    _console(quiet).print(text)


class Progress:
    def __init__(self, jobs: list[Job], quiet: bool) -> None:
        self.console = _console(quiet)
        self.jobs, self.total = len(jobs), sum(job.games for job in jobs)
        self.ended = self.ended_games = self.played = 0
        self.running: list[Job] = []
        self.first_seen: tuple[float, int] | None = None
        self.stop = threading.Event()
        self.painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        self.painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        self.painter.join()

    def begin(self, job: Job) -> None:
        self.running.append(job)

    def end(self, job: Job) -> None:
        self.running.remove(job)
        self.ended += 1
        self.ended_games += job.games

    def line(self) -> str:
        counted = self.ended_games + sum(games_played(job.path) for job in list(self.running))
        self.played = min(self.total, max(self.played, counted))
        text = f"{self.ended} of {self.jobs} runs, {self.played / self.total:.0%} of the games"
        if not self.played:
            return f"{text}, starting (the first time, this compiles)"
        # The clock starts with the first game seen, so compiling does not skew the estimate.
        began, before = self.first_seen = self.first_seen or (time.monotonic(), self.played)
        if self.played == before:
            return text
        left = (time.monotonic() - began) * (self.total - self.played) / (self.played - before)
        return f"{text}, about {timedelta(seconds=round(left))} left"

    def _paint(self) -> None:
        live = self.console.is_terminal or self.console.is_jupyter
        with Bar(
            BarColumn(), TextColumn("{task.description}"), console=self.console, disable=not live
        ) as bar:
            task, printed = bar.add_task("", total=self.total), -float("inf")
            while True:
                stopping, text = self.stop.is_set(), self.line()
                bar.update(task, description=text, completed=self.played)
                if not live and (stopping or time.monotonic() - printed > LINE_SECONDS):
                    self.console.print(text)
                    printed = time.monotonic()
                if stopping:
                    return
                self.stop.wait(0.5)

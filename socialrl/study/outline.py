"""The tables that describe a whole study, as they stand in its file."""

from typing import Annotated, Literal

from pydantic import Field

from socialrl.settings import Seed, Settings, Table
from socialrl.training.outline import Outline

MAX_RUNS = 50_000
Seeds = Annotated[int, Field(ge=1, le=MAX_RUNS)] | Annotated[tuple[Seed, ...], Field(min_length=1)]


class Statistics(Settings):
    """The tests behind comparisons.csv and the report."""

    test: Literal["welch", "student", "pooled", "paired"] = "welch"
    """The t-test. `paired` matches conditions by seed, and by seed and game."""
    adjust: Literal["bonferroni", "holm"] = "bonferroni"
    """The correction, over all pairs of conditions within one level and one sweep cell."""


class Slurm(Settings):
    """Used by `--on slurm`. These never change a result."""

    partition: str | None = None
    """The partition. Left out: the cluster's default."""
    minutes: int = Field(60, ge=2)
    """Each task's time limit. A task that reaches it is requeued and resumes."""
    memory_gb: float = Field(2, gt=0)
    """Each task's memory."""
    games_per_task: int = Field(1_000_000, ge=1)
    """Short runs share a task until it has about 20 s of work, or this many games."""
    options: dict[str, str | bool | int] = {}
    """Further `sbatch` options, such as `{ account = "lab", exclusive = true }`."""
    cluster: Literal["slurm", "local"] = "slurm"
    """`local` rehearses the submission on this machine, with submitit's local executor."""


class Condition(Outline):
    seeds: Seeds = 5
    """A count (seeds 0, 1, ...), or a list such as `[11, 12, 13]`."""
    generations: int | None = Field(None, ge=1, le=1000)
    """Learners that live one after another for each seed. A `parent` teacher links them."""


class StudyFile(Condition):
    description: str = ""
    """One line, for `socialrl list` and the report."""
    conditions: dict[str, Table] = {}
    """Named tables, each of which overrides any part of the study."""
    sweep: Table = {}
    """Dotted keys with lists of values. Every condition is crossed with every combination."""
    variants: dict[str, Table] = {}
    """Named tables of overrides, crossed with every condition like one more swept key."""
    files: dict[str, str] = {}
    """Teachers' files to read in place of those named. A results folder lists its copies here."""
    statistics: Statistics = Statistics()
    slurm: Slurm = Slurm()

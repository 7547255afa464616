"""The tables that describe a whole study, as they stand in its file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from socialrl.settings import Seed, Settings, Table
from socialrl.training.outline import Outline

MAX_RUNS = 50_000
Seeds = Annotated[int, Field(ge=1, le=MAX_RUNS)] | Annotated[tuple[Seed, ...], Field(min_length=1)]


Names = str | Annotated[tuple[str, ...], Field(min_length=1)]


class Statistics(Settings):
    """The tests behind comparisons.csv, anova.csv, the claims and the report."""

    outcome: str = "score"
    """The column of runs.csv that the finding, comparisons and factorial tests are about."""
    test: Literal["welch", "student", "pooled", "paired"] = "welch"
    """The t-test. `paired` matches conditions by seed, and by seed and game."""
    adjust: Literal["bonferroni", "holm"] = "bonferroni"
    """The correction, over the compared pairs of conditions within one level and one sweep cell."""
    control: str | None = None
    """Compare each condition with this one only."""
    planned: tuple[tuple[str, str], ...] = ()
    """Compare only these pairs of conditions, besides any with the control."""
    equivalence: float | None = Field(None, gt=0)
    """Also test whether two conditions differ by less than this, in the outcome's units."""
    anova: Literal["robust", "classical"] = "robust"
    """The factorial test. `classical` is R's Type III, and assumes equal SDs."""
    criterion: float | None = None
    """A test score. The games that each learner takes to reach it become `games_to_criterion`."""

    def pairwise(self) -> Table:
        """The arguments that choose the t-tests and their family."""
        family = {"control": self.control, "planned": self.planned or None}
        return {"test": self.test, "adjust": self.adjust} | family


class Claim(Settings):
    """A prediction, which gets a verdict. Its forms are in [claims.md](claims.md)."""

    claim: str
    """The prediction, in your words."""
    higher: Names | None = None
    """Each of these is above each of `lower`."""
    lower: Names | None = None
    """See `higher`."""
    margin: float | None = Field(None, gt=0)
    """With those two: `higher` is no more than this below `lower`."""
    times: float | None = Field(None, gt=0)
    """Or with those two: `higher` is at least this many times `lower`, such as 0.9 or 2."""
    than: Table | None = None
    """Or with those two: their gap is greater at `where` than at these other levels."""
    equivalent: tuple[str, str] | None = None
    """These two differ by less than `bound`."""
    bound: float | None = Field(None, gt=0)
    """See `equivalent`."""
    mean_of: Names | None = None
    """The mean of each of these lies within `between`."""
    between: tuple[float, float] | None = None
    """See `mean_of`."""
    effect: Names | None = None
    """A factor has an effect, or a list of factors interact."""
    measure: str | None = None
    """A column of runs.csv. Left out: the study's outcome."""
    by: str = "condition"
    """The factor whose levels it names: `condition`, `variant`, `generation` or a swept key."""
    where: Table = {}
    """Levels of the other factors. Left out: it must hold at each, in the last generation."""
    transfer: str | None = None
    """Take the measure from this transfer test, not from the final one."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        forms = [
            {"higher", "lower"},
            {"higher", "lower", "margin"},
            {"higher", "lower", "times"},
            {"higher", "lower", "than"},
            {"equivalent", "bound"},
            {"mean_of", "between"},
            {"effect"},
        ]
        given = {key for form in forms for key in form if getattr(self, key) is not None}
        if given not in forms:
            raise ValueError(
                "a claim needs `higher` and `lower` (and perhaps `margin`, `times` or `than`), "
                "`equivalent` and `bound`, `mean_of` and `between`, or `effect`, "
                f"and this has {sorted(given)}"
            )
        if self.between and self.between[0] > self.between[1]:
            raise ValueError("`between` should run from low to high")
        return self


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
    labels: Table = {}
    """The report's words for a factor or a measure, such as `condition = "expert share"`."""
    claims: list[Table] = Field([], max_length=1000)
    statistics: Statistics = Statistics()
    slurm: Slurm = Slurm()

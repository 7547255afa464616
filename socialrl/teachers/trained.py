"""Teachers that are trained learners: each comes from another run of the same study."""

from typing import Literal, NamedTuple

import numpy as np

from socialrl.compiled import Dice, part_like
from socialrl.learners.base import Policy, best
from socialrl.settings import Games, Reward, Seed, Table
from socialrl.teachers.base import Advises, Stage, Teacher, TeacherSettings


@part_like(Teacher)
class Expert(NamedTuple):
    policy: Policy
    q: np.ndarray

    def begin(self, seed: int, dice: Dice) -> int:
        self.policy.begin()
        return seed

    def watch(self, seen: np.ndarray) -> None:
        self.policy.evaluate(seen, self.q)

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        return best(self.q, dice), 1.0


class UpstreamSettings(TeacherSettings):
    """A teacher that comes from another run."""

    def identity(self) -> Table:
        """That run's identity stands for the rest, so a condition's name changes nothing."""
        return {"kind": "trained", "noise": self.noise}

    def build(self, stage: Stage) -> Advises:
        return Expert(stage.trained_policy(self), np.zeros(len(stage.spaces.actions), np.float32))


class PretrainedSettings(UpstreamSettings):
    """A learner that the study trains alone, and keeps with the results.

    Each world supplies defaults for these settings; the results' study.toml shows them.
    """

    kind: str = "pretrained"
    games: Games = 100_000
    """Its training games."""
    seed: Seed | None = None
    """Left out: each seed of the study has an expert of its own. A number pins one for all."""
    world: Table = {}
    """Changes to the world while it trains, such as easier rewards."""
    learner: Table = {}
    """Its learner. It inherits nothing from the study's, so changing that leaves it alone."""
    test: Table = {}
    """The tests by which its weights are chosen. They inherit nothing from the study's either."""
    aim: Reward | Literal["best"] = "best"
    """Keep the weights whose test came closest to this score."""

    def describe(self) -> str:
        whose = "one for each seed" if self.seed is None else f"seed {self.seed}, the same for all"
        kept = "was best" if self.aim == "best" else f"came closest to {self.aim:g}"
        return (
            f"an agent ({whose}) trained alone for {self.games:,} games, "
            f"and kept as it was when its test score {kept}"
        )


class ConditionSettings(UpstreamSettings):
    """The trained learner of another condition, with the same seed and swept values."""

    kind: str = "condition"
    condition: str
    """That condition's name. Of a chain of generations, the last one teaches."""

    def describe(self) -> str:
        return f"the trained learner of “{self.condition}” with the same seed"


class ParentSettings(UpstreamSettings):
    """The trained learner of the generation before, in a condition that has `generations`."""

    kind: str = "parent"
    founder: str | None = None
    """The teacher that stands in for it in the first generation. Left out: nobody does."""

    def needs(self) -> list[str]:
        return [] if self.founder is None else [self.founder]

    def describe(self) -> str:
        return "the trained learner of the generation before"

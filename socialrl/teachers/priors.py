"""A prior: a model fitted to demonstrations, from a file or from another teacher."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import numpy as np
from filelock import FileLock
from pydantic import Field, model_validator

from socialrl.errors import Damaged
from socialrl.settings import Probability, Settings
from socialrl.storage import digest, load_arrays, save_arrays
from socialrl.teachers.base import Advises, Stage, TeacherSettings
from socialrl.teachers.classifiers import NetworkPrior, TreePrior
from socialrl.teachers.demonstrations import Demonstrations, Examples
from socialrl.teachers.gaussian import GaussianPrior
from socialrl.worlds import WorldSettings

MAX_TURNS = 10_000_000


def _kept_network(folder: Path, examples: Examples, *recipe: int) -> NetworkPrior:
    """A fit takes seconds, so other conditions, resumed runs and the viewer read it from a file."""
    name = digest(examples.seen.tobytes() + examples.actions.tobytes() + str(recipe).encode())
    path = folder / "priors" / f"{name}.safetensors"
    with suppress(Damaged):
        return NetworkPrior.of(**load_arrays(path)[0])
    prior = NetworkPrior.fit(examples, *recipe)
    # If another worker saved the same fit meanwhile and is reading it, Windows refuses.
    with FileLock(path.with_name(".lock")), suppress(PermissionError):
        save_arrays(path, {"sizes": prior.sizes, "weights": prior.weights})
    return prior


class Classifier(Settings):
    model: Literal["network", "gaussian", "tree"] = "network"
    """What is fitted."""
    hidden: int = Field(50, ge=1, le=4096)
    """Network: units in each of its two hidden layers."""
    updates: int = Field(4000, ge=1, le=100_000)
    """Network: Adam updates, each on 256 examples."""
    bandwidth: float = Field(0.01, ge=1e-4, le=100)
    """Gaussian: the kernel's standard deviation, as a share of each feature's range."""
    max_examples: int = Field(20_000, ge=1, le=MAX_TURNS)
    """Gaussian: beyond this many examples, a random sample of this size is used."""
    leaf: int = Field(2, ge=1)
    """Tree: the fewest examples in a leaf."""
    advice: Literal["likeliest", "sampled"] = "likeliest"
    """The action that the model finds likeliest, as in the paper, or one drawn by its chances."""

    def fit(self, examples: Examples, stage: Stage) -> Advises:
        return self._model(examples, stage)._replace(samples=self.advice == "sampled")

    def _model(self, examples: Examples, stage: Stage) -> NetworkPrior | TreePrior | GaussianPrior:
        actions = len(stage.spaces.actions)
        if self.model == "network":
            return _kept_network(
                stage.folder, examples, actions, self.hidden, self.updates, stage.key
            )
        if self.model == "tree":
            return TreePrior.fit(examples, actions, self.leaf, stage.key)
        order = np.random.default_rng(stage.key).permutation(len(examples.actions))
        sample = Examples(*(column[order[: self.max_examples]] for column in examples))
        ranges = np.array([(f.high - f.low) or 1 for f in stage.spaces.features])
        scale = 1 / (np.sqrt(2) * self.bandwidth * ranges)
        return GaussianPrior.fit(sample, actions, scale.astype(np.float32))

    def describe(self) -> str:
        sampling = ", which drew its advice by its chances," if self.advice == "sampled" else ""
        return self._describe_model() + sampling

    def _describe_model(self) -> str:
        if self.model == "network":
            return f"a network (two layers of {self.hidden} units, {self.updates:,} updates)"
        if self.model == "tree":
            return f"a decision tree (at least {self.leaf} examples in a leaf)"
        return (
            f"a Gaussian-kernel model (bandwidth {self.bandwidth:g}, "
            f"up to {self.max_examples:,} examples)"
        )


class PriorSettings(Classifier, TeacherSettings):
    """A model fitted to demonstrations, which can then advise in any state."""

    kind: str = "prior"
    file: str | None = None
    """Demonstrations to fit, relative to the study file."""
    demonstrator: str | None = None
    """Or a teacher to record. Each seed gets its own recording, the same in every condition."""
    games: int = Field(20, ge=1, le=100_000)
    """Games that the demonstrator plays."""
    turns: int | None = Field(None, ge=1, le=MAX_TURNS)
    """Record exactly this many actions, however many games that takes."""
    explore: Probability = 0
    """The demonstrator's chance of a random action. In the platformer it defaults to 0.1."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.demonstrator is None):
            raise ValueError("a prior needs either a file or a demonstrator")
        return self

    def check(self, world: WorldSettings, folder: Path) -> None:
        if self.file is not None:
            Demonstrations.load(folder / self.file).require_fit(world, f"file: {self.file}")

    def needs(self) -> list[str]:
        return [] if self.demonstrator is None else [self.demonstrator]

    def demonstrations(self, stage: Stage) -> Demonstrations:
        if self.demonstrator is None:
            return Demonstrations.load(stage.folder / str(self.file))
        games = self.turns or self.games  # Every game has at least one turn.
        return stage.demonstrate(self.demonstrator, games, self.turns or MAX_TURNS, self.explore)

    def examples(self, stage: Stage) -> Examples:
        return Examples(*(column[: self.turns] for column in self.demonstrations(stage).examples()))

    def build(self, stage: Stage) -> Advises:
        return self.fit(self.examples(stage), stage)

    def describe(self) -> str:
        if self.demonstrator is None:
            first = f"the first {self.turns:,} actions of " if self.turns else ""
            return f"{super().describe()} fitted to {first}recorded games ({self.file})"
        amount = f"{self.turns:,} actions" if self.turns else f"{self.games:,} games"
        random = f" with {100 * self.explore:g}% random actions" if self.explore else ""
        return f"{super().describe()} fitted to {amount} of “{self.demonstrator}”{random}"

"""What every world offers, and how it describes itself to learners and teachers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from socialrl.settings import Settings, Table

PLAYING = 0  # The outcome of a turn after which the game goes on.
MAX_TURNS = 100_000


class Feature(NamedTuple):
    """One number in an observation."""

    name: str
    low: float
    high: float
    edges: tuple[float, ...] | None = None
    """Where a table cuts it into bins. None: six even bins. Empty: tables ignore it."""
    categorical: bool = False
    """Whole numbers, which a network gets one-hot and every tiling cuts at the same edges."""

    def cuts(self) -> tuple[float, ...]:
        if self.edges is not None:
            return self.edges
        if self.categorical:
            return tuple(np.arange(self.low, self.high) + 0.5)
        return tuple(np.linspace(self.low, self.high, 7)[1:-1])


class Map(NamedTuple):
    """A square picture centred on the player, with a mark at each (x, y) pair of features."""

    radius: int
    marks: tuple[tuple[str, str], ...]
    name: str = ""
    """What it shows. Weights carry over only between maps of one name."""


@dataclass(frozen=True)
class Spaces:
    """The shape of a world: all that another part may know about it."""

    features: tuple[Feature, ...]
    actions: tuple[str, ...]
    outcomes: tuple[str, ...]
    """The ways a game ends. `step` returns 1 for the first, 2 for the second, and so on."""
    max_turns: int
    max_reward: float = 1.0
    """The largest absolute reward of one turn, which DRoP's DCU update divides by."""
    score: Literal["turns", "reward"] = "reward"
    score_name: str = "total reward"
    inputs: tuple[str | Map, ...] = ()
    """What a network is shown. Empty: every feature."""
    situation: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Edges of the coarse table that holds DRoP's confidence beside a network."""
    setups: tuple[str, ...] = ()
    """Kinds of starting position; `reset` returns the index of the one it dealt."""
    neighbourhood: tuple[tuple[int, int], ...] = ()
    """The offsets that `observe_from` takes. Empty: the world has no neighbourhoods."""
    measures: tuple[str, ...] = ()
    """The numbers that `measure` gives for each game."""
    facts: tuple[str, ...] = ()
    """The numbers that `reveal` gives for each turn. No learner sees them."""

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def blank(self) -> np.ndarray:
        """Room for one observation."""
        return np.zeros(len(self.features), np.float32)


class Playable(Protocol):
    """What a world must write for itself."""

    def reset(self, seed: int) -> int:
        """Start the game that `seed` names; return the index of its setup (0 if all alike)."""
        raise NotImplementedError

    def step(self, action: int) -> tuple[float, int, bool]:
        """Play one turn: (reward, outcome, whether that is a true ending, not a time limit)."""
        raise NotImplementedError

    def observe(self, seen: np.ndarray) -> None:
        """Write the features that the player sees now into `seen`."""
        raise NotImplementedError


class World(Playable, Protocol):
    """The rules of a game. Subclass this, or write a NamedTuple `part_like(World)`."""

    def observe_from(self, dx: int, dy: int, seen: np.ndarray) -> bool:
        """`observe`, from a nearby position; False if the player could not be there."""
        return False

    def measure(self, values: np.ndarray) -> None:
        """Write the `measures` of the game that has just ended. NaN is one that does not apply."""
        return None

    def reveal(self, values: np.ndarray) -> None:
        """Write the `facts` of the world as it is now."""
        return None


class WorldSettings(Settings):
    kind: str

    study_defaults: ClassVar[Table] = {}
    """The study settings that suit this world, wherever a study file gives none."""
    expert_defaults: ClassVar[Table] = {}
    """Likewise for a `pretrained` teacher."""
    shapes_observations: ClassVar[tuple[str, ...]] = ("kind",)
    """The settings that demonstrations must share with a world to mean the same in it."""

    def spaces(self) -> Spaces:
        raise NotImplementedError

    def build(self) -> Playable:
        """A new `World`."""
        raise NotImplementedError

    def spaces_with(self, others: Sequence["WorldSettings"]) -> Spaces:
        """Its `spaces`, with room for any further features that those worlds have."""
        return self.spaces()

    def build_for(self, spaces: Spaces) -> Playable:
        """A new `World` whose observations fill what `spaces_with` gave."""
        return self.build()

    def libraries(self) -> list[str]:
        """The name and version of each further library that its games depend on."""
        return []

    def notes(self) -> list[str]:
        """Sentences about anything of the world that is left out or limited."""
        return []

    def describe(self) -> str:
        return f"the {self.kind} world{self.in_brackets()}"

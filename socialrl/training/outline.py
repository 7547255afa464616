"""The tables that describe one run, as they stand in a study file."""

from pydantic import Field

from socialrl.settings import Games, Probability, Settings, Table


class Testing(Settings):
    """Test games: the learner plays alone, greedily, and learns nothing from them."""

    every: Games = 1000
    """Training games between tests. There is always a test at the end."""
    games: int = Field(900, ge=1, le=1_000_000)
    """Games in each test."""
    final_games: int = Field(10_000, ge=1, le=1_000_000)
    """Games in the final test."""
    explore: Probability = 0
    """The chance of a random action, for worlds where a greedy player can get stuck in a loop."""
    world: Table = {}
    """Changes to the world for tests. In the bush world, `{ start_energy = 15 }`."""


class TransferTable(Settings):
    """A further test of the trained learner. Adding one to a finished study trains nothing."""

    world: Table = {}
    """Changes to the world of the final test, such as `{ wolves = 2 }`."""
    games: int | None = Field(None, ge=1, le=1_000_000)
    """Games in this test. Left out: as many as in the final test."""
    explore: Probability | None = None
    """The chance of a random action. Left out: as in the final test."""


class PhaseTable(Settings):
    """A stretch of training. Its tables are laid over the condition's, not the last phase's."""

    name: str | None = None
    """Its label in curves.csv. Left out: `phase 1`, `phase 2`, ..."""
    games: Games
    """Its training games."""
    world: Table = {}
    """Changes to the world. Tests follow them."""
    reliance: Table = {}
    """Changes to the reliance rule, or another rule."""
    learner: Table = {}
    """Changes to the learner's rates. Its weights, replay and optimiser carry on."""


class Outline(Settings):
    """What a study, or one of its conditions, may set."""

    games: Games = 200_000
    """Training games in a run. With phases, it is their sum."""
    snapshots: int = Field(5, ge=1, le=1000)
    """Evenly spaced points in training whose weights are kept."""
    world: Table = {}
    learner: Table = {}
    test: Table = {}
    teachers: Table = {"expert": {"kind": "pretrained"}}
    reliance: Table = {}
    phases: list[Table] = Field([], max_length=1000)
    transfer: dict[str, Table] = {}
    measures: dict[str, str] = {}
    """Measures of a test game, as `name = "module:function"`. Adding one trains nothing."""

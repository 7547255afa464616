"""The bush world's settings, and what follows from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl.errors import BadInput
from socialrl.settings import Probability, Reward, Settings, Table
from socialrl.worlds.base import MAX_TURNS, Playable, Spaces, WorldSettings
from socialrl.worlds.bushes import description, observation
from socialrl.worlds.bushes.building import build_world
from socialrl.worlds.bushes.foods import BUSH, INNER_WALL, WOLF, Energy, FoodSettings, check_name
from socialrl.worlds.bushes.grid import WALL, Cell
from socialrl.worlds.bushes.layout import WALL_MARK, tidy, with_file_read
from socialrl.worlds.bushes.measures import FACTS, measure_names
from socialrl.worlds.bushes.observation import Slots
from socialrl.worlds.bushes.places import FORAGER, Group, cells_by_mark, starts
from socialrl.worlds.bushes.rules import Bushes

BUSH_LETTER, WOLF_LETTER = "B", "W"
MOST_KINDS = 20


class BushRewards(Settings):
    eat: Reward = 1
    """For each bite of a bush."""
    survive: Reward = 50
    """For being alive after the last turn."""
    eaten: Reward = -50
    """For being caught."""
    starve: Reward = -50
    """For running out of energy."""


class BushSettings(WorldSettings):
    """A forager, bushes and wolves on a grid."""

    kind: str = "bushes"
    size: int = Field(10, ge=2, le=1000)
    """Cells along each side of the grid, unless there is a layout."""
    bushes: int = Field(2, ge=0, le=200)
    """Bushes in each game."""
    wolves: int = Field(1, ge=0, le=200)
    """Wolves in a game that has any."""
    wolf_chance: Probability = 0.5
    """The share of games with wolves."""
    hunting: Probability = 0.5
    """The chance that a wolf steps toward the forager on a turn."""
    sight: int = Field(4, ge=1, le=50)
    """How many cells the forager sees in each direction."""
    start_energy: Energy | tuple[Energy, Energy] = (15, 100)
    """The forager's energy at the start: a number, or a range to draw from."""
    max_energy: Energy = 100
    """The most energy the forager can hold; the rest of a bite is lost."""
    action_cost: int = Field(1, ge=0, le=1_000_000)
    """Energy spent on each turn."""
    bush_energy: Energy = 50
    """Energy in each bush at the start."""
    bite: Energy = 10
    """Energy that one bite moves from a bush to the forager."""
    bush_regrowth: int | None = Field(None, ge=0, le=MAX_TURNS)
    """Turns from a bush's last bite until it is full again. Left out or 0: never."""
    turns: int = Field(50, ge=1, le=MAX_TURNS)
    """Turns to survive."""
    rewards: BushRewards = BushRewards()
    foods: dict[str, FoodSettings] = {}
    """Further kinds of food, each a table `[world.foods.NAME]`."""
    layout: str | None = None
    """The grid as text, with its walls and where things start: see [worlds.md](worlds.md)."""
    layout_file: str | None = None
    """A text file beside the study, which is read into `layout`."""
    wall_slots: int | None = Field(None, ge=0, le=10_200)
    """Room in an observation for at least this many cells of inner wall; the layout's own always
    fit. Set it to 1 in a world with no walls, for a learner that will later play among them."""

    # Further foods and walls show in the names of the features, which are compared too.
    shapes_observations = ("kind", "bushes", "wolves", "sight", "max_energy")
    study_defaults: ClassVar[Table] = {"test": {"world": {"start_energy": 15}}}
    expert_defaults: ClassVar[Table] = {
        "games": 100_000,
        "world": {"rewards": {"eat": 0.3, "survive": 1, "eaten": -1, "starve": -1}},
        "learner": {
            "kind": "lstm-dqn",
            "learning_rate": 1e-3,
            "replay_games": 5000,
            "target_every": 500,
            "explore": {"start": 1.0, "end": 0.05, "games": 20_000},
        },
    }

    @classmethod
    def with_parts(cls, table: Table, base: Path, where: str) -> Table:
        if isinstance(foods := table.get("foods"), dict):
            for name, food in foods.items():  # One by one, so that a message names the food.
                FoodSettings.parse(food, f"{where}.foods.{name}")
        complete = with_file_read(table, base, where)
        if complete.get("layout") != table.get("layout"):
            try:
                cls.parse(complete, where)
            except BadInput as error:
                in_file = f"{where}.layout_file: {base / table['layout_file']}"
                raise BadInput(str(error).replace(f"{where}: layout", in_file, 1)) from None
        return complete

    @model_validator(mode="before")
    @classmethod
    def _follow_layout(cls, table: Any) -> Any:
        """Tidy the layout, and take from it any count that is left out."""
        if not isinstance(table, dict):
            return table
        table = with_file_read(table, Path(), "world")
        if table.get("layout") is None:
            return table
        layout = table["layout"] = tidy(table["layout"])

        def count_drawn(key: str, letter: str) -> Table:
            all_fixed = letter.upper() in layout and letter.lower() not in layout
            return {key: layout.count(letter.upper())} if all_fixed else {}

        if isinstance(foods := table.get("foods"), dict):
            table["foods"] = dict(foods)
            for name, food in foods.items():
                if isinstance(food, dict):
                    letter = str(food.get("letter") or name)[:1]
                    table["foods"][name] = count_drawn("count", letter) | food
        return count_drawn("bushes", BUSH_LETTER) | count_drawn("wolves", WOLF_LETTER) | table

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(self.foods) > MOST_KINDS:
            raise ValueError(f"foods has {len(self.foods)} kinds; the most is {MOST_KINDS}")
        for name in self.foods:
            check_name(name)
        groups = self.groups()
        if self.layout:
            starts(self.layout, groups)
        elif sum(group.number for group in groups) > self.size**2:
            _, wolves, *foods = (f"{group.key} = {group.number}" for group in groups)
            raise ValueError(
                f"size = {self.size} has no room for the forager, {', '.join(foods)} and {wolves}"
            )
        if not self.start_range[0] <= self.start_range[1] <= self.max_energy:
            raise ValueError(
                f"start_energy = {self.start_energy} should run from low to high "
                f"and stay within max_energy = {self.max_energy}"
            )
        return self

    @property
    def start_range(self) -> tuple[int, int]:
        start = self.start_energy
        return (start, start) if isinstance(start, int) else start

    @property
    def shape(self) -> tuple[int, int]:
        """The grid's width and height."""
        if not self.layout:
            return self.size, self.size
        rows = self.layout.splitlines()
        return len(rows[0]), len(rows)

    @property
    def food_names(self) -> list[str]:
        """The bush, then the rest by name: the order of a file's tables changes no number."""
        return [BUSH, *sorted(self.foods)]

    def all_foods(self) -> dict[str, FoodSettings]:
        """Every kind in the order of `food_names`, with its reward and letter filled in."""
        usual = self.rewards.eat
        bush = FoodSettings(
            count=self.bushes,
            energy=self.bush_energy,
            bite=self.bite,
            reward=usual,
            regrowth=self.bush_regrowth or 0,
            letter=BUSH_LETTER,
        )
        kinds = {BUSH: bush}
        for name, food in sorted(self.foods.items()):
            implied = {"reward": -usual if food.poisonous else usual, "letter": name[0]}
            kinds[name] = food.model_copy(update=implied | food.dump())
        return kinds

    def groups(self) -> list[Group]:
        """All that is placed at the start: the forager, the wolves, then each kind of food."""
        groups = [FORAGER, Group("a wolf", WOLF_LETTER, self.wolves, "wolves")]
        for name, food in self.all_foods().items():
            key = "bushes" if name == BUSH else f"foods.{name}.count"
            groups.append(Group(name, str(food.letter).upper(), food.count, key, is_food=True))
        return groups

    def wall_cells(self) -> list[Cell]:
        """The (x, y) of each cell of inner wall."""
        return cells_by_mark(self.layout or "").get(WALL_MARK, [])

    def ground(self) -> np.ndarray:
        """OPEN or WALL at each [y, x]. Empty if there are no inner walls."""
        walls = self.wall_cells()
        ground = np.zeros(self.shape[::-1] if walls else (0, 0), np.int8)
        for x, y in walls:
            ground[y, x] = WALL
        return ground

    def slots(self) -> Slots:
        counts = {BUSH: self.bushes, WOLF: self.wolves}
        # One slot even for a count of 0, so that a table too is the same shape either way.
        counts |= {name: max(1, food.count) for name, food in sorted(self.foods.items())}
        ground = self.ground()
        needed = observation.most_walls_in_sight(ground, self.sight) if ground.size else 0
        if walls := max(needed, self.wall_slots or 0):
            counts[INNER_WALL] = walls
        return Slots(counts)

    def spaces(self) -> Spaces:
        sight, slots = self.sight, self.slots()
        rewards = [*self.rewards.dump().values(), *(f.reward or 0 for f in self.foods.values())]
        distances = tuple(sorted({1.5, 2.5, min(4.5, 2 * sight + 0.5), 2 * sight + 0.5}))
        return Spaces(
            features=observation.features(slots, sight),
            actions=("up", "down", "left", "right", "eat"),
            outcomes=("survived", "eaten", "starved"),
            max_turns=self.turns,
            max_reward=max(map(abs, rewards)),
            score="turns",
            score_name="turns survived",
            inputs=observation.network_inputs(slots, sight),
            situation={
                "food distance": distances,
                "wolf distance": distances,
                "hunger": (0.5, 0.75, 0.9),
            },
            setups=("no wolf", "wolf"),
            neighbourhood=tuple((dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)),
            measures=measure_names(self.food_names),
            facts=FACTS,
        )

    def spaces_with(self, others: Sequence[WorldSettings]) -> Spaces:
        most: dict[str, int] = {}
        for world in (self, *others):
            if isinstance(world, BushSettings):
                for thing, count in world.slots().counts.items():
                    most[thing] = max(count, most.get(thing, 0))
        roomy: Table = {
            "bushes": most.pop(BUSH),
            "wolves": most.pop(WOLF),
            "wall_slots": most.pop(INNER_WALL, None),
        }
        roomy["foods"] = {
            name: self.foods.get(name, FoodSettings()).model_copy(update={"count": count})
            for name, count in most.items()
        }
        return self.model_copy(update=roomy).spaces()

    def scene(self, spaces: Spaces, thing: str, dx: int, dy: int, hunger: float) -> np.ndarray:
        """The observation, in open ground, of only a "wolf" or a named food at this offset."""
        return observation.lone_sighting(spaces, self.sight, thing, dx, dy, hunger)

    def build(self) -> Bushes:
        return build_world(self, self.slots())

    def build_for(self, spaces: Spaces) -> Playable:
        is_own_size = spaces.names == self.spaces().names
        return self.build() if is_own_size else build_world(self, Slots.of(spaces))

    def dump(self) -> Table:
        return {key: value for key, value in super().dump().items() if value != {}}

    def describe(self) -> str:
        return description.describe(self)

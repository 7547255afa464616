"""The settings of one kind of food."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from socialrl.settings import Reward, Settings
from socialrl.worlds.base import MAX_TURNS

BUSH, WOLF, INNER_WALL = "bush", "wolf", "wall"  # As they are named in features.

Energy = Annotated[int, Field(ge=1, le=1_000_000)]
Look = Literal["plum", "pumpkin", "corn", "flower", "mushroom", "nut", "bush"]


class FoodSettings(Settings):
    """A further kind of food. Once emptied, it no longer blocks the way."""

    count: int = Field(1, ge=0, le=200)
    """How many are in each game. At 0 a network still has a map for this kind."""
    energy: Energy = 50
    """Energy in each at the start."""
    bite: Energy = 10
    """Energy that one bite takes from it and gives to the forager."""
    poisonous: bool = False
    """Whether a bite costs the forager that energy instead."""
    reward: Reward | None = None
    """For each bite. Left out: the world's `rewards.eat`, or minus that if it is poisonous."""
    tries: int = Field(1, ge=1, le=1000)
    """The `eat`s in a row that each bite takes. Those before the last give and pay nothing."""
    regrowth: int = Field(0, ge=0, le=MAX_TURNS)
    """Turns from its last bite until it is full again. 0: never."""
    look: Look | None = None
    """Its picture: plum, pumpkin, corn, flower, mushroom, nut or bush. Left out: an unused one."""
    letter: str | None = None
    """Its letter in a layout. Left out: the first of its name."""

    @field_validator("letter")
    @classmethod
    def _is_one_letter(cls, letter: str | None) -> str | None:
        if letter is not None and not re.fullmatch("[A-Za-z]", letter):
            raise ValueError("it should be one letter from A to Z")
        return letter


def check_name(name: str) -> None:
    """A food's name becomes part of the names of features, columns and dotted keys."""
    if name == BUSH:
        raise ValueError(
            "foods.bush is the familiar kind, which is set by bushes, bush_energy, bite, "
            "bush_regrowth and rewards.eat. Give a further kind another name"
        )
    if name in (WOLF, INNER_WALL):
        raise ValueError(f"foods.{name} has the name of something else in the world. Pick another")
    if not re.fullmatch(r"[^\W\d_]([\w -]*\w)?", name):
        raise ValueError(
            f"the name of foods.{name!r} should start with a letter, "
            "and hold only letters, digits, spaces, - and _"
        )


def looks(foods: Mapping[str, FoodSettings]) -> dict[str, str]:
    """Each kind's picture. Kinds that name none get different ones, while there are enough."""
    known = get_args(Look)
    chosen: dict[str, str] = {name: name for name in foods if name in known}
    chosen |= {name: food.look for name, food in foods.items() if food.look}
    for name, food in foods.items():
        fitting = "mushroom" if food.poisonous else "nut" if food.tries > 1 else known[0]
        taken = list(chosen.values())
        chosen.setdefault(name, min((fitting, *known), key=taken.count))
    return chosen

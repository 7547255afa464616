"""The bush world in words, for the methods paragraph."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from socialrl.worlds.bushes.foods import FoodSettings
    from socialrl.worlds.bushes.settings import BushSettings


def _grid(world: "BushSettings") -> str:
    width, height = world.shape
    grid = f"a foraging task on a grid {width} cells wide and {height} high"
    if world.layout:
        grid += f", whose rows were “{' / '.join(world.layout.splitlines())}”"
        grid += (
            " (# is a wall, a capital a fixed starting place, and a small letter a possible one)"
        )
    if world.wall_slots is not None:
        grid += f", with room in an observation for {world.wall_slots} of its inner walls"
    return f"{grid}. A game lasted at most {world.turns} turns"


def _forager(world: "BushSettings") -> str:
    least, most = world.start_range
    start = f"{least}" if least == most else f"{least} to {most}"
    return (
        f"The forager saw to a distance of {world.sight}, could hold {world.max_energy} units of "
        f"energy, and spent {world.action_cost} on each turn, in which it moved one cell or "
        "tried to eat. "
        f"The forager began with an energy of {start}"
    )


def _further_food(name: str, food: "FoodSettings") -> str:
    effect = "cost the forager" if food.poisonous else "gave"
    text = (
        f"There was also the food “{name}”: {food.count} in each game, with {food.energy} units "
        f"of energy, of which a bite {effect} {food.bite}"
    )
    if food.reward is not None:
        text += f" and earned a reward of {food.reward:.12g}"
    if food.tries > 1:
        text += f"; each bite took {food.tries} tries in a row"
    if food.regrowth:
        text += f"; it was full again {food.regrowth} turns after its last bite"
    if food.look:
        text += f"; it was drawn as a {food.look}"
    return text + (f"; its letter in the layout was {food.letter}" if food.letter else "")


def _foods(world: "BushSettings") -> list[str]:
    bushes = "There was 1 bush," if world.bushes == 1 else f"There were {world.bushes} bushes, each"
    bushes += f" with {world.bush_energy} units of energy, of which a bite gave {world.bite}"
    if world.bush_regrowth:
        bushes += f"; an empty bush was full again after {world.bush_regrowth} turns"
    further = (_further_food(name, food) for name, food in world.foods.items())
    return [bushes, *further]


def _wolves(world: "BushSettings") -> str:
    if not world.wolves or not world.wolf_chance:
        return "There was no wolf"
    wolves = "a wolf" if world.wolves == 1 else f"each of {world.wolves} wolves"
    return (
        f"In {100 * world.wolf_chance:.12g}% of games, {wolves} stepped toward the forager on "
        f"{100 * world.hunting:.12g}% of turns"
    )


def _rewards(world: "BushSettings") -> str:
    rewards = world.rewards
    return (
        f"The rewards were {rewards.eat:.12g} for a bite, {rewards.survive:.12g} for surviving, "
        f"{rewards.eaten:.12g} for being eaten and {rewards.starve:.12g} for starving"
    )


def describe(world: "BushSettings") -> str:
    """Follows the words "training took place in"."""
    sentences = [_grid(world), _forager(world), *_foods(world), _wolves(world), _rewards(world)]
    return ". ".join(sentences)

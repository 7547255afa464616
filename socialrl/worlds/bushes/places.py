"""Where a layout lets each thing start, and whether all of them fit."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from socialrl.worlds.bushes.grid import DX, DY, Cell
from socialrl.worlds.bushes.layout import ANY_FOOD, GROUND, WALL_MARK, at


class Group(NamedTuple):
    """The forager, the wolves, or one kind of food."""

    name: str
    letter: str  # The capital, which fixes a place. The small letter offers one.
    number: int
    key: str = ""  # The setting that holds `number`.
    is_food: bool = False


FORAGER = Group("the forager", "F", 1)


def cells_by_mark(layout: str) -> dict[str, list[Cell]]:
    cells: dict[str, list[Cell]] = {}
    for y, row in enumerate(layout.splitlines()):
        for x, mark in enumerate(row):
            cells.setdefault(mark, []).append((x, y))
    return cells


def starts(layout: str, groups: Sequence[Group]) -> list[list[list[Cell]]]:
    """For each member of each group, the cells from which its place is drawn."""
    cells = cells_by_mark(layout)
    _check_letters(cells, groups)
    cells[GROUND] = _reachable_ground(cells)
    taken: Counter[str] = Counter()
    result = []
    for group in groups:
        fixed = cells.get(group.letter, []) if group.number else []
        if len(fixed) > group.number:
            raise ValueError(f"{at(fixed[group.number])}: {_too_many(group, len(fixed))}")
        preferred = [group.letter.lower(), ANY_FOOD] if group.is_food else [group.letter.lower()]
        mark = next((mark for mark in preferred if mark in cells), GROUND)
        drawn = group.number - len(fixed)
        taken[mark] += drawn
        if taken[mark] > len(cells[mark]):
            raise ValueError(_no_room(group, mark, cells[mark], taken[mark]))
        result.append([[cell] for cell in fixed] + [cells[mark]] * drawn)
    return result


def _check_letters(cells: dict[str, list[Cell]], groups: Sequence[Group]) -> None:
    for mark, (first, *_) in cells.items():
        if mark in (GROUND, WALL_MARK, ANY_FOOD):
            continue
        owners = [group.name for group in groups if mark in (group.letter, group.letter.lower())]
        if len(owners) > 1:
            raise ValueError(
                f"{at(first)}: {mark!r} could be {' or '.join(owners)}. "
                "Give a food a `letter` of its own"
            )
        if not owners:
            letters = ", ".join(f"{group.letter} ({group.name})" for group in groups)
            raise ValueError(
                f"{at(first)}: unknown letter {mark!r}. Use {GROUND} (open ground), {WALL_MARK} "
                f"(wall), {ANY_FOOD} (any food), {letters}, or those letters in lower case"
            )


def _reachable_ground(cells: dict[str, list[Cell]]) -> list[Cell]:
    """The plain ground that the forager can walk to, so that nothing is dealt out of its reach."""
    ground = cells.get(GROUND, [])
    own = cells.get(FORAGER.letter) or cells.get(FORAGER.letter.lower())
    unreached = {cell for mark in cells if mark != WALL_MARK for cell in cells[mark]}
    frontier = list(own or ground[:1])
    unreached -= set(frontier)
    for x, y in frontier:  # The list grows as it is read.
        neighbours = unreached & {(x + dx, y + dy) for dx, dy in zip(DX, DY, strict=True)}
        unreached -= neighbours
        frontier += neighbours
    cut_off = [cell for cell in ground if cell in unreached]
    if cut_off and not own:
        raise ValueError(
            f"{at(cut_off[0])}: walls part this cell from row {ground[0][1] + 1}, column "
            f"{ground[0][0] + 1}. Open a gap, or mark where the forager starts with F or f"
        )
    return [cell for cell in ground if cell not in unreached]


def _too_many(group: Group, drawn: int) -> str:
    if group == FORAGER:
        return "a second forager. Keep one F, or write f in each cell where it may start"
    return (
        f"{group.letter} is drawn {drawn} times, but {group.key} = {group.number}. Set that to "
        f"{drawn}, or write {group.letter.lower()} in the cells to draw places from"
    )


def _no_room(group: Group, mark: str, cells: list[Cell], needed: int) -> str:
    who = f"{group.key} = {group.number}" if group.key else group.name
    return (
        f"{at(cells[-1]) if cells else 'layout'}: no room for {who}. The cells marked {mark!r} "
        f"must hold {needed}, and the number that can be used is {len(cells)}"
    )

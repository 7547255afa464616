"""A map of the world that a player draws for itself, from nothing but its observations."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, inline, kernel, part
from socialrl.worlds.bushes.foods import INNER_WALL
from socialrl.worlds.bushes.grid import DX, DY, EAT, OPEN, WALL, Cell
from socialrl.worlds.bushes.observation import WALL_X, WALL_Y, Slots
from socialrl.worlds.bushes.rules import FAMILIAR

# What else a remembered cell may hold. Food of kind k is FOOD + k.
UNKNOWN, EMPTIED_BUSH, FOOD = range(WALL + 1, WALL + 4)
ROAMING = 24  # How far from its start a player can go before it begins a new map.


class Position(Record):
    x: int
    y: int


@part
class Memory(NamedTuple):
    sight: int
    width: int
    height: int
    marks: np.ndarray  # Rows of (what a cell holds, start, stop): its offsets in an observation.
    window: np.ndarray  # What is in sight now.
    cells: np.ndarray
    here: Position

    @classmethod
    def new(cls, slots: Slots, sight: int, shape: Cell) -> "Memory":
        marks = [(FOOD + kind, *slots.span(name)) for kind, name in enumerate(slots.foods)]
        marks.append((WALL, *slots.span(INNER_WALL)))
        window = np.zeros((2 * sight + 1,) * 2, np.int8)
        cells = np.zeros((2 * (ROAMING + sight) + 3,) * 2, np.int8)
        memory = cls(sight, *shape, np.array(marks), window, cells, Position())
        memory.forget()
        return memory

    @kernel
    def forget(self) -> None:
        for y in range(len(self.cells)):
            for x in range(len(self.cells)):
                self.cells[y, x] = UNKNOWN
        self.here.x = self.here.y = len(self.cells) // 2

    @kernel
    def update(self, seen: np.ndarray, expected: int) -> None:
        """Add an observation. `expected` is the action that probably led to it."""
        self.read(seen)
        here, middle = self.here, len(self.cells) // 2
        here.x, here.y = self.after(self.likeliest_action(expected))
        if max(abs(here.x - middle), abs(here.y - middle)) > ROAMING:
            self.forget()
        for row in range(len(self.window)):
            for column in range(len(self.window)):
                x, y = here.x - self.sight + column, here.y - self.sight + row
                was_bush = self.cells[y, x] == FOOD + FAMILIAR or self.cells[y, x] == EMPTIED_BUSH
                now = self.window[row, column]
                self.cells[y, x] = EMPTIED_BUSH if was_bush and now == OPEN else now
        self.cells[here.y, here.x] = OPEN

    def after(self, action: int) -> tuple[int, int]:
        if action == EAT:
            return self.here.x, self.here.y
        return self.here.x + DX[action], self.here.y + DY[action]

    def read(self, seen: np.ndarray) -> None:
        sight = self.sight
        left, right = _between_walls(int(seen[WALL_X]), self.width, sight)
        top, bottom = _between_walls(int(seen[WALL_Y]), self.height, sight)
        for dy in range(-sight, sight + 1):
            for dx in range(-sight, sight + 1):
                inside = left <= dx <= right and top <= dy <= bottom
                self.window[dy + sight, dx + sight] = OPEN if inside else WALL
        for row in range(len(self.marks)):
            for slot in range(self.marks[row, 1], self.marks[row, 2], 2):
                dx, dy = int(seen[slot]), int(seen[slot + 1])
                if dx <= sight:
                    self.window[dy + sight, dx + sight] = self.marks[row, 0]

    def likeliest_action(self, expected: int) -> int:
        """Somebody else may have chosen it, so it is told by how the view has moved."""
        likeliest, fewest = expected, self.surprises(expected)
        for action in range(EAT, -1, -1):
            if fewest == 0:
                break
            count = self.surprises(action)
            if count < fewest:
                likeliest, fewest = action, count
        return likeliest

    def surprises(self, action: int) -> int:
        """How many cells in sight would contradict the map, had this action been taken."""
        x, y = self.after(action)
        count = 0
        for row in range(len(self.window)):
            for column in range(len(self.window)):
                now = self.window[row, column]
                then = self.cells[y - self.sight + row, x - self.sight + column]
                then = OPEN if then == EMPTIED_BUSH else then
                count += then != UNKNOWN and then != now
        return count

    def food_beside(self, x: int, y: int) -> int:
        """The kind that an `eat` in this cell would bite, or -1."""
        first = -1
        for move in range(4):
            kind = self.cells[y + DY[move], x + DX[move]] - FOOD
            if kind >= 0 and (first < 0 or kind < first):
                first = kind
        return first

    def borders_unknown(self, x: int, y: int) -> bool:
        found = False
        for move in range(4):
            found |= self.cells[y + DY[move], x + DX[move]] == UNKNOWN
        return found


@inline
def _between_walls(wall: int, length: int, sight: int) -> tuple[int, int]:
    """The least and greatest offsets on the grid, from that of the nearer outer wall."""
    if wall == 0:
        return -sight, sight
    return (wall + 1, wall + length) if wall < 0 else (wall - length, wall - 1)

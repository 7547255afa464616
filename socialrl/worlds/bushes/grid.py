"""Moves on a grid, and the shortest ways across one. Grids are indexed [y, x]."""

from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Record, kernel, part

UP, DOWN, LEFT, RIGHT, EAT = range(5)
DX = (0, 0, -1, 1)
DY = (-1, 1, 0, 0)
OPEN, WALL = 0, 1  # What a cell holds. Only OPEN ones can be crossed.
UNREACHED = 1_000_000

Cell = tuple[int, int]


def is_toward(dx: Any, dy: Any, move: Any) -> Any:
    """Whether a move from this offset leads nearer to the origin. All three may be arrays."""
    return abs(dx + np.take(DX, move)) + abs(dy + np.take(DY, move)) < abs(dx) + abs(dy)


class Search(Record):
    cells: int  # How many it reached.


@part
class Paths(NamedTuple):
    """A breadth-first search."""

    steps: np.ndarray  # To each cell from where the search began, or UNREACHED.
    reached: np.ndarray  # (x, y) of each cell that it reached, nearest first.
    search: Search

    @classmethod
    def over(cls, ground: np.ndarray) -> "Paths":
        steps = np.full(ground.shape, UNREACHED, np.int32)
        return cls(steps, np.zeros((ground.size, 2), np.int32), Search())

    @kernel
    def spread(self, ground: np.ndarray, x: int, y: int, goal_x: int, goal_y: int) -> None:
        """Count the steps from (x, y) to each cell, stopping just beyond the goal."""
        steps, reached = self.steps, self.reached
        height, width = ground.shape
        for index in range(self.search.cells):
            steps[reached[index, 1], reached[index, 0]] = UNREACHED
        steps[y, x] = 0
        reached[0, 0], reached[0, 1] = x, y
        done, cells, limit = 0, 1, UNREACHED
        while done < cells:
            from_x, from_y = reached[done, 0], reached[done, 1]
            done += 1
            if from_x == goal_x and from_y == goal_y:
                limit = steps[from_y, from_x]
            if steps[from_y, from_x] > limit:
                break
            for move in range(4):
                to_x, to_y = from_x + DX[move], from_y + DY[move]
                on_grid = 0 <= to_x < width and 0 <= to_y < height
                if on_grid and ground[to_y, to_x] == OPEN and steps[to_y, to_x] == UNREACHED:
                    steps[to_y, to_x] = steps[from_y, from_x] + 1
                    reached[cells, 0], reached[cells, 1] = to_x, to_y
                    cells += 1
        self.search.cells = cells

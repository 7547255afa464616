"""Check that platformer levels can be finished: python benchmarks/levels.py [LEVELS]"""

import sys
from typing import Any

import numpy as np
from numba import njit

from socialrl.worlds.platformer import PlatformerSettings
from socialrl.worlds.platformer.levels import LEVELS
from socialrl.worlds.platformer.rules import WON


@njit
def attempts_needed(world: Any, level: int) -> int:
    """Run right with random jumps, enemies and all, until a game is won; 0 if none is."""
    np.random.seed(level)
    for attempt in range(1, 100_001):
        world.reset(level + attempt * LEVELS)  # The same level, at a size drawn afresh.
        outcome, jumping = 0, False
        while not outcome:
            jumping = np.random.random() < (0.9 if jumping else 0.3)
            outcome = world.step(8 + 3 * jumping)[1]
        if outcome == WON:
            return attempt
    return 0


if __name__ == "__main__":
    world, count = PlatformerSettings().build(), int(sys.argv[1]) if sys.argv[1:] else 100_000
    attempts = np.array([attempts_needed(world, level) for level in range(count)])
    print(
        f"{np.count_nonzero(attempts):,} of {count:,} levels finished, "
        f"in at most {attempts.max()} attempts"
    )

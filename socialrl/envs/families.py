"""What Minigrid and POPGym know about their environments but do not declare to Gymnasium."""

from typing import Any

import gymnasium
import numpy as np

PACKAGES = ("minigrid", "popgym")


def _descends_from(env: Any, package: str, name: str) -> bool:
    """`isinstance`, without importing a package that may not be installed."""
    return any(
        cls.__name__ == name and cls.__module__.startswith(f"{package}.")
        for cls in type(env.unwrapped).__mro__
    )


def is_stock(env: Any) -> bool:
    """Whether it and its wrappers come unchanged from packages that we have tried in full."""
    package = type(env).__module__.partition(".")[0]
    if package not in ("gymnasium", *PACKAGES):
        return False
    return not isinstance(env, gymnasium.Wrapper) or is_stock(env.env)


def largest_codes(env: Any, space: Any) -> np.ndarray | None:
    """The true upper bounds, if this space is a Minigrid image: it declares 255 for each."""
    if not _descends_from(env, "minigrid", "MiniGridEnv") or space.dtype != np.uint8:
        return None
    from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX

    game = env.unwrapped
    if space.shape == (game.width, game.height, 3):
        states = 4  # A view of the whole grid shows which way the agent faces.
    elif space.shape == (game.agent_view_size, game.agent_view_size, 3):
        states = len(STATE_TO_IDX)
    else:
        return None
    sizes = np.array([len(OBJECT_TO_IDX), len(COLOR_TO_IDX), states])
    return np.broadcast_to(sizes - 1, space.shape)


def known_limit(env: Any) -> int | None:
    """The most turns that a game can last. `env` must have been reset."""
    game = env.unwrapped
    if not is_stock(game):
        return None
    if _descends_from(env, "minigrid", "LevelGen") and not game.fixed_max_steps:
        # BabyAI allows time for each trip that this game's mission needs.
        errands = 4 if "seq" in game.instr_kinds else 2 if "and" in game.instr_kinds else 1
        trips = errands * (2 if "putnext" in game.action_kinds else 1)
        return int(trips * game.room_size**2 * game.num_rows * game.num_cols)
    if _descends_from(env, "minigrid", "MiniGridEnv"):
        return int(game.max_steps)
    if type(game).__module__.startswith("popgym."):
        for name in ("max_episode_length", "episode_length"):
            if hasattr(game, name):
                return int(getattr(game, name)) + 1  # Some count their turns from 0.
        if hasattr(game, "deck"):
            return int(game.deck.num_cards)
    return None

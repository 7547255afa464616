"""A Gymnasium action space as a numbered list."""

import math
from itertools import product
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

MAX_COMBINATIONS = 1024


def list_actions(space: Any) -> list[Any]:
    """Every action, in a fixed order. An action of several parts is one of their combinations."""
    if isinstance(space, Discrete):
        return list(range(int(space.start), int(space.start + space.n)))
    if isinstance(space, MultiBinary):
        choices = _combine(space, [range(2)] * math.prod(space.shape))
    elif isinstance(space, MultiDiscrete):
        ends = zip(space.start.flat, space.nvec.flat, strict=True)
        choices = _combine(space, [range(int(start), int(start) + int(n)) for start, n in ends])
    elif isinstance(space, Tuple):
        return _combine(space, [list_actions(part) for part in space.spaces])
    elif isinstance(space, Dict):
        choices = _combine(space, [list_actions(part) for part in space.spaces.values()])
        return [dict(zip(space.spaces, choice, strict=True)) for choice in choices]
    else:
        raise ValueError(f"it has actions {space}, and only discrete ones work")
    return [np.array(choice, space.dtype).reshape(space.shape) for choice in choices]


def _combine(space: Any, parts: list[Any]) -> list[Any]:
    if (count := math.prod(map(len, parts))) > MAX_COMBINATIONS:
        raise ValueError(
            f"its actions {space} make {count:,} combinations, "
            f"and the limit is {MAX_COMBINATIONS:,}"
        )
    return list(product(*parts))


def action_name(action: Any) -> str:
    """The numbers that an action is made of, such as "2,5"."""
    if isinstance(action, dict):
        action = tuple(action.values())
    if isinstance(action, tuple):
        return ",".join(map(action_name, action))
    return ",".join(f"{number:.15g}" for number in np.ravel(action).tolist())


def action_names(space: Any) -> tuple[str, ...]:
    if isinstance(space, Discrete):
        return tuple(map(str, range(space.n)))
    return tuple(map(action_name, list_actions(space)))

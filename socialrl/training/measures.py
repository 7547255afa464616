"""A user's own measures: each is a function from a game's turns to a number."""

from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from socialrl import plugins
from socialrl.errors import BadInput
from socialrl.labels import is_formula
from socialrl.worlds import Spaces

if TYPE_CHECKING:
    import pandas as pd

RUN_MEASURES = (
    *("score", "helped_score", "untrained_score", "random_score", "curve_area", "jumpstart"),
    *("early_reward", "total_reward", "final_reward", "converged_reliance"),
    *("turns", "teacher_turns", "teacher_games"),
    *("agreement", "overestimation", "largest_q", "possible_return"),
)
IN_WORLDS_UNITS = (  # Of its score or its rewards, which another world's cannot be set against.
    *("score", "helped_score", "untrained_score", "random_score", "curve_area", "jumpstart"),
    *("early_reward", "total_reward", "final_reward", "teacher_score", "demonstration_score"),
    *("overestimation", "largest_q", "possible_return"),
)
COLUMNS = (
    *("condition", "variant", "generation", "seed", "phase", "transfer", "run", "status"),
    *("failure", "game", "games", "outcome", "setup", "reliance", "training_score"),
    *("games_to_criterion", *RUN_MEASURES),
)


def require_usable(name: str, reference: str, spaces: Spaces, base: Path) -> None:
    where = f"measures.{name}"
    if name in (*COLUMNS, *spaces.outcomes, *spaces.measures):
        raise BadInput(f"{where}: the tables already have a column of this name. Choose another.")
    if is_formula(name) or not name.isprintable() or not name.strip():
        raise BadInput(f"{where}: start the name with a letter, and keep it on one line.")
    if ":" not in reference or not callable(plugins.load(reference, base, where)):
        raise BadInput(f"{where}: found {reference!r}, but this should be a module:function.")


def measure_games(function: Callable[..., Any], turns: "pd.DataFrame") -> np.ndarray:
    """The function's value for each game. None, like NaN, is a game that it does not apply to."""
    starts = np.flatnonzero(turns["turn"] == 0)
    values = np.empty(len(starts))
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(turns)], strict=True)):
        value = function(turns.iloc[start:end].reset_index(drop=True))
        value = np.nan if value is None else value
        if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
            raise BadInput(
                f"the measure {function.__name__} returned {type(value).__name__} {value!r:.40} "
                f"for game {turns['game'].iloc[start]}. It should return one finite number, or None"
            )
        values[number] = value
    return values


def mean_where_defined(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan

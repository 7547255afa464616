"""Which level of a factor is best, and which others might be."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from socialrl.stats import design
from socialrl.stats.samples import Columns, as_list, require_columns, samples_by
from socialrl.stats.tests import ALPHA, Summary

BEST_COLUMNS = ("best", "mean", "low", "high", "candidates", "note")


def might_be_best(n: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Whether no other level beats each one, by one-sided Welch tests at 5% over its rivals.

    The truly best level is lost only if one of its own k - 1 tests errs, so the correction is
    over those, and not over all pairs. Levels are on the last axis.
    """
    squared_errors = variances / n
    own, rival = squared_errors[..., :, None], squared_errors[..., None, :]
    lead_of_rival = means[..., None, :] - means[..., :, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # An undefined test beats nobody.
        df = (own + rival) ** 2 / (own**2 / (n[:, None] - 1) + rival**2 / (n - 1))
        p = special.stdtr(df, -lead_of_rival / np.sqrt(own + rival))
    return ~(p < ALPHA / max(len(n) - 1, 1)).any(axis=-1)


def best_level(
    table: pd.DataFrame, by: str, value: str, unit: str | None = None, *, across: Columns = None
) -> pd.DataFrame:
    """One row: the level of `by` with the highest mean, and a 95% set for the truly best one.

    `candidates` is that set, as a tuple, and `low` and `high` are its ends if the levels are
    numbers. It speaks only of the levels tried, and not of those between them.

    >>> table = pd.DataFrame({"share": [0, 0, 1, 1, 2, 2], "x": [1, 2, 20, 21, 19, 21]})
    >>> best_level(table, "share", "x").loc[0, ["best", "low", "high"]].tolist() == [1, 1, 2]
    True
    """
    require_columns(table, [by, *as_list(unit), *as_list(across)], [value])
    design.check_pooling(table, [by], [*as_list(unit), value, *as_list(across)], option=None)
    samples = samples_by(table, by, value, unit)
    if not samples:
        nothing = {"candidates": (), "note": "there are no observations"}
        return pd.DataFrame([nothing], columns=list(BEST_COLUMNS))

    levels = list(samples)
    summaries = [Summary.of(values.to_numpy()) for values in samples.values()]
    n, means, variances = np.array([(each.n, each.mean, each.variance) for each in summaries]).T
    kept = might_be_best(n, means, variances)
    candidates = tuple(level for level, keep in zip(levels, kept, strict=True) if keep)
    row: dict[str, Any] = {
        "best": levels[means.argmax()],
        "mean": means.max(),
        "low": math.nan,
        "high": math.nan,
        "candidates": candidates,
    }
    if pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").notna().all():
        row["low"], row["high"] = float(candidates[0]), float(candidates[-1])
    if n.min() < 2:
        row["note"] = "a level with fewer than two observations cannot be tested"
    elif (variances == 0).sum() > 1:
        row["note"] = "constant levels cannot be tested against each other"
    return pd.DataFrame([row], columns=list(BEST_COLUMNS))

"""Analysis of variance on a tidy table: main effects, interactions and simple effects."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats import design, f_tests
from socialrl.stats.families import ADJUSTMENTS, correct, require_method
from socialrl.stats.samples import Columns, as_list, cells_of, complete_rows, require_columns

F_TESTS = ("robust", "classical")
F_COLUMNS = ("effect", "F", "df", "df_error", "p", "eta_p2", "n", "test", "method", "note")
MAX_CELLS = 2000


class Layout(NamedTuple):
    """A table's values, arranged by its factors."""

    between: dict[str, int]
    """The number of levels of each factor whose levels hold different units."""
    repeated: dict[str, int]
    samples: list[np.ndarray]
    """[unit, occasion] for each combination of the `between` factors. It is [] if one is empty."""
    incomplete: int = 0
    """How many units were left out for lacking an occasion."""


def factors_of(by: Columns, repeated: Columns) -> list[str]:
    """A repeated factor may be named in `by` too."""
    if len(set(as_list(by))) < len(as_list(by)):
        raise BadInput(f"Each factor should be named once, and --by has {as_list(by)}.")
    if factors := list(dict.fromkeys([*as_list(by), *as_list(repeated)])):
        return factors
    raise BadInput("Give at least one factor: --by, or --repeated with --unit.")


def _combination(rows: pd.DataFrame, factors: Sequence[str]) -> np.ndarray:
    """Each row's combination of levels as one number, in the order of `f_tests.contrasts`."""
    numbers = np.zeros(len(rows), dtype=np.int64)
    for factor in factors:
        codes, levels = pd.factorize(rows[factor])
        numbers = numbers * len(levels) + codes
    return numbers


def _layout(
    rows: pd.DataFrame,
    factors: Sequence[str],
    value: str,
    unit: str | None,
    repeated: Sequence[str],
) -> Layout:
    between = {name: rows[name].nunique() for name in factors if name not in repeated}
    within = {name: rows[name].nunique() for name in factors if name in repeated}
    cell_count, occasion_count = math.prod(between.values()), math.prod(within.values())
    if not 0 < cell_count * occasion_count <= len(rows):
        return Layout(between, within, [])
    if cell_count * occasion_count > MAX_CELLS:
        raise BadInput(
            f"The factors {list(factors)} make {cell_count * occasion_count:,} cells, "
            f"and the limit is {MAX_CELLS:,}."
        )

    # The same id in two cells is two units, as a seed is.
    ids = pd.factorize(rows[unit])[0] if unit else np.arange(len(rows))
    keys, units = np.unique(
        _combination(rows, list(between)) * len(rows) + ids, return_inverse=True
    )
    cell_of_unit = keys // len(rows)
    totals, counts = np.zeros((2, len(keys), occasion_count))
    places = (units, _combination(rows, list(within)))
    np.add.at(totals, places, rows[value].to_numpy(float))
    np.add.at(counts, places, 1)

    complete = counts.all(axis=1)
    means, cell_of_unit = totals[complete] / counts[complete], cell_of_unit[complete]
    samples = [means[cell_of_unit == cell] for cell in range(cell_count)]
    if not all(map(len, samples)):
        samples = []
    return Layout(between, within, samples, int((~complete).sum()))


def _why_undefined(layout: Layout, effect: Sequence[str], test: str) -> str | None:
    if not layout.samples:
        return "a combination of the factors' levels has no observations"
    for factor in effect:
        if (layout.between | layout.repeated)[factor] < 2:
            return f"{factor} has only one level"
    sizes = [len(sample) for sample in layout.samples]
    if max(sizes) < 2 or (test == "robust" and min(sizes) < 2):
        return "a cell has fewer than two observations"
    return None


def _test_effect(layout: Layout, effect: Sequence[str], test: str) -> dict[str, Any]:
    if reason := _why_undefined(layout, effect, test):
        return {"note": reason}
    between = f_tests.contrasts(layout.between, effect)
    cells = f_tests.Cells.of(layout.samples, f_tests.contrasts(layout.repeated, effect))
    effect_squares, error_squares = f_tests.sums_of_squares(cells, between)
    if error_squares == 0:
        is_repeated = any(factor in layout.repeated for factor in effect)
        return {"note": "the differences are constant" if is_repeated else "every cell is constant"}
    result = (f_tests.robust if test == "robust" else f_tests.classical)(cells, between)
    return {
        "F": float(result.F),
        "df": float(result.df),
        "df_error": float(result.df_error),
        "p": float(result.p),
        "eta_p2": effect_squares / (effect_squares + error_squares),
        "method": result.method,
    }


def _test_effects(layout: Layout, factors: Sequence[str], test: str) -> list[dict[str, Any]]:
    """Main effects, then two-way interactions, and so on."""
    rows = []
    for order in range(1, len(factors) + 1):
        for effect in combinations(factors, order):
            row = {"effect": ":".join(map(str, effect)), "test": test}
            found = _test_effect(layout, effect, test)
            if layout.incomplete:
                left_out = f"{layout.incomplete} without every repeated measure left out"
                found["note"] = f"{found['note']}; {left_out}" if "note" in found else left_out
            rows.append(row | found | {"n": sum(map(len, layout.samples))})
    return rows


def _usable_rows(
    table: pd.DataFrame,
    factors: Sequence[str],
    value: str,
    unit: str | None,
    repeated: Columns,
    across: Columns,
) -> pd.DataFrame:
    if as_list(repeated) and not unit:
        raise BadInput("A repeated factor needs the column that says who was measured: --unit.")
    labels = [*factors, *as_list(unit)]
    require_columns(table, [*labels, *as_list(across)], [value])
    rows = complete_rows(table, labels, [value])
    named = [*as_list(unit), value, *as_list(across)]
    design.check_pooling(rows, factors, named, option="by")
    return rows[[*labels, value]]


def anova(
    table: pd.DataFrame,
    by: Columns,
    value: str,
    unit: str | None = None,
    test: str = "robust",
    repeated: Columns = None,
    *,
    across: Columns = None,
) -> pd.DataFrame:
    """An F test of each main effect and interaction of the factors in `by` and `repeated`.

    Rows are first averaged within each `unit` and cell. Each unit is measured at every level of
    the `repeated` factors. `robust` lets each cell have its own variance; `classical` is the
    Type III test. Under both, `eta_p2` is SS_effect / (SS_effect + SS_error), of Type III.

    An effect that cannot be tested gets NaN and a `note`. A study's swept columns must be
    factors, or be named in `across` to pool them.

    >>> table = pd.DataFrame({"group": list("aaabbb"), "x": [1, 2, 3, 4, 5, 6]})
    >>> anova(table, ["group"], "x").F.round(2).tolist()
    [13.5]
    """
    require_method(test, F_TESTS)
    factors = factors_of(by, repeated)
    rows = _usable_rows(table, factors, value, unit, repeated, across)
    layout = _layout(rows, factors, value, unit, as_list(repeated))
    return pd.DataFrame(_test_effects(layout, factors, test), columns=list(F_COLUMNS))


def simple_effects(
    table: pd.DataFrame,
    by: Columns,
    value: str,
    within: Columns,
    unit: str | None = None,
    test: str = "robust",
    repeated: Columns = None,
    adjust: str = "bonferroni",
    *,
    across: Columns = None,
) -> pd.DataFrame:
    """The `anova` of the other factors at each level of `within`, on that level's rows alone.

    `within` may be among `by` or `repeated`. Its columns follow the usual ones, and then
    `p_adjusted` and `family`: the correction is over all the rows returned.
    """
    require_method(test, F_TESTS)
    require_method(adjust, ADJUSTMENTS)
    within = list(dict.fromkeys(as_list(within)))
    factors = [name for name in factors_of(by, repeated) if name not in within]
    if not factors or not within:
        raise BadInput("Simple effects need a factor to test, and another at whose levels to test.")
    rows = _usable_rows(table, [*factors, *within], value, unit, repeated, across)

    taken = (*F_COLUMNS, "p_adjusted", "family")
    headings = [f"within_{column}" if column in taken else column for column in within]
    results = []
    for labels, level_rows in cells_of(rows, within):
        layout = _layout(level_rows, factors, value, unit, as_list(repeated))
        level = dict(zip(headings, labels, strict=True))
        results += [row | level for row in _test_effects(layout, factors, test)]
    correct(results, adjust)
    return pd.DataFrame(results, columns=[*F_COLUMNS, *headings, "p_adjusted", "family"])

"""How each condition fares against the control, in the cell where it fares worst."""

import numpy as np
import pandas as pd
from scipy import stats

from socialrl.reporting.cells import Cell


def ratios(cells: list[Cell]) -> pd.DataFrame:
    """Each mean as a multiple of the control's, with a 95% interval by the delta method.

    It is empty unless there are several cells, and the control's mean is above zero in each.
    """
    control, rows = cells[0].manifest.statistics.control, []
    for cell in cells:
        summary = cell.summary
        if control not in summary.index or not summary["mean"][control] > 0:
            return pd.DataFrame()
        base, others = summary.loc[control], summary.drop(control)
        ratio = others["mean"] / base["mean"]
        error = np.hypot(others["se"], ratio * base["se"]) / base["mean"]
        margin = error * stats.t.ppf(0.975, np.minimum(others["n"], base["n"]) - 1)
        columns = {"ratio": ratio, "low": ratio - margin, "high": ratio + margin}
        rows.append(pd.DataFrame(columns).assign(cell=cell.title).reset_index())
    return pd.concat(rows, ignore_index=True) if len(rows) > 1 else pd.DataFrame()


def worst(rows: pd.DataFrame) -> pd.DataFrame:
    lowest = rows.loc[rows.groupby("condition", sort=False)["ratio"].idxmin()]
    return pd.DataFrame(
        {
            "condition": row["condition"],
            "worst case": row["cell"],
            "of the control": f"{row['ratio']:.0%}",
            "95% CI": "" if pd.isna(row["low"]) else f"[{row['low']:.0%}, {row['high']:.0%}]",
        }
        for row in lowest.to_dict("records")
    )


def everywhere(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell, and a column for each condition."""
    grid = rows.pivot_table("ratio", "cell", "condition", sort=False)
    return grid.map("{:.0%}".format, na_action="ignore").fillna("").reset_index(names="")

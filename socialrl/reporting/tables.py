"""The report's tables of means, as text."""

import pandas as pd

from socialrl.reporting import prose
from socialrl.reporting.cells import Cell
from socialrl.stats.wording import number

MEASURE_NAMES = {
    "helped_score": "score with help",
    "curve_area": "curve area",
    "jumpstart": "jumpstart",
    "total_reward": "total reward",
    "final_reward": "final reward",
    "converged_reliance": "converged reliance",
    "agreement": "agreement",
    "overestimation": "overestimation",
}


def _intervals(summary: pd.DataFrame) -> list[str]:
    return [
        f"[{number(row.low)}, {number(row.high)}]" if row.n > 1 else ""
        for row in summary.itertuples()
    ]


def main_table(cell: Cell) -> pd.DataFrame:
    """The learner alone, the learner with help, and the help that it took."""
    summary = cell.summary
    means = cell.runs.groupby("condition")[["helped_score", "teacher_turns"]].mean()
    table = pd.DataFrame(
        {
            "seeds": summary["n"],
            f"{cell.outcome_name}, alone"
            if cell.outcome == "score"
            else cell.outcome_name: summary["mean"].map(number),
            "95% CI": _intervals(summary),
        }
    )
    if len(matched := prose.comparable_runs(cell)) < len(cell.runs):
        table["on shared seeds"] = cell.summary_of(cell.outcome, matched)["mean"].map(number)
    if cell.has_dynamic_help and cell.outcome == "score":
        table["with help"] = means["helped_score"].map(number)
    if means["teacher_turns"].any():
        table["teacher's turns"] = means["teacher_turns"].map("{:,.0f}".format)
    return table.reset_index()


def measures_table(cell: Cell) -> pd.DataFrame:
    columns = {}
    for measure in (name for name in list(MEASURE_NAMES)[1:] if name in cell.runs):
        rows = cell.summary_of(measure)
        digits = 1 if measure.endswith(("jumpstart", "reward")) else 2
        # The baseline's own jumpstart is zero but for rounding.
        means = [number(round(mean, 9), digits) for mean in rows["mean"]]
        texts = [
            f"{mean} ± {number(row.sd, digits)}" if row.n > 1 else mean
            for mean, row in zip(means, rows.itertuples(), strict=True)
        ]
        columns[MEASURE_NAMES[measure]] = pd.Series(texts, rows.index, object)
    return pd.DataFrame(columns).reindex(cell.summary_of("score").index).fillna("").reset_index()


def transfer_table(cell: Cell) -> pd.DataFrame:
    """Each condition's mean and 95% interval, in the final test and in each transfer test."""
    measure = cell.transfer_measure
    usual = cell.name_of(measure)
    summaries = {f"final test ({usual})": cell.summary_of(measure)}
    for name, reported in cell.transfer_scores.items():
        heading = name if reported == usual else f"{name} ({reported})"
        summaries[heading] = cell.summary_of(measure, cell.in_transfer(name))
    return _means_table(cell, summaries)


def _means_table(cell: Cell, summaries: dict[str, pd.DataFrame]) -> pd.DataFrame:
    columns = {
        heading: pd.Series(
            [
                f"{number(mean)} {interval}".strip()
                for mean, interval in zip(rows["mean"], _intervals(rows), strict=True)
            ],
            rows.index,
            object,
        )
        for heading, rows in summaries.items()
    }
    table = pd.DataFrame(columns).reindex(cell.summary_of("score").index).fillna("")
    return table.reset_index(allow_duplicates=True)


def behaviour_table(cell: Cell) -> pd.DataFrame:
    """The mean over seeds of each measure of a final test game, with its 95% interval."""
    summaries = {cell.name_of(name): cell.summary_of(name) for name in cell.measure_names}
    return _means_table(cell, summaries)


def teachers_table(cell: Cell) -> pd.DataFrame:
    names = {
        "teacher_score": "its score alone",
        "demonstration_score": "its demonstrations",
        "converged_reliance": "converged reliance",
    }
    rows = []
    for condition, means in (
        cell.runs.groupby("condition", sort=False).mean(numeric_only=True).iterrows()
    ):
        for column in means.dropna().filter(regex="^converged_reliance:").index:
            teacher = column.partition(":")[2]
            values = {title: means.get(f"{key}:{teacher}") for key, title in names.items()}
            rows.append(
                {"condition": condition, "teacher": teacher}
                | {title: number(value) for title, value in values.items() if pd.notna(value)}
            )
    return pd.DataFrame(rows).fillna("")

"""report.html: one page that needs no network and no other file."""

from base64 import b64encode
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from socialrl.reporting import figures, prose
from socialrl.reporting.cells import Cell, cells_of
from socialrl.stats.wording import number, readable
from socialrl.storage import write
from socialrl.study.results import Results

CLIP = Path("figures", "clip.gif")
MAX_CELLS = 50  # Sweep cells described on the page; the CSV files have them all.
MEASURE_NAMES = {
    "helped_score": "score with help",
    "jumpstart": "jumpstart",
    "total_reward": "total reward",
    "final_reward": "final reward",
    "converged_reliance": "converged reliance",
}


def main_table(cell: Cell) -> pd.DataFrame:
    """The learner alone, the learner with help, and the help that it took."""
    summary = cell.summary
    means = cell.runs.groupby("condition")[["helped_score", "teacher_turns"]].mean()
    intervals = [
        f"[{number(row.low)}, {number(row.high)}]" * int(row.n > 1) for row in summary.itertuples()
    ]
    table = pd.DataFrame(
        {
            "seeds": summary["n"],
            f"{cell.score_name}, alone": summary["mean"].map(number),
            "95% CI": intervals,
        }
    )
    if cell.has_dynamic_help:
        table["with help"] = means["helped_score"].map(number)
    if means["teacher_turns"].any():
        table["teacher's turns"] = means["teacher_turns"].map("{:,.0f}".format)
    return table.reset_index()


def _measures_table(cell: Cell) -> pd.DataFrame:
    columns = {}
    for measure in list(MEASURE_NAMES)[1:]:
        rows = cell.summary_of(measure)
        digits = 2 if measure == "converged_reliance" else 1
        # The baseline's own jumpstart is zero but for rounding.
        texts = [
            number(round(row.mean, 9), digits) + f" ± {number(row.sd, digits)}" * int(row.n > 1)
            for row in rows.itertuples()
        ]
        columns[MEASURE_NAMES[measure]] = pd.Series(texts, rows.index, object)
    return pd.DataFrame(columns).reindex(cell.summary.index).fillna("").reset_index()


def _teachers_table(cell: Cell) -> pd.DataFrame:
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


def write_page(results: Results) -> Path:
    folder, cells, runs = results.folder, cells_of(results), results.runs
    environment = Environment(
        loader=PackageLoader("socialrl.reporting", ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    page = environment.get_template("report.html.jinja").render(
        manifest=results.manifest,
        cells=cells[:MAX_CELLS],
        cell_count=len(cells),
        max_panels=figures.MAX_PANELS,
        run_count=len(runs),
        finished=int((runs["status"] == "finished").sum()),
        failed=runs[runs["status"] == "failed"][["condition", *results.swept, "seed", "failure"]],
        plates=figures.draw(cells, results.conditions, folder / "figures") if cells else [],
        clip=(folder / CLIP).read_bytes() if (folder / CLIP).exists() else None,
        study=(folder / "study.toml").read_text("utf-8")
        if (folder / "study.toml").exists()
        else "",
        measure_names=MEASURE_NAMES,
        prose=prose,
        readable=readable,
        main_table=main_table,
        measures_table=_measures_table,
        teachers_table=_teachers_table,
    )
    write(folder / "report.html", page)
    return folder / "report.html"

"""What is drawn in each kind of panel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from socialrl.reporting.cells import Cell
from socialrl.reporting.layout import COLOURS, Styles, short
from socialrl.stats import summarise

GREY = "#666666"


def _reference_lines(axes: Axes, references: Mapping[str, float], upright: bool = False) -> None:
    """Each is named at its end, just outside the panel."""
    for name, score in references.items():
        (axes.axvline if upright else axes.axhline)(
            score, color=GREY, lw=0.7, ls=(0, (5, 4)), zorder=0
        )
        place: dict[str, Any] = {
            "xy": (1, score),
            "xycoords": ("axes fraction", "data"),
            "va": "center",
        }
        if upright:
            place = {
                "xy": (score, 1),
                "xycoords": ("data", "axes fraction"),
                "ha": "center",
                "va": "bottom",
            }
        offset = (0, 1) if upright else (2, 0)
        axes.annotate(
            short(name, 12),
            xytext=offset,
            textcoords="offset points",
            fontsize=7,
            color=GREY,
            **place,
        )


def _mark_phases(axes: Axes, starts: Mapping[int, str]) -> None:
    """Each name runs up beside its line, so that short phases' names do not collide."""
    for games, name in starts.items():
        axes.axvline(games, color="#888888", linewidth=0.8, linestyle=":", zorder=0)
        axes.annotate(
            short(name, 20),
            (games, 1),
            xytext=(2, 0),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            rotation=90,
            va="top",
            fontsize=7,
            color=GREY,
        )


def over_training(
    axes: Axes, cell: Cell, styles: Styles, column: str, only: str | None = None
) -> None:
    """With `only`, that condition stands out and the others are grey."""
    for k, (name, line) in enumerate(cell.lines(column).items()):
        games = line.index.to_numpy()
        mean = line["mean"].to_numpy()
        error = line["sem"].to_numpy()
        if only not in (None, name):
            axes.plot(games, mean, color="#cccccc", linewidth=0.6, zorder=0)
            continue
        style, gap = styles[name], max(1, len(line) // 6)
        axes.plot(
            games,
            mean,
            **style,
            linewidth=1.3,
            markersize=4,
            markevery=(k * gap // len(styles), gap),
        )
        if only or len(styles) <= len(COLOURS):
            axes.fill_between(
                games, mean - error, mean + error, color=style["color"], alpha=0.18, linewidth=0
            )
    _mark_phases(axes, cell.phase_starts)
    axes.xaxis.set(
        major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator("auto", integer=True)
    )
    axes.set_xlim(left=0)
    if column == "score":
        _reference_lines(axes, {} if cell.phase_starts else cell.references)
    if not column.endswith(("score", "overestimation")) and column not in cell.measure_names:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(-0.03, 1.03)


def final(axes: Axes, cell: Cell, styles: Styles, transfer: str | None = None) -> None:
    runs = cell.runs if transfer is None else cell.in_transfer(transfer)
    measure = cell.outcome if transfer is None else cell.transfer_measure
    summaries = cell.summary_of(measure, runs)
    for row, (name, style) in enumerate(styles.items()):
        if name not in summaries.index:
            continue
        scores, summary = runs[measure][runs["condition"] == name], summaries.loc[name]
        spread = np.linspace(-0.25, 0.25, len(scores) + 2)[1:-1]
        axes.plot(
            scores, row + spread, style["marker"], color=style["color"], markersize=4, alpha=0.7
        )
        axes.plot([summary["low"], summary["high"]], [row, row], color="black", linewidth=1)
        axes.plot(summary["mean"], row, "|", color="black", markersize=13, markeredgewidth=2)
    axes.set_yticks(range(len(styles)), [short(name) for name in styles])
    axes.set_ylim(len(styles) - 0.5, -0.5)
    if transfer is None and not cell.title:
        _reference_lines(axes, cell.references, upright=True)


def by_share(axes: Axes, cell: Cell, styles: Styles) -> None:
    shares = {
        name: share
        for name, share in sorted(cell.shares.items(), key=lambda item: item[1])
        if name in cell.summary.index
    }
    rows = cell.summary.loc[list(shares)]
    axes.errorbar(
        list(shares.values()),
        rows["mean"],
        rows["high"] - rows["mean"],
        color="#555555",
        linewidth=1,
        capsize=3,
    )
    for name, share in shares.items():
        axes.plot(share, rows["mean"][name], **styles[name], markersize=7)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _reference_lines(axes, cell.references)


def by_help(axes: Axes, cell: Cell, styles: Styles) -> None:
    """Up and to the left is better: more learned, on less of the teacher's time."""
    turns, rows = cell.runs.groupby("condition")["teacher_turns"].mean(), cell.summary
    fixed = sorted((name for name in cell.shares if name in rows.index), key=turns.__getitem__)
    axes.plot(turns[fixed], rows["mean"][fixed], color="#aaaaaa", linewidth=1, zorder=0)
    for name, row in rows.iterrows():
        style: dict[str, Any] = styles[str(name)] | {"linestyle": ""}
        margin = row["high"] - row["mean"]
        axes.errorbar(turns[name], row["mean"], margin, **style, capsize=2, linewidth=1)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _reference_lines(axes, cell.references)


def by_generation(axes: Axes, cell: Cell, styles: Styles) -> None:
    for name, lives in cell.lives.groupby("condition", sort=False):
        rows = summarise(lives[["generation", cell.outcome]].dropna(), "generation", cell.outcome)
        generations, margin = rows["generation"].astype(int), rows["high"] - rows["mean"]
        if len(rows) == 1:  # One life stands as a level, to set the chains against.
            style: dict[str, Any] = styles[name] | {"marker": ""}
            axes.axhline(rows["mean"][0], **style, linewidth=1)
            axes.axhspan(rows["low"][0], rows["high"][0], color=style["color"], alpha=0.12, lw=0)
        else:
            axes.errorbar(
                generations, rows["mean"], margin, **styles[name], capsize=3, linewidth=1.3
            )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def interaction(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    places: Mapping[str, float],
    line: str,
    styles: Styles,
    references: Mapping[str, float],
) -> None:
    """The mean `value` at each level of `x`, with a line for each level of `line`."""
    gaps = np.diff(sorted(places.values()))
    nudges = np.linspace(-1, 1, len(styles)) * 0.03 * gaps.min() * min(len(styles), 5)
    for nudge, (name, style) in zip(nudges, styles.items(), strict=True):
        summary = summarise(rows[rows[line] == name][[x, "value"]], x, "value")
        summary = summary.assign(at=summary[x].map(places).astype(float)).sort_values("at")
        margin = summary["high"] - summary["mean"]
        axes.errorbar(
            summary["at"] + nudge,
            summary["mean"],
            margin,
            **style,
            markersize=5,
            capsize=2,
            linewidth=1.2,
        )
    _reference_lines(axes, references)


def against_control(axes: Axes, ratios: pd.DataFrame, styles: Styles) -> None:
    """A row for each cell, with each condition's mean as a multiple of the control's."""
    rows = {title: row for row, title in enumerate(ratios["cell"].unique())}
    nudges = np.linspace(-0.4, 0.4, len(styles) + 2)[1:-1]
    for nudge, (name, style) in zip(nudges, styles.items(), strict=True):
        own = ratios[ratios["condition"] == name]
        marks: dict[str, Any] = style | {"linestyle": "", "markersize": 4, "linewidth": 1}
        margin = own["high"] - own["ratio"]
        axes.errorbar(own["ratio"], own["cell"].map(rows) + nudge, xerr=margin, **marks)
    for row in range(0, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=-1)
    axes.set_yticks(range(len(rows)), [short(title) for title in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.axvline(1, color=GREY, lw=0.7, ls=(0, (5, 4)), zorder=0)

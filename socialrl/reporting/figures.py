"""The report's figures. Conditions differ in colour, dash and marker, so they survive print."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from socialrl.reporting.cells import Cell
from socialrl.storage import write

# Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
COLOURS = ("#D55E00", "#E69F00", "#CC79A7", "#0072B2", "#009E73", "#56B4E9", "#222222")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
MARKERS = "os^DvPX<>*h"
MAX_PANELS = 12
STYLE: Any = {
    "text.parse_math": False,  # A condition may be named $x$.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "socialrl",
}

Styles = dict[str, dict[str, Any]]
Panel = tuple[str, Callable[[Axes], None]]


class Plate(NamedTuple):
    name: str
    caption: str
    svg: bytes


def styles_for(conditions: list[str]) -> Styles:
    return {
        name: {"color": COLOURS[k % 7], "linestyle": DASHES[k // 7 % 4], "marker": MARKERS[k % 11]}
        for k, name in enumerate(conditions)
    }


def _short(label: str, width: int = 32) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=2, placeholder="…"))


def _over_training(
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
    axes.xaxis.set(
        major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator("auto", integer=True)
    )
    axes.set_xlim(left=0)
    if not column.endswith("score"):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(-0.03, 1.03)


def _final(axes: Axes, cell: Cell, styles: Styles) -> None:
    for row, (name, style) in enumerate(styles.items()):
        if name not in cell.summary.index:
            continue
        scores, summary = cell.runs["score"][cell.runs["condition"] == name], cell.summary.loc[name]
        spread = np.linspace(-0.25, 0.25, len(scores) + 2)[1:-1]
        axes.plot(
            scores, row + spread, style["marker"], color=style["color"], markersize=4, alpha=0.7
        )
        axes.plot([summary["low"], summary["high"]], [row, row], color="black", linewidth=1)
        axes.plot(summary["mean"], row, "|", color="black", markersize=13, markeredgewidth=2)
    axes.set_yticks(range(len(styles)), [_short(name) for name in styles])
    axes.set_ylim(len(styles) - 0.5, -0.5)


def _by_share(axes: Axes, cell: Cell, styles: Styles) -> None:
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


def _figure(
    panels: list[Panel],
    labels: tuple[str, str],
    legend: Styles,
    height: float = 0,
    columns: int = 0,
) -> Figure:
    columns = columns or (len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    letters = min(32, max(map(len, legend), default=0))
    legend_columns = min(len(legend), 100 // (letters + 7))
    legend_height = 0.25 * math.ceil(len(legend) / legend_columns) if legend else 0
    tall = rows * (height or (3.3 if len(panels) == 1 else 2.0)) + legend_height + 0.4
    figure = Figure((7.2, tall), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for k, (axes, (title, draw)) in enumerate(zip(grid, panels, strict=False)):
        draw(axes)
        axes.set_title(_short(title, 96 // columns))
        axes.set(
            xlabel=labels[0] * (k >= len(panels) - columns), ylabel=labels[1] * (k % columns == 0)
        )
    for axes in grid[len(panels) :]:
        axes.remove()
    if legend:
        handles = [Line2D([], [], **style, markersize=4) for style in legend.values()]
        names = [_short(name) for name in legend]
        figure.legend(
            handles,
            names,
            loc="outside upper center",
            ncols=legend_columns,
            frameon=False,
            handlelength=2.2,
            columnspacing=1,
        )
    return figure


def _figures(cells: list[Cell], styles: Styles) -> Iterator[tuple[str, str, Figure]]:
    def each(draw: Callable[..., None], among: list[Cell] = cells, **more: str) -> list[Panel]:
        return [(cell.title, partial(draw, cell=cell, styles=styles, **more)) for cell in among]

    def curves(column: str, label: str) -> Figure:
        if len(cells) > 1 or not len(COLOURS) < len(styles) <= 2 * MAX_PANELS:
            return _figure(each(_over_training, column=column), (games, label), styles)
        # So many lines would tangle, so each condition gets a panel.
        panels: list[Panel] = [
            (name, partial(_over_training, cell=cells[0], styles=styles, column=column, only=name))
            for name in styles
        ]
        return _figure(panels, (games, label), {}, height=1.6, columns=4)

    score, games = cells[0].score_name, "training games"
    band = "Lines are means over seeds; bands are one standard error."
    yield (
        "learning-curves",
        f"The learner alone, on test games. {band}",
        curves("score", score),
    )
    yield (
        "final-scores",
        "The final test. Each point is one seed; black marks the mean and its 95% t interval.",
        _figure(each(_final), (score, ""), {}, height=0.5 + 0.3 * len(styles)),
    )
    if with_shares := [cell for cell in cells if cell.shares]:
        yield (
            "score-by-share",
            "The final score against the share of games that a teacher played, "
            "with 95% t intervals over seeds.",
            _figure(
                each(_by_share, with_shares),
                ("teacher's share of games", score),
                {},
                height=2.4 * (len(cells) == 1),
            ),
        )
    outcomes = list(
        dict.fromkeys(outcome for cell in cells for arm in cell.arms for outcome in arm["outcomes"])
    )
    endings: list[Panel] = [
        (
            f"{cell.title}: {outcome}".removeprefix(": "),
            partial(_over_training, cell=cell, styles=styles, column=outcome),
        )
        for cell in cells
        for outcome in outcomes
        if outcome in cell.curves
    ]
    yield (
        "outcomes",
        "How test games ended, as means over seeds.",
        _figure(endings, (games, "share of games"), styles, columns=min(4, len(outcomes))),
    )
    if any(cell.has_dynamic_help for cell in cells):
        yield (
            "training-scores",
            f"Training games, with the teachers' help and exploration. {band}",
            curves("training_score", score),
        )
    if any(cell.curves["reliance"].any() for cell in cells):
        yield (
            "reliance",
            f"The share of training turns that a teacher played. {band}",
            curves("reliance", "teacher's turns"),
        )


def draw(cells: list[Cell], conditions: list[str], folder: Path) -> list[Plate]:
    """Save each figure as PDF, SVG and PNG."""
    plates = []
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, caption, figure in _figures(cells[:MAX_PANELS], styles_for(conditions)):
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
            figure.set_layout_engine("none")  # Laid out once, for all three formats.
            for kind, undated in (
                ("pdf", {"CreationDate": None}),
                ("png", {}),
                ("svg", {"Date": None}),
            ):
                figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=undated)
                write(folder / f"{name}.{kind}", file.getvalue())
            plates.append(Plate(name, caption, file.getvalue()))
    return plates

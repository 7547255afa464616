"""The report's figures. Conditions differ in colour, dash and marker, so they survive print."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from socialrl.reporting import behaviour
from socialrl.reporting.cells import Cell
from socialrl.stats import summarise
from socialrl.storage import write
from socialrl.study import published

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


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], None]
    x: str
    y: str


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
    for games in cell.phase_changes:
        axes.axvline(games, color="#888888", linewidth=0.8, linestyle=":", zorder=0)
    axes.xaxis.set(
        major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator("auto", integer=True)
    )
    axes.set_xlim(left=0)
    if not column.endswith(("score", "overestimation")) and column not in cell.measure_names:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_ylim(-0.03, 1.03)


def _final(axes: Axes, cell: Cell, styles: Styles, transfer: str | None = None) -> None:
    runs = cell.runs if transfer is None else cell.in_transfer(transfer)
    summaries = cell.summary_of("score", runs)
    for row, (name, style) in enumerate(styles.items()):
        if name not in summaries.index:
            continue
        scores, summary = runs["score"][runs["condition"] == name], summaries.loc[name]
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


def _by_generation(axes: Axes, cell: Cell, styles: Styles) -> None:
    for name, lives in cell.lives.groupby("condition", sort=False):
        rows = summarise(lives[["generation", "score"]], "generation", "score")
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


def _figure(
    panels: list[Panel],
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
    # Panels share an axis and its label only if they all measure the same thing on it.
    same_x, same_y = (len({getattr(panel, axis) for panel in panels}) == 1 for axis in "xy")
    grid = figure.subplots(rows, columns, sharey=same_y, squeeze=False).ravel()
    for k, (axes, panel) in enumerate(zip(grid, panels, strict=False)):
        panel.draw(axes)
        axes.set_title(_short(panel.title, 96 // columns))
        if not same_x or k >= len(panels) - columns:
            axes.set_xlabel(panel.x)
        if not same_y or k % columns == 0:
            axes.set_ylabel(panel.y)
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
    """In a label, "{}" stands for the name of the panel's score."""

    def each(draw: Callable[..., None], x: str, y: str, among: list[Cell] = cells) -> list[Panel]:
        return [
            Panel(
                cell.title,
                partial(draw, cell=cell, styles=styles),
                x.format(cell.score_name),
                y.format(cell.score_name),
            )
            for cell in among
        ]

    has_chains = any(cell.has_generations for cell in cells)
    games = "training games, along the chain" if has_chains else "training games"
    # So many lines would tangle, so each condition gets a panel.
    is_split = len(cells) == 1 and len(COLOURS) < len(styles) <= 2 * MAX_PANELS

    def curves(column: str, label: str) -> Figure:
        panels = each(partial(_over_training, column=column), games, label)
        if not is_split:
            return _figure(panels, styles)
        (whole,) = panels
        alone = [whole._replace(title=name, draw=partial(whole.draw, only=name)) for name in styles]  # type: ignore[call-arg]
        return _figure(alone, {}, height=1.6, columns=4)

    lines = "Lines are means over seeds."
    if is_split or len(styles) <= len(COLOURS):
        lines = "Lines are means over seeds; bands are one standard error."
    if any(cell.phase_changes for cell in cells):
        lines += " A dotted line marks the start of a phase."
    points = "Each point is one seed; black marks the mean and its 95% t interval."
    rows_high = 0.5 + 0.3 * len(styles)
    last = ", in each chain's last generation" if has_chains else ""

    yield "learning-curves", f"The learner alone, on test games. {lines}", curves("score", "{}")
    yield (
        "final-scores",
        f"The final test{last}. {points}",
        _figure(each(_final, "{}", ""), {}, height=rows_high),
    )
    if with_shares := [cell for cell in cells if cell.shares]:
        panels = each(_by_share, "teacher's share of games", "{}", with_shares)
        yield (
            "score-by-share",
            "The final score against the share of games that a teacher played, "
            "with 95% t intervals over seeds.",
            _figure(panels, {}, height=2.4 if len(cells) == 1 else 0),
        )
    if has_chains:
        yield (
            "generations",
            "Each generation's final test, with 95% t intervals over seeds. "
            "A condition with one generation is drawn as a level.",
            _figure(each(_by_generation, "generation", "{}"), styles),
        )
    transfers = [
        Panel(
            _within(cell, name), partial(_final, cell=cell, styles=styles, transfer=name), score, ""
        )
        for cell in cells
        for name, score in cell.transfer_scores.items()
    ]
    if transfers:
        shown = (
            "" if len(transfers) <= 2 * MAX_PANELS else f" These are the first {2 * MAX_PANELS}."
        )
        yield (
            "transfer",
            f"The trained learner in other worlds{last}. {points}{shown}",
            _figure(transfers[: 2 * MAX_PANELS], {}, height=rows_high),
        )
    outcomes = [
        (cell, dict.fromkeys(name for arm in cell.arms for name in arm.outcomes)) for cell in cells
    ]
    endings = [
        Panel(
            _within(cell, outcome),
            partial(_over_training, cell=cell, styles=styles, column=outcome),
            games,
            "share of games",
        )
        for cell, names in outcomes
        for outcome in names
        if outcome in cell.curves
    ]
    columns = min(4, max(len(names) for _, names in outcomes))
    yield (
        "outcomes",
        "How test games ended, as means over seeds.",
        _figure(endings, styles, columns=columns),
    )
    if any(cell.has_dynamic_help for cell in cells):
        yield (
            "training-scores",
            f"Training games, with the teachers' help and exploration. {lines}",
            curves("training_score", "{}"),
        )
    if any(cell.curves["reliance"].any() for cell in cells):
        yield (
            "reliance",
            f"The share of training turns that a teacher played. {lines}",
            curves("reliance", "teacher's turns"),
        )
    if any("agreement" in cell.curves and cell.curves["agreement"].notna().any() for cell in cells):
        yield (
            "agreement",
            f"The share of test turns on which the teacher would do as the learner did. {lines}",
            curves("agreement", "agreement with the teacher"),
        )
    if all("overestimation" in cell.curves for cell in cells):
        yield (
            "overestimation",
            "The Q-value of the learner's action on a test turn, less the discounted return that "
            f"followed. {lines}",
            curves("overestimation", "Q less return"),
        )


def _behaviour(
    cells: list[Cell], styles: Styles, folder: Path
) -> Iterator[tuple[str, str, Figure]]:
    """Of the first cell."""
    cell = cells[0]
    where = f" ({cell.title})" if cell.title else ""
    over_training = [
        Panel(
            "",
            partial(_over_training, cell=cell, styles=styles, column=name),
            "training games",
            name.replace("_", " "),
        )
        for name in cell.measure_names
        if name in cell.curves
    ]
    if over_training:
        yield (
            "measures",
            f"The world's measures of a test game{where}, as means over seeds.",
            _figure(over_training[:MAX_PANELS], styles),
        )
    if players := behaviour.players_of(cell, folder):
        yield (
            "whereabouts",
            f"Where each spends its turns in the final test{where}, over all seeds. Darker is more "
            "time. In the lower rows, the food or the wolf is in the middle.",
            behaviour.whereabouts(players),
        )
        if maps := behaviour.policy_maps(players):
            yield (
                "policy-maps",
                "What a hungry forager does first in each cell, if it sees only the thing in the "
                f"middle{where}. The commonest action is shown, paler where seeds disagree.",
                maps,
            )


def _within(cell: Cell, name: str) -> str:
    return f"{cell.title}: {name}" if cell.title else name


def draw(cells: list[Cell], conditions: list[str], folder: Path) -> list[Plate]:
    """Save each figure as PDF, SVG and PNG."""
    plates = []
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        shown, styles = cells[:MAX_PANELS], styles_for(conditions)
        for name, caption, figure in chain(
            _figures(shown, styles), _behaviour(shown, styles, folder.parent)
        ):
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
    published.remove_figures(folder.parent, kept=tuple(plate.name for plate in plates))
    return plates

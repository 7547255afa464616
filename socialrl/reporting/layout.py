"""How every figure looks. Conditions differ in colour, dash and marker, so they survive print."""

import io
import math
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

# Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
COLOURS = ("#D55E00", "#E69F00", "#CC79A7", "#0072B2", "#009E73", "#56B4E9", "#222222")
FEW_COLOURS = ("#D55E00", "#0072B2", "#009E73")  # Those of it that are furthest apart.
OTHER_COLOURS = ("#222222", "#CC79A7", "#56B4E9")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
MARKERS = "os^DvPX<>*h"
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
    scale: str = ""  # The kind of score that its world keeps.


class Figure(matplotlib.figure.Figure):
    """A matplotlib Figure that shows itself in a notebook, with no need of pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()


def styles_for(conditions: list[str]) -> Styles:
    colours = FEW_COLOURS if len(conditions) <= len(FEW_COLOURS) else COLOURS
    return {
        name: {"color": colours[k % 7], "linestyle": DASHES[k // 7 % 4], "marker": MARKERS[k % 11]}
        for k, name in enumerate(conditions)
    }


def other_styles(levels: list[str]) -> Styles:
    """For a second factor, whose lines must not be taken for those of the conditions."""
    if len(levels) > len(OTHER_COLOURS):
        return styles_for(levels)
    each = zip(levels, OTHER_COLOURS, "DvP", strict=False)
    return {
        name: {"color": colour, "linestyle": "-", "marker": mark} for name, colour, mark in each
    }


def short(label: str, width: int = 32) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=2, placeholder="…"))


def figure_of(
    panels: list[Panel],
    legend: Styles,
    height: float = 0,
    columns: int = 0,
    legend_title: str | None = None,
    one_scale: bool = False,
) -> Figure:
    columns = columns or (len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    letters = min(32, max(map(len, legend), default=0))
    legend_columns = min(len(legend), 100 // (letters + 7))
    legend_height = 0.25 * math.ceil(len(legend) / legend_columns) if legend else 0
    legend_height += 0.2 if legend_title else 0
    tall = rows * (height or (3.3 if len(panels) == 1 else 2.0)) + legend_height + 0.4
    figure = Figure((7.2, tall), layout="constrained")
    # Panels share an axis and its label only if they all measure the same thing on it.
    same_x, same_y = (len({getattr(panel, axis) for panel in panels}) == 1 for axis in "xy")
    same_scale = len({panel.scale for panel in panels}) == 1
    share_x, share_y = one_scale and same_x and same_scale, same_y and same_scale
    grid = figure.subplots(rows, columns, sharex=share_x, sharey=share_y, squeeze=False).ravel()
    for k, (axes, panel) in enumerate(zip(grid, panels, strict=False)):
        panel.draw(axes)
        axes.set_title(short(panel.title, 96 // columns))
        if not same_x or k >= len(panels) - columns:
            axes.set_xlabel(panel.x)
        if not same_y or k % columns == 0:
            axes.set_ylabel(panel.y)
    for axes in grid[len(panels) :]:
        axes.remove()
    if legend:
        handles = [Line2D([], [], **style, markersize=4) for style in legend.values()]
        names = [short(name) for name in legend]
        figure.legend(
            handles,
            names,
            loc="outside upper center",
            ncols=legend_columns,
            frameon=False,
            title=legend_title,
            handlelength=2.2,
            columnspacing=1,
        )
    return figure

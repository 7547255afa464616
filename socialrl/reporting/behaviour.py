"""Pictures of what foragers do, with the conditions side by side and their teacher last."""

import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from socialrl.reporting.cells import Cell
from socialrl.reporting.layout import Figure
from socialrl.storage import load_arrays
from socialrl.training.run import RESULT
from socialrl.worlds.bushes import DX, DY, EAT
from socialrl.worlds.bushes.grid import is_toward

MOST_PLAYERS = 8
TOWARD, AWAY, EATS = "#D55E00", "#0072B2", "#007A55"
PLACES = {
    "grid": "in the grid",
    "food": "around the\nnearest food",
    "wolf": "around\nthe wolf",
}


class Player(NamedTuple):
    name: str
    grids: dict[str, np.ndarray]
    """Each picture, with a first axis for the seeds."""


def players_of(cell: Cell, folder: Path) -> list[Player]:
    """Empty unless the world has pictures of behaviour."""
    found: dict[str, dict[str, list[np.ndarray]]] = {}
    teacher: dict[str, list[np.ndarray]] = {}
    shown, whose = dict.fromkeys(cell.runs["condition"]), "the teacher"
    for name in list(shown)[:MOST_PLAYERS]:
        found[name], first_taught = {}, not teacher
        if first_taught and len({tuple(arm.sources) for arm in cell.arms} - {()}) > 1:
            whose = f"the teacher of {name}"
        for run in cell.runs["run"][cell.runs["condition"] == name]:
            for key, grid in load_arrays(folder / "runs" / run / RESULT)[0].items():
                if key.startswith("behaviour.learner."):
                    found[name].setdefault(key.split(".", 2)[2], []).append(grid)
                elif key.startswith("behaviour.teacher.") and first_taught:
                    teacher.setdefault(key.split(".", 2)[2], []).append(grid)
    named = [*found.items(), (whose, teacher)]
    return [
        Player(name, {key: np.array(each) for key, each in grids.items()})
        for name, grids in named
        if grids
    ]


def _panels(players: list[Player], rows: dict[str, str], below: float) -> tuple[Figure, np.ndarray]:
    """A column for each player, and a labelled row for each picture."""
    side = min(1.9, 6.2 / len(players))
    figure = Figure(
        (min(7.2, 1.4 + side * len(players)), side * len(rows) + 0.45 + below), layout="constrained"
    )
    grid = figure.subplots(len(rows), len(players), squeeze=False)
    for axes, player in zip(grid[0], players, strict=True):
        lines = textwrap.wrap(player.name, int(12 * side) + 1, max_lines=3, placeholder="…")
        axes.set_title("\n".join(lines), fontsize=8)
    for axes, label in zip(grid[:, 0], rows.values(), strict=True):
        axes.set_ylabel(label, fontsize=8)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], aspect="equal")
        axes.spines[:].set(visible=True, color="#bbbbbb")
    return figure, grid


def _mark_middle(axes: Axes, thing: str, reach: int) -> None:
    marker, colour = ("X", "#222222") if thing == "wolf" else ("o", "#3FA34D")
    axes.plot(
        reach,
        reach,
        marker,
        color=colour,
        markersize=7,
        markeredgecolor="white",
        markeredgewidth=0.6,
    )


def _pictures(players: list[Player], kind: str) -> list[str]:
    keys = (key.partition(".") for player in players for key in player.grids)
    return list(dict.fromkeys(name for start, _, name in keys if start == kind))


def whereabouts(players: list[Player]) -> Figure:
    rows = {place: label for place, label in PLACES.items() if place in _pictures(players, "where")}
    figure, grid = _panels(players, rows, below=0)
    for row, place in zip(grid, rows, strict=True):
        key = f"where.{place}"
        means = {
            k: player.grids[key].mean(0) for k, player in enumerate(players) if key in player.grids
        }
        scale = PowerNorm(0.5, 0, max(mean.max() for mean in means.values()))
        for k, mean in means.items():
            image = row[k].imshow(mean, cmap="YlOrBr", norm=scale)
            if place != "grid":
                _mark_middle(row[k], place, len(mean) // 2)
        bar = figure.colorbar(
            image, ax=row, format=PercentFormatter(1), shrink=0.85, aspect=12, pad=0.015
        )
        bar.locator = MaxNLocator(3)
        bar.ax.tick_params(labelsize=7)
        bar.set_label("of turns", fontsize=7)
    return figure


def _draw_policy(axes: Axes, actions: np.ndarray, thing: str) -> None:
    """`actions` is [seed, y, x]. The commonest is drawn, paler where fewer seeds take it."""
    reach = actions.shape[1] // 2
    votes = np.stack([(actions == action).mean(0) for action in range(EAT + 1)])
    commonest, share = votes.argmax(0), votes.max(0)
    y, x = np.nonzero((commonest < EAT) & (share > 0))
    dx, dy = np.array(DX)[commonest[y, x]], np.array(DY)[commonest[y, x]]
    is_nearer = is_toward(x - reach, y - reach, commonest[y, x])
    colours = to_rgba_array(np.where(is_nearer, TOWARD, AWAY).tolist() or [AWAY])[: len(x)]
    colours[:, 3] = share[y, x]
    axes.quiver(
        x, y, dx, dy, color=colours, angles="xy", scale_units="xy", scale=1.25, pivot="middle",
        units="xy", width=0.17, headwidth=3.4, headlength=2.8, headaxislength=2.6,
    )  # fmt: skip
    y, x = np.nonzero(commonest == EAT)
    axes.scatter(x, y, 14, EATS, marker="s", alpha=share[y, x] if len(x) else None, linewidths=0)
    _mark_middle(axes, thing, reach)
    axes.set(xlim=(-0.6, 2 * reach + 0.6), ylim=(2 * reach + 0.6, -0.6))


def mapped_things(players: list[Player]) -> list[str]:
    return sorted(_pictures(players, "does"), key=lambda thing: (thing != "wolf", thing != "bush"))


def policy_maps(players: list[Player]) -> Figure:
    things = mapped_things(players)
    figure, grid = _panels(
        players, {thing: f"{thing} in\nthe middle" for thing in things}, below=0.3
    )
    for row, thing in zip(grid, things, strict=True):
        for axes, player in zip(row, players, strict=True):
            if f"does.{thing}" in player.grids:
                _draw_policy(axes, player.grids[f"does.{thing}"], thing)
    keys = {
        "steps toward it": (TOWARD, ">"),
        "steps away": (AWAY, ">"),
        "tries to eat": (EATS, "s"),
    }
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle="")
        for colour, marker in keys.values()
    ]
    figure.legend(handles, keys, loc="outside lower center", ncols=3, frameon=False)
    return figure

"""Which figures a study gets, with their captions."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from socialrl.reporting import behaviour, panels, worst_case
from socialrl.reporting.cells import Cell, outcome_in
from socialrl.reporting.layout import (
    COLOURS,
    Figure,
    Panel,
    figure_of,
    other_styles,
    short,
    styles_for,
)
from socialrl.study import published
from socialrl.study.design import Design

MAX_PANELS = 12
MOST_SHOWN = 2 * MAX_PANELS  # Of rows or low panels, which take less room.
MOST_TEACHER_LINES = 3  # For a teacher whose score differs between the lines of a plot.
POINTS = "Each point is one seed; black marks the mean and its 95% t interval."
DASHED = "Dashed lines are the scores of the teacher and of an untrained learner."


class Recipe(NamedTuple):
    name: str
    caption: str
    draw: Callable[[], Figure]


def _within(cell: Cell, name: str) -> str:
    return f"{cell.title}: {name}" if cell.title else name


def _first(rows: list[Any]) -> str:
    return "" if len(rows) <= MOST_SHOWN else f" These are the first {MOST_SHOWN}."


def _dashed(references: dict[str, float], by_level: bool = False) -> str:
    if by_level:
        return f" {DASHED[:-1]}; a level in brackets says which group had that teacher."
    if len(references) > 1:
        return f" {DASHED}"
    return " The dashed line is the score of an untrained learner." if references else ""


def _titled(title: str, draw: Callable[..., Figure], *arguments: Any) -> Figure:
    """So that a picture of one sweep cell says which, away from its caption too."""
    figure = draw(*arguments)
    if title:
        figure.supylabel(short(title, 40), fontsize=8, fontweight="bold")
    return figure


class Catalogue:
    def __init__(self, cells: list[Cell], design: Design, folder: Path) -> None:
        self.all_cells, self.cells = cells, cells[:MAX_PANELS]
        self.design, self.manifest, self.folder = design, design.manifest, folder
        self.styles, self.outcome = styles_for(self.manifest.conditions), outcome_in(cells)
        self.has_chains = any(cell.has_generations for cell in self.cells)
        self.games = "training games, along the chain" if self.has_chains else "training games"
        self.last = ", in each chain's last generation" if self.has_chains else ""
        # So many lines would tangle, so each condition gets a panel.
        self.is_split = len(cells) == 1 and len(COLOURS) < len(self.styles) <= 2 * MAX_PANELS
        self.lines = "Lines are means over seeds."
        if self.is_split or len(self.styles) <= len(COLOURS):
            self.lines = "Lines are means over seeds; bands are one standard error."
        if any(cell.phase_starts for cell in self.cells):
            self.lines += " A dotted line marks the start of a phase."

    def __iter__(self) -> Iterator[Recipe]:
        return chain(
            self.interaction(),
            self.against_control(),
            self.scores(),
            self.training(),
            self.behaviour(),
        )

    def panel(self, cell: Cell, draw: Callable[..., None], x: str, y: str, **more: str) -> Panel:
        draw = partial(draw, cell=cell, styles=self.styles, **more)
        return Panel(cell.title, draw, x, y, cell.arms[0].score_name)

    def curves(self, column: str, label: str | None = None) -> Figure:
        each = [
            self.panel(
                cell, panels.over_training, self.games, label or cell.score_name, column=column
            )
            for cell in self.cells
        ]
        if not self.is_split:
            return figure_of(each, self.styles)
        draw = partial(panels.over_training, cell=self.cells[0], styles=self.styles, column=column)
        alone = [
            each[0]._replace(title=name, draw=partial(draw, only=name)) for name in self.styles
        ]
        return figure_of(alone, {}, height=1.6, columns=4)

    def _axis(self, factor: str) -> tuple[dict[str, float], list[str], str]:
        """Where each level of a factor stands, what its tick says, and the axis's label."""
        levels, label = self.design.levels[factor], self.manifest.label(factor)
        shares = self.cells[0].shares
        is_shares = factor == "condition" and list(shares) == levels
        if is_shares and all(cell.shares == shares for cell in self.cells):
            numbers, ticks = (
                np.array([*shares.values()]),
                [f"{100 * n:g}%" for n in shares.values()],
            )
            label = self.manifest.labels.get(factor, "teacher's share of games")
        else:
            numbers = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy(float)
            ticks = [short(level, 72 // len(levels)) for level in levels]
        if np.isnan(numbers).any():
            numbers = np.arange(len(levels))
        elif np.diff(np.sort(numbers)).min() < 0.08 * np.ptp(numbers):  # Their ticks would collide.
            numbers = numbers.argsort(kind="stable").argsort()
        return dict(zip(levels, numbers.tolist(), strict=True)), ticks, label

    def interaction(self) -> Iterator[Recipe]:
        factors, first = self.design.factors, self.cells[0]
        if len(factors) < 2 or self.design.mixes_scales:
            return
        x, line, *rest = factors
        if len(self.design.levels[line]) > 2 * len(COLOURS):
            return
        rows, styles = self.design.values(first.outcome), other_styles(self.design.levels[line])
        (places, ticks, label), references = self._axis(x), {}
        for name, score in first.references.items():
            others = [cell.references.get(name, score) for cell in self.all_cells]
            if np.ptp(others) <= 0.05 * max(map(abs, others)):
                references[name] = float(np.mean(others))
            elif self.manifest.swept == [line] and len(others) <= MOST_TEACHER_LINES:
                for cell, own in zip(self.all_cells, others, strict=True):
                    references[f"{name} ({cell.values[line]})"] = own

        by_level = not references.keys() <= first.references.keys()

        def draw(axes: Axes, own: pd.DataFrame) -> None:
            panels.interaction(axes, own, x, places, line, styles, references)
            axes.set_xticks(list(places.values()), ticks)

        each = []
        for levels, own in rows.groupby(rest, sort=False) if rest else [((), rows)]:
            named = [
                f"{self.manifest.label(key)} = {at}" for key, at in zip(rest, levels, strict=True)
            ]
            each.append(Panel(", ".join(named), partial(draw, own=own), label, self.outcome))
        title = (
            None
            if line == "variant" and line not in self.manifest.labels
            else self.manifest.label(line)
        )
        if each:
            yield Recipe(
                "interaction",
                f"Mean {self.outcome} by {label} and {self.manifest.label(line)}{self.last}. "
                f"Error bars are 95% t intervals over seeds.{_dashed(references, by_level)}",
                partial(figure_of, each[:MAX_PANELS], styles, legend_title=title),
            )

    def against_control(self) -> Iterator[Recipe]:
        ratios = worst_case.ratios(self.all_cells[:MOST_SHOWN])
        if ratios.empty:
            return
        control = self.manifest.statistics.control
        styles = {name: style for name, style in self.styles.items() if name != control}
        draw = partial(panels.against_control, ratios=ratios, styles=styles)
        panel = Panel("", draw, f"mean, as a share of that in “{control}”", "")
        height = 0.6 + ratios["cell"].nunique() * (0.1 + 0.07 * len(styles))
        yield Recipe(
            "against-control",
            f"Mean {self.outcome} against the control's, which is the dashed line. "
            "Error bars are 95% intervals over seeds, by the delta method."
            + _first(self.all_cells),
            partial(figure_of, [panel], styles, height=height),
        )

    def scores(self) -> Iterator[Recipe]:
        cells, high = self.cells, 0.5 + 0.3 * len(self.styles)
        dashed = _dashed(max((cell.references for cell in cells), key=len))
        over_phases = any(cell.phase_starts for cell in cells)
        yield Recipe(
            "learning-curves",
            f"The learner alone, on test games. {self.lines}{'' if over_phases else dashed}",
            partial(self.curves, "score"),
        )
        finals = [self.panel(cell, panels.final, cell.outcome_name, "") for cell in cells]
        what = "The final test" if cells[0].outcome == "score" else f"Each run's {self.outcome}"
        yield Recipe(
            "final-scores",
            f"{what}{self.last}. {POINTS}{'' if cells[0].title else dashed}",
            partial(figure_of, finals, {}, height=high, one_scale=True),
        )
        by_share = [
            self.panel(cell, panels.by_share, "teacher's share of games", cell.outcome_name)
            for cell in cells
            if cell.shares
        ]
        if by_share:
            yield Recipe(
                "score-by-share",
                f"Mean {self.outcome} against the share of games that a teacher played, "
                f"with 95% t intervals over seeds.{dashed}",
                partial(figure_of, by_share, {}, height=2.4 if len(cells) == 1 else 0),
            )
        by_help = [
            self.panel(cell, panels.by_help, "teacher's turns in training", cell.outcome_name)
            for cell in cells
            if cell.has_dynamic_help and cell.runs["teacher_turns"].any()
        ]
        if by_help:
            joined = " A grey line joins the fixed shares." if by_share else ""
            yield Recipe(
                "score-by-help",
                f"Mean {self.outcome} against the turns that teachers played, "
                f"with 95% t intervals over seeds.{joined}{dashed}",
                partial(figure_of, by_help, self.styles),
            )
        if self.has_chains:
            lives = [
                self.panel(cell, panels.by_generation, "generation", cell.outcome_name)
                for cell in cells
            ]
            yield Recipe(
                "generations",
                "Each generation, with 95% t intervals over seeds. "
                "A condition with one generation is drawn as a level.",
                partial(figure_of, lives, self.styles),
            )
        transfers = [
            self.panel(cell, panels.final, score, "", transfer=name)._replace(
                title=_within(cell, name)
            )
            for cell in cells
            for name, score in cell.transfer_scores.items()
        ]
        if transfers:
            yield Recipe(
                "transfer",
                f"The trained learner in other worlds{self.last}. {POINTS}{_first(transfers)}",
                partial(figure_of, transfers[:MOST_SHOWN], {}, height=high, one_scale=True),
            )

    def training(self) -> Iterator[Recipe]:
        cells, endings, columns = self.cells, [], 1
        for cell in cells:
            names = dict.fromkeys(
                name for arm in cell.arms for name in arm.outcomes if name in cell.curves
            )
            columns = max(columns, min(4, len(names)))
            for name in names:
                panel = self.panel(
                    cell, panels.over_training, self.games, "share of games", column=name
                )
                endings.append(panel._replace(title=_within(cell, name)))
        yield Recipe(
            "outcomes",
            "How test games ended, as means over seeds.",
            partial(figure_of, endings, self.styles, columns=columns),
        )
        if any(cell.has_dynamic_help for cell in cells):
            yield Recipe(
                "training-scores",
                f"Training games, with the teachers' help and exploration. {self.lines}",
                partial(self.curves, "training_score"),
            )
        if any(cell.curves["reliance"].any() for cell in cells):
            yield Recipe(
                "reliance",
                f"The share of training turns that a teacher played. {self.lines}",
                partial(self.curves, "reliance", "teacher's turns"),
            )
        measured = [cell.curves.dropna(axis=1, how="all").columns for cell in cells]
        if any("agreement" in columns for columns in measured):
            yield Recipe(
                "agreement",
                f"The share of test turns on which the teacher would do the same. {self.lines}",
                partial(self.curves, "agreement", "agreement with the teacher"),
            )
        if any("overestimation" in columns for columns in measured):
            yield Recipe(
                "overestimation",
                "The Q-value of the learner's action on a test turn, less the discounted return "
                f"that followed. {self.lines}",
                partial(self.curves, "overestimation", "Q less return"),
            )

    def behaviour(self) -> Iterator[Recipe]:
        for cell, suffix in zip(self.cells, published.PICTURE_SUFFIXES, strict=False):
            yield from self.behaviour_in(cell, suffix)

    def behaviour_in(self, cell: Cell, suffix: str) -> Iterator[Recipe]:
        where = f" ({cell.title})" if cell.title else ""
        over_training = [
            self.panel(
                cell, panels.over_training, self.games, cell.name_of(name), column=name
            )._replace(title="")
            for name in cell.measure_names
            if name in cell.curves
        ]
        if over_training:
            yield Recipe(
                f"measures{suffix}",
                f"The world's measures of a test game{where}, as means over seeds.",
                partial(_titled, cell.title, figure_of, over_training[:MAX_PANELS], self.styles),
            )
        if players := behaviour.players_of(cell, self.folder):
            yield Recipe(
                f"whereabouts{suffix}",
                f"Where each spends its turns in the final test{where}, over all seeds. Darker is "
                "more time. In the lower rows, the food or the wolf is in the middle.",
                partial(_titled, cell.title, behaviour.whereabouts, players),
            )
        if behaviour.mapped_things(players):
            yield Recipe(
                f"policy-maps{suffix}",
                "What a hungry forager does first in each cell, in open ground with only the thing "
                f"in the middle{where}. The commonest action is shown, paler where seeds disagree.",
                partial(_titled, cell.title, behaviour.policy_maps, players),
            )

"""A results folder with its figures, as `socialrl.run` and `socialrl.load` return it."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from socialrl.errors import BadInput, suggest
from socialrl.study.results import Results

if TYPE_CHECKING:
    from socialrl.reporting.figures import Recipe
    from socialrl.reporting.layout import Figure


class ReportedResults(Results):
    """matplotlib is imported only when a figure is asked for."""

    @cached_property
    def _recipes(self) -> dict[str, Recipe]:
        from socialrl.reporting.cells import cells_of
        from socialrl.reporting.figures import Catalogue

        cells = cells_of(self)
        catalogue = Catalogue(cells, self.design, self.folder) if cells else ()
        return {recipe.name: recipe for recipe in catalogue}

    @property
    def figures(self) -> dict[str, str]:
        """The name and caption of each figure of the report."""
        return {name: recipe.caption for name, recipe in self._recipes.items()}

    def figure(self, name: str | None = None) -> Figure:
        """A new matplotlib Figure, to edit and save. By default, the report's first."""
        from socialrl.reporting.plates import house_style

        name = name or next(iter(self._recipes), "")
        if name not in self._recipes:
            raise BadInput(f"This study has no figure {name!r}. {suggest(name, self._recipes)}")
        with house_style():
            return self._recipes[name].draw()

    def _repr_html_(self) -> str:
        from socialrl.reporting.page import summary

        return summary(self)

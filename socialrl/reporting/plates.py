"""Drawing a study's figures in the house style, and saving them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context

from socialrl.reporting.figures import Catalogue
from socialrl.reporting.layout import STYLE
from socialrl.storage import write
from socialrl.study import published


class Plate(NamedTuple):
    name: str
    caption: str
    svg: bytes


@contextmanager
def house_style() -> Iterator[None]:
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save(catalogue: Catalogue, folder: Path) -> list[Plate]:
    """Each figure as PDF, PNG and SVG, in the results folder's figures/."""
    plates, undated = [], {"pdf": {"CreationDate": None}, "png": {}, "svg": {"Date": None}}
    with house_style():
        for name, caption, draw in catalogue:
            figure = draw()
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
            figure.set_layout_engine("none")  # Laid out once, for all three formats.
            for kind in published.FIGURE_FORMATS:
                figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=undated[kind])
                write(folder / "figures" / f"{name}.{kind}", file.getvalue())
            plates.append(Plate(name, caption, file.getvalue()))
    published.remove_figures(folder, kept=tuple(plate.name for plate in plates))
    return plates

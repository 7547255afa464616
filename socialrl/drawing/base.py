"""What every painter offers, and the strokes that they share."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pygame
from pygame import Surface

Colour = str | tuple[int, ...]
Keys = Callable[[int], bool]


class Moment(NamedTuple):
    """Part of the way through a turn: `blend` goes from 0, `before`, to 1, `after`."""

    before: Any
    after: Any
    blend: float
    action: int
    outcome: int

    def mix(self, before: Any, after: Any) -> Any:
        return before + (after - before) * self.blend


class Painter:
    aspect = 1.0
    turns_per_second = 4
    turn_based = True
    """Whether the game waits for a person's key, rather than reading held keys as it runs."""
    controls = "number keys choose an action"
    hides_unseen = False
    """Set while a person plays, so that they know no more than an agent would."""

    def __init__(self, world: Any) -> None:
        self.settings = world

    def build(self) -> Any:
        """A world that `capture` can read."""
        return self.settings.build()

    def capture(self, world: Any) -> Any:
        """A copy of what `paint` needs."""
        raise NotImplementedError

    def paint(self, surface: Surface, moment: Moment) -> None:
        raise NotImplementedError

    def gauge(self, moment: Moment) -> tuple[str, float] | None:
        """A caption and a fraction, for a bar under the picture."""
        return None

    def action_for(self, held: Keys) -> int | None:
        """The action that these keys stand for."""
        actions = range(min(9, len(self.settings.spaces().actions)))
        return next((action for action in actions if held(pygame.K_1 + action)), None)


class Pen:
    """Draws in a unit square, four times too large, so that shrinking smooths the edges."""

    def __init__(self, size: int) -> None:
        self.size, self.scale = size, 4 * size
        self.surface = Surface((self.scale, self.scale), pygame.SRCALPHA)

    def oval(self, colour: Colour, x: float, y: float, rx: float, ry: float | None = None) -> None:
        ry = ry or rx
        pygame.draw.ellipse(
            self.surface, colour, [self.scale * v for v in (x - rx, y - ry, 2 * rx, 2 * ry)]
        )

    def box(
        self, colour: Colour, x: float, y: float, width: float, height: float, corner: float = 0
    ) -> None:
        place = [self.scale * v for v in (x, y, width, height)]
        pygame.draw.rect(self.surface, colour, place, border_radius=round(corner * self.scale))

    def shape(self, colour: Colour, *points: tuple[float, float]) -> None:
        pygame.draw.polygon(
            self.surface, colour, [(x * self.scale, y * self.scale) for x, y in points]
        )


@lru_cache(maxsize=1024)
def sprite(draw: Callable[..., None], size: int, *details: Any, flipped: bool = False) -> Surface:
    pen = Pen(max(1, size))
    draw(pen, *details)
    smooth = pygame.transform.smoothscale(pen.surface, (pen.size, pen.size))
    return pygame.transform.flip(smooth, flipped, False)


@lru_cache(maxsize=32)
def _font(size: int, bold: bool) -> pygame.font.Font:
    pygame.font.init()
    matplotlib = find_spec("matplotlib")  # Its font covers far more letters than pygame's.
    assert matplotlib and matplotlib.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return pygame.font.Font(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf" / name, size)


@lru_cache(maxsize=2048)
def _rendered(text: str, size: int, colour: Colour, bold: bool, width: int) -> Surface:
    """Text that is too wide is set smaller, and then cut short."""
    while _font(size, bold).size(text)[0] > width and len(text) > 1:
        size, text = (size - 1, text) if size > 9 else (size, text[:-2] + "…")
    return _font(size, bold).render(text, True, colour)


def write(
    surface: Surface,
    text: str,
    size: float,
    colour: Colour,
    bold: bool = False,
    width: float = 1e5,
    **anchor: Sequence[float],
) -> pygame.Rect:
    """`anchor` is a point of the text's rectangle, such as `center=(x, y)`."""
    image = _rendered(text, max(6, round(size)), colour, bold, int(width))
    return surface.blit(image, image.get_rect(**anchor))


def bar(
    surface: Surface, place: pygame.Rect, fraction: float, colour: Colour, track: Colour
) -> None:
    pygame.draw.rect(surface, track, place, border_radius=place.height // 2)
    if fraction > 0:
        filled = (*place.topleft, max(place.height, place.width * min(1, fraction)), place.height)
        pygame.draw.rect(surface, colour, filled, border_radius=place.height // 2)

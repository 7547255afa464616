"""A world's state as a picture, on pygame surfaces. Only `window` needs a display."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

from socialrl.drawing.base import Moment, Painter
from socialrl.drawing.bushes import BushPainter
from socialrl.drawing.cartpole import CartPolePainter
from socialrl.drawing.foreign import GymnasiumPainter, PlainPainter
from socialrl.drawing.platformer import PlatformerPainter
from socialrl.worlds import WorldSettings

PAINTERS = {
    "bushes": BushPainter,
    "cartpole": CartPolePainter,
    "platformer": PlatformerPainter,
    "gymnasium": GymnasiumPainter,
}

__all__ = ["Moment", "Painter", "painter_for"]


def painter_for(world: WorldSettings) -> Painter:
    return PAINTERS.get(world.kind, PlainPainter)(world)

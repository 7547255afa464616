"""A playback as a GIF or a PNG strip, with no display."""

from pathlib import Path

import numpy as np
import pygame
from PIL import Image

from socialrl.errors import BadInput
from socialrl.storage import replacing
from socialrl.viewer.playback import Playback

FRAMES_PER_SECOND = 12.5
STRIP_MOMENTS = 5


def _frame(playback: Playback, surface: pygame.Surface, time: float) -> Image.Image:
    playback.time = time
    playback.draw_panels(surface, surface.get_rect())
    return Image.frombytes("RGB", surface.get_size(), pygame.image.tobytes(surface, "RGB"))


def _joined(frames: list[Image.Image], across: bool) -> Image.Image:
    return Image.fromarray(
        np.concatenate([np.asarray(frame) for frame in frames], axis=int(across))
    )


def save(playback: Playback, path: Path, seconds: float = 20, panel_width: int = 260) -> None:
    """A GIF of the game's first `seconds`, or a PNG of evenly spaced moments of all of it."""
    kind = path.suffix.lower()
    if kind not in (".gif", ".png"):
        raise BadInput(f"{path}: --save writes a .gif or a .png.")
    if not 0 < seconds <= 120:
        raise BadInput("A clip can last up to 120 seconds.")
    surface = pygame.Surface(playback.natural_size(panel_width))
    pace = playback.painters[0].turns_per_second
    end = playback.turns if kind == ".png" else min(playback.turns, seconds * pace)
    moments = [
        _frame(playback, surface, time) for time in np.linspace(0, end, STRIP_MOMENTS).round()
    ]
    strip = _joined(moments, across=len(playback.films) == 1)
    with replacing(path) as draft:
        if kind == ".png":
            strip.save(draft, "PNG")
            return
        # One palette for every frame keeps still areas still, and the file small.
        palette = strip.quantize(255, Image.Quantize.FASTOCTREE)
        times = [*np.arange(0, end, pace / FRAMES_PER_SECOND), end]
        frames = (
            _frame(playback, surface, time).quantize(palette=palette, dither=Image.Dither.NONE)
            for time in times
        )
        durations = [1000 / FRAMES_PER_SECOND] * (len(times) - 1) + [2000]
        next(frames).save(
            draft,
            "GIF",
            save_all=True,
            append_images=frames,
            duration=durations,
            loop=0,
            optimize=False,
        )

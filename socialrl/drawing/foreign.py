"""Pictures of worlds that are not ours."""

from typing import Any

import numpy as np
import pygame
from pygame import Rect, Surface

from socialrl.drawing.base import Moment, Painter, bar, write


class PlainPainter(Painter):
    """A bar for each feature, unless the world's settings offer `picture(world)`, an RGB array."""

    aspect = 1.3

    def capture(self, world: Any) -> np.ndarray:
        if hasattr(self.settings, "picture"):
            return np.array(self.settings.picture(world), np.uint8)
        world.observe(seen := self.settings.spaces().blank())
        return seen

    def paint(self, surface: Surface, moment: Moment) -> None:
        state = moment.after if moment.blend > 0.5 else moment.before
        area = surface.get_rect()
        surface.fill("#eef1f5")
        if state.ndim == 3:
            picture = pygame.surfarray.make_surface(state.swapaxes(0, 1))
            place = picture.get_rect().fit(area)
            resize = (
                pygame.transform.scale
                if place.width > 2 * picture.width
                else pygame.transform.smoothscale
            )
            surface.blit(resize(picture, place.size), place)
            return
        features = self.settings.spaces().features[:16]
        line = area.height / max(8, len(features) + 1)
        for row, (feature, value) in enumerate(zip(features, state.tolist(), strict=False), 1):
            write(
                surface,
                f"{feature.name} = {value:.3g}",
                0.45 * line,
                "#2b2430",
                width=area.width / 2 - 15,
                midleft=(10, row * line),
            )
            place = Rect(area.width / 2, (row - 0.2) * line, area.width / 2 - 10, 0.4 * line)
            bar(
                surface,
                place,
                (value - feature.low) / (feature.high - feature.low),
                "#2f6fde",
                "#ccd3dd",
            )


class GymnasiumPainter(PlainPainter):
    """The environment's own frames, if it has any."""

    def __init__(self, world: Any) -> None:
        super().__init__(world)
        env = world.make()
        self.renders = "rgb_array" in env.metadata.get("render_modes", ()) and self._can_render()
        self.turns_per_second = env.metadata.get("render_fps", 4)
        env.close()

    def _can_render(self) -> bool:
        """Some list the mode but do not take it as an argument, or give no picture."""
        try:
            world = self.settings.build(render_mode="rgb_array")
        except TypeError:
            return False
        world.reset(0)
        return np.ndim(world.env.render()) == 3

    def build(self) -> Any:
        return self.settings.build(render_mode="rgb_array") if self.renders else super().build()

    def capture(self, world: Any) -> np.ndarray:
        # A copy, because some environments paint every frame into the same array.
        return np.array(world.env.render()) if self.renders else super().capture(world)

"""The one place that opens a window."""

import os

import pygame

from socialrl.errors import BadInput


class Window:
    def __init__(self, size: tuple[int, int], otherwise: str) -> None:
        """`otherwise` tells a user with no display what to do instead."""
        try:
            pygame.display.init()
            # With no display SDL quietly draws to nowhere, which only its own variable asks for.
            if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get(
                "SDL_VIDEODRIVER"
            ):
                raise pygame.error
        except pygame.error:
            pygame.display.quit()
            raise BadInput(f"There is no display to open a window on. {otherwise}") from None
        width, height = pygame.display.get_desktop_sizes()[0]
        pygame.display.set_mode((min(size[0], width), min(size[1], height)), pygame.RESIZABLE)
        pygame.display.set_caption("socialrl")
        self.clock = pygame.Clock()

    @property
    def surface(self) -> pygame.Surface:
        surface = pygame.display.get_surface()
        assert surface is not None
        return surface

    def show(self, frames_per_second: float = 60) -> float:
        """Show what was drawn, wait for the next frame, and return the seconds since the last."""
        pygame.display.flip()
        return self.clock.tick(frames_per_second) / 1000

    def close(self) -> None:
        pygame.display.quit()

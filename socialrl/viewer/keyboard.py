"""A window in which a person chooses actions."""

from typing import Any

import pygame
from pygame import Rect

from socialrl.drawing import Moment, painter_for
from socialrl.drawing.base import write
from socialrl.drawing.window import Window
from socialrl.viewer.panels import BACKGROUND, FAINT, TEACHER_COLOUR, TEXT, banner, draw_scene
from socialrl.viewer.playback import wants_out
from socialrl.worlds import PLAYING, WorldSettings

SLIDE_SECONDS = 0.12


class Keyboard:
    """Closing the window raises KeyboardInterrupt, just as Ctrl-C does."""

    def __init__(self, world: WorldSettings, speed: float = 1) -> None:
        self.painter, self.speed = painter_for(world), speed
        self.painter.hides_unseen = True
        self.window = Window(
            (round(560 * self.painter.aspect) + 40, 690), "Playing by keyboard needs one."
        )
        self.held: set[int] = set()
        self.heading, self.moment = "", Moment(None, None, 1, -1, PLAYING)

    def look(self, world: Any, action: int = -1, outcome: int = PLAYING) -> None:
        """Show the world as it is now; after an action, glide there."""
        state = self.painter.capture(world)
        glide = action >= 0 and self.painter.turn_based
        self.moment = Moment(
            self.moment.after if glide else state, state, 0 if glide else 1, action, outcome
        )

    def _frame(self, notice: str, frames_per_second: float) -> int | None:
        """Draw once, and return the next key that was pressed, if any."""
        surface = self.window.surface
        area = surface.get_rect()
        surface.fill(BACKGROUND)
        room = Rect(20, 44, max(20, area.width - 40), max(20, area.height - 130))
        place = Rect(0, 0, 1000 * self.painter.aspect, 1000).fit(room)
        draw_scene(surface, place, self.painter, self.moment, 18)
        write(surface, self.heading, 17, TEXT, True, area.width - 20, center=(area.centerx, 22))
        write(
            surface,
            f"{self.painter.controls}   Q quits",
            14,
            FAINT,
            width=area.width - 20,
            center=(area.centerx, area.bottom - 20),
        )
        if notice:
            banner(surface, place, notice, TEACHER_COLOUR, 17)
        blend = self.moment.blend + self.window.show(frames_per_second) / SLIDE_SECONDS
        self.moment = self.moment._replace(blend=min(1.0, blend))
        while (event := pygame.event.poll()).type != pygame.NOEVENT:
            if wants_out(event):
                raise KeyboardInterrupt
            if event.type == pygame.KEYUP:
                self.held.discard(event.key)
            elif event.type == pygame.KEYDOWN:
                self.held.add(event.key)
                return event.key
        return None

    def wait(self, notice: str) -> None:
        while self._frame(f"{notice}  Press Enter.", 60) not in (
            pygame.K_RETURN,
            pygame.K_KP_ENTER,
        ):
            pass

    def action(self) -> int:
        """Wait for a key or, in a game that does not wait, for the next tick."""
        painter = self.painter
        while True:
            key = self._frame(
                "", 60 if painter.turn_based else painter.turns_per_second * self.speed
            )
            down = {key} if painter.turn_based else self.held
            if (action := painter.action_for(down.__contains__)) is not None:
                return action

"""Cartpole from the side."""

import numpy as np
import pygame
from pygame import Rect, Surface, Vector2

from socialrl.drawing.base import Keys, Moment, Painter
from socialrl.worlds.cartpole import HALF_POLE, MAX_ANGLE, TRACK, CartPole


class CartPolePainter(Painter):
    aspect = 1.7
    turns_per_second = 50
    turn_based = False
    controls = "left and right push the cart"

    def __init__(self, world: object) -> None:
        super().__init__(world)
        self.last_push = 0

    def capture(self, world: CartPole) -> np.ndarray:
        return np.array([world.cart.position, world.cart.angle])

    def gauge(self, moment: Moment) -> tuple[str, float]:
        angle = moment.mix(moment.before, moment.after)[1]
        return f"lean {abs(np.degrees(angle)):.0f}°", 1 - abs(angle) / MAX_ANGLE

    def action_for(self, held: Keys) -> int:
        """There is no action that does nothing, so with no key the pushes alternate."""
        left, right = held(pygame.K_LEFT), held(pygame.K_RIGHT)
        self.last_push = 1 - self.last_push if left == right else int(right)
        return self.last_push

    def paint(self, surface: Surface, moment: Moment) -> None:
        position, angle = moment.mix(moment.before, moment.after)
        width, height = surface.get_size()
        metre, rail = width / (2 * TRACK + 1), 0.78 * height
        surface.fill("#e4f0f8")
        surface.fill("#c5d3dc", (0, rail, width, height))
        surface.fill("#55606e", (0, rail, width, max(2, 0.04 * metre)))
        for side in (-1, 1):
            post = Rect(0, 0, 0.08 * metre, 0.45 * metre)
            post.midbottom = round(width / 2 + side * (TRACK + 0.42) * metre), round(rail)
            pygame.draw.rect(surface, "#d9472b", post, border_radius=3)

        pivot = Vector2(width / 2 + position * metre, rail - 0.4 * metre)
        tip = pivot + Vector2(0, -3.4 * HALF_POLE * metre).rotate_rad(angle)
        across = Vector2(0.045 * metre, 0).rotate_rad(angle)
        corners = [pivot - across, pivot + across, tip + across, tip - across]
        pygame.draw.polygon(surface, "#b47b3c", corners)
        pygame.draw.aalines(surface, "#b47b3c", True, corners)
        pygame.draw.aacircle(surface, "#f3c24f", tip, 0.1 * metre)
        body = (pivot.x - 0.38 * metre, pivot.y, 0.76 * metre, 0.28 * metre)
        pygame.draw.rect(surface, "#2f6fde", body, border_radius=round(0.07 * metre))
        pygame.draw.aacircle(surface, "#1d458c", pivot, 0.07 * metre)
        for side in (-1, 1):
            hub = Vector2(pivot.x + side * 0.22 * metre, rail - 0.11 * metre)
            pygame.draw.aacircle(surface, "#2b2430", hub, 0.11 * metre)
            pygame.draw.aacircle(
                surface,
                "#dde1e8",
                hub + Vector2(0.05 * metre, 0).rotate_rad(position / 0.11),
                0.025 * metre,
            )
        if moment.action >= 0:
            way = 2 * moment.action - 1
            arrow = [
                pivot + metre * Vector2(-way * x, y)
                for x, y in ((0.44, 0.14), (0.64, 0.03), (0.64, 0.25))
            ]
            pygame.draw.polygon(surface, "#e08a1e", arrow)

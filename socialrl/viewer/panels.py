"""Laying out films side by side, each over its energy, Q-values and choices."""

import math

import numpy as np
import pygame
from pygame import Rect, Surface

from socialrl.drawing import Moment, Painter
from socialrl.drawing.base import bar, write
from socialrl.learners import EXPLORING, LEARNER
from socialrl.viewer.film import Film
from socialrl.viewer.overlay import PolicyMap

BACKGROUND, CARD, TRACK = "#161a22", "#232936", "#394152"
TEXT, FAINT = "#f2f4f8", "#a3adbf"
LEARNER_COLOUR, TEACHER_COLOUR, GOOD, BAD = "#56b4e9", "#f5b13d", "#3ecf8e", "#ff7059"
CHROME = 12.5  # A panel's height beside its picture, in lines of text.


def _line(width: float) -> float:
    return min(20, max(9, width / 20))


def panel_size(width: float, aspect: float, extra_lines: float) -> tuple[float, float]:
    line = _line(width)
    return width, (width - line) / aspect + (CHROME + extra_lines) * line


def extra_lines(films: list[Film]) -> float:
    teachers = max(len(film.played.teachers) if film.played.trust.any() else -1 for film in films)
    return 1.2 * (1 + teachers)


def arrange(area: Rect, films: list[Film]) -> list[Rect]:
    """The grid that gives each panel the most room."""
    aspect = min(film.painter.aspect for film in films)
    extra = extra_lines(films)
    gap = 8

    def widest(columns: int) -> int:
        width = (area.width - gap) // columns - gap
        rows = math.ceil(len(films) / columns)
        while width > 40 and rows * (panel_size(width, aspect, extra)[1] + gap) > area.height:
            width -= 4
        return max(40, width)

    columns = max(range(1, len(films) + 1), key=widest)
    width, height = panel_size(widest(columns), aspect, extra)
    left = area.centerx - (columns * (width + gap) - gap) / 2
    top = area.centery - (math.ceil(len(films) / columns) * (height + gap) - gap) / 2
    return [
        Rect(left + k % columns * (width + gap), top + k // columns * (height + gap), width, height)
        for k in range(len(films))
    ]


def draw_scene(
    surface: Surface,
    place: Rect,
    painter: Painter,
    moment: Moment,
    line: float,
    overlay: PolicyMap | None = None,
) -> float:
    """The picture, with its gauge beneath. Returns where they end."""
    picture = Surface(place.size)
    painter.paint(picture, moment)
    if overlay is not None:
        overlay.paint(picture, painter, moment)
    surface.blit(picture, place)
    if gauge := painter.gauge(moment):
        caption, fraction = gauge
        write(surface, caption, 0.9 * line, TEXT, midleft=(place.left, place.bottom + line))
        track = Rect(
            place.left + 5.6 * line, place.bottom + 0.7 * line, place.width - 5.6 * line, 0.6 * line
        )
        bar(surface, track, fraction, GOOD if fraction > 0.1 else BAD, TRACK)
    return place.bottom + 2 * line


def banner(surface: Surface, place: Rect, text: str, colour: str, line: float) -> None:
    strip = Rect(place.left, place.bottom - 2.2 * line, place.width, 2.2 * line)
    surface.fill((60, 60, 70), strip, pygame.BLEND_RGB_MULT)
    write(surface, text, 1.1 * line, colour, True, strip.width - line, center=strip.center)


def _draw_values(
    surface: Surface, area: Rect, film: Film, turn: int, colour: str, line: float
) -> None:
    """Bars from the least Q-value to the greatest; the action taken is lit."""
    q = film.played.q[turn].astype(float)
    taken = film.played.game.actions[turn]
    names = film.spaces.actions
    known = bool(np.isfinite(q).all())
    heights = (q - q.min()) / (np.ptp(q) or 1) if known else np.zeros(len(q))
    slot, floor = area.width / len(q), area.bottom - 1.1 * line
    for action, name in enumerate(names):
        middle, lit = area.left + (action + 0.5) * slot, action == taken
        tall = 3 + heights[action] * (area.height - 2.4 * line)
        pygame.draw.rect(
            surface,
            colour if lit else TRACK,
            (middle - 0.36 * slot, floor - tall, max(1, 0.72 * slot), tall),
            border_radius=3,
        )
        if film.played.advice is not None and film.played.advice[turn] == action:
            underline = middle - 0.36 * slot, floor + 1.05 * line, max(1, 0.72 * slot), 0.2 * line
            pygame.draw.rect(surface, TEACHER_COLOUR, underline, border_radius=2)
        if len(q) <= 6 or lit:
            half = 0.22 * line * len(name)
            under = min(max(middle, area.left + half), area.right - half), floor + 2
            write(surface, name, 0.8 * line, TEXT if lit else FAINT, midtop=under)
            if known:
                write(
                    surface,
                    f"{q[action]:.3g}",
                    0.75 * line,
                    TEXT if lit else FAINT,
                    midbottom=(middle, floor - tall),
                )


def draw_panel(surface: Surface, card: Rect, film: Film, time: float) -> None:
    line, played, turn = _line(card.width), film.played, film.turn_at(time)
    inner = card.inflate(-line, -line)
    pygame.draw.rect(surface, CARD, card, border_radius=round(line / 2))
    write(surface, film.title, 1.15 * line, TEXT, True, inner.width, topleft=inner.topleft)
    write(
        surface,
        film.caption,
        0.8 * line,
        FAINT,
        width=0.7 * inner.width,
        topleft=(inner.left, inner.top + 1.5 * line),
    )
    write(
        surface,
        f"turn {min(int(time), film.turns)}",
        0.8 * line,
        FAINT,
        topright=(inner.right, inner.top + 1.5 * line),
    )
    picture = Rect(
        inner.left, inner.top + 2.8 * line, inner.width, inner.width / film.painter.aspect
    )
    top = draw_scene(surface, picture, film.painter, film.moment(time), line, film.overlay)
    if time >= film.turns:
        ending = f"{film.spaces.outcomes[played.outcome - 1]} · score {played.score:g}"
        banner(surface, picture, ending, GOOD if played.outcome == 1 else BAD, line)

    source, names = played.sources[turn], ["learner", *played.teachers]
    colour = LEARNER_COLOUR if source == LEARNER else TEACHER_COLOUR
    if played.advice is None:
        write(surface, "Q-values", 0.8 * line, FAINT, topleft=(inner.left, top))
    else:
        advice = f"teacher: {film.spaces.actions[played.advice[turn]]}"
        write(
            surface,
            advice,
            0.8 * line,
            TEACHER_COLOUR,
            width=inner.width / 2,
            topleft=(inner.left, top),
        )
    chooser = "exploring" if source == EXPLORING else f"{names[source]} chose"
    write(
        surface, chooser, 0.8 * line, colour, True, 0.7 * inner.width, topright=(inner.right, top)
    )
    _draw_values(
        surface,
        Rect(inner.left, top + 1.2 * line, inner.width, 5.4 * line),
        film,
        turn,
        colour,
        line,
    )
    if played.trust.any():
        trust = played.trust[turn]
        for row, (name, confidence) in enumerate(zip(names, trust, strict=True)):
            y = top + (7.4 + 1.2 * row) * line
            caption = f"{'CP' if row else 'CQ'} {confidence:.3g}  {name}"
            write(
                surface,
                caption,
                0.8 * line,
                TEXT,
                width=0.58 * inner.width,
                midleft=(inner.left, y),
            )
            track = Rect(
                inner.left + 0.6 * inner.width, y - 0.25 * line, 0.4 * inner.width, 0.5 * line
            )
            fraction = (1 + confidence / (np.abs(trust).max() or 1)) / 2
            bar(surface, track, fraction, TEACHER_COLOUR if row else LEARNER_COLOUR, TRACK)

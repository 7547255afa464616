"""Trained agents side by side on one game, and the keys that control them."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pygame
from pygame import Rect, Surface

from socialrl.drawing import painter_for
from socialrl.drawing.base import write
from socialrl.drawing.window import Window
from socialrl.errors import BadInput, suggest
from socialrl.study.stored import StoredRun, finished_entries, pick
from socialrl.training.behaviour import learners_choice, mappable_things, policy_map
from socialrl.viewer.film import Film
from socialrl.viewer.overlay import PolicyMap
from socialrl.viewer.panels import (
    BACKGROUND,
    FAINT,
    TEXT,
    arrange,
    draw_panel,
    extra_lines,
    panel_size,
)
from socialrl.worlds.bushes import BushSettings

KEYS = (
    "space pause    ← → step    ↑ ↓ speed    N / P next, "
    "previous game    [ ] earlier, later in training"
    "    O find an outcome    H help    T transfer    M policy map    R restart    Q quit"
)
MAX_PANELS = 8  # Unless conditions are named.
MARGIN = 34
REST_SECONDS = 2.0


class Playback:
    def __init__(
        self,
        folder: Path,
        conditions: Sequence[str] = (),
        seed: int | None = None,
        cell: Mapping[str, Any] | None = None,
        game: int | None = None,
        outcome: str | None = None,
        expert: bool = False,
        helped: bool | None = None,
        generation: int | None = None,
        transfer: str | None = None,
        mapped: str | None = None,
    ) -> None:
        self.folder, self.found = folder, finished_entries(folder, cell, generation)
        names = (
            conditions
            or list(dict.fromkeys(entry.arm.condition for entry in self.found))[:MAX_PANELS]
        )
        if seed is None:  # A seed that all share gives them the same starting layout.
            seeds = [
                {entry.run.seed for entry in self.found if entry.arm.condition == name}
                for name in names
            ]
            seed = min(set.intersection(*seeds), default=None)
        self.entries = [pick(self.found, name, seed) for name in names]
        self.seed, self.expert = seed, expert
        self.open(transfer)
        if mapped is not None and mapped not in self.things():
            raise BadInput(
                f"There is no policy map for {mapped!r}. {suggest(mapped, self.things())}"
                if self.things()
                else "Policy maps are drawn only in bush worlds that have no inner walls."
            )
        self.mapped = mapped
        # A numbered game or an outcome refers to final.csv, where the learner plays alone.
        self.helped = (game is None and outcome is None) if helped is None else helped
        if outcome is not None and outcome not in self.outcomes:
            raise BadInput(f"There is no outcome {outcome!r}. {suggest(outcome, self.outcomes)}")
        self.outcome, self.stage = outcome, 0  # Stage 0 is the last snapshot, 1 the one before.
        self.speed, self.paused, self.rested = 1.0, False, 0.0
        self.game = (game or 0) - 1
        if not self.seek(1):
            raise BadInput(f"No final test game of {self.runs[0].name!r} ended as {outcome!r}.")

    def open(self, transfer: str | None) -> None:
        """Show the final test, or else this transfer test."""
        self.transfer = transfer
        self.runs = [StoredRun(self.folder, entry, transfer) for entry in self.entries]
        self.painters = [painter_for(run.world) for run in self.runs]
        self.outcomes = self.runs[0].spaces.outcomes
        self.taught = self._taught_run() if self.expert else None

    def things(self) -> list[str]:
        """What a policy map can be drawn around."""
        worlds = [run.world for run in self.runs]
        each = [
            mappable_things(world) if isinstance(world, BushSettings) else [] for world in worlds
        ]
        return [thing for thing in each[0] if all(thing in others for others in each)]

    def overlay(self, run: StoredRun, trained: int) -> PolicyMap | None:
        if self.mapped not in self.things():
            return None
        assert self.mapped is not None and isinstance(run.world, BushSettings)
        choose = learners_choice(run.alone(trained).learner.policy, run.spaces)
        return PolicyMap(self.mapped, policy_map(choose, run.world, run.spaces, self.mapped))

    def shared_transfers(self) -> list[str]:
        first, *others = (entry.arm.transfers for entry in self.entries)
        return [name for name in first if all(name in theirs for theirs in others)]

    def _taught_run(self) -> StoredRun:
        for entry in self.found:
            has_test = self.transfer is None or self.transfer in entry.arm.transfers
            if entry.arm.sources and has_test and self.seed in (None, entry.run.seed):
                run = StoredRun(self.folder, entry, self.transfer)
                if run.settings.teachers[run.settings.sources[0]].plays_tests:
                    return run
        raise BadInput("No condition of this study has a teacher that can play test games.")

    def seek(self, direction: int) -> bool:
        """Go to the next or previous game; with an outcome, one that ends so in panel 1."""
        if self.outcome is None:
            self.game = self.game + 1 if direction > 0 else max(0, self.game - 1)
        else:
            games = np.flatnonzero(
                self.runs[0].test_games["outcome"] == self.outcomes.index(self.outcome) + 1
            )
            if not len(games):
                return False
            ahead = games[(games - self.game) * direction > 0][::direction]
            self.game = int(ahead[0] if len(ahead) else games[::direction][0])
        self.deal()
        return True

    def deal(self) -> None:
        self.films, self.time, self.rested = [], 0.0, 0.0
        for run, painter in zip(self.runs, self.painters, strict=True):
            trained = run.snapshots[max(0, len(run.snapshots) - 1 - self.stage)]
            helped = self.helped and run.is_helped_by_turn(trained)
            caption = f"{trained:,} games, {'with help' if helped else 'alone'}"
            if "generation" in run.entry.labels:
                caption = f"generation {run.entry.arm.generation}, {caption}"
            if self.transfer is not None:
                caption = f"{self.transfer}: {caption}"
            self.films.append(
                Film(run.name, caption, painter, run.replay(self.game, trained, helped))
            )
            self.films[-1].overlay = self.overlay(run, trained)
        if self.taught:
            played = self.taught.replay_teacher(self.game)
            self.films.append(
                Film(
                    played.teachers[0],
                    "the teacher",
                    painter_for(self.taught.world),
                    played,
                )
            )
        self.turns = max(film.turns for film in self.films)

    def press(self, key: int) -> None:
        match key:
            case pygame.K_SPACE:
                self.paused = not self.paused
            case pygame.K_RIGHT:
                self.paused, self.time = True, min(self.turns, np.floor(self.time) + 1)
            case pygame.K_LEFT:
                self.paused, self.time = True, max(0, np.ceil(self.time) - 1)
            case pygame.K_UP | pygame.K_DOWN:
                self.speed = min(16, max(1 / 16, self.speed * (2 if key == pygame.K_UP else 0.5)))
            case pygame.K_n | pygame.K_p:
                self.seek(1 if key == pygame.K_n else -1)
            case pygame.K_LEFTBRACKET | pygame.K_RIGHTBRACKET:
                stage = self.stage + (1 if key == pygame.K_LEFTBRACKET else -1)
                self.stage = min(max(0, stage), max(len(run.snapshots) for run in self.runs) - 1)
                self.deal()
            case pygame.K_h:
                self.helped, self.outcome = not self.helped, None
                self.deal()
            case pygame.K_o:
                self.helped, self.stage = False, 0
                later = self.outcomes[
                    self.outcomes.index(self.outcome) + 1 if self.outcome else 0 :
                ]
                for self.outcome in (*later, None):
                    if self.seek(1):
                        break
            case pygame.K_t:
                shared = [None, *self.shared_transfers()]
                self.outcome = None
                self.open(shared[(shared.index(self.transfer) + 1) % len(shared)])
                self.deal()
            case pygame.K_m:
                things, time = [None, *self.things()], self.time
                at = things.index(self.mapped) if self.mapped in things else 0
                self.mapped = things[(at + 1) % len(things)]
                self.deal()
                self.time = time
            case pygame.K_r:
                self.time = self.rested = 0.0

    def advance(self, seconds: float) -> None:
        if self.paused:
            return
        self.time = min(
            self.turns, self.time + seconds * self.speed * self.painters[0].turns_per_second
        )
        self.rested = self.rested + seconds if self.time == self.turns else 0.0
        if self.rested > REST_SECONDS:
            self.seek(1)

    def natural_size(self, panel_width: int) -> tuple[int, int]:
        """Room for the panels alone."""
        aspect = min(film.painter.aspect for film in self.films)
        count = len(self.films)
        rows = 1 if count <= (6 if aspect <= 1 else 4) else 2
        columns = math.ceil(count / rows)
        width, height = panel_size(panel_width, aspect, extra_lines(self.films))
        return round(columns * (width + 8) + 8), round(rows * (height + 8) + 9)

    def draw_panels(self, surface: Surface, area: Rect) -> None:
        surface.fill(BACKGROUND)
        for card, film in zip(arrange(area, self.films), self.films, strict=True):
            draw_panel(surface, card, film, self.time)

    def draw(self, surface: Surface) -> None:
        area = surface.get_rect()
        self.draw_panels(surface, area.inflate(0, -2 * MARGIN))
        entry = self.runs[0].entry
        facts = [
            f"game {self.game}",
            f"seed {entry.run.seed}",
            *(f"{key} = {value}" for key, value in entry.arm.cell.items()),
        ]
        if self.outcome:
            facts.append(f"games where {self.runs[0].name} ended as: {self.outcome}")
        write(
            surface,
            "   ·   ".join(facts),
            16,
            TEXT,
            width=area.width - 130,
            midleft=(12, MARGIN / 2),
        )
        write(
            surface,
            "paused" if self.paused else f"speed {self.speed:g}x",
            16,
            FAINT,
            midright=(area.right - 12, MARGIN / 2),
        )
        write(
            surface,
            KEYS,
            14,
            FAINT,
            width=area.width - 16,
            center=(area.centerx, area.bottom - MARGIN / 2),
        )


def wants_out(event: pygame.event.Event) -> bool:
    return event.type == pygame.QUIT or (
        event.type == pygame.KEYDOWN and event.key in (pygame.K_q, pygame.K_ESCAPE)
    )


def show(playback: Playback) -> None:
    width, height = playback.natural_size(min(520, 1500 // min(len(playback.films), 5)))
    window = Window(
        (max(width, 1000), height + 2 * MARGIN),
        "Use --save FILE.gif, or FILE.png, to write a picture instead.",
    )
    pygame.key.set_repeat(350, 60)
    try:
        while not any(map(wants_out, events := pygame.event.get())):
            for event in events:
                if event.type == pygame.KEYDOWN:
                    playback.press(event.key)
            playback.draw(window.surface)
            playback.advance(min(0.1, window.show()))
    finally:
        window.close()

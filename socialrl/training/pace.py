"""Playing many games in pieces short enough for Ctrl-C and the progress display to feel prompt."""

import time
from collections.abc import Iterator

from socialrl.compiled.vectors import padded
from socialrl.training.loop import GameRange, Parts, Played, play
from socialrl.training.side_by_side import Lanes

PIECE_SECONDS = 0.2
MOST_KEPT_ACTIONS = 10_000_000


class Pace:
    def __init__(self) -> None:
        self.games = 16

    def pieces(
        self, parts: Parts | Lanes, games: GameRange, keep_actions: bool = False
    ) -> Iterator[Played]:
        """Stops early if the rule asks for a refit."""
        end = int(games.last)
        while games.first < end:
            if keep_actions and isinstance(parts, Parts):
                self.games = min(self.games, MOST_KEPT_ACTIONS // len(parts.log.turns))
            if isinstance(parts, Lanes):  # So that timing cannot move a game to another lane.
                self.games = padded(self.games, len(parts.seats))
            games.last, began = min(end, games.first + self.games), time.monotonic()
            if isinstance(parts, Lanes):
                played = parts.play(games)
            else:
                played = play(parts, games, keep_actions)
            seconds, count = time.monotonic() - began, len(played.results)
            if count == self.games or seconds > PIECE_SECONDS:
                fitting = int(PIECE_SECONDS * count / max(seconds, 1e-4))
                self.games = max(1, min(8 * count, fitting))
            games.first = games.last
            yield played
            if played.refit:
                return

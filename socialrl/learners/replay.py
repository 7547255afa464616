"""The last so many whole games, and batches of sequences drawn from them."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, kernel, part
from socialrl.learners.experience import GameLog
from socialrl.worlds.encoding import Encoder

WHOLE_GAME = 0  # As a window length.


class Move(Record):
    action: int
    reward: float
    terminal: bool


class Extent(Record):
    sequences: int
    window: int
    every_step: bool
    steps: int  # In the batch now drawn.
    first_scored: int  # The first of them with a loss.


@part
class Batch(NamedTuple):
    """Sequences side by side: row `step * width + k` is a step of sequence k.

    There is one more step than the network reads, so that the same rows, shifted by one step,
    are the next observations. Sequences are padded by repeating an end.
    """

    extent: Extent
    width: int  # The number of sequences, rounded up for the matrix kernel.
    places: np.ndarray  # Where in the replay each row came from.
    indices: np.ndarray
    values: np.ndarray
    actions: np.ndarray
    errors: np.ndarray  # The loss's derivative by each row's Q-value for its action.

    @classmethod
    def new(cls, extent: Extent, max_turns: int, slots: int) -> "Batch":
        width = -(-int(extent.sequences) // 4) * 4
        rows = ((extent.window or max_turns) + 1) * width
        return cls(
            extent,
            width,
            np.zeros(rows, np.int64),
            np.zeros((rows, slots), np.int32),
            np.zeros((rows, slots), np.float32),
            np.zeros(rows, np.int64),
            np.zeros(rows, np.float32),
        )

    def lead_in(self, shift: int) -> int:
        """Steps to read before step `shift`. A whole game is always read from its first turn."""
        return shift if self.extent.window == WHOLE_GAME else 0

    def is_real(self, row: int) -> bool:
        """Whether this row is a turn that was played, rather than padding."""
        return self.places[row + self.width] == self.places[row] + 1


class Filling(Record):
    games: int


@part
class Replay(NamedTuple):
    encoder: Encoder
    filling: Filling
    stride: int  # Room for one game's observations.
    lengths: np.ndarray
    moves: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def new(cls, encoder: Encoder, games: int, max_turns: int) -> "Replay":
        shape = games * (max_turns + 1), len(encoder.slots)
        return cls(
            encoder,
            Filling(),
            max_turns + 1,
            np.zeros(games, np.int64),
            Move.array(shape[0]),
            np.zeros(shape, np.int32),
            np.zeros(shape, np.float32),
        )

    @kernel
    def remember(self, log: GameLog) -> None:
        """Keep the game just ended, in place of the oldest."""
        game, length = self.filling.games % len(self.lengths), log.now.turn + 1
        self.filling.games += 1
        self.lengths[game] = length
        for turn in range(length + 1):
            place = game * self.stride + turn
            self.encoder.encode(log.seen[turn], self.indices[place], self.values[place])
            if turn < length:
                move, played = self.moves[place], log.turns[turn]
                move.action, move.reward = played.action, played.reward
                move.terminal = played.terminal

    @kernel
    def draw(self, batch: Batch, dice: Dice) -> None:
        """Pick a game, then a turn in it: a long game is drawn no more often than a short one."""
        extent = batch.extent
        extent.steps = extent.window
        for k in range(extent.sequences):
            game = dice.below(min(self.filling.games, len(self.lengths)))
            length, first = self.lengths[game], 0
            if extent.window == WHOLE_GAME:
                extent.steps = max(extent.steps, length)
            else:
                first = dice.below(length) + 1 - extent.window
            for step in range(len(batch.places) // batch.width):
                turn = min(max(first + step, 0), length)
                batch.places[step * batch.width + k] = game * self.stride + turn
        extent.first_scored = 0 if extent.every_step else extent.steps - 1
        # Short loops, so that the processor waits for many far-off rows at once.
        rows = (extent.steps + 1) * batch.width
        for row in range(rows):
            batch.actions[row] = self.moves[np.uint64(batch.places[row])].action
        for slot in range(batch.indices.shape[1]):
            for row in range(rows):
                place = np.uint64(batch.places[row])
                batch.indices[row, slot] = self.indices[place, slot]
                batch.values[row, slot] = self.values[place, slot]

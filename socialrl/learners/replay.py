"""The last so many whole games, demonstrations that last, and batches drawn from both."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, kernel, large_kernel, part
from socialrl.learners.batch import WHOLE_GAME, Batch
from socialrl.learners.experience import LEARNER, GameLog
from socialrl.learners.priorities import Priorities, Prioritising
from socialrl.learners.targets import TdMethod, turns_ahead
from socialrl.worlds import Spaces
from socialrl.worlds.encoding import Encoder

RECENT, LASTING = 0, 1  # The two buffers. In every array, the recent games come first.


class Move(Record):
    """What replay keeps of a turn, besides its observation."""

    source: int
    action: int
    reward: float
    terminal: bool
    watched: bool


class Buffer(Record):
    first: int  # Its first game's number, among all that replay holds.
    room: int
    added: int


class Mixing(Record):
    share: float  # Of each batch, for the lasting buffer.
    owed: float  # Sequences, or a part of one, that it is behind that share.


@part
class Replay(NamedTuple):
    encoder: Encoder
    buffers: np.ndarray
    mixing: Mixing
    priorities: Priorities
    stride: int  # Room for one game's observations.
    lengths: np.ndarray
    moves: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    teacher_q: np.ndarray

    @classmethod
    def new(
        cls,
        encoder: Encoder,
        spaces: Spaces,
        recent: int,
        lasting: int,
        share: float,
        how: Prioritising,
    ) -> "Replay":
        buffers = Buffer.array(2)
        buffers["first"], buffers["room"] = (0, recent), (recent, lasting)
        stride = spaces.max_turns + 1
        places, slots = (recent + lasting) * stride, len(encoder.slots)
        return cls(
            encoder,
            buffers,
            Mixing(share=share),
            Priorities.new(how, places, max(recent, lasting)),
            stride,
            np.zeros(recent + lasting, np.int64),
            Move.array(places),
            np.zeros((places, slots), np.int32),
            np.zeros((places, slots), np.float32),
            np.zeros((places, len(spaces.actions)), np.float32),
        )

    def games_in(self, buffer: int) -> int:
        return min(self.buffers[buffer].added, self.buffers[buffer].room)

    def buffer_for(self, log: GameLog) -> int:
        """A teacher's whole games last, for as long as there is room for them."""
        if self.games_in(LASTING) == self.buffers[LASTING].room:
            return RECENT
        for turn in log.turns[: log.now.turn + 1]:
            if turn.source <= LEARNER:
                return RECENT
        return LASTING

    def sum_up(self, game: int) -> None:
        buffer = LASTING if game >= self.buffers[LASTING].first else RECENT
        leaf = self.priorities.leaf(buffer, game - self.buffers[buffer].first)
        self.priorities.sum_up(leaf, game * self.stride, self.lengths[game])

    @kernel
    def remember(self, log: GameLog) -> int:
        """Keep the game just ended, in place of the oldest. Returns where it starts."""
        buffer, length = self.buffers[self.buffer_for(log)], log.now.turn + 1
        game = buffer.first + buffer.added % buffer.room
        start = game * self.stride
        buffer.added += 1
        self.lengths[game] = length
        for turn in range(length + 1):
            place = start + turn
            self.encoder.encode(log.seen[turn], self.indices[place], self.values[place])
            if turn < length:
                move, played = self.moves[place], log.turns[turn]
                move.source, move.action, move.reward = played.source, played.action, played.reward
                move.terminal, move.watched = played.terminal, played.watched
        if self.priorities.how.exponent:
            for place in range(start, start + length):
                self.priorities.turns[place] = self.priorities.how.highest
            self.sum_up(game)
        return start

    def next_buffer(self) -> int:
        """Lasting sequences are evenly spaced, so even a share of 1/256 is met exactly."""
        if self.games_in(LASTING) == 0:
            return RECENT
        if self.games_in(RECENT) == 0:
            return LASTING
        self.mixing.owed += self.mixing.share
        is_due = self.mixing.owed >= 1 - 1e-9
        self.mixing.owed -= is_due
        return LASTING if is_due else RECENT

    def draw_turn(self, whole: bool, dice: Dice) -> tuple[int, int, float]:
        """A game, a turn in it, and its importance. A long game is no likelier than a short one."""
        buffer, priorities = self.next_buffer(), self.priorities
        first, games = self.buffers[buffer].first, self.games_in(buffer)
        if not priorities.how.exponent:
            game = first + dice.below(games)
            return game, 0 if whole else dice.below(self.lengths[game]), 1.0
        game = first + priorities.draw_game(buffer, dice)
        leaf, start = priorities.leaf(buffer, game - first), game * self.stride
        turn = 0 if whole else priorities.draw_turn(leaf, start, self.lengths[game], dice)
        weight = priorities.tree[leaf] if whole else priorities.turns[start + turn]
        return game, turn, priorities.importance(weight, buffer, games)

    @large_kernel
    def draw(self, batch: Batch, method: TdMethod, dice: Dice) -> None:
        window, width, longest = batch.shape.window, batch.width, 0
        for k in range(batch.shape.sequences):
            game, turn, batch.importance[k] = self.draw_turn(window == WHOLE_GAME, dice)
            start, length = game * self.stride, self.lengths[game]
            batch.ends[k], longest = start + length, max(longest, length)
            first = 0 if window == WHOLE_GAME else turn + 1 - window
            for step in range(len(batch.places) // width):
                batch.places[step * width + k] = start + min(max(first + step, 0), length)
            if batch.has_own_later_steps():
                first += turns_ahead(self.moves, start + turn, start + length, method)
                for step in range(window):
                    batch.places[(window + 1 + step) * width + k] = start + max(first + step, 0)
        batch.lay_out(window or longest)
        # Short loops, so that the processor waits for many far-off rows at once.
        rows = (batch.later.first + batch.later.steps) * width
        for row in range(batch.first_scored_row(), batch.end_row()):
            batch.actions[row] = self.moves[np.uint64(batch.places[row])].action
        for slot in range(batch.indices.shape[1]):
            for row in range(rows):
                place = np.uint64(batch.places[row])
                batch.indices[row, slot] = self.indices[place, slot]
                batch.values[row, slot] = self.values[place, slot]

    @kernel
    def reprioritise(self, batch: Batch) -> None:
        priorities = self.priorities
        for row in range(batch.first_scored_row(), batch.end_row()):
            if batch.weights[row]:
                place, surprise = batch.places[row], batch.surprise[row]
                is_teachers = self.moves[place].source > LEARNER
                weight = priorities.weight_of(0.0 if np.isnan(surprise) else surprise, is_teachers)
                priorities.turns[place] = weight
                priorities.how.highest = max(priorities.how.highest, weight)
        for k in range(batch.shape.sequences):
            self.sum_up(batch.places[k] // self.stride)

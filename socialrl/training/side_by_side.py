"""Test games played several at a time, so that one pass over the weights serves them all.

With the compiled engine each game goes just as it would alone in `loop.py`. torch rounds a batch
differently from one game, so its final tests, which can be watched again, are played alone.
"""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import entry_point
from socialrl.compiled.shelves import pick, shelve
from socialrl.learners import LEARNER
from socialrl.learners.network import Network
from socialrl.learners.torch_parts import TorchPolicy
from socialrl.training.loop import (
    GameRange,
    GameResult,
    Parts,
    Played,
    deal,
    diagnose,
    set_up,
    take_turn,
)
from socialrl.worlds import PLAYING

LANES = 8
MOST_UNITS_ALONE = 32  # Up to here the weights are cheap to read, and changing lanes costs more.
IDLE = -1


class Lanes(NamedTuple):
    network: Network | TorchPolicy  # With a memory for each lane.
    seats: tuple[Parts, ...]  # For each lane, its own world, log and dice.

    def play(self, games: GameRange) -> Played:
        count = games.last - games.first
        results, taught = GameResult.array(count), np.zeros((count, 0), np.int64)
        measures = np.full((count, self.seats[0].measures), np.nan)
        playing = np.full(len(self.seats), IDLE)
        entry_point(_play, self.seats[0])(
            self.network, self.seats, games, playing, results, taught, measures
        )
        return Played(results, taught, False, measures, np.zeros((count, 0), np.uint16))


def _play(
    network: Network | TorchPolicy,
    seats: tuple[Parts, ...],
    games: GameRange,
    playing: np.ndarray,
    results: np.ndarray,
    taught: np.ndarray,
    measures: np.ndarray,
) -> None:
    """`playing` holds each lane's row of `results`. A lane whose game ends takes the next one."""
    shelf, begun, ended = shelve(seats), 0, 0
    while ended < len(results):
        may_begin = begun == ended or not network.starts_games_together()
        for lane in range(len(playing)):
            seat, k = pick(shelf, lane), playing[lane]
            log, now = seat.log, seat.log.now
            if k != IDLE:
                network.read(lane, log.q[now.turn])
                take_turn(seat, games, LEARNER, games.explore, 0.0, results[k], taught[k])
                now.turn += 1
                if now.outcome != PLAYING:
                    seat.world.measure(measures[k])
                    diagnose(log, games.discount, results[k])
                    playing[lane], ended = IDLE, ended + 1
            if playing[lane] == IDLE and may_begin and begun < len(results):
                deal(seat, games, games.first + begun, results[begun])
                set_up(seat, games, LEARNER, results[begun])
                network.forget(lane)
                playing[lane], begun = begun, begun + 1
            if playing[lane] != IDLE:
                network.see(lane, log.seen[now.turn])
        network.think()

"""An imitation loss at work: its weight in each game, and the teacher's Q-values that it reads."""

from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Record, inline, part
from socialrl.compiled.parts import compiled_if_possible
from socialrl.learners.base import Schedule, scheduled
from socialrl.learners.experience import LEARNER, GameLog, Turn

REMEMBERED_GAMES = 100


class Standing(Record):
    """The recent scores of games that one player played alone."""

    score: float
    games: int


@inline
def _count(standing: Standing, score: float) -> None:
    standing.games += 1
    standing.score += (score - standing.score) / min(standing.games, REMEMBERED_GAMES)


@inline
def relative_lead(teacher: Standing, learner: Standing) -> float:
    """1 - learner's score / teacher's, from 0 to 1, in a form that holds for negative scores."""
    if teacher.games == 0 or learner.games == 0:
        return 1.0
    if learner.score >= teacher.score:
        return 0.0
    lead = teacher.score - learner.score
    return lead / max(lead, abs(teacher.score))


class Weighting(Record):
    by_lead: bool
    has_loss: bool
    needs_teacher_q: bool
    scores_turns: bool
    follows_teachers_games: bool  # If its score could not be measured beforehand.
    weight: float  # In the game now being played.


@part
class NoModel(NamedTuple):
    unused: int = 0

    def begin(self) -> None:
        pass

    def evaluate(self, seen: np.ndarray, q: np.ndarray) -> None:
        q[0] = np.nan  # Marks a turn that no teacher has valued.


@part
class Imitation(NamedTuple):
    loss: Any
    model: Any
    schedule: Schedule
    weighting: Weighting
    teacher: Standing
    learner: Standing
    dq: np.ndarray  # One turn's gradient, before it is weighted.

    def weigh(self, game: int) -> float:
        weighting = self.weighting
        weighting.weight = scheduled(self.schedule, game)
        if weighting.by_lead:
            weighting.weight *= relative_lead(self.teacher, self.learner)
        return weighting.weight

    def end_game(self, log: GameLog) -> None:
        if not self.weighting.by_lead:
            return
        turns, taught, reward = log.now.turn + 1, 0, 0.0
        for turn in log.turns[:turns]:
            taught += turn.source > LEARNER
            reward += turn.reward
        score = turns if self.weighting.scores_turns else reward
        if taught == 0:
            _count(self.learner, score)
        elif taught == turns and self.weighting.follows_teachers_games:
            _count(self.teacher, score)

    def value_turn(self, log: GameLog, turn: int, teacher_q: np.ndarray) -> None:
        """Ask the teacher for its Q-values. Turns must come in order."""
        if turn == 0:
            self.model.begin()
        self.model.evaluate(log.seen[turn], teacher_q)

    def find_gradient(self, move: Turn, q: np.ndarray, teacher_q: np.ndarray) -> None:
        """Set `dq` for one turn."""
        for action in range(len(q)):
            self.dq[action] = 0
        if not (self.weighting.needs_teacher_q and np.isnan(teacher_q[0])):
            self.loss.add_gradient(move, q, teacher_q, self.dq)

    @compiled_if_possible
    def value_game(self, log: GameLog, teacher_q: np.ndarray) -> None:
        for turn in range(log.now.turn + 1):
            self.value_turn(log, turn, teacher_q[turn])

    @compiled_if_possible
    def add_gradients(
        self, batch: Any, moves: np.ndarray, teacher_q: np.ndarray, q: np.ndarray
    ) -> None:
        """Add to the batch's gradient on each of its scored turns."""
        for row in range(batch.first_scored_row(), batch.end_row()):
            if batch.weights[row] == 0:
                continue
            place, size = batch.places[row], 0.0
            self.find_gradient(moves[place], q[row], teacher_q[place])
            for action in range(len(self.dq)):
                slope = self.weighting.weight * self.dq[action]
                batch.dq[row, action] += batch.weights[row] * slope
                size += abs(slope)
            if np.isnan(batch.surprise[row]):  # A turn with no TD error is ranked by this loss.
                batch.surprise[row] = size

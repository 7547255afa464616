"""The record of one game, which the loop writes and every other part reads."""

from typing import NamedTuple

import numpy as np

from socialrl.compiled import Record, part
from socialrl.worlds import Spaces

# Who chose an action. Teachers are 1, 2, ...
LEARNER = 0
EXPLORING = -1


class Turn(Record):
    source: int
    action: int
    sureness: float  # The acting teacher's confidence in its action: P in Wang and Taylor.
    reward: float
    terminal: bool
    watched: bool  # The teacher acted, and the learner only looked on.
    advice: int  # In a judged test game: what the teacher would have done.


class Now(Record):
    game: int
    turn: int
    learning: bool  # False in test games, which must leave no trace in any part.
    exploring: bool
    outcome: int
    learner_acts: bool  # A teacher's choice is advice, which the learner carries out itself.


@part
class GameLog(NamedTuple):
    now: Now
    turns: np.ndarray
    seen: np.ndarray  # seen[t] comes before turns[t], and seen[t + 1] after it.
    q: np.ndarray
    trust: np.ndarray  # A rule's confidence in the learner and each teacher, if it keeps any.

    @classmethod
    def new(cls, spaces: Spaces, teachers: int) -> "GameLog":
        length = spaces.max_turns
        return cls(
            Now(),
            Turn.array(length),
            np.zeros((length + 1, len(spaces.features)), np.float32),
            np.zeros((length, len(spaces.actions)), np.float32),
            np.zeros((length, 1 + teachers)),
        )

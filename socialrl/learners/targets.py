"""The TD loss in its steps: the return that followed a turn, its target, and the loss's slope.

`moves` is any array of consecutive turns, from a game's log or from replay.
"""

import numpy as np

from socialrl.compiled import Record, inline
from socialrl.learners.experience import LEARNER, Turn


class TdMethod(Record):
    discount: float
    n_step: int
    td_weight: float
    sees_teachers_rewards: bool
    shaping: bool  # Whether a teacher's action earns a pseudo-reward.
    pseudo_reward: float


@inline
def is_hidden(move: Turn, method: TdMethod) -> bool:
    return move.watched and not method.sees_teachers_rewards


@inline
def has_target(move: Turn, method: TdMethod) -> bool:
    """A reward that was not seen is unknown, not zero, unless a pseudo-reward replaces it."""
    return method.shaping or not is_hidden(move, method)


@inline
def turns_ahead(moves: np.ndarray, first: int, end: int, method: TdMethod) -> int:
    """How many turns a return spans: up to `n_step`, the game's end or a turn with no target."""
    turns = 1
    while turns < method.n_step and first + turns < end:
        if not has_target(moves[first + turns], method):
            break
        turns += 1
    return turns


@inline
def td_target(reward: float, discount: float, next_value: float, terminal: bool) -> float:
    """A time limit is not terminal: the future it hides still counts."""
    return reward if terminal else reward + discount * next_value


@inline
def n_step_target(
    moves: np.ndarray, first: int, turns: int, final_value: float, method: TdMethod
) -> float:
    """The discounted rewards of so many turns, and then the value of the state after them."""
    target = float(final_value)
    for place in range(first + turns - 1, first - 1, -1):
        move = moves[place]
        reward = 0.0 if is_hidden(move, method) else move.reward
        if move.source > LEARNER:
            reward += method.pseudo_reward
        target = td_target(reward, method.discount, target, move.terminal)
    return target


@inline
def penalty_slope(td_error: float, huber: bool) -> float:
    """The derivative of the Huber or the squared penalty on Q less its target."""
    return min(max(td_error, -1.0), 1.0) if huber else 2 * td_error

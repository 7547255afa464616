"""The game loop: the same one for every world, learner, teacher and rule, in training and tests.

It is compiled when all the parts can be, and runs as plain Python when one cannot.
"""

from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, entry_point, inline, part
from socialrl.compiled.dice import nth
from socialrl.learners import EXPLORING, LEARNER, GameLog, Learner
from socialrl.learners.base import best, scheduled
from socialrl.reliance import TURN_BY_TURN, Rule
from socialrl.teachers.demonstrations import Game
from socialrl.worlds import PLAYING, World

RULE_DECIDES = -3  # In place of a player that is imposed on every game.


class Session(Record):
    """Games `first` to `last - 1` of the sequence that `key` names."""

    key: int
    first: int
    last: int
    player: int
    learning: bool
    trained: int  # In tests: the training games so far, which schedules go by.
    explore: float  # In tests: the chance of a random action.


class Result(Record):
    seed: int
    setup: int
    turns: int
    reward: float
    outcome: int


@part
class Cast(NamedTuple):
    world: World
    learner: Learner
    teachers: Any
    rule: Rule
    log: GameLog
    dice: Dice


@inline
def play_game(cast: Cast, player: int, epsilon: float, result: Result, taught: np.ndarray) -> None:
    world, learner, teachers, rule, log, dice = cast
    now = log.now
    result.seed = teachers.begin_all(player, result.seed, dice)
    result.setup = world.reset(result.seed)
    world.observe(log.seen[0])
    learner.policy.begin()

    for t in range(len(log.turns)):
        turn, seen = log.turns[t], log.seen[t]
        now.turn, now.exploring = t, epsilon > 0 and dice.random() < epsilon
        # Whoever may act later in this game sees every turn of it.
        if player <= LEARNER:
            learner.policy.evaluate(seen, log.q[t])
        if player != LEARNER:
            teachers.watch(seen)

        if player == TURN_BY_TURN:
            turn.source = rule.choose(world, teachers, log, dice)
        else:
            turn.source = EXPLORING if now.exploring else player
        if turn.source == EXPLORING:
            turn.action = dice.below(log.q.shape[1])
        elif turn.source == LEARNER:
            turn.action = best(log.q[t], dice)
        else:
            turn.action, turn.sureness = teachers.ask(turn.source, seen, dice)
            taught[turn.source - 1] += 1

        turn.reward, now.outcome, turn.terminal = world.step(turn.action)
        world.observe(log.seen[t + 1])
        result.reward += turn.reward
        if now.learning:
            learner.learn_turn(log)
            rule.learn_turn(log)
        if now.outcome != PLAYING:
            result.turns, result.outcome = t + 1, now.outcome
            return
    raise ValueError("the world's step gave no outcome within its max_turns")


def play_games(cast: Cast, session: Session, results: np.ndarray, taught: np.ndarray) -> bool:
    """Play a session. True means the rule wants a refit, and `session.last` is where it stopped."""
    log, dice = cast.log, cast.dice
    log.now.learning = session.learning
    for k in range(session.last - session.first):
        number = session.first + k
        log.now.game = number if session.learning else session.trained
        # Each game's chances depend on its number alone, so nothing else can disturb them.
        results[k].seed = nth(session.key, 2 * number)
        dice.reseed(nth(session.key, 2 * number + 1))
        player = cast.rule.player(log, dice) if session.player == RULE_DECIDES else session.player
        epsilon = session.explore
        if session.learning and player <= LEARNER:  # A teacher's own game is not disturbed.
            epsilon = scheduled(cast.learner.explore, number)
        play_game(cast, player, epsilon, results[k], taught[k])
        if session.learning:
            cast.learner.learn_game(log, dice)
            if cast.rule.end_game(log):
                session.last = number + 1
                return True
    return False


class Played(NamedTuple):
    results: np.ndarray
    taught: np.ndarray
    """Turns that each teacher played, a row for each game."""
    refit: bool


def play(cast: Cast, session: Session) -> Played:
    games = session.last - session.first
    results = Result.array(games)
    taught = np.zeros((games, cast.teachers.teachers), np.int64)
    refit = entry_point(play_games, cast)(cast, session, results, taught)
    played = session.last - session.first
    return Played(results[:played], taught[:played], refit)


def last_game(log: GameLog, result: Result) -> Game:
    """A copy of the game that the log still holds."""
    turns = log.turns[: result.turns]
    return Game(
        int(result.seed),
        log.seen[: result.turns + 1].copy(),
        turns["action"].copy(),
        turns["reward"].copy(),
        bool(turns["terminal"][-1]),
    )

"""The game loop: the same one for every world, learner, teacher and rule, in training and tests.

It is compiled, and calls out to a rule or a torch network in plain Python. Any other such part
makes all of it run as plain Python.
"""

from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, entry_point, inline, part
from socialrl.compiled.dice import nth
from socialrl.compiled.parts import is_compiled
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.learners.base import best, scheduled, softmax_choice
from socialrl.reliance import TURN_BY_TURN
from socialrl.teachers.demonstrations import Game
from socialrl.training.python_rule import PythonRule
from socialrl.worlds import PLAYING

RULE_DECIDES = -3  # In place of a player that is imposed on every game.


class GameRange(Record):
    """Games `first` to `last - 1` of the sequence that `key` names."""

    key: int
    first: int
    last: int
    player: int
    learning: bool
    trained: int  # In tests: the training games so far, which schedules go by.
    explore: float  # In tests: the chance of a random action.
    judged: bool  # In tests: whether to ask teacher 1 what it would have done on each turn.
    discount: float  # In tests: that of the returns which Q-values are set against.


class GameResult(Record):
    seed: int
    setup: int
    turns: int
    reward: float
    outcome: int
    largest_reward: float
    largest_q: float  # Both in size, whatever their sign.
    agreed: int  # Turns on which a judging teacher would have done the same.
    excess: float  # Q less the return that followed, summed over `valued` turns.
    valued: int


@part
class Parts(NamedTuple):
    """All that takes part in a game (an episode): a `World`, `Learner`, `Panel` and `Rule`."""

    world: Any
    learner: Any
    teachers: Any
    rule: Any
    log: GameLog
    dice: Dice
    spare_dice: Dice  # For a teacher that only judges, so that it cannot change the game.
    measures: int  # How many the world gives.


@inline
def deal(parts: Parts, games: GameRange, number: int, result: GameResult) -> None:
    """Each game's chances depend on its number alone, so nothing else can disturb them."""
    now = parts.log.now
    now.learning, now.game = games.learning, number if games.learning else games.trained
    result.seed = nth(games.key, 2 * number)
    parts.dice.reseed(nth(games.key, 2 * number + 1))
    parts.spare_dice.reseed(nth(parts.dice.stream.key, 0))


@inline
def set_up(parts: Parts, games: GameRange, player: int, result: GameResult) -> None:
    teachers_dice = parts.spare_dice if games.judged else parts.dice
    result.seed = parts.teachers.begin_all(player, result.seed, teachers_dice)
    result.setup = parts.world.reset(result.seed)
    parts.world.observe(parts.log.seen[0])
    parts.log.now.turn = 0


@inline
def take_turn(
    parts: Parts,
    games: GameRange,
    player: int,
    epsilon: float,
    temperature: float,
    result: GameResult,
    taught: np.ndarray,
) -> None:
    """Choose who acts and what they do, and do it. The log has the learner's Q-values."""
    world, _, teachers, rule, log, dice, spare_dice, _ = parts
    now, teachers_dice = log.now, spare_dice if games.judged else dice
    t = now.turn
    turn, seen = log.turns[t], log.seen[t]
    now.exploring = epsilon > 0 and dice.random() < epsilon
    if player != LEARNER or games.judged:  # Whoever may act later sees every turn.
        teachers.watch(seen)

    if player == TURN_BY_TURN:
        turn.source = rule.choose(world, teachers, log, dice)
    else:
        turn.source = EXPLORING if now.exploring else player
    if turn.source > LEARNER or games.judged:
        turn.advice, turn.sureness = teachers.ask(max(1, turn.source), seen, teachers_dice)
    if turn.source == EXPLORING:
        turn.action = dice.below(log.q.shape[1])
    elif turn.source > LEARNER:
        turn.action = turn.advice
        taught[turn.source - 1] += 1
    elif temperature:
        turn.action = softmax_choice(log.q[t], temperature, dice)
    else:
        turn.action = best(log.q[t], dice)
    turn.watched = turn.source > LEARNER and not now.learner_acts

    turn.reward, now.outcome, turn.terminal = world.step(turn.action)
    world.observe(log.seen[t + 1])
    result.reward += turn.reward
    result.largest_reward = max(result.largest_reward, abs(turn.reward))
    if now.outcome != PLAYING:
        result.turns, result.outcome = t + 1, now.outcome
    elif t + 1 == len(log.turns):
        raise ValueError("the world's step gave no outcome within its max_turns")


@inline
def play_game(
    parts: Parts, games: GameRange, player: int, result: GameResult, taught: np.ndarray
) -> None:
    learner, log, now = parts.learner, parts.log, parts.log.now
    epsilon, temperature = games.explore, 0.0
    if games.learning and player <= LEARNER:  # A teacher's own game is not disturbed.
        epsilon, temperature = scheduled(learner.explore, now.game), learner.temperature(now.game)
    set_up(parts, games, player, result)
    learner.policy.begin()
    for t in range(len(log.turns)):
        now.turn = t
        if player <= LEARNER:
            learner.policy.evaluate(log.seen[t], log.q[t])
        take_turn(parts, games, player, epsilon, temperature, result, taught)
        if now.learning:
            learner.learn_turn(log)
            parts.rule.learn_turn(log)
        if now.outcome != PLAYING:
            return


@inline
def diagnose(log: GameLog, discount: float, result: GameResult) -> None:
    """Set the learner's choices in a test game against its teacher's, and against what followed."""
    last = result.turns - 1
    if log.turns[last].terminal:
        result.valued, followed = result.turns, 0.0
    else:  # What a time limit hides is taken to be worth what the learner thought.
        result.valued, followed = last, float(log.q[last, log.turns[last].action])
    for t in range(result.valued - 1, -1, -1):
        turn = log.turns[t]
        followed = turn.reward + discount * followed
        result.excess += log.q[t, turn.action] - followed
    for t in range(result.turns):
        turn = log.turns[t]
        result.agreed += turn.advice == turn.action
        result.largest_q = max(result.largest_q, abs(log.q[t, turn.action]))


def play_games(
    parts: Parts,
    games: GameRange,
    results: np.ndarray,
    taught: np.ndarray,
    measures: np.ndarray,
    actions: np.ndarray,
) -> bool:
    """True means the rule wants a refit, and `games.last` is where play stopped."""
    log, dice = parts.log, parts.dice
    for k in range(games.last - games.first):
        number = games.first + k
        deal(parts, games, number, results[k])
        player = parts.rule.player(log, dice) if games.player == RULE_DECIDES else games.player
        play_game(parts, games, player, results[k], taught[k])
        parts.world.measure(measures[k])
        if player == LEARNER and not games.learning:
            diagnose(log, games.discount, results[k])
        for turn in range(min(results[k].turns, actions.shape[1])):
            actions[k, turn] = log.turns[turn].action
        if games.learning:
            parts.learner.learn_game(log, dice)
            if parts.rule.end_game(log):
                games.last = number + 1
                return True
    return False


class Played(NamedTuple):
    results: np.ndarray
    taught: np.ndarray
    """Turns that each teacher played, a row for each game."""
    refit: bool
    measures: np.ndarray
    """The world's own, a row for each game."""
    actions: np.ndarray
    """A row for each game, if they were asked for."""

    def flat_actions(self) -> np.ndarray:
        """Those of every game, one game after another."""
        return self.actions[np.arange(self.actions.shape[1]) < self.results["turns"][:, None]]


def play(parts: Parts, games: GameRange, keep_actions: bool = False) -> Played:
    if not is_compiled(parts.rule) and is_compiled(parts._replace(rule=0)):
        called = PythonRule.around(parts.rule, parts.teachers, parts.log, parts.dice)
        parts = parts._replace(rule=called)
    count = games.last - games.first
    results = GameResult.array(count)
    taught = np.zeros((count, parts.teachers.teachers), np.int64)
    actions = np.zeros((count, len(parts.log.turns) if keep_actions else 0), np.uint16)
    measures = np.full((count, parts.measures), np.nan)
    refit = entry_point(play_games, parts)(parts, games, results, taught, measures, actions)
    played = games.last - games.first
    return Played(results[:played], taught[:played], refit, measures[:played], actions[:played])


def last_game(log: GameLog, result: GameResult) -> Game:
    """A copy of the game that the log still holds."""
    turns = log.turns[: result.turns]
    return Game(
        int(result.seed),
        log.seen[: result.turns + 1].copy(),
        turns["action"].copy(),
        turns["reward"].copy(),
        bool(turns["terminal"][-1]),
    )

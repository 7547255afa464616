"""Help that has to earn its place. This rule is our own, and in neither paper.

The rewards that games really earned say *whether* a teacher may help in a game, and which.
Confidence says *when*: the teacher steps in for a few turns where it is trusted well above the
learner. But a learner that still explores a lot needs to see good play, more than to be rescued, so
in that share of games the teacher takes over at a random turn and finishes.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from socialrl.compiled import Dice, Record, inline, part_like
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.reliance.base import TURN_BY_TURN, Rule, RuleSettings
from socialrl.reliance.confidence import Confidence, ConfidenceSettings
from socialrl.settings import Probability
from socialrl.teachers import Stage
from socialrl.worlds import World

FIRST_GAMES = 3  # Played each way before any record is trusted.
GAP_TURNS = 10_000  # Over which the usual gap in confidence is averaged.
EXPLORING_TURNS = 200  # Over which the learner's rate of exploring is averaged.


class Terms(Record):
    alone: float
    trial: float
    memory: int
    margin: float
    spell: int
    probe: float


class TrackRecord(Record):
    """The total rewards of recent games played one way: alone, or with one teacher's help."""

    games: int  # Up to `memory`.
    reward: float
    variance: float


class State(Record):
    helper: int  # The teacher who may step into this game.
    spell_ends: int  # The turn on which the learner takes over again.
    usual_gap: float  # Between a teacher's confidence and the learner's, whatever its sign.
    exploring: float  # The share of recent turns on which the learner would have acted at random.
    usual_turns: float  # Of its recent games alone.
    finishes: bool  # Whether the teacher's help in this game is to finish it.


@inline
def plausible_reward(record: TrackRecord, dice: Dice) -> float:
    """A draw from what the true mean might be (Thompson sampling), by Box and Muller's normal."""
    normal = math.sqrt(-2 * math.log(1 - dice.random())) * math.cos(2 * math.pi * dice.random())
    return record.reward + normal * math.sqrt(record.variance / record.games)


@inline
def add_game(record: TrackRecord, reward: float, memory: int) -> None:
    record.games = min(record.games + 1, memory)
    surprise = reward - record.reward
    record.reward += surprise / record.games
    record.variance += (surprise * (reward - record.reward) - record.variance) / record.games


@part_like(Rule)
class Earned(NamedTuple):
    confidence: Confidence
    terms: Terms
    records: np.ndarray  # For games alone, and then for those with each teacher.
    state: State

    def most_promising(self, dice: Dice) -> int:
        chosen, highest = LEARNER, -np.inf
        for source, record in enumerate(self.records):
            if record.games < FIRST_GAMES:
                return source
            reward = plausible_reward(record, dice)
            if reward > highest:
                chosen, highest = source, reward
        return chosen

    def player(self, log: GameLog, dice: Dice) -> int:
        terms, state, roll = self.terms, self.state, dice.random()
        state.finishes = log.now.learning and dice.random() < state.exploring
        if roll < terms.alone:
            state.helper = LEARNER
        elif roll < terms.alone + terms.trial:
            state.helper = 1 + dice.below(len(self.records) - 1)
        else:
            state.helper = self.most_promising(dice)
        state.spell_ends = 0
        return LEARNER if state.helper == LEARNER else TURN_BY_TURN

    def choose(self, world: World, teachers: Any, log: GameLog, dice: Dice) -> int:
        terms, state, turn = self.terms, self.state, log.now.turn
        learner, trust = EXPLORING if log.now.exploring else LEARNER, log.trust[turn]
        self.confidence.look(log.seen[turn], trust)
        if state.finishes and dice.random() * state.usual_turns < 1:
            state.spell_ends = len(log.turns)
        if turn < state.spell_ends:
            return state.helper
        if state.finishes:
            return learner
        gap = trust[state.helper] - trust[LEARNER]
        if log.now.learning:
            state.usual_gap += (abs(gap) - state.usual_gap) / GAP_TURNS
        if dice.random() < terms.probe:
            return state.helper if dice.random() < 0.5 else learner
        if gap < terms.margin * state.usual_gap:
            return learner
        state.spell_ends = turn + terms.spell
        return state.helper

    def learn_turn(self, log: GameLog) -> None:
        self.state.exploring += (log.now.exploring - self.state.exploring) / EXPLORING_TURNS
        self.confidence.learn_turn(log)

    def end_game(self, log: GameLog) -> bool:
        reward = 0.0
        for turn in log.turns[: log.now.turn + 1]:
            reward += turn.reward
        helper, alone_before = self.state.helper, self.records[LEARNER].reward
        add_game(self.records[helper], reward, self.terms.memory)
        if helper == LEARNER:
            surprise = log.now.turn + 1 - self.state.usual_turns
            self.state.usual_turns += surprise / self.records[LEARNER].games
        # The learner plays in every game, so its progress counts for teachers who are resting too.
        # Otherwise the first teacher to do well would be set against the others' old scores.
        progress = self.records[LEARNER].reward - alone_before
        for record in self.records[1:]:
            record.reward += progress
        return False


class EarnedSettings(RuleSettings):
    """Our own rule: a teacher steps in where it is trusted, in games that go better for it."""

    kind: str = "earned"
    alone: Probability = 0.2
    """The least share of games that the learner plays alone."""
    trial: Probability = 0.05
    """The share that teachers may help in whatever their record, so that it can improve."""
    memory: int = Field(20, ge=FIRST_GAMES, le=10**9)
    """Games over which the reward of each way of playing is averaged."""
    margin: float = Field(1.5, ge=0)
    """The lead in confidence at which a teacher steps in, as a multiple of the usual gap."""
    spell: int = Field(5, ge=1, le=10**9)
    """The turns that it then plays."""
    probe: Probability = 0.1
    """The chance that a coin picks who plays a turn, which keeps both confidences up to date."""
    rate: float = Field(0.1, gt=0, le=1)
    """The confidences' learning rate, alpha. Their discount is the learner's."""

    title = "socialrl's rule of earned reliance"

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.alone + self.trial > 1:
            raise ValueError(f"alone = {self.alone} and trial = {self.trial} add up to more than 1")
        return self

    def build(self, stage: Stage, teachers: int) -> Earned:
        confidence = ConfidenceSettings(kind="", update="plain", rate=self.rate)
        records = TrackRecord.array(1 + teachers)
        return Earned(confidence.confidence(stage, teachers), Terms.of(self), records, State())

    def retune(self, rule: Earned, stage: Stage) -> None:
        rule.confidence.follow(stage)

"""Wrappers that hold a user's world, teacher and rule to the world's `Spaces` on every turn.

Our own parts are not wrapped, and pay nothing. Compiled code cannot format a message, so a check
leaves its numbers in `Evidence` and raises a template.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from socialrl.compiled import Dice, Record, inline, part
from socialrl.learners import EXPLORING, GameLog
from socialrl.reliance import TURN_BY_TURN
from socialrl.worlds import Spaces

OVERSHOOT = 2  # A number may leave its range by twice the range's width, as a falling pole does.


class Evidence(Record):
    found: float
    most: int
    feature: int


class Mistake(Exception):
    """A user's part broke its contract."""

    def explain(self, evidence: Evidence, spaces: Spaces) -> str:
        feature = spaces.features[evidence.feature]
        return str(self).format(found=f"{evidence.found:g}", most=evidence.most, feature=feature)


@inline
def _is_index(value: Any, least: int, most: int, evidence: Evidence) -> bool:
    evidence.found, evidence.most = np.nan if value is None else value, most
    return least <= evidence.found <= most and evidence.found == int(evidence.found)


@inline
def _seed_shared_generators(key: int) -> None:
    """A teacher or rule that draws on `numpy.random` or `random` is then repeatable too."""
    np.random.seed(key % 2**32)
    random.seed(int(key % 2**32))


@contextmanager
def shared_generators_restored() -> Iterator[None]:
    """A study that runs in a notebook's process leaves the notebook's random numbers alone."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


class Bounds(Record):
    low: float
    high: float
    whole: bool


@part
class CheckedWorld(NamedTuple):
    world: Any
    bounds: np.ndarray
    outcomes: int
    setups: int
    evidence: Evidence

    @classmethod
    def around(cls, world: Any, spaces: Spaces, evidence: Evidence) -> "CheckedWorld":
        bounds = Bounds.array(len(spaces.features))
        for bound, feature in zip(bounds, spaces.features, strict=True):
            margin = 0 if feature.categorical else OVERSHOOT * (feature.high - feature.low)
            bound.low, bound.high = feature.low - margin, feature.high + margin
            bound.whole = feature.categorical
        return cls(world, bounds, len(spaces.outcomes), len(spaces.setups) or 1, evidence)

    def reset(self, seed: int) -> int:
        setup = self.world.reset(seed)
        if setup is None:
            raise Mistake("the world's reset returned None. It should return 0, or a setup's index")
        if not _is_index(setup, 0, self.setups - 1, self.evidence):
            raise Mistake(
                "the world's reset returned {found}. It should return 0, or the index of one of "
                "the `setups` in its Spaces"
            )
        return int(setup)

    def step(self, action: int) -> tuple[float, int, bool]:
        reward, outcome, terminal = self.world.step(action)
        if not _is_index(outcome, 0, self.outcomes, self.evidence):
            raise Mistake(
                "the world's step gave the outcome {found}. It should be 0 while the game goes "
                "on, and then 1 to {most} for the `outcomes` in its Spaces"
            )
        self.evidence.found = reward
        if not np.isfinite(self.evidence.found):
            raise Mistake("the world's step gave the reward {found}. It should be a finite number")
        # A flag that is raised before the game has ended would cut off the future of that turn.
        return float(reward), int(outcome), bool(terminal) and outcome != 0

    def observe(self, seen: np.ndarray) -> None:
        for index in range(len(seen)):
            seen[index] = np.nan
        self.world.observe(seen)
        for index in range(len(seen)):
            value, bound = seen[index], self.bounds[index]
            if bound.low <= value <= bound.high and not (bound.whole and value != int(value)):
                continue
            self.evidence.found, self.evidence.feature = value, index
            if np.isnan(value):
                raise Mistake(
                    "the world's observe left {feature.name!r} unset or NaN. It should write "
                    "every feature into `seen`, as in `seen[:] = ...`; what it returns is not used"
                )
            raise Mistake(
                "the world's observe gave {feature.name!r} the value {found}, but its Spaces "
                "declares {feature.low:g} to {feature.high:g}, categorical={feature.categorical}"
            )

    def observe_from(self, dx: int, dy: int, seen: np.ndarray) -> bool:
        return self.world.observe_from(dx, dy, seen)

    def measure(self, values: np.ndarray) -> None:
        self.world.measure(values)

    def reveal(self, values: np.ndarray) -> None:
        self.world.reveal(values)


@part
class CheckedTeacher(NamedTuple):
    teacher: Any
    actions: int
    evidence: Evidence

    def begin(self, seed: int, dice: Dice) -> int:
        _seed_shared_generators(dice.stream.key)
        wanted = self.teacher.begin(seed, dice)
        return seed if wanted is None else wanted

    def watch(self, seen: np.ndarray) -> None:
        self.teacher.watch(seen)

    def advise(self, seen: np.ndarray, dice: Dice) -> tuple[int, float]:
        action, sureness = self.teacher.advise(seen, dice)
        if not _is_index(action, 0, self.actions - 1, self.evidence):
            raise Mistake("a teacher advised the action {found}. Actions run from 0 to {most}")
        self.evidence.found = sureness
        if not 0 <= sureness <= 1 + 1e-6:
            raise Mistake("a teacher's advice had the sureness {found}. It should be from 0 to 1")
        return int(action), float(sureness)


@part
class CheckedRule(NamedTuple):
    rule: Any
    world: Any  # Without its wrapper, so that the rule finds the user's own attributes.
    teachers: int
    deals_turns: bool  # False if a teacher can only repeat whole games.
    evidence: Evidence

    def player(self, log: GameLog, dice: Dice) -> int:
        _seed_shared_generators(dice.stream.key + 1)
        source = self.rule.player(log, dice)
        if source == TURN_BY_TURN and not self.deals_turns:
            raise Mistake("the rule asked turn by turn, and a recorded teacher plays whole games")
        if source != TURN_BY_TURN and not _is_index(
            source, EXPLORING, self.teachers, self.evidence
        ):
            raise Mistake(
                "the rule's `player` returned {found}. It should return 0 for the learner, "
                "1 to {most} for a teacher, or TURN_BY_TURN"
            )
        return int(source)

    def choose(self, world: Any, teachers: Any, log: GameLog, dice: Dice) -> int:
        source = self.rule.choose(self.world, teachers, log, dice)
        if not _is_index(source, EXPLORING, self.teachers, self.evidence):
            raise Mistake(
                "the rule's `choose` returned {found}. It should return 0 for the learner, "
                "1 to {most} for a teacher, or EXPLORING"
            )
        return int(source)

    def learn_turn(self, log: GameLog) -> None:
        self.rule.learn_turn(log)

    def end_game(self, log: GameLog) -> bool:
        return bool(self.rule.end_game(log))

"""Cartpole, with Gymnasium's physics and the rewards of Wang and Taylor (2019).

Actions: push left, push right.
Observation: the cart's position and velocity, the pole's angle and angular velocity.
Rewards: +1 for a step, or -500 instead for the step that ends in a fall.
Ending: the pole leans past 12 degrees or the cart leaves the track (true endings), or the
    time limit.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from socialrl.compiled import Dice, Record, kernel, part_like
from socialrl.settings import Reward, Settings, Table
from socialrl.worlds.base import MAX_TURNS, PLAYING, Feature, Spaces, World, WorldSettings

GRAVITY, FORCE, SECONDS = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_POLE = 0.1, 1.1, 0.5
TRACK, MAX_ANGLE = 2.4, math.radians(12)
BALANCED, FELL, LEFT_TRACK = 1, 2, 3


class Cart(Record):
    position: float
    velocity: float
    angle: float
    spin: float
    turn: int


@part_like(World)
class CartPole(NamedTuple):
    cart: Cart
    turns: int
    step_reward: float
    fall_reward: float
    leaving_reward: float
    swapped: bool
    dice: Dice

    @kernel
    def reset(self, seed: int) -> int:
        cart = self.cart
        self.dice.reseed(seed)
        cart.position = 0.1 * self.dice.random() - 0.05
        cart.velocity = 0.1 * self.dice.random() - 0.05
        cart.angle = 0.1 * self.dice.random() - 0.05
        cart.spin = 0.1 * self.dice.random() - 0.05
        cart.turn = 0
        return 0

    @kernel
    def step(self, action: int) -> tuple[float, int, bool]:
        cart = self.cart
        sin, cos = math.sin(cart.angle), math.cos(cart.angle)
        force = FORCE if (action != 0) != self.swapped else -FORCE
        push = (force + POLE_MASS * HALF_POLE * cart.spin**2 * sin) / TOTAL_MASS
        inertia = HALF_POLE * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
        turning = (GRAVITY * sin - cos * push) / inertia
        cart.position += SECONDS * cart.velocity
        cart.velocity += SECONDS * (push - POLE_MASS * HALF_POLE * turning * cos / TOTAL_MASS)
        cart.angle += SECONDS * cart.spin
        cart.spin += SECONDS * turning
        cart.turn += 1

        if abs(cart.angle) > MAX_ANGLE:
            return self.fall_reward, FELL, True
        if abs(cart.position) > TRACK:
            return self.leaving_reward, LEFT_TRACK, True
        return self.step_reward, BALANCED if cart.turn == self.turns else PLAYING, False

    @kernel
    def observe(self, seen: np.ndarray) -> None:
        cart = self.cart
        seen[0], seen[1], seen[2], seen[3] = cart.position, cart.velocity, cart.angle, cart.spin


class CartPoleRewards(Settings):
    step: Reward = 1
    """For each step without a fall."""
    fall: Reward = -500
    """For the step on which the pole falls."""
    leave_track: Reward | None = None
    """For the step on which the cart leaves the track. Left out: the same as `fall`."""


class CartPoleSettings(WorldSettings):
    """A pole to balance on a cart."""

    kind: str = "cartpole"
    turns: int = Field(3000, ge=1, le=MAX_TURNS)
    """The time limit, in steps."""
    swapped_controls: bool = False
    """Each action pushes the other way. A phase that sets this puts any teacher out of date."""
    rewards: CartPoleRewards = CartPoleRewards()

    study_defaults: ClassVar[Table] = {
        "games": 2000,
        "learner": {"kind": "q-learning"},
        "test": {"every": 100, "games": 20, "final_games": 100},
    }
    expert_defaults: ClassVar[Table] = {
        "games": 2000,
        "learner": {"kind": "q-learning"},
        "test": {"every": 10, "games": 100},
    }

    def spaces(self) -> Spaces:
        return Spaces(
            # The bins were chosen so that plain Q-learning ends near the paper's 951 steps.
            features=(
                Feature("position", -TRACK, TRACK, (-0.8, -0.3, 0.3, 0.8)),
                Feature("velocity", -3, 3, (0,)),
                Feature(
                    "angle", -MAX_ANGLE, MAX_ANGLE, (-0.05, -0.033, -0.017, 0, 0.017, 0.033, 0.05)
                ),
                Feature("spin", -3.5, 3.5, (-0.9, -0.4, -0.1, 0.1, 0.4, 0.9)),
            ),
            actions=("left", "right"),
            outcomes=("balanced", "fell", "left the track"),
            max_turns=self.turns,
            max_reward=max(map(abs, self.rewards.dump().values())),
            score="turns",
            score_name="steps balanced",
        )

    def describe(self) -> str:
        task = "a cart is pushed left or right to keep a pole within 12 degrees of upright"
        return f"Cartpole, where {task}{self.in_brackets()}"

    def build(self) -> CartPole:
        step, fall, leave = self.rewards.step, self.rewards.fall, self.rewards.leave_track
        rewards = float(step), float(fall), float(fall if leave is None else leave)
        return CartPole(Cart(), self.turns, *rewards, self.swapped_controls, Dice.new())

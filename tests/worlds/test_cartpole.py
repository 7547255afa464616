import gymnasium
import numpy as np
import pytest
from support import close, observation

from socialrl.worlds.cartpole import BALANCED, LEFT_TRACK, CartPoleSettings


@pytest.mark.parametrize("seed", range(10))
def test_every_step_matches_gymnasium(seed):
    settings, theirs = CartPoleSettings(), gymnasium.make("CartPole-v1").unwrapped
    world, random = settings.build(), np.random.default_rng(seed)
    world.reset(seed)
    theirs.reset()
    theirs.state = np.array(world.cart.tolist()[:4])
    fell = False
    while not fell:
        action = int(world.cart.spin > 0) if random.random() < 0.7 else int(random.integers(2))
        expected, _, fell, _, _ = theirs.step(action)
        reward, _, terminal = world.step(action)
        close(observation(world, settings.spaces()), expected, 1e-6)
        assert (reward, terminal) == (-500 if fell else 1, fell)


def test_the_time_limit_is_not_a_true_ending():
    world = CartPoleSettings(turns=1).build()
    world.reset(0)
    assert world.step(0) == (1, BALANCED, False)


@pytest.mark.parametrize(("rewards", "expected"), [({"fall": -7}, -7), ({"leave_track": 0}, 0)])
def test_what_leaving_the_track_costs(rewards, expected):
    world = CartPoleSettings(rewards=rewards).build()
    world.reset(0)
    world.cart.position = 3
    assert world.step(0) == (expected, LEFT_TRACK, True)


def test_swapped_controls_push_the_other_way():
    usual, swapped = (CartPoleSettings(swapped_controls=swap).build() for swap in (False, True))
    usual.reset(4), swapped.reset(4)
    for action in (0, 0, 1, 0):
        assert usual.step(action) == swapped.step(1 - action)
        assert usual.cart.tolist() == swapped.cart.tolist()

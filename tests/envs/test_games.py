"""Other people's games are played to their end, and the same way every time."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete

from socialrl.envs.external import GymnasiumSettings
from socialrl.errors import BadInput, Unfinished
from socialrl.worlds.chance import Chance


class Toy(gymnasium.Env):
    observation_space, action_space = Discrete(2), Discrete(2)

    def __init__(self, length=1, ending="terminated"):
        self.length, self.ending, self.games = length, ending, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.turn, self.games, self.given = 0, self.games + 1, seed
        return 0, {}

    def reward(self, action):
        return 1.0

    def step(self, action):
        self.turn += 1
        over = self.turn == self.length
        cut = over and self.ending == "truncated"
        return 0, self.reward(action), over and not cut, cut, {}


def paying(reward):
    return type("Paying", (Toy,), {"reward": reward})


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_game_is_played_to_its_own_limit(ending, register, run):
    name = register(Toy, kwargs={"length": 1500, "ending": ending})
    learner = {"kind": "q-learning" if ending == "terminated" else "lstm-dqn"}
    final = run(name, 1, 1, learner=learner).final
    assert (final["score"][0], final["outcome"][0]) == (1500, ending)
    assert GymnasiumSettings(id=name, find_limit=False).spaces().max_turns == 1000


def test_an_endless_game_is_stopped_and_the_user_is_told(register, run):
    name = register(Toy, kwargs={"length": -1})
    final = run(name, 1, 1).final
    assert (final["score"][0], final["outcome"][0]) == (1000, "cut short")
    assert "after 1,000 turns is stopped" in GymnasiumSettings(id=name).notes()[0]
    assert GymnasiumSettings(id=name, turns=7).notes() == []
    assert run(name, 1, 1, {"turns": 7}).final["score"][0] == 7


@pytest.mark.parametrize("bits", [31, 32, 64])
def test_seeds_are_narrowed_only_as_far_as_the_environment_needs(bits, register):
    class Picky(Toy):
        def reset(self, seed=None, options=None):
            assert seed < 2**bits
            return super().reset(seed=seed)

    world = GymnasiumSettings(id=register(Picky)).build()
    world.reset(2**63 - 2)
    assert world.env.unwrapped.given == min(2**63, 2**bits) - 2


def test_global_generators_give_identical_runs_and_are_left_as_they_were(register, run):
    name = register(paying(lambda self, action: np.random.normal() + random.random()))
    scores = []
    for seed in (1, 2):
        np.random.seed(seed), random.seed(seed), np.random.normal()
        scores.append(run(name, 40).final["score"].tolist())
        assert np.random.normal() == np.random.RandomState(seed).normal(size=2)[1]
        assert random.random() == random.Random(seed).random()
    assert scores[0] == scores[1] and len(set(scores[0])) == 20


def test_a_worlds_stream_goes_on_from_block_to_block_whatever_the_caller_draws():
    whole, pieces, drawn = Chance(5), Chance(5), []
    with whole:
        expected = [(np.random.normal(), random.gauss(0, 1)) for _ in range(5)]
    for _ in range(5):
        np.random.normal(), random.random()
        with pieces:
            drawn.append((np.random.normal(), random.gauss(0, 1)))
    assert drawn == expected and pieces.drawn and not Chance(5).drawn


def test_a_generator_of_its_own_is_refused(register, run):
    with pytest.raises(BadInput, match=r"two different games .*the reward on turn 1"):
        run(register(paying(lambda self, action: np.random.default_rng().random() < 0.5)), 1)


def test_a_game_that_depends_on_earlier_ones_is_refused_or_made_anew(register, run):
    name = register(paying(lambda self, action: float(self.games > 100)))
    with pytest.raises(BadInput, match="depends on the games before it"):
        run(name, 1)
    assert run(name, 1, 120, {"fresh": True}).final["score"].sum() == 0


def test_dependence_that_the_trial_missed_stops_the_run(register, run):
    with pytest.raises(Unfinished, match="game 512 came out differently"):
        run(register(paying(lambda self, action: float(self.games > 400))), 600)


def test_an_id_that_is_registered_again_is_looked_at_again(register):
    name = register(Toy, max_episode_steps=5)
    assert GymnasiumSettings(id=name).spaces().max_turns == 5
    with pytest.warns(UserWarning, match="Overriding"):
        gymnasium.register(name, Toy, max_episode_steps=6)
    assert GymnasiumSettings(id=name).spaces().max_turns == 6


def test_actions_of_several_parts_are_combined(register, run):
    env = paying(lambda self, action: float(action.tolist() == [2, 0]))
    env.action_space = MultiDiscrete([2, 3], start=[1, -1])
    name = register(env)
    assert GymnasiumSettings(id=name).spaces().actions[:4] == ("1,-1", "1,0", "1,1", "2,-1")
    assert run(name, 60).final["score"].mean() == 1
    env.action_space = MultiDiscrete([50, 50])
    with pytest.raises(BadInput, match="2,500 combinations"):
        run(register(env), 1)

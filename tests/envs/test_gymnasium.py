import pickle
import warnings
from copy import deepcopy

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env
from support import contents

import socialrl
from socialrl.envs import GYMNASIUM_IDS
from socialrl.envs.external import GymnasiumSettings
from socialrl.errors import BadInput


@pytest.mark.parametrize("name", GYMNASIUM_IDS.values())
@pytest.mark.parametrize("observation", ["inputs", "features"])
def test_check_env_passes_without_warnings(name, observation):
    with warnings.catch_warnings(action="error"):
        env = gymnasium.make(name, observation=observation).unwrapped
        check_env(env)
    env.reset(seed=0)
    for _ in range(500):
        seen, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert seen in env.observation_space
        if terminated or truncated:
            env.reset()


@pytest.mark.parametrize("name", GYMNASIUM_IDS.values())
def test_an_observation_is_the_users_to_keep_and_frames_follow_the_game(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    first, _ = env.reset(seed=1)
    copy, frame = first.copy(), env.render()
    env.step(1)
    env.reset(seed=2)
    assert (first == copy).all() and (frame != env.render()).any() and len(np.unique(frame)) > 20


@pytest.mark.parametrize("name", GYMNASIUM_IDS.values())
def test_a_copy_made_in_mid_game_goes_on_alike_and_apart(name):
    env = gymnasium.make(name, render_mode="rgb_array")
    env.reset(seed=3)
    env.step(1)
    futures = []
    for copy in (env, deepcopy(env), pickle.loads(pickle.dumps(env))):
        futures.append([copy.render(), copy.step(0), copy.step(1), copy.reset(), copy.step(0)])
    np.testing.assert_equal(futures[1:], [futures[0]] * 2)


def test_settings_are_keyword_arguments():
    env = gymnasium.make(
        "socialrl/Bushes-v0",
        sight=2,
        turns=1,
        wolves=0,
        rewards={"survive": 3},
        render_mode="human",
    )
    assert env.reset(seed=0)[0].shape == (2 * 25 + 2 * 5 + 1,)
    assert env.step(0)[1:] == (3, True, False, {"outcome": "survived"})
    assert pygame.display.get_surface().get_size() == (480, 480)
    env.close()
    with pytest.raises(BadInput, match="Did you mean 'sight'"):
        gymnasium.make("socialrl/Bushes-v0", sigth=2)


def test_other_observation_spaces_become_features():
    blackjack, acrobot = (
        GymnasiumSettings(id=name).spaces() for name in ("Blackjack-v1", "Acrobot-v1")
    )
    assert [(f.high, f.categorical) for f in blackjack.features] == [
        (31, True),
        (10, True),
        (1, True),
    ]
    assert (len(acrobot.features), acrobot.max_turns) == (6, 500)


def test_frozen_lake_is_learned_with_a_teacher_on_two_workers(tmp_path, no_report):
    explore = {"kind": "q-learning", "explore": {"start": 1.0}}
    study = {
        "seeds": 2,
        "games": 60,
        "world": {"kind": "gymnasium", "id": "FrozenLake-v1", "options": {"is_slippery": False}},
        "learner": {"kind": "q-learning"},
        "test": {"games": 5, "final_games": 5},
        "teachers": {"expert": {"kind": "pretrained", "games": 500, "learner": explore}},
        "reliance": {"share": 0.5},
    }
    for workers in (2, 1):
        results = socialrl.run(study, tmp_path / str(workers), workers=workers, quiet=True)
    assert (results.final["score"] == 1).all() and contents(tmp_path / "1") == contents(
        tmp_path / "2"
    )
    socialrl.watch(results.folder, save=tmp_path / "lake.png")
    assert (tmp_path / "lake.png").stat().st_size > 10_000

    socialrl.record(results.folder, tmp_path / "lake.safetensors", games=2)
    prior = {"kind": "prior", "file": str(tmp_path / "lake.safetensors")}
    larger = {"world.options.map_name": "8x8", "teachers.expert": prior}
    with pytest.raises(BadInput, match=r"recorded with the range of observation = \(0, 15\)"):
        socialrl.run(study, tmp_path / "larger", larger)

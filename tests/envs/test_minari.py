"""Minari's datasets come in meaning what they meant, or not at all."""

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium.wrappers import ClipReward, RecordEpisodeStatistics, RescaleObservation

import socialrl
from socialrl.errors import BadInput
from socialrl.teachers import Demonstrations
from socialrl.teachers.minari_exchange import export_dataset, import_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAME = "lab/games-v0"


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def collect(env, seeds=(0, 1), options=None):
    """What Minari's DataCollector does, which itself needs JAX."""
    episodes = []
    for seed in seeds:
        first, steps = env.reset(seed=seed, options=options)[0], [env.step(0)[:4]]
        while not any(steps[-1][2:]):
            steps.append(env.step(0)[:4])
        seen, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
        episodes.append(
            minari.data_collector.EpisodeBuffer(
                seed=seed,
                options=options,
                observations=np.array([first, *seen]),
                actions=np.zeros(len(steps), int),
                rewards=rewards,
                terminations=terminations,
                truncations=truncations,
            )
        )
    minari.create_dataset_from_buffers(NAME, episodes, env)


def test_every_seed_is_kept_and_replays(run, tmp_path):
    seeds = [3, 2**63 - 1, 2**63, 2**64 - 2]
    collect(RecordEpisodeStatistics(gymnasium.make("CartPole-v1")), seeds)
    import_dataset(NAME).save(file := tmp_path / "games.safetensors")
    teachers = {"recording": {"kind": "recorded", "file": str(file)}}
    results = run("CartPole-v1", 8, 1, teachers=teachers, reliance={"share": 1})
    assert results.runs["teacher_games"][0] == 1
    export_dataset(Demonstrations.load(file), "lab/again-v0")
    details = minari.load_dataset("lab/again-v0").storage.get_episode_metadata(range(4))
    assert [detail["seed"] for detail in details] == seeds


def test_our_own_environments_take_wide_seeds_too():
    collect(gymnasium.make("socialrl/CartPole-v0"), [2**63 + 5])
    assert import_dataset(NAME).games[0].seed == 5


def test_a_time_limit_is_honoured():
    collect(gymnasium.make("MountainCar-v0", max_episode_steps=7))
    assert import_dataset(NAME).world["turns"] == 7


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RescaleObservation(gymnasium.make("MountainCar-v0"), 0.0, 1.0), "RescaleObs"),
        (lambda: ClipReward(gymnasium.make("CartPole-v1"), 0, 0.5), "wrapper ClipReward"),
        (lambda: gymnasium.make("socialrl/CartPole-v0", observation="inputs"), "='inputs'"),
        (lambda: gymnasium.make("socialrl/CartPole-v0", max_episode_steps=3), "time limit"),
    ],
)
def test_what_changes_the_games_meaning_is_refused_by_name(make, message):
    collect(make())
    with pytest.raises(BadInput, match=message):
        import_dataset(NAME)


def test_reset_options_are_refused():
    collect(gymnasium.make("CartPole-v1"), options={"low": -0.01})
    with pytest.raises(BadInput, match=r"episode 0: it was reset with options \(low\)"):
        import_dataset(NAME)


@pytest.mark.parametrize(
    ("field", "spoil", "message"),
    [
        ("observations", lambda x: x[:-1], "it has 3 observations, but its 3 rewards need 4"),
        ("actions", lambda x: x[:-1], "it has 2 actions"),
        ("actions", lambda x: x + 2, "the action of step 1, 2, is not in"),
        ("rewards", lambda x: x * np.nan, "its rewards should be one finite number"),
        ("terminations", lambda x: ~x, "it ends at step 1"),
        ("observations", lambda x: x / 2, "observation 0 after 0 steps is .* but its seed"),
        ("rewards", lambda x: x / 2, "the reward of step 1 is 0.5"),
    ],
)
def test_a_malformed_episode_is_refused_by_number(field, spoil, message):
    env, episodes = gymnasium.make("CartPole-v1"), []
    for seed in range(2):
        episode = {
            "observations": np.array([env.reset(seed=seed)[0], *(env.step(0)[0] for _ in "123")]),
            "actions": np.zeros(3, int),
            "rewards": np.ones(3),
            "terminations": np.zeros(3, bool),
            "truncations": np.arange(3) == 2,
        }
        if seed == 1:
            episode[field] = spoil(episode[field])
        episodes.append(minari.data_collector.EpisodeBuffer(seed=seed, **episode))
    minari.create_dataset_from_buffers(NAME, episodes, env)
    with pytest.raises(BadInput, match=f"episode 1: {message}"):
        import_dataset(NAME)


@pytest.mark.parametrize(
    "name",
    ["Blackjack-v1", "minigrid:MiniGrid-Empty-5x5-v0", "popgym:popgym-MineSweeperEasy-v0"],
)
def test_observations_and_actions_of_several_parts_go_there_and_back(name, run, tmp_path):
    socialrl.record(run(name, 1, 1).folder, tmp_path / "games.safetensors", games=2)
    original = Demonstrations.load(tmp_path / "games.safetensors")
    export_dataset(original, NAME)
    returned = import_dataset(NAME)
    assert (returned.world["id"], returned.features) == (name, original.features)
    np.testing.assert_equal(returned.games, original.games)

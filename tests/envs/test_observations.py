"""Other people's states stay apart, or are refused by name."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Text, Tuple

import socialrl
from socialrl.envs.external import GymnasiumSettings
from socialrl.errors import BadInput, Unfinished

GREEDY_TABLE = {"kind": "q-learning", "explore": {"start": 1.0, "end": 1.0}}


def quiz(space, show, states=10, reward=1.0):
    """One turn: `show(state)` is seen, and the right action is the state's parity."""

    class Quiz(gymnasium.Env):
        observation_space, action_space = space, Discrete(2)

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.state = int(self.np_random.integers(states))
            return show(self.state), {}

        def step(self, action):
            return show(self.state), reward * (action == self.state % 2), True, False, {}

    return Quiz


def bits(state):
    return np.arange(40) == 4 * state


WHOLE = {
    "small": (Box(0, 9, (1,), int), lambda s: [s]),
    "far from zero": (Box(10**7, 10**7 + 9, (1,), int), lambda s: [10**7 + s]),
    "wide": (Box(0, 10**7, (1,), int), lambda s: [5_000_000 + s]),
    "unbounded": (Box(-np.inf, np.inf, (1,), int), lambda s: [1001 * s - 5000]),
    "bool": (Box(0, 1, (40,), bool), bits),
    "nested": (
        Dict(a=Tuple([MultiBinary(40), Text(3)]), b=MultiDiscrete([[2, 3], [4, 5]])),
        lambda s: {"a": (bits(s), "abc"), "b": np.ones((2, 2), int)},
    ),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_table_keeps_whole_numbers_apart(kind, register, run):
    results = run(register(quiz(*WHOLE[kind])), 200, 60, learner=GREEDY_TABLE)
    assert results.final["score"].mean() == 1


@pytest.mark.parametrize("kind", ["far from zero", "wide", "unbounded"])
def test_a_network_can_learn_from_whole_numbers(kind, register, run):
    results = run(
        register(quiz(*WHOLE[kind])), 300, 60, {"turns": 1}, learner={"learning_rate": 0.02}
    )
    assert results.final["score"].mean() == 1


def test_a_network_can_learn_from_a_narrow_range_far_from_zero(register, run):
    name = register(quiz(Box(1000, 1001, (1,)), lambda s: [1000.0 + s], states=2))
    results = run(name, 300, 60, {"turns": 1}, learner={"learning_rate": 0.02})
    assert results.final["score"].mean() == 1


def test_a_table_can_be_filled_to_its_last_row_and_then_says_so(register, run):
    name = register(quiz(MultiBinary(70), lambda s: np.arange(70) == s, states=16))
    assert run(name, 400, 100, learner=GREEDY_TABLE | {"rows": 16}).final["score"].mean() == 1
    with pytest.raises(Unfinished, match=r"learner\.rows: the table is full"):
        run(name, 400, learner=GREEDY_TABLE | {"rows": 8})


def test_states_seen_only_in_tests_take_no_rows(register, run):
    name = register(quiz(MultiBinary(70), lambda s: np.arange(70) == s, states=70))
    assert len(run(name, 2, 200, learner=GREEDY_TABLE | {"rows": 2}).final) == 200


def test_keyed_tilings_serve_a_learner_and_drop_and_are_saved(register, run, tmp_path):
    space = Tuple([Box(0, 1, (1,)), MultiBinary(40)])
    results = run(
        register(quiz(space, lambda s: ([s / 10], bits(s)))),
        300,
        learner=GREEDY_TABLE | {"tilings": 4, "explore": {"start": 0.5, "end": 0.5}},
        teachers={"guesser": {"kind": "random"}},
        reliance={"kind": "drop"},
    )
    assert results.final["score"].mean() == 1
    socialrl.record(results.folder, tmp_path / "games.safetensors", games=30)
    games = socialrl.teachers.Demonstrations.load(tmp_path / "games.safetensors").games
    assert [game.rewards.sum() for game in games] == [1] * 30


def test_merging_can_be_asked_for(register, run):
    name = register(quiz(*WHOLE["small"]))
    binned = run(name, 200, 200, {"states": "binned"}, learner=GREEDY_TABLE)
    cut = run(name, 200, 200, learner=GREEDY_TABLE | {"edges": {"observation 0": [4.5]}})
    assert binned.final["score"].mean() < 0.75 and cut.final["score"].mean() < 0.75


def test_declared_bounds_are_kept(register):
    name = register(
        quiz(Box(np.float32([0, -np.inf]), np.float32([1e7, np.inf])), lambda s: [s, s])
    )
    exact, binned = (GymnasiumSettings(id=name, states=states) for states in ("exact", "binned"))
    assert [feature[1:3] for feature in exact.spaces().features] == [(0, 1e7), (-5, 5)]
    assert [feature[1:3] for feature in binned.spaces().features] == [(0, 5), (-5, 5)]
    notes = " ".join(exact.notes())
    assert "No full range is declared for 'observation 1'" in notes
    assert "Only whole numbers were seen in 'observation 0'" in notes


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (quiz(Discrete(9), lambda s: s), "observation was 9, outside its space, which ends at 8"),
        (quiz(Discrete(10), lambda s: 0.5), "was 0.5, but its space holds whole numbers"),
        (quiz(Box(0, 1, (1,)), lambda s: [-3.0]), "observation 0 was -3, outside its space"),
        (quiz(Box(0, 1, (2,)), lambda s: [0.0]), "observation should be in Box"),
        (quiz(Box(0, 1, (1,)), lambda s: [np.nan]), "was nan, which is not a finite number"),
        (quiz(Box(0, 2**40, (1,), int), lambda s: [2**30 + s]), "cannot tell whole numbers"),
        (quiz(Discrete(2**30), lambda s: s), "can tell apart only 16,777,216"),
        (quiz(Box(1e9, 1e9 + 1, (1,), float), lambda s: [1e9 + s / 10]), "float32 .* would round"),
        (quiz(Discrete(10), lambda s: s, reward=np.inf), "a reward was .* not a finite number"),
        (quiz(Sequence(Discrete(2)), lambda s: ()), "not a fixed number of numbers"),
        (quiz(Text(3), str), 'set text = "characters"'),
    ],
)
def test_what_cannot_be_told_apart_is_refused(env, message, register, run):
    with pytest.raises(BadInput, match=message):
        run(register(env), 1)


def test_text_can_be_read_as_characters(register, run):
    results = run(
        register(quiz(Text(2), str)), 200, 60, {"text": "characters"}, learner=GREEDY_TABLE
    )
    assert results.final["score"].mean() == 1

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assemble, score_of, train, training

from socialrl.compiled import Dice
from socialrl.learners import GameLog
from socialrl.learners.base import Exploration, best, scheduled
from socialrl.learners.targets import td_target
from socialrl.learners.tiles import Tiles
from socialrl.worlds import Feature, Spaces
from socialrl.worlds.bushes import BushSettings


def test_a_time_limit_is_not_a_death():
    assert td_target(1, 0.9, 10, False) == 10
    assert td_target(1, 0.9, 10, True) == 1


def test_exploration_falls_in_a_line_and_then_stays():
    schedule = Exploration(games=100).schedule(range(1000))
    assert [scheduled(schedule, game) for game in (0, 50, 100, 900)] == pytest.approx(
        [0.9, 0.5, 0.1, 0.1]
    )
    assert scheduled(Exploration().schedule(range(1000)), 500) == pytest.approx(0.5)


def test_ties_are_broken_evenly():
    dice = Dice.new()
    picks = [best(np.array([1, 3, 3, 0, 3], np.float32), dice) for _ in range(3000)]
    assert np.bincount(picks) / 3000 == pytest.approx([0, 1 / 3, 1 / 3, 0, 1 / 3], abs=0.03)


@given(
    st.integers(1, 7), st.sampled_from([1, 2, 5, 60, "game"]), st.integers(1, 9), st.integers(1, 20)
)
def test_a_sequence_holds_consecutive_turns_of_one_recent_game(kept, window, batch, games):
    assembly = assemble({"learner": {"replay_games": kept, "window": window, "batch": batch}})
    dqn = assembly.learner
    log = GameLog.new(assembly.spaces, 0)
    lengths = np.random.default_rng(games).integers(1, 51, games)
    for game, length in enumerate(lengths):
        log.seen[:, 0], log.now.turn = (
            100 * game + np.arange(51),
            length - 1,
        )  # Hunger carries a tag.
        dqn.replay.remember(log)
    dqn.replay.draw(dqn.batch, dqn.td, Dice.new(games))
    tags = dqn.batch.values[:, -1].reshape(-1, dqn.batch.width)[: dqn.batch.now.steps + 1, :batch]
    for k, sequence in enumerate(tags.T.astype(int)):
        (game,), turns = set(sequence // 100), sequence % 100
        assert game >= games - kept and turns[-1] <= lengths[game]
        if window == "game":
            assert turns.tolist() == np.minimum(np.arange(len(turns)), lengths[game]).tolist()
            assert turns[-1] == lengths[game]
        else:
            assert (
                turns[-1] > 0
                and turns.tolist() == np.maximum(0, np.arange(-window, 1) + turns[-1]).tolist()
            )
        assert [
            dqn.batch.is_real(step * dqn.batch.width + k) for step in range(len(turns) - 1)
        ] == (np.diff(turns) == 1).tolist()


def test_memory_does_not_outlive_a_game(tiny):
    run = tiny.stored("half", 0, None)
    alone = run.replay(3).q.copy()
    run.replay(4)
    assert (run.replay(3).q == alone).all()


def test_a_q_learning_step_by_hand():
    assembly = assemble({"world": {"kind": "cartpole"}, "learner": {"tilings": 4}})
    learner = assembly.learner
    log = GameLog.new(assembly.spaces, 0)
    q = np.zeros(2, np.float32)
    learner.policy.table[:] = 0.5, 2.5  # Four tiles each: Q is 2 and 10 everywhere.
    log.seen[1], log.turns[0].reward = 2, 1
    learner.learn_turn(log)
    learner.policy.evaluate(log.seen[0], q)
    assert q == pytest.approx([2 + 0.2 * (1 + 0.9 * 10 - 2), 10])


@given(
    st.integers(1, 8),
    st.lists(st.tuples(st.floats(-2, 2), st.floats(-2, 2)), min_size=2, max_size=2),
)
def test_tiles_are_shared_only_by_near_points(tilings, points):
    spaces = Spaces((Feature("x", -1.5, 1.5), Feature("y", -1.5, 1.5)), ("go",), ("end",), 1)
    tiles, cells = Tiles.new(spaces, {}, tilings), []
    for point in points:
        tiles.locate(np.array(point, np.float32))
        cells.append(set(tiles.cells))
        assert len(cells[-1]) == tilings and max(cells[-1]) < tiles.rows
    if np.abs(np.subtract(*np.clip(points, -1.5, 1.5))).max() > 0.51:
        assert not cells[0] & cells[1]


@pytest.mark.parametrize(
    ("table", "games", "before", "after"),
    [
        ({key: BushSettings.expert_defaults[key] for key in ("world", "learner")}, 15_000, 16, 30),
        ({"world": {"kind": "cartpole"}}, 500, 40, 200),
        ({"world": {"kind": "platformer"}}, 1000, 0, 1000),
    ],
    ids=["lstm-dqn", "table", "tiles"],
)
def test_it_learns(table, games, before, after):
    assembly = assemble(table)
    assert score_of(assembly) < before
    train(training(assembly), games)
    assert score_of(assembly) > after

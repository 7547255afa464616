import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assemble, first_phase

from socialrl.compiled import Dice
from socialrl.errors import BadInput
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.reliance.earned import TrackRecord, add_game, plausible_reward


def earned(teachers=1, **settings):
    named = {f"t{k}": {"kind": "random"} for k in range(teachers)}
    reliance = {"kind": "earned"} | settings
    assembly = assemble({"world": {"kind": "cartpole"}, "teachers": named, "reliance": reliance})
    log = GameLog.new(assembly.spaces, teachers)
    log.now.learning = True
    return assembly.rule(first_phase(assembly)), log, Dice.new(1)


def shares_of_games(rule, log, dice, rewards, games=3000):
    """Each way of playing earns its reward, give or take one."""
    helpers = []
    for _ in range(games):
        rule.player(log, dice)
        helpers.append(rule.state.helper)
        log.turns[0].reward = rewards[helpers[-1]] + 2 * dice.random() - 1
        rule.end_game(log)
    return np.bincount(helpers, minlength=len(rewards)) / games


@pytest.mark.parametrize(
    ("rewards", "shares"),
    [
        ([0, 10], [0.2, 0.8]),
        ([0, -10], [0.95, 0.05]),
        ([-500, -490], [0.2, 0.8]),
        ([0, -5, 5, 20, 10, 0], [0.2, 0.01, 0.01, 0.76, 0.01, 0.01]),
    ],
)
def test_games_go_to_the_way_of_playing_that_earns_most(rewards, shares):
    found = shares_of_games(*earned(len(rewards) - 1), rewards)
    assert found == pytest.approx(shares, abs=0.025)


def test_a_teacher_that_goes_out_of_date_loses_its_games_and_can_win_them_back():
    playing = earned()
    helped = [shares_of_games(*playing, [0, reward], 2000)[1] for reward in (10, -10, 10)]
    assert helped[0] > 0.75 and helped[1] < 0.08 and helped[2] > 0.6


def test_the_learners_progress_counts_for_teachers_who_are_resting():
    rule, log, _ = earned(2, memory=4)
    rule.records["games"], rule.records["reward"] = 4, (10, 15, 5)
    log.turns[0].reward = 50
    rule.end_game(log)
    assert rule.records["reward"].tolist() == [20, 25, 15]


def test_as_often_as_the_learner_explores_the_teacher_finishes_from_a_random_turn():
    rule, log, dice = earned(probe=0, alone=0, trial=1)
    rule.state.exploring, rule.state.usual_turns, rule.state.usual_gap = 0.3, 4, 1e9
    handovers = []
    for _ in range(3000):
        rule.player(log, dice)
        sources = [rule.choose(None, None, log, dice) for log.now.turn in range(40)]
        assert sources == sorted(sources)
        handovers += [sources.index(1)] if 1 in sources else []
    assert len(handovers) / 3000 == pytest.approx(0.3, abs=0.03)
    assert np.mean(handovers) == pytest.approx(3, abs=0.4)  # On the fourth turn, on average.


def test_the_usual_length_of_a_game_is_that_of_games_alone():
    rule, log, _ = earned()
    for rule.state.helper, log.now.turn in [(LEARNER, 9), (1, 99), (LEARNER, 19)]:
        rule.end_game(log)
    assert rule.state.usual_turns == 15


def test_a_teacher_steps_in_for_a_spell_where_its_lead_is_more_than_usual():
    rule, log, dice = earned(probe=0, spell=3, margin=1)
    rule.state.helper, rule.state.usual_gap, log.now.exploring, sources = 1, 2, True, []
    for log.now.turn, lead in enumerate([1.9, -5, 2.1, -5, -5, -5, 1]):
        rule.confidence.table[:] = 0, lead
        sources.append(rule.choose(None, None, log, dice))
    assert sources == [EXPLORING, EXPLORING, 1, 1, 1, EXPLORING, EXPLORING]


def test_a_test_game_changes_nothing_that_was_learned():
    rule, log, dice = earned(probe=0)
    shares_of_games(rule, log, dice, [0, 10], 50)
    rule.confidence.table[:], log.now.learning = (0, -3), False
    before = rule.records.tolist(), rule.state.usual_gap
    rule.player(log, dice)
    assert rule.choose(None, None, log, dice) == LEARNER
    assert (rule.records.tolist(), rule.state.usual_gap) == before


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20))
def test_a_record_is_the_mean_and_variance_of_its_games(rewards):
    record = TrackRecord()
    for reward in rewards:
        add_game(record, reward, 20)
    expected = np.mean(rewards), np.var(rewards)
    assert (record.reward, record.variance) == pytest.approx(expected, abs=1e-6)
    assert record.variance >= 0


def test_plausible_rewards_spread_by_the_standard_error():
    record, dice = TrackRecord(games=16, reward=3, variance=4), Dice.new(2)
    draws = [plausible_reward(record, dice) for _ in range(4000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((3, 0.5), abs=0.03)


def test_shares_that_add_up_to_more_than_all_are_refused():
    with pytest.raises(BadInput, match="add up to more than 1"):
        earned(alone=0.8, trial=0.3)

"""Wang and Taylor's equations, against numbers worked by hand."""

import numpy as np
import pytest
from support import assemble, first_phase

from socialrl.compiled import Dice
from socialrl.learners import EXPLORING, LEARNER, GameLog
from socialrl.reliance.drop import soft_choice
from socialrl.teachers.base import Member, panel_of
from socialrl.teachers.random_player import RandomSettings

TEACHERS = {"a": {"kind": "random"}, "b": {"kind": "random"}}


def rule_for(reliance, teachers=TEACHERS, world="cartpole"):
    assembly = assemble({"world": {"kind": world}, "teachers": teachers, "reliance": reliance})
    log = GameLog.new(assembly.spaces, 2)
    log.now.learning = True
    return assembly, assembly.rule(first_phase(assembly)), log


def shares(choose, sources=3, rolls=3000):
    return np.bincount([choose() for _ in range(rolls)], minlength=sources) / rolls


# C(s) = 2 and C(s') = 10 for every source; r = 100, P = 0.8, alpha = 0.2, gamma = 0.9, r_max = 500.
@pytest.mark.parametrize(
    ("settings", "source", "terminal", "expected"),
    [
        ({}, LEARNER, False, 0.8 * 2 + 0.2 * (100 + 9)),
        ({}, LEARNER, True, 0.8 * 2 + 0.2 * 100),
        ({}, 2, False, 0.84 * 2 + 0.16 * (100 + 9)),
        ({"update": "plain"}, 2, False, 0.8 * 2 + 0.2 * (100 + 9)),
        ({"update": "dcu"}, 1, False, 0.8 * 2 + 0.2 * (0.2 * 0.8 + 9)),
        ({"update": "dcu"}, LEARNER, False, 0.8 * 2 + 0.2 * (0.2 + 9)),
        ({"update": "dcu", "literal_dcu": True}, LEARNER, False, 0.8 * 2 + 0.2 * (100 + 9)),
        ({"update": "dcu", "literal_dcu": True}, 1, False, 0.8 * 2 + 0.2 * (0.2 * 0.8 + 9)),
        ({}, EXPLORING, False, 2),
    ],
)
def test_equation_1_updates_only_the_source_that_acted(settings, source, terminal, expected):
    _, rule, log = rule_for({"kind": "drop"} | settings)
    confidence, turn = rule.confidence, log.turns[0]
    confidence.table[:] = 10
    confidence.tiles.locate(log.seen[0])
    confidence.table[confidence.tiles.cells[0]] = 2
    log.seen[1] = 1
    turn.source, turn.reward, turn.sureness, turn.terminal = source, 100, 0.8, terminal
    rule.learn_turn(log)
    confidence.look(log.seen[0], log.trust[0])
    assert log.trust[0] == pytest.approx([expected if k == source else 2 for k in range(3)])


@pytest.mark.parametrize(
    ("trust", "chances"),
    [
        ([1, 2], [0.4536, 0.5464]),  # tanh(0.5) + 1 = 1.4621, tanh(1) + 1 = 1.7616
        ([-4, 2], [0.1402, 0.8598]),  # tanh(-1) + 1 = 0.2384
        ([0, 0], [0.5, 0.5]),
        ([0, 3, -3], [1 / 3, 0.5872, 0.0795]),
    ],
)
def test_equations_2_and_3_favour_the_more_trusted(trust, chances):
    rolls = iter((np.arange(3000) + 0.5) / 3000)
    assert shares(
        lambda: soft_choice(np.array(trust, float), next(rolls)), len(trust)
    ) == pytest.approx(chances, abs=1e-3)


@pytest.mark.parametrize(
    ("decision", "chances"),
    [
        ("hard", [0, 1, 0]),
        ("soft", [1 / 3, 0.5872, 0.0795]),
        ("soft-hard", [0.0333, 0.9587, 0.008]),
    ],
)
def test_the_three_decisions(decision, chances):
    _, rule, log = rule_for({"kind": "drop", "decision": decision})
    rule.confidence.table[:], dice = (0, 3, -3), Dice.new()
    assert shares(lambda: rule.choose(None, None, log, dice)) == pytest.approx(chances, abs=0.02)
    log.now.exploring = True
    assert rule.choose(None, None, log, dice) == EXPLORING


class Sure:
    def __init__(self, sureness):
        self.sureness = sureness

    def advise(self, seen, dice):
        return 1, self.sureness


@pytest.mark.parametrize(
    ("kind", "sureness", "chances"),
    [
        ("hat", (0.1, 0.1), [0.75, 0.125, 0.125]),
        ("chat", (0.8, 0.9), [0.75, 0, 0.25]),
        ("chat", (0.6, 0.7), [1, 0, 0]),
        ("dagger", (1,), [0, 0.25, 0.75]),
    ],
)
def test_the_baselines_reuse_with_a_decaying_chance(kind, sureness, chances):
    assembly, rule, log = rule_for(
        {"kind": kind, "decay": 0.5, "teachers": list(TEACHERS)[: len(sureness)]}
    )
    panel = panel_of(
        [Member("", RandomSettings(), Sure(value)) for value in sureness], assembly.spaces
    )
    log.now.game, dice = 2, Dice.new()
    assert shares(lambda: rule.choose(None, panel, log, dice)) == pytest.approx(chances, abs=0.03)
    if kind == "dagger":  # The teacher labels every state, whoever acts.
        assert rule.lessons.actions.sum() == 3000


def test_chat_with_no_threshold_still_follows_the_surest_teacher():
    assembly, rule, log = rule_for({"kind": "chat", "threshold": 0})
    panel = panel_of([Member("", RandomSettings(), Sure(p)) for p in (0.2, 0.3)], assembly.spaces)
    dice = Dice.new()
    assert {rule.choose(None, panel, log, dice) for _ in range(50)} == {2}


@pytest.mark.parametrize("share", [0.1, 0.125, 0.25, 1 / 3, 0.9, 1])
def test_every_stretch_of_games_has_the_share(share):
    _, rule, log = rule_for({"share": share})
    players = np.array([rule.player(log, None) for _ in range(3600)])
    assert np.count_nonzero(players) == round(3600 * share)
    assert np.abs(np.convolve(players > 0, np.ones(1000), "valid") - 1000 * share).max() < 1
    assert (players == 1).sum() == (players == 2).sum()


def test_a_fading_share_follows_its_line():
    _, rule, log = rule_for({"kind": "fading", "start": 0.8, "end": 0, "games": 1000})
    taught = []
    for log.now.game in range(1500):
        taught.append(rule.player(log, None) > 0)
    assert np.reshape(taught, (3, 500)).sum(1) == pytest.approx([300, 100, 0], abs=1)


def test_a_request_is_made_where_the_neighbourhood_is_below_the_games_mean():
    teachers = {"prior": {"kind": "prior", "demonstrator": "agent"}, "agent": {"kind": "random"}}
    reliance = {
        "kind": "requests",
        "demonstrator": "agent",
        "actions": 3,
        "budget": 5,
        "warm_up": 0.5,
        "decision": "hard",
    }
    assembly, rule, log = rule_for(reliance, teachers, "bushes")
    assembly.world(first_phase(assembly)).reset(0)
    assembly.world(first_phase(assembly)).observe(log.seen[0])
    log.seen[1:] = log.seen[0]

    def game(number, confidences):
        log.now.game, sources = number, []
        rule.player(log, None)
        for log.now.turn, value in enumerate(confidences):
            rule.drop.confidence.table[:] = -99, value
            sources.append(
                rule.choose(assembly.world(first_phase(assembly)), None, log, Dice.new())
            )
            log.turns[log.now.turn].source = sources[-1]
            rule.learn_turn(log)
        return sources, rule.end_game(log)

    assert game(99_999, [4, 0, 0]) == ([1, 1, 1], False)  # Still warming up.
    assert game(100_000, [4, 8, 7, 6, 9, 9, 9]) == ([1, 1, 1, 2, 2, 2, 1], True)  # 6 is below 6.25.
    assert game(100_001, [4, 0, 0, 0, 0]) == ([1, 2, 2, 1, 1], True)  # The budget runs out.
    assert game(100_002, [4, 0]) == ([1, 1], False)


@pytest.mark.parametrize(("reading", "later"), [("own", 4), ("most-trusted", 10)])
def test_whose_next_confidence_counts(reading, later):
    _, rule, log = rule_for({"kind": "drop", "next_confidence": reading})
    confidence, turn = rule.confidence, log.turns[0]
    confidence.table[:] = 1, 4, 10
    turn.source, turn.reward, turn.sureness = 1, 100, 1
    rule.learn_turn(log)
    confidence.look(log.seen[0], log.trust[0])
    assert log.trust[0] == pytest.approx([1, 0.8 * 4 + 0.2 * (100 + 0.9 * later), 10])

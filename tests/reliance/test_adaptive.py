import numpy as np
import pytest
from support import assemble, first_phase

from socialrl.compiled import Dice
from socialrl.learners import EXPLORING, GameLog

TEACHERS = {"a": {"kind": "random"}, "b": {"kind": "random"}}


@pytest.mark.parametrize(
    ("trust", "shares"),
    [
        ((-2, 6, -9), (0.5, 0.49, 0.01)),  # The lead is 8 / 8.
        ((43, -9, 57), (0.8, 0.01, 0.19)),  # 14 / 100, which is two fifths of 0.35.
        ((-0.57, -9, -0.43), (0.8, 0.01, 0.19)),
        ((6, 6, 2), (0.98, 0.01, 0.01)),
        ((0, 0, 0), (0.98, 0.01, 0.01)),
    ],
)
def test_the_leading_teachers_share_follows_its_lead(trust, shares):
    assembly = assemble({"teachers": TEACHERS, "reliance": {"kind": "adaptive"}})
    rule, log, dice = (
        assembly.rule(first_phase(assembly)),
        GameLog.new(assembly.spaces, 2),
        Dice.new(),
    )
    log.now.learning, log.turns[0].source = True, EXPLORING
    rule.confidence.table[:] = trust
    rule.learn_turn(log)
    players = [rule.player(log, dice) for _ in range(4000)]
    assert np.bincount(players) / 4000 == pytest.approx(shares, abs=0.005)


def test_an_old_lead_is_forgotten():
    assembly = assemble({"teachers": TEACHERS, "reliance": {"kind": "adaptive", "memory": 2}})
    rule, log = assembly.rule(first_phase(assembly)), GameLog.new(assembly.spaces, 2)
    log.turns[0].source = EXPLORING
    for rule.confidence.table[:] in ((0, 8, 0), (3, 1, 0)):
        rule.learn_turn(log)
    assert rule.standings[0].item() == (8 / 4 - 2 / 2, 8 / 4 + 4 / 2)

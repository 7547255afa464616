import numpy as np
import pytest
from support import assemble, train, training

from socialrl.training.evaluation import Evaluation, final_stage
from socialrl.training.loop import GameRange, play
from socialrl.training.side_by_side import Lanes


@pytest.mark.parametrize("games", [1, 8, 61])
@pytest.mark.parametrize(
    "learner",
    [
        {},
        {"memory": "carried"},
        {"window": 1},
        {"window": 2, "hidden": 50},
        {"cell": "gru", "window": 6},
        {"cell": "gru", "memory": "carried"},
        {"cell": "none"},
    ],
    ids=str,
)
def test_games_side_by_side_go_exactly_as_they_do_alone(learner, games):
    assembly = assemble({"learner": {"hidden": 33, "learning_rate": 0.01} | learner})
    _, lanes = Evaluation(assembly)._testers(assembly.settings.phases[0])
    train(training(assembly), 50)  # The lanes follow the weights.
    assert isinstance(lanes, Lanes)
    which = GameRange(key=5, first=3, last=3 + games, explore=0.2, discount=0.9)
    together, alone = lanes.play(which), play(assembly.parts(final_stage(assembly), []), which)
    assert together.results.tolist() == alone.results.tolist()
    np.testing.assert_array_equal(together.measures, alone.measures)

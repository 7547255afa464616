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
    lanes = Evaluation(assembly)._testers(assembly.settings.phases[0]).side_by_side
    train(training(assembly), 50)  # The lanes follow the weights.
    assert isinstance(lanes, Lanes)
    which = GameRange(key=5, first=3, last=3 + games, explore=0.2, discount=0.9)
    together, alone = lanes.play(which), play(assembly.parts(final_stage(assembly), []), which)
    assert together.results.tolist() == alone.results.tolist()
    np.testing.assert_array_equal(together.measures, alone.measures)


@pytest.mark.parametrize("memory", ["window", "carried"])
def test_a_torch_networks_games_side_by_side_go_as_they_do_alone(memory):
    assembly = assemble({"learner": {"engine": "torch", "memory": memory, "learning_rate": 0.01}})
    lanes = Evaluation(assembly)._testers(assembly.settings.phases[0]).side_by_side
    train(training(assembly), 30)
    which = GameRange(key=5, first=3, last=24, explore=0.2, discount=0.9)
    together, alone = lanes.play(which), play(assembly.parts(final_stage(assembly), []), which)
    assert together.results["turns"].tolist() == alone.results["turns"].tolist()
    np.testing.assert_allclose(together.results["excess"], alone.results["excess"], atol=1e-3)

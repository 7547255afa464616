import numpy as np
import pytest
import torch
from support import assemble, close, train, training

from socialrl.compiled import Dice, entry_point
from socialrl.learners import LEARNER
from socialrl.learners.network import Network
from socialrl.training.loop import GameRange, play, play_games

OPTIONS = [
    {},
    {"memory": "carried"},
    {"double": True},
    {"loss": "huber"},
    {"loss_on": "every"},
    {"window": "game"},
    {"window": 1},
    {"weight_decay": 0.01},
    {"updates_per_game": 3},
    {"hidden": 1, "batch": 1},
    {"hidden": 7, "batch": 5, "window": 3, "double": True, "loss_on": "every"},
    {"hidden": 50, "batch": 33, "window": "game", "double": True, "loss": "huber"},
    *(
        {"cell": cell} | more
        for cell in ("gru", "rnn", "none")
        for more in (
            {},
            {"memory": "carried", "weight_decay": 0.01, "n_step": 3},
            {"hidden": 50, "batch": 5, "window": "game"},
            {"hidden": 128, "batch": 4, "loss_on": "every"},
        )
    ),
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_engines_agree_on_values_gradients_and_weights(options):
    learner = {"learning_rate": 1e-3, "target_every": 2, "replay_games": 4} | options
    world = {"sight": 2, "bushes": 3} if "hidden" in options else {}
    ours, theirs = (
        assemble({"world": world, "learner": learner | {"engine": engine}})
        for engine in ("compiled", "torch")
    )
    start, both = ours.learner.policy.to_arrays(), (training(ours), training(theirs))
    played = [train(parts, 6).results[["turns", "reward", "outcome"]] for parts in both]
    assert played[0].tolist() == played[1].tolist()
    close(both[0].log.q, both[1].log.q, 2e-5)

    weights = ours.learner.policy.to_arrays()
    assert np.abs(weights["head.bias"] - start["head.bias"]).max() > 1e-3
    for name, expected in theirs.learner.policy.to_arrays().items():
        close(weights[name], expected, 5e-5)

    for assembly in (ours, theirs):
        assembly.learner.replay.draw(assembly.learner.batch, assembly.learner.td, Dice.new(3))
        assembly.learner.find_gradient()
    slopes = Network.to_arrays(ours.learner.policy._replace(weights=ours.learner.engine.gradient))
    for name, parameter in theirs.learner.policy.module.named_parameters():
        if parameter.requires_grad:
            close(slopes[name], parameter.grad, 2e-4 * float(parameter.grad.abs().max()) + 1e-7)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_the_td_gradient_is_that_of_torchs_own_loss(loss):
    assembly = assemble(
        {"learner": {"engine": "torch", "loss": loss, "double": True, "learning_rate": 0.01}}
    )
    train(training(assembly), 5)
    dqn, batch = assembly.learner, assembly.learner.batch
    dqn.replay.draw(batch, dqn.td, Dice.new(1))
    dqn.find_gradient()

    inputs = np.zeros((6 * 32, 181), np.float32)
    np.add.at(inputs, (np.arange(6 * 32)[:, None], batch.indices), batch.values)
    inputs = torch.tensor(inputs).view(6, 32, 181)
    moves = dqn.replay.moves[batch.places[128:160]]
    online, rows = dqn.policy.module, range(32)
    with torch.no_grad():
        future = dqn.engine.trainer.target(inputs[1:])[0][-1][
            rows, online(inputs[1:])[0][-1].argmax(1)
        ]
    target = torch.tensor(moves["reward"].copy()).float() + 0.9 * future * torch.tensor(
        ~moves["terminal"]
    )
    penalty = torch.nn.MSELoss() if loss == "squared" else torch.nn.HuberLoss()
    value = penalty(online(inputs[:5])[0][-1][rows, moves["action"].tolist()], target)
    (expected,) = torch.autograd.grad(value, online.lstm.weight_hh_l0)
    close(online.lstm.weight_hh_l0.grad, expected, 1e-5)


def test_saved_weights_load_into_plain_torch_layers(tiny):
    from safetensors.torch import load_file

    plain = torch.nn.ModuleDict({"lstm": torch.nn.LSTM(181, 32), "head": torch.nn.Linear(32, 5)})
    plain.load_state_dict(
        load_file(tiny.folder / "runs" / tiny.runs["run"][0] / "weights-300.safetensors")
    )
    run = tiny.stored("alone", 0, None)
    played = run.replay(0)
    inputs = torch.tensor(
        np.array(
            [run.assembly.learner.policy.encoder.dense(seen) for seen in played.game.seen[:-1]]
        )
    )
    last_five = (torch.arange(len(inputs)) + torch.arange(-4, 1)[:, None]).clamp(min=0)
    hidden = plain["lstm"](inputs[last_five])[0][-1].detach()
    close(plain["head"](hidden).detach(), played.q, 1e-5)
    close(tiny.network("alone", 0)(inputs[last_five])[0][-1].detach(), played.q, 1e-5)

    turns = tiny.turns("alone", 0, games=[0])
    close(turns.filter(like="hidden "), hidden, 1e-5)
    close(turns.filter(like="q "), played.q, 0)
    assert turns["action"].tolist() == [
        ("up", "down", "left", "right", "eat")[a] for a in played.q.argmax(1)
    ]


@pytest.mark.parametrize("window", [1, 2, 4, 5, 6, 9, 60, "game"])
@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn", "none"])
def test_by_default_play_gives_the_values_that_training_sees(cell, window):
    learner = {"cell": cell, "window": window, "hidden": 20, "replay_games": 1}
    assembly = assemble({"learner": learner})
    parts, dqn = training(assembly), assembly.learner
    play(parts, GameRange(last=1, player=LEARNER))
    dqn.replay.remember(parts.log)
    dqn.replay.draw(dqn.batch, dqn.td, Dice.new(1))
    dqn.find_gradient()
    extent, width = dqn.batch.now, dqn.batch.width
    scored = np.arange(extent.first_wanted * width, extent.steps * width)
    turns = dqn.batch.places[scored]
    close(dqn.q[0][scored], parts.log.q[turns], 1e-5)
    goes_on = turns < parts.log.now.turn
    close(dqn.q[1][dqn.batch.later_row(scored[goes_on], 1)], parts.log.q[turns[goes_on] + 1], 1e-5)


@pytest.mark.parametrize("learner", [{"cell": "lstm"}, {"cell": "none"}, {"kind": "q-learning"}])
def test_our_own_learners_keep_the_loop_compiled(learner):
    parts = training(assemble({"learner": learner}))
    assert entry_point(play_games, parts) is not play_games

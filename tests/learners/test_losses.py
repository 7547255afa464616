"""Each loss against torch's autograd on its textbook formula, and replay worked by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import assemble, close
from torch.nn import functional

from socialrl.compiled import Dice
from socialrl.learners import GameLog
from socialrl.learners.base import Tuning, softmax_choice
from socialrl.learners.imitation import Standing, relative_lead
from socialrl.learners.network import Network
from socialrl.learners.torch_network import QNetwork

WORLD = {"sight": 1, "turns": 8}
GAMES = [(8, 0, False), (3, 1, True), (6, 1, False), (1, 0, True), (7, 1, True), (5, 0, True)]
SHAPES = {"window": {}, "every turn": {"loss_on": "every"}, "whole games": {"window": "game"}}
IMITATIONS = {
    "none": {},
    "cloning": {"weight": 3, "temperature": 0.5},
    "margin": {"weight": 2, "margin": 0.05},
    "distillation": {"weight": 5, "temperature": 2, "teacher_temperature": 0.1},
    "value-shaping": {"weight": 0.7},
}


def built(learner, world=WORLD):
    """A learner in its first phase, and an untrained teacher for it to distil."""
    assembly = assemble({"world": world, "learner": learner, "reliance": {"share": 0.5}})
    settings = assembly.settings.learner
    loss = settings.imitating.build() if settings.imitating else None
    model = settings.policy(assembly.spaces, assembly.place.folder, 99)
    if hasattr(model, "table"):
        model.table[:] = np.random.default_rng(0).normal(size=model.table.shape)
    tuning = Tuning(range(1), range(1), loss, model if settings.imitating else None)
    return assembly, settings.retune(assembly.learner, tuning), model


def made_up_game(assembly, length, source, terminal, seed=0):
    world, log = assembly.settings.phases[0].world.build(), GameLog.new(assembly.spaces, 1)
    chance = np.random.default_rng([length, seed])
    for seen in log.seen[: length + 1]:
        world.reset(chance.integers(10**9))
        world.observe(seen)
    turns = log.turns[:length]
    turns["action"] = chance.integers(len(assembly.spaces.actions), size=length)
    turns["reward"], turns["source"], turns["watched"] = chance.normal(size=length), source, source
    turns["terminal"][-1], log.now.turn = terminal, length - 1
    return log


def network_of(arrays):
    network = QNetwork(arrays["lstm.weight_ih_l0"].shape[1], 6, 5)
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return network


def textbook_loss(settings, dqn, logs, online, teacher):
    """The mean loss of the batch that was drawn, one sequence and one turn at a time."""
    imitation, whole = settings.imitation, settings.window == "game"
    width, losses = dqn.batch.width, []

    def values(network, log, first, last):
        seen = [dqn.policy.encoder.dense(log.seen[max(0, turn)]) for turn in range(first, last + 1)]
        return network(torch.tensor(np.array(seen))[:, None])[0][-1, 0]

    for k in range(settings.batch):
        game, drawn = divmod(
            dqn.batch.places[(dqn.batch.now.steps - 1) * width + k], dqn.replay.stride
        )
        log, length = logs[game], GAMES[game][0]
        first = 0 if whole else drawn - 2
        every = range(length) if whole else range(max(0, first), drawn + 1)
        for turn in every if whole or settings.loss_on == "every" else [drawn]:
            q, move = values(online, log, first, turn), log.turns[turn]
            taught, action = move.source > 0, int(move.action)
            later = min(turn + settings.n_step, length)
            rewards = log.turns["reward"][turn:later] * (
                settings.sees_teachers_rewards or not taught
            )
            rewards = rewards + (
                imitation.weight if taught and imitation.kind == "value-shaping" else 0
            )
            later_first = 0 if whole else first + 1 if settings.loss_on == "every" else later - 2
            future = values(online, log, later_first, later).max().detach()
            future = 0 if log.turns[later - 1].terminal else 0.9 ** (later - turn) * future
            target = float(rewards @ 0.9 ** np.arange(later - turn)) + future
            is_known = (
                settings.sees_teachers_rewards or not taught or imitation.kind == "value-shaping"
            )
            loss = is_known * settings.td_weight * (q[action] - target) ** 2
            if imitation.kind == "cloning" and taught:
                loss = loss + 3 * functional.cross_entropy(q / 0.5, torch.tensor(action))
            elif imitation.kind == "margin" and taught:
                loss = loss + 2 * ((q + 0.05 * (torch.arange(5) != action)).max() - q[action])
            elif imitation.kind == "distillation":
                wanted = values(teacher, log, 0 if whole else turn - 2, turn).detach() / 0.1
                own = functional.log_softmax(q / 2, 0)
                loss = loss + 5 * functional.kl_div(own, wanted.softmax(0), reduction="sum")
            losses.append(loss)
    return torch.stack(losses).mean()


@pytest.mark.parametrize("engine", ["compiled", "torch"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("kind", "more"),
    [
        *((kind, {}) for kind in IMITATIONS),
        ("none", {"n_step": 3}),
        ("none", {"n_step": 10, "sees_teachers_rewards": False}),
        ("value-shaping", {"n_step": 2, "sees_teachers_rewards": False}),
        ("margin", {"td_weight": 0}),
    ],
    ids=str,
)
def test_the_gradient_is_autograds_on_the_textbook_formula(engine, shape, kind, more):
    learner = {"engine": engine, "hidden": 6, "window": 3, "batch": 14} | SHAPES[shape] | more
    assembly, dqn, model = built(learner | {"imitation": {"kind": kind} | IMITATIONS[kind]})
    logs = [made_up_game(assembly, *game) for game in GAMES]
    dqn.method.updates_per_game = 0
    for log in logs:
        dqn.learn_game(log, Dice.new())
    dqn.replay.draw(dqn.batch, dqn.td, Dice.new(5))
    dqn.find_gradient()

    online, teacher = network_of(dqn.policy.to_arrays()), network_of(model.to_arrays())
    textbook_loss(assembly.settings.learner, dqn, logs, online, teacher).backward()
    if engine == "compiled":
        ours = Network.to_arrays(dqn.policy._replace(weights=dqn.engine.gradient))
    else:
        ours = {name: weight.grad for name, weight in dqn.policy.module.named_parameters()}
    for name, weight in online.named_parameters():
        if weight.requires_grad:
            assert weight.grad.abs().max() > 1e-4
            close(ours[name], weight.grad, 3e-4 * float(weight.grad.abs().max()))


def q_table(**learner):
    assembly, learner, model = built({"learning_rate": 0.5} | learner, {"kind": "cartpole"})
    learner.policy.table[:] = 1, 2
    log = GameLog.new(assembly.spaces, 1)
    log.seen[:5, 2] = -0.06, -0.04, -0.02, 0.01, 0.04  # Five different angles, so five rows.

    def play(rewards, source=0, terminal=False):
        for log.now.turn, reward in enumerate(rewards):
            turn, is_last = log.turns[log.now.turn], log.now.turn == len(rewards) - 1
            turn.source, turn.watched, turn.reward = source, source, reward
            turn.terminal, log.now.outcome = terminal and is_last, is_last
            learner.learn_turn(log)
        return np.array([read(learner.policy, seen) for seen in log.seen[: len(rewards)]])

    return play, read(model, log.seen[0])


def read(policy, seen):
    policy.evaluate(seen, q := np.zeros(2, np.float32))
    return q


@pytest.mark.parametrize(
    ("terminal", "targets"),
    [
        (True, [1 + 0.9 * 2 + 0.81 * 2, 2 + 0.9 * 4, 4]),
        (False, [4.42, 5.6 + 0.81 * 2, 4 + 0.9 * 2]),
    ],
)
def test_n_step_targets_stop_at_an_ending_and_not_at_a_time_limit(terminal, targets):
    play, _ = q_table(n_step=2)
    close(play([1, 2, 4], terminal=terminal)[:, 0], 1 + 0.5 * (np.array(targets) - 1), 1e-6)


def test_the_table_follows_the_same_losses():
    def after(imitation, source=1, **more):
        play, teacher_q = q_table(imitation=imitation, **more)
        return play([10], source, terminal=True)[0], teacher_q

    def softmax(values):
        return np.exp(values) / np.exp(values).sum()

    only = {"td_weight": 0}
    close(after({"kind": "margin", "weight": 3}, **only)[0], [1 + 1.5, 2 - 1.5], 1e-6)
    close(after({"kind": "margin"}, source=0, **only)[0], [1, 2], 0)
    close(after({"kind": "cloning"}, **only)[0], [1, 2] - 0.5 * (softmax([1, 2]) - [1, 0]), 1e-6)
    q, teacher_q = after({"kind": "distillation"}, source=0, **only)
    close(q, [1, 2] - 0.5 * (softmax([1, 2]) - softmax(teacher_q)), 1e-6)
    shaping = {"kind": "value-shaping", "weight": 3}
    close(after(shaping)[0], [1 + 0.5 * (13 - 1), 2], 1e-6)
    close(after(shaping, sees_teachers_rewards=False)[0], [1 + 0.5 * (3 - 1), 2], 1e-6)
    close(after({}, sees_teachers_rewards=False)[0], [1, 2], 0)


def test_priorities_and_importance_weights_by_hand():
    priority = {"exponent": 0.5, "correction": 0.5, "teacher_bonus": 7}
    assembly, dqn, _ = built({"priority": priority, "batch": 4000, "window": 1, "discount": 0})
    dqn.policy.weights[:] = 0  # So that a turn's TD error is its reward.
    replay, batch = dqn.replay, dqn.batch
    for source, rewards in ((0, [0.999, -3.999]), (1, [1.999])):
        log = made_up_game(assembly, len(rewards), source, True)
        log.turns["reward"][: len(rewards)] = rewards
        replay.remember(log)
    places = [0, 1, replay.stride]
    assert replay.priorities.turns[places].tolist() == [1, 1, 1]
    for _ in range(2):
        replay.draw(batch, dqn.td, Dice.new(1))
        dqn.find_gradient()
        replay.reprioritise(batch)
    # The square roots of 0.999 + 0.001, 3.999 + 0.001 and 1.999 + 0.001 + 7.
    close(replay.priorities.turns[places], [1, 2, 3], 1e-6)
    # The games' mean weights are 1.5 and 3, and the first's third is split 1 to 2.
    drawn = batch.places[:4000]
    close([np.mean(drawn == place) for place in places], [1 / 9, 2 / 9, 6 / 9], 0.02)
    for place, weight, reward in zip(
        places, (1, 2**-0.5, 3**-0.5), (0.999, -3.999, 1.999), strict=True
    ):
        close(batch.dq[:4000][drawn == place].sum(1), weight * -2 * reward / 4000, 1e-9)
    replay.remember(made_up_game(assembly, 1, 0, True))
    assert replay.priorities.turns[2 * replay.stride] == pytest.approx(3)


@given(st.sampled_from([1 / 256, 0.25, 1]), st.sampled_from([0, 0.6]), st.integers(1, 3))
def test_lasting_demonstrations_outlive_the_replay_and_fill_their_share(share, exponent, room):
    lasting = {
        "demonstrations": {"games": room, "share": share},
        "priority": {"exponent": exponent},
    }
    assembly, dqn, _ = built(lasting | {"replay_games": 3})
    for game, source in enumerate([0, 1, 1, 1, 1, *[0] * 5]):
        log = made_up_game(assembly, 2, source, True)
        log.turns["reward"] = game
        dqn.replay.remember(log)
    games, dice = [], Dice.new()
    for _ in range(16):
        dqn.replay.draw(dqn.batch, dqn.td, dice)
        games += dqn.replay.moves["reward"][dqn.batch.places[:32]].tolist()
    assert set(games) <= {*range(1, 1 + room), 7, 8, 9}
    assert sum(game < 7 for game in games) == 512 * share


def test_the_weight_follows_its_schedule_and_the_teachers_lead():
    def lead(teacher, learner):
        return relative_lead(Standing(score=teacher, games=1), Standing(score=learner, games=1))

    assert [lead(40, 10), lead(40, 50), lead(40, -5), lead(-10, -12)] == [0.75, 0, 1, 0.2]
    weight = {"start": 2, "end": 0, "games": 100}
    assembly, dqn, _ = built({"imitation": {"kind": "margin", "weight": weight, "by_lead": True}})
    assert dqn.imitation.weigh(25) == 1.5
    for length, source in ((8, 1), (1, 0), (3, 0)):
        dqn.imitation.end_game(made_up_game(assembly, length, source, True))
    assert dqn.imitation.weigh(25) == 1.5 * (1 - 2 / 8)


def test_softmax_choice_has_its_chances():
    dice, values = Dice.new(), np.log(np.array([1, 4, 25], np.float32)) + 500
    picks = [softmax_choice(values, 2.0, dice) for _ in range(4000)]
    close(np.bincount(picks) / 4000, [1 / 8, 2 / 8, 5 / 8], 0.02)

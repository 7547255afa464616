"""A user's recurrent layers must give what torch's own do, forward and backward."""

from copy import deepcopy
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from socialrl.errors import BadInput
from socialrl.learners.torch_engine import check
from socialrl.learners.torch_layers import CompiledForward, speed_up


def pair(layer):
    ours = deepcopy(layer)
    speed_up(ours)
    return ours, layer


def flat(result):
    outputs, memory = result
    return [outputs, *(memory if isinstance(memory, tuple) else [memory])]


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@given(
    kind=st.sampled_from([nn.LSTM, nn.GRU, nn.RNN]),
    sizes=st.tuples(st.integers(1, 40), st.integers(1, 70), st.integers(1, 6), st.integers(1, 9)),
    batch_first=st.booleans(),
    has_memory=st.booleans(),
)
def test_values_and_gradients_match_torchs(kind, sizes, batch_first, has_memory):
    torch.manual_seed(0)
    inputs, units, steps, sequences = sizes
    ours, theirs = pair(kind(inputs, units, batch_first=batch_first))
    assert isinstance(ours.forward, CompiledForward)
    seen = torch.randn(*((sequences, steps) if batch_first else (steps, sequences)), inputs)
    start = [torch.randn(1, sequences, units) for _ in range(2 if kind is nn.LSTM else 1)]
    given = [each.requires_grad_() for each in ([seen, *start] if has_memory else [seen])]
    memory = (tuple(start) if kind is nn.LSTM else start[0]) if has_memory else None

    def values_and_gradients(layer):
        first = layer(seen, memory)
        values = flat(first) + flat(layer(seen, first[1]))  # Twice, as a loop in `forward` would.
        loss = sum((value * value.detach().cos()).sum() for value in values)
        return [*values, *torch.autograd.grad(loss, [*given, *layer.parameters()])]

    assert_close(values_and_gradients(ours), values_and_gradients(theirs))
    with torch.inference_mode():
        assert_close(flat(ours(seen, memory)), flat(theirs(seen, memory)))
        assert_close(flat(ours(seen)), flat(theirs(seen)))


def test_play_follows_each_step_and_each_loading_of_weights():
    torch.manual_seed(0)
    (ours, theirs), seen = pair(nn.GRU(3, 5)), torch.randn(2, 1, 3)

    def assert_alike():
        with torch.inference_mode():
            assert_close(ours(seen), theirs(seen))

    assert_alike()
    for layer in (ours, theirs):
        layer(seen)[0].sum().backward()
        torch.optim.Adam(layer.parameters(), 0.1, fused=True).step()
    assert_alike()
    theirs.reset_parameters()
    ours.load_state_dict(theirs.state_dict())
    assert_alike()


@pytest.mark.parametrize(
    "layer",
    [
        nn.GRU(3, 4, num_layers=2),
        nn.GRU(3, 4, bidirectional=True),
        nn.GRU(3, 4, bias=False),
        nn.GRU(3, 4).double(),
        nn.LSTM(3, 4, proj_size=2),
        nn.RNN(3, 4, nonlinearity="relu"),
        nn.utils.parametrizations.weight_norm(nn.GRU(3, 4), "weight_hh_l0"),
    ],
)
def test_other_layers_are_left_to_torch(layer):
    speed_up(layer)
    assert not isinstance(layer.forward, CompiledForward)


@pytest.mark.parametrize(
    ("seen", "memory"), [((2, 4, 1), None), ((2, 4, 3), (1, 1, 5)), ((2, 4, 3), (4, 5))]
)
def test_shapes_that_torch_refuses_are_refused(seen, memory):
    ours, _ = pair(nn.GRU(3, 5))
    with pytest.raises(RuntimeError):
        ours(torch.zeros(seen), memory and torch.zeros(memory))


def test_a_network_that_takes_games_for_turns_is_refused():
    def network(inputs, hidden, actions, batch_first):
        return nn.GRU(inputs, actions, batch_first=batch_first)

    check(partial(network, batch_first=False), 6, 8, 3, "cpu")
    with pytest.raises(BadInput, match="batch_first"):
        check(partial(network, batch_first=True), 6, 8, 3, "cpu")

import random
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from socialrl.compiled import Dice
from socialrl.compiled.state import Unsaveable, export_state, import_state

simple = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
numpy = st.integers(-9, 9).map(np.int16) | st.floats(width=32).map(np.float32)
values = st.recursive(
    simple | numpy | st.lists(st.integers(0, 9)).map(np.array),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers() | st.text(), inner)
        | st.lists(inner).map(lambda items: deque(items, 3))
    ),
    max_leaves=8,
)


def restored(part, fresh):
    import_state(fresh, "part", export_state(part, "part"))
    return fresh


@given(values, values)
def test_a_plain_part_gets_back_its_values_and_their_types(before, after):
    part = SimpleNamespace(changed=after, added=7)
    assert repr(restored(part, SimpleNamespace(changed=before))) == repr(part)


def test_generators_and_large_arrays_go_on_where_they_were():
    def build():
        streams = {"ours": Dice.new(1), "numpy": np.random.default_rng(1), "own": random.Random(1)}
        return SimpleNamespace(**streams, table=np.zeros(5000))

    def draw(part):
        part.table += 1
        return part.ours.random(), part.numpy.random(), part.own.random(), part.table[-1]

    draw(part := build())
    assert draw(restored(part, build())) == draw(part)


def test_what_could_not_be_put_back_exactly_is_not_saved():
    shared, grid = [], np.zeros((2, 2))
    for attributes in ({"a": object()}, {"a": shared, "b": [shared]}, {"a": grid, "b": grid[0]}):
        with pytest.raises(Unsaveable):
            export_state(SimpleNamespace(**attributes), "part")

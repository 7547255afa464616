import gc
import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from support import ROOT, close, python

from socialrl.compiled import Dice, Record, entry_point, part
from socialrl.compiled.callbacks import Callback
from socialrl.compiled.dice import key_for, nth
from socialrl.compiled.vectors import LANES, WIDE, load, store
from socialrl.learners.algebra import NARROW, add_outer_products, add_product, add_row_product, tanh

STEP = """
from socialrl.worlds.cartpole import CartPole, CartPoleSettings
world = CartPoleSettings().build()
world.step(1)
print(round(world.cart.velocity, 3), sum(CartPole.step.stats.cache_misses.values()))
"""


def test_the_generator_is_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [nth(0, k) for k in range(3)] == [number >> 1 for number in published]


def test_neighbouring_seeds_share_no_stream():
    streams = [Dice.new(key_for(seed, purpose)) for seed in range(4) for purpose in range(3)]
    draws = np.array([[dice.random() for _ in range(1000)] for dice in streams])
    assert len(np.unique(draws)) == draws.size
    close(np.corrcoef(draws), np.eye(12), 0.13)


def test_tanh_is_within_its_stated_error():
    @njit
    def apply(x):
        for column in range(0, x.shape[1], LANES):
            store(x, 0, column, tanh(load(x, 0, column)))

    x = np.linspace(-30, 30, 64_000, dtype=np.float32)[None]
    expected = np.tanh(x.astype(float))
    apply(x)
    close(x, expected, 2e-6)


@given(st.integers(1, 4), st.integers(1, 70), st.sampled_from([1, 2, 3, NARROW // 32 + 1]))
def test_products_match_numpy(groups, inner, blocks):
    random = np.random.default_rng(inner)
    shapes = (4 * groups, 32 * blocks), (4 * groups, inner), (inner, 32 * blocks)
    out, a, b = (random.standard_normal(shape, np.float32) for shape in shapes)
    expected = out + a @ b
    add_product(out, a, b)
    close(out, expected, 1e-4)


compiled_row_product, compiled_outer_products = map(njit, (add_row_product, add_outer_products))


@given(st.integers(0, 70), st.integers(1, 3))
def test_the_products_of_one_row_and_of_many_agree_exactly(inner, blocks):
    random = np.random.default_rng(inner)
    shapes = (12, WIDE * blocks), (12, inner), (inner, WIDE * blocks)
    many, a, b = (random.standard_normal(shape, np.float32) for shape in shapes)
    by_row, by_band = many.copy(), many.copy()
    add_product(many, a, b)
    compiled_outer_products(by_band, a.T.copy(), b)
    for row in range(len(a)):
        compiled_row_product(by_row, row, a[row], b)
    assert by_row.tolist() == many.tolist() == by_band.tolist()


def test_parts_are_compiled_without_reference_counting():
    @part
    class Greedy(NamedTuple):
        count: int

        def allocate(self):
            return np.zeros(self.count).sum()

    with pytest.raises(Exception, match="NRT"):
        njit(lambda greedy: greedy.allocate())(Greedy(3))


def test_a_plain_python_part_makes_the_entry_point_plain():
    assert entry_point(len, Dice.new()._replace(stream=object())) is len


def test_a_record_field_may_not_hide_behind_numpy():
    with pytest.raises(TypeError, match="pick another"):
        type("Box", (Record,), {"__annotations__": {"size": int}})


def test_a_record_takes_postponed_annotations():
    box = type("Box", (Record,), {"__annotations__": {"width": "int", "full": "bool"}})
    assert box(width=3, full=True).item() == (3, True)


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(
        ROOT / "socialrl", tmp_path / "socialrl", ignore=shutil.ignore_patterns("__pycache__")
    )
    return {"cwd": tmp_path, "env": os.environ | {"SOCIALRL_CACHE": str(tmp_path / "cache")}}


def test_four_processes_compile_once_and_an_edit_in_any_file_is_seen(copy, tmp_path):
    racers = [
        subprocess.Popen([sys.executable, "-c", STEP], stdout=subprocess.PIPE, text=True, **copy)
        for _ in range(4)
    ]
    assert sorted(racer.communicate()[0].strip() for racer in racers) == ["0.195 0"] * 3 + [
        "0.195 1"
    ]
    assert not list((tmp_path / "socialrl").rglob("*.nbi"))

    # The step's own file stays as it is: numba alone would go on using the old constant.
    other = tmp_path / "socialrl/worlds/base.py"
    other.write_text(other.read_text().replace("PLAYING = 0", "PLAYING = 7"))
    assert python(STEP + "print(world.step(1)[1])", **copy).split() == ["0.195", "1", "7"]


def test_versions_of_one_function_compiled_at_once_are_kept_apart(tmp_path):
    start = "import numpy as np; from socialrl.learners.base import best, Dice\n"
    call = "print(best(np.array([1, 3, 2], {!r}), Dice.new()), len(best.stats.cache_misses))\n"
    kinds, options = (
        ["f4", "f8", "i2", "i8"],
        {"env": os.environ | {"SOCIALRL_CACHE": str(tmp_path)}},
    )
    racers = [
        subprocess.Popen([sys.executable, "-c", start + call.format(kind)], **options)
        for kind in kinds
    ]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert python(start + "".join(map(call.format, kinds)), **options).splitlines() == ["1 0"] * 4


@pytest.mark.parametrize(("ending", "kept"), [("nbi", 0), ("nbc", 0), ("nbc", 100)])
def test_a_damaged_file_in_the_cache_is_compiled_again(tmp_path, ending, kept):
    code = "from socialrl.compiled.dice import nth; print(nth(0, 0), len(nth.stats.cache_misses))"
    options = {"env": os.environ | {"SOCIALRL_CACHE": str(tmp_path)}}
    first = python(code, **options)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [python(code, **options) for _ in range(2)] == [first, first[:-1] + "0"]


def test_it_runs_where_the_cache_cannot_be_written(copy, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert python(STEP, **copy) == "0.195 1"


def test_uncompiled_it_computes_the_same():
    code = """
from support import *
for table in ({"learner": {"batch": 4}}, {"world": {"kind": "platformer", "turns": 100}}):
    parts = training(assemble(table))
    print(*train(parts, 3).results["turns"], parts.log.q[:9].sum())
"""
    runs = [
        python(
            code,
            cwd=ROOT / "tests",
            env=os.environ | {"NUMBA_DISABLE_JIT": off, "PYTHONWARNINGS": "error::RuntimeWarning"},
        )
        for off in "01"
    ]
    close(*(np.array(run.split(), float) for run in runs), 1e-3)


def test_importing_is_light_and_changes_nothing():
    code = """
import os, sys
before = dict(os.environ)
import socialrl, socialrl.cli
print(sorted({"torch", "pygame", "numba", "pandas"} & set(sys.modules)))
import numba, socialrl.study.execution
print("torch" in sys.modules, dict(os.environ) == before, repr(numba.config.CACHE_DIR))
"""
    assert python(code).splitlines() == ["[]", "False True ''"]


def _call(callback, number):
    return callback.call(number)


@pytest.mark.parametrize("call", [_call, numba.njit(_call)], ids=["plain", "compiled"])
def test_a_callback_keeps_its_function_alive_and_passes_on_answers_and_errors(call):
    callback = Callback.to(lambda number: None if number == 1 else -(2**40) // number)
    gc.collect()
    assert call(callback, 2) == -(2**39)
    assert call(callback, 1) == 0
    with pytest.raises(ZeroDivisionError):
        call(callback, 0)

"""Short float32 vectors that stay in the processor's registers.

Numba does not keep running sums in registers across a loop, and BLAS spends longer packing our
small matrices than multiplying them. A vector is a slice of a row: in plain Python exactly that,
and in compiled code an LLVM vector, which LLVM maps onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

HAS_AVX512 = bool(binding.get_host_cpu_features().get("avx512f"))
LANES = 32 if HAS_AVX512 else 16  # Two registers.
WIDE = 4 * LANES
BLOCK = 32  # Sizes are padded to this on every machine, so that checkpoints can travel.
LINE = 16  # The numbers in a cache line.
TINY = 1e-30

Vector = Any


def padded(size: int, block: int = BLOCK) -> int:
    return -(-size // block) * block


def matrix(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room = np.zeros(rows * columns + LINE, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


def staggered(rows: int, columns: int) -> np.ndarray:
    """A matrix with a gap after each row. Rows a power of two apart crowd into one corner of
    the processor's cache, which costs a product a quarter of its speed."""
    # NumPy calls a single row contiguous, and compiled code would take it for another type.
    return matrix(max(2, rows), columns + LINE)[:, :columns]


def load(array: np.ndarray, row: int, column: int) -> Vector:
    """It may run on into the rows below."""
    if column + LANES <= array.shape[1]:
        return array[row, column : column + LANES].copy()
    return array.ravel()[row * array.shape[1] + column :][:LANES].copy()


def load_wide(array: np.ndarray, row: int, column: int) -> Vector:
    return array[row, column : column + WIDE].copy()


def store(array: np.ndarray, row: int, column: int, vector: Vector) -> None:
    array[row, column : column + len(vector)] = vector


def prefetch(array: np.ndarray, row: int, column: int) -> None:
    """Start a vector on its way from memory to the cache. The place may lie outside the array."""


def copy_transposed(out: np.ndarray, row: int, column: int, source: np.ndarray) -> None:
    """Fill a square of `out`, a LINE on each side, from the mirrored square of `source`."""
    rows, columns = slice(row, row + LINE), slice(column, column + LINE)
    out[rows, columns] = source[columns, rows].T


def zeros() -> Vector:
    return np.zeros(LANES, np.float32)


def total(vector: Vector) -> float:
    return vector.sum()


def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


def at_least(vector: Vector, bound: Vector | float) -> Vector:
    return np.maximum(vector, bound)


def at_most(vector: Vector, bound: Vector | float) -> Vector:
    return np.minimum(vector, bound)


def flush(vector: Vector) -> Vector:
    """Zero what is about to become denormal: some processors are very slow on those."""
    return np.where(np.abs(vector) < TINY, np.float32(0), vector)


# The same operations for the compiler.


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.llvm = ir.VectorType(ir.FloatType(), lanes)
        super().__init__(f"Vector{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Of (array, row, column). A row's numbers lie side by side, whatever lies between rows."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2))
    start = cgutils.get_item_pointer(context, builder, kind, array, [row, row.type(0)])
    return builder.bitcast(builder.gep(start, [column]), vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = signature.return_type.llvm
    return builder.load(_address(context, builder, signature, args, vector), align=4)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _address(context, builder, signature, args, args[3].type), align=4)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first = _address(context, builder, signature, args, _VectorType(LINE).llvm)
    to_read, into_second_level, as_data = (ir.IntType(32)(code) for code in (0, 2, 1))
    for line in range(LANES // LINE):
        hints = [builder.gep(first, [ir.IntType(32)(line)]), to_read, into_second_level, as_data]
        kind = ir.FunctionType(ir.VoidType(), [hint.type for hint in hints])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), hints
        )
    return context.get_dummy_value()


def _copy_transposed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Shuffling the lines like a pack of cards, four times over, transposes them."""
    (out, row, column, source), vector, half = args, _VectorType(LINE).llvm, LINE // 2

    def line(which: int, array: Any, first: Any, below: int, across: Any) -> Any:
        place = types.none(signature.args[which], types.intp, types.intp)
        at = array, builder.add(first, first.type(below)), across
        return _address(context, builder, place, at, vector)

    lines = [builder.load(line(3, source, column, k, row), align=4) for k in range(LINE)]
    riffle = [lane for k in range(LINE) for lane in (k, LINE + k)]
    for _ in range(4):
        lines = [
            _shuffle(builder, lines[k], lanes, lines[half + k])
            for k in range(half)
            for lanes in (riffle[:LINE], riffle[LINE:])
        ]
    for k in range(LINE):
        builder.store(lines[k], line(0, out, row, k, column), align=4)
    return context.get_dummy_value()


def _shuffle(builder: Any, vector: Any, lanes: list[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, second or vector, mask)


def _total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = args[0]
    while half := vector.type.count // 2:
        halves = [_shuffle(builder, vector, [*range(at, at + half)]) for at in (0, half)]
        vector = builder.fadd(*halves)
    return builder.extract_element(vector, ir.IntType(32)(0))


def _llvm(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    full_name = f"llvm.{name}.v{vector.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [vector])


def _flush(builder: Any, vector: Any) -> Any:
    small = builder.fcmp_ordered("<", _llvm(builder, "fabs", vector), vector.type(TINY))
    return builder.select(small, vector.type(None), vector)


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Compile `function` on vectors; a number among its operands is used in every lane."""

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            vector = next((arg for arg in args if isinstance(arg, _VectorType)), None)
            return vector and vector(*(arg if arg == vector else types.float32 for arg in args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        llvm = signature.return_type.llvm

        def spread(number: Any) -> Any:
            first = builder.insert_element(llvm(None), number, ir.IntType(32)(0))
            return _shuffle(builder, first, [0] * llvm.count)

        return emit(builder, *(arg if arg.type == llvm else spread(arg) for arg in args))

    vector, number = _VectorType, types.Float
    pairs = [(vector, vector), (vector, number), (number, vector)]
    for operands in pairs if arity == 2 else [(vector,)]:
        lower_builtin(function, *operands)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-adds and nothing else: sums keep their written order.
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"])


def _bound(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.select(builder.fcmp_ordered(sign, x, y), y, x)


_lanewise(operator.add, 2, _arithmetic("fadd"))
_lanewise(operator.iadd, 2, _arithmetic("fadd"))
_lanewise(operator.sub, 2, _arithmetic("fsub"))
_lanewise(operator.mul, 2, _arithmetic("fmul"))
_lanewise(operator.truediv, 2, _arithmetic("fdiv"))
_lanewise(at_least, 2, _bound("<"))
_lanewise(at_most, 2, _bound(">"))
_lanewise(sqrt, 1, lambda builder, x: _llvm(builder, "sqrt", x))
_lanewise(flush, 1, _flush)

_PLACE = (types.Array, types.Integer, types.Integer)
type_callable(load)(lambda _: lambda array, row, column: _VectorType(LANES))
type_callable(load_wide)(lambda _: lambda array, row, column: _VectorType(WIDE))
type_callable(store)(lambda _: lambda array, row, column, vector: types.none)
type_callable(prefetch)(lambda _: lambda array, row, column: types.none)
type_callable(copy_transposed)(lambda _: lambda out, row, column, source: types.none)
type_callable(zeros)(lambda _: lambda: _VectorType(LANES))
type_callable(total)(lambda _: lambda vector: types.float32)
lower_builtin(load, *_PLACE)(_load)
lower_builtin(load_wide, *_PLACE)(_load)
lower_builtin(store, *_PLACE, _VectorType)(_store)
lower_builtin(prefetch, *_PLACE)(_prefetch)
lower_builtin(copy_transposed, *_PLACE, types.Array)(_copy_transposed)
lower_builtin(zeros)(lambda context, builder, signature, args: signature.return_type.llvm(None))
lower_builtin(total, _VectorType)(_total)

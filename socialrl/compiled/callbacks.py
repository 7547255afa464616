"""Calling a plain Python function from compiled code, so that the rest can stay compiled."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from socialrl.compiled.parts import part


@part
class Callback(NamedTuple):
    """A function of one whole number, which returns another or None. Its errors pass through.

    Anything else that it needs lies in arrays that both sides hold.
    """

    address: np.ndarray

    @classmethod
    def to(cls, function: Callable[[int], int | None]) -> "Callback":
        # The array is a view of a reference, so the function lives for as long as it does.
        return cls(np.frombuffer(memoryview(ctypes.py_object(function)), np.intp))

    @property
    def owner(self) -> Any:
        """The object whose method the function is."""
        return _function_at(self.address[0]).__self__

    def call(self, number: int) -> int:
        """0 stands for None."""
        return _call(self.address[0], number)


def _function_at(address: int) -> Any:
    return ctypes.cast(int(address), ctypes.py_object).value


def _call(address: int, number: int) -> int:
    return _function_at(address)(int(number)) or 0


type_callable(_call)(lambda _: lambda address, number: types.int64)


@lower_builtin(_call, types.Integer, types.Integer)
def _call_compiled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    python = context.get_python_api(builder)
    number = python.long_from_longlong(
        context.cast(builder, args[1], signature.args[1], types.int64)
    )
    answer = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), [number])
    python.decref(number)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        context.call_conv.return_exc(builder)
    result = cgutils.alloca_once_value(builder, python.longlong(0))
    with builder.if_then(builder.icmp_unsigned("!=", answer, python.borrow_none())):
        builder.store(python.long_as_longlong(answer), result)
    python.decref(answer)
    return builder.load(result)

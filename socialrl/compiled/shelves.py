"""Picking one of several like parts by its number.

Numba indexes a tuple by copying the whole member, which for a world takes longer than its step.
On a shelf the members lie in memory, and only the fields that are used get read.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

T = TypeVar("T")


def shelve(parts: tuple[T, ...]) -> tuple[T, ...]:
    """In compiled code, the shelf lasts until the calling function returns."""
    return parts


def pick(shelf: tuple[T, ...], number: int) -> T:
    return shelf[number]


class _ShelfType(types.Type):
    def __init__(self, member: types.Type) -> None:
        self.member = member
        super().__init__(f"Shelf({member})")


@register_model(_ShelfType)
class _ShelfModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _ShelfType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.member).get_value_type().as_pointer())


type_callable(shelve)(lambda _: lambda parts: _ShelfType(parts.dtype))
type_callable(pick)(lambda _: lambda shelf, number: shelf.member)


@lower_builtin(shelve, types.UniTuple)
def _shelve(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.gep_inbounds(builder, cgutils.alloca_once_value(builder, args[0]), 0, 0)


@lower_builtin(pick, _ShelfType, types.Integer)
def _pick(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def read(place: Any, kind: Any) -> Any:
        """Field by field, so that LLVM can drop the loads that nothing uses."""
        if not isinstance(kind, ir.Aggregate):
            return builder.load(place)
        whole = kind(ir.Undefined)
        for index, field in enumerate(kind.elements):
            value = read(cgutils.gep_inbounds(builder, place, 0, index), field)
            whole = builder.insert_value(whole, value, index)
        return whole

    return read(builder.gep(args[0], [args[1]]), context.get_value_type(signature.return_type))

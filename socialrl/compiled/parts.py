"""Parts: NamedTuples of arrays whose ordinary methods can be called from compiled code.

Compiled code here runs without reference counting (numba's private `_nrt=False`), which makes
a nested call cost nothing however many arrays a part holds. In return it cannot allocate: a
part brings every array it needs, and its methods take positional arguments only.
"""

from collections.abc import Callable
from functools import cache, wraps
from inspect import get_annotations, getmembers, isfunction
from operator import itemgetter, setitem
from types import FunctionType
from typing import Any, Self, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, is_jitted, lower_builtin, register_jitable

from socialrl.compiled.cache import cached
from socialrl.compiled.libraries import LeanCompiler
from socialrl.errors import BadInput
from socialrl.plugins.fingerprint import Walk, fingerprint
from socialrl.storage import digest

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
}
_OUR_OPTIONS: dict[str, Any] = _OPTIONS | {"pipeline_class": LeanCompiler}
_PARTS: set[type] = set()
_FROZEN: dict[FunctionType, str] = {}  # Users' functions, as they stood when first compiled.


def _field(name: str) -> property:
    return property(itemgetter(name), lambda record, value: setitem(record, name, value))


class Record:
    """Named numbers that compiled code can change: subclass it with annotated fields.

    An instance is a NumPy record, zero wherever no value is given.
    """

    _dtype: np.dtype

    def __init_subclass__(cls) -> None:
        widths = {int: np.int64, float: np.float64, bool: np.bool_}
        kinds = get_annotations(cls, eval_str=True)
        if unfit := [name for name, kind in kinds.items() if kind not in widths]:
            raise TypeError(f"{cls.__name__}.{unfit[0]}: a record holds only int, float and bool.")
        fields = [(name, widths[kind]) for name, kind in kinds.items()]
        if taken := [name for name, _ in fields if hasattr(np.void, name)]:
            raise TypeError(f"{cls.__name__}.{taken[0]}: NumPy uses this name; pick another.")
        # In plain Python, properties are several times faster than `np.record`'s attributes.
        scalar = type(cls.__name__, (np.void,), {name: _field(name) for name, _ in fields})
        cls._dtype = np.dtype((scalar, np.dtype(fields, align=True)))

    def __new__(cls, **values: float) -> Self:
        record = cls.array(1)[0]
        for name, value in values.items():
            record[name] = value
        return cast(Self, record)

    @classmethod
    def array(cls, length: int) -> np.ndarray:
        return np.zeros(length, cls._dtype)

    @classmethod
    def of(cls, source: object, **values: float) -> Self:
        """A record whose fields come from `values`, or else from the attributes of `source`."""
        names = [name for name in cls.__annotations__ if name not in values]
        return cls(**{name: getattr(source, name) for name in names}, **values)


def _is_ours(code: Any) -> bool:
    return code.__module__.startswith("socialrl.")


def _options(function: Any) -> dict[str, Any]:
    """In a user's code, a read past an array's end is an error rather than a wrong number."""
    return _OUR_OPTIONS if _is_ours(function) else _OPTIONS | {"boundscheck": True}


def inline(function: F) -> F:
    """Plain Python that compiled code may also call."""
    return cast(F, register_jitable(**_options(function))(function))


def compiled_if_possible(method: F) -> F:
    """A method that plain Python too runs compiled, unless its part holds a plain Python one."""

    @wraps(method)
    def call(part: Any, *arguments: Any) -> Any:
        return entry_point(method, part)(part, *arguments)

    call.as_written = method  # type: ignore[attr-defined]
    return cast(F, call)


def kernel(function: F) -> F:
    """A function or method that is compiled even when plain Python calls it."""
    compiler = cached if _is_ours(function) else njit  # A user's may read data that can change.
    return cast(F, compiler(function, **_options(function)))


def large_kernel(function: F) -> F:
    """A kernel that is called rather than copied into each caller, which compiles sooner."""
    options: dict[str, Any] = _OUR_OPTIONS | {"forceinline": False}
    return cast(F, cached(function, **options))


def part(cls: C) -> C:
    """Let compiled code call the methods of this NamedTuple."""
    _PARTS.add(cls)
    for name, member in vars(cls).items():
        if not name.startswith("_") and (isfunction(member) or is_jitted(member)):
            _expose(name)
    return cls


def part_like(defaults: type) -> Callable[[C], C]:
    """`part`, with the methods of `defaults` wherever the NamedTuple has none of its own."""

    def decorate(cls: C) -> C:
        complete(cls, defaults)
        return part(cls)

    return decorate


def complete(cls: type, defaults: type) -> None:
    """Give `cls` each method of `defaults` that it lacks."""
    for name, member in getmembers(defaults, isfunction):
        if not hasattr(cls, name) and not name.startswith("_"):
            setattr(cls, name, member)
            _expose(name)


@cache
def _compiled(method: Any) -> Any:
    if is_jitted(method):
        return method
    written = getattr(method, "as_written", method)
    return njit(no_cpython_wrapper=True, **_options(written))(written)


@infer_getattr
class _Methods(AttributeTemplate):
    """Tells numba the type of `part.method(...)`."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        if owner.instance_class not in _PARTS or name in owner.fields:
            return None
        if (method := getattr(owner.instance_class, name, None)) is None:
            return None

        class Call(AbstractTemplate):
            key = (_Methods, name)

            def generic(self, args: Any, keywords: Any) -> Any:
                function = types.Dispatcher(_compiled(method))
                return function.get_call_type(self.context, (owner, *args), keywords).as_method()

        return types.BoundFunction(Call, owner)


@cache
def _expose(name: str) -> None:
    @lower_builtin((_Methods, name), types.BaseNamedTuple, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        method = _compiled(getattr(signature.args[0].instance_class, name))
        function = context.get_function(types.Dispatcher(method), signature)
        context.add_linking_libs(function.libs)
        return function(builder, args)


def _classes(value: Any) -> set[type]:
    """Those of a part and all the parts in it."""
    waiting = [value]
    for member in waiting:  # The list grows as it is read.
        if isinstance(member, tuple):
            waiting += member
    return set(filter(_is_not_plain, set(map(type, waiting))))


@cache
def _is_not_plain(cls: type) -> bool:
    return not issubclass(cls, np.ndarray | np.generic | int | float)


def prepare_users_part(part: Any) -> None:
    """Check the bounds in a user's compiled helpers too, and refuse code that has gone stale.

    Numba freezes a function's globals when it compiles it, and in a notebook they may change.
    """
    users_parts = {cls for cls in _classes(part) if cls in _PARTS and not _is_ours(cls)}
    for walk in map(Walk, users_parts):
        for helper in filter(is_jitted, walk.visited.values()):
            if not _is_ours(helper):
                helper.targetoptions["boundscheck"] = True
        for function in walk.functions:
            if _FROZEN.setdefault(function, fingerprint(function)) != fingerprint(function):
                raise BadInput(
                    f"{function.__qualname__} was compiled before a value that it reads changed. "
                    "Define it again (in a notebook, run its cell again)."
                )


def is_compiled(part: Any) -> bool:
    return _classes(part) <= _PARTS


def entry_point(function: F, part: Any) -> F:
    """`function` compiled for this part, or as it is if anything in the part is plain Python."""
    classes = frozenset(_classes(part))
    return cast(F, _entry_point(function, _users(classes))) if classes <= _PARTS else function


@cache
def _users(classes: frozenset[type]) -> frozenset[type]:
    return frozenset(cls for cls in classes if not _is_ours(cls))


@cache
def _entry_point(function: FunctionType, users_parts: frozenset[type]) -> Any:
    if not users_parts:
        return cached(function, **_OUR_OPTIONS)
    users_code = "".join(sorted(fingerprint(cls) for cls in users_parts))
    # LLVM tells compiled functions apart by name, and one process may load two versions of a part.
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ = f"{function.__qualname__}_{digest(users_code.encode())}"
    modules = "".join(sorted(cls.__module__ for cls in users_parts))
    return cached(renamed, modules + users_code, **_OUR_OPTIONS)

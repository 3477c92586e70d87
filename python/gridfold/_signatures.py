"""The three signatures that operations have, each as a type and as a maker of functions.

A maker takes the function that does the work, which has the arguments of `_core.reduce`.
"""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

Axis = int | Sequence[int] | None
Nan = Literal["propagate", "skip"]
Reduce = Callable[..., Any]
Function = TypeVar("Function")
Result = TypeVar("Result", covariant=True)

PARAMETERS = """

    Parameters
    ----------
    x : array, or ``each(arrays)`` or ``together(arrays)``
        From NumPy, PyTorch, CuPy or JAX; or anything with DLPack, or that ``numpy.asarray`` takes.
    axis : int or tuple of ints, optional
        The axes to reduce. By default, all.
    keepdims : bool
        Leaves the reduced axes in the result, with length 1.
    dtype : dtype or str, optional
        The type that the exact result is rounded to. The values are never narrowed first.
    nan : {"propagate", "skip"}
        Whether a NaN spoils its group or is left out.
    where : array of bool, optional
        Broadcast to the values, it leaves out those where it is false. Indices still count them.
    out : array, optional
        Takes the result, rounded to its type.
    offsets : array of ints, optional
        n + 1 of them divide the first axis into n segments.
    keys, num_keys, sorted : array of ints, int, bool
        A key from 0 to ``num_keys - 1`` for each index of the first axis. Keys that never fall are faster if
        ``sorted`` says so.
    empty : number, optional
        The result for a group that has no values, or none left.
    check : bool
        If false, a call on a GPU does not wait to learn of bad offsets or keys or an integer overflow, and ``wait``
        raises them.

    The result is an array of the library of ``x``, on its device and ordered on its current stream.
"""


class Description(NamedTuple):
    """What `describe` returns. `count` is of the values in the statistics; `nans` and `infs` are of all seen."""

    count: Any
    nans: Any
    infs: Any
    sum: Any
    mean: Any
    var: Any
    std: Any
    min: Any
    max: Any
    argmin: Any
    argmax: Any


# fmt: off
class Plain(Protocol):
    def __call__(
        self, x: Any, axis: Axis = None, keepdims: bool = False, dtype: Any = None, nan: Nan = "propagate",
        where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None, num_keys: int | None = None,
        sorted: bool = False, empty: float | None = None, check: bool = True,
    ) -> Any: ...


class Corrected(Protocol[Result]):
    def __call__(
        self, x: Any, axis: Axis = None, keepdims: bool = False, dtype: Any = None, nan: Nan = "propagate",
        where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None, num_keys: int | None = None,
        sorted: bool = False, empty: float | None = None, check: bool = True, correction: float | None = None,
        ddof: float | None = None,
    ) -> Result: ...


class Paired(Protocol):
    def __call__(
        self, x: Any, y: Any, axis: Axis | EllipsisType = ..., keepdims: bool = False, dtype: Any = None,
        nan: Nan = "propagate", where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None,
        num_keys: int | None = None, sorted: bool = False, empty: float | None = None, check: bool = True,
    ) -> Any: ...


def plain(reduce: Reduce, name: str, doc: str) -> Plain:
    def call(
        x: Any, axis: Axis = None, keepdims: bool = False, dtype: Any = None, nan: Nan = "propagate",
        where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None, num_keys: int | None = None,
        sorted: bool = False, empty: float | None = None, check: bool = True,
    ) -> Any:
        return reduce(
            name, x, None, axis, keepdims, dtype, nan, where, out, offsets, keys, num_keys, sorted, empty, check, 0.0
        )

    return _named(call, reduce, name, doc)


def corrected(reduce: Reduce, name: str, doc: str) -> Corrected[Any]:
    def call(
        x: Any, axis: Axis = None, keepdims: bool = False, dtype: Any = None, nan: Nan = "propagate",
        where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None, num_keys: int | None = None,
        sorted: bool = False, empty: float | None = None, check: bool = True, correction: float | None = None,
        ddof: float | None = None,
    ) -> Any:
        result = reduce(
            name, x, None, axis, keepdims, dtype, nan, where, out, offsets, keys, num_keys, sorted, empty, check,
            correction_of(correction, ddof),
        )
        return Description(*result) if name == "describe" else result

    return _named(call, reduce, name, doc)


def paired(reduce: Reduce, name: str, doc: str) -> Paired:
    def call(
        x: Any, y: Any, axis: Axis | EllipsisType = ..., keepdims: bool = False, dtype: Any = None,
        nan: Nan = "propagate", where: Any = None, out: Any = None, *, offsets: Any = None, keys: Any = None,
        num_keys: int | None = None, sorted: bool = False, empty: float | None = None, check: bool = True,
    ) -> Any:
        return reduce(
            name, x, y, axis, keepdims, dtype, nan, where, out, offsets, keys, num_keys, sorted, empty, check, 0.0
        )

    return _named(call, reduce, name, doc)
# fmt: on


def correction_of(correction: float | None, ddof: float | None) -> float:
    if correction is not None and ddof is not None:
        raise ValueError("gridfold: correction and ddof are the same thing; give one")
    given = ddof if correction is None else correction
    return 0.0 if given is None else float(given)


def _named(function: Function, reduce: Reduce, name: str, doc: str) -> Function:
    """As if defined where users find it, for help, tracebacks and pickle."""
    module = reduce.__module__.removesuffix("._core")
    for attribute, value in {"name": name, "qualname": name, "module": module, "doc": doc + PARAMETERS}.items():
        setattr(function, f"__{attribute}__", value)
    return function

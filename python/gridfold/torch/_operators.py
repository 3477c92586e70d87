"""The two operators that PyTorch sees, and the shapes and types of their results. Both give a list of tensors."""

from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.types import Number

from gridfold import _core
from gridfold._libraries.torch import TYPES
from gridfold._lists import ArrayList


def _unshared(results: Any) -> list[Tensor]:
    """An operator's results must not be views of one tensor, as describe's may be."""
    if isinstance(results, Tensor):
        return [results]
    return [each if 0 < each.nbytes == each.untyped_storage().nbytes() else each.clone() for each in results]


def _like(x: Tensor, shape: list[int], name: str, values: torch.dtype, dtype: torch.dtype | None) -> list[Tensor]:
    return [x.new_empty(shape, dtype=TYPES[code]) for code in _core.result_types(name, values, dtype)]


def reduced_axes(axes: list[int] | None, rank: int) -> list[int]:
    return list(range(rank)) if axes is None else [axis + rank if axis < 0 else axis for axis in axes]


# fmt: off
@torch.library.custom_op("gridfold::reduce", mutates_args=())
def reduce_tensor(
    name: str, x: Tensor, y: Tensor | None, axes: list[int] | None, lacks_axis: bool, keepdims: bool,
    dtype: torch.dtype | None, nan: str, where: Tensor | None, offsets: Tensor | None, keys: Tensor | None,
    num_keys: int | None, are_sorted: bool, empty: Number | None, check: bool, correction: float,
) -> list[Tensor]:
    axis = ... if lacks_axis else axes
    with torch.no_grad():
        return _unshared(_core.reduce(
            name, x, y, axis, keepdims, dtype, nan, where, None, offsets, keys, num_keys, are_sorted, empty, check,
            correction,
        ))


@reduce_tensor.register_fake
def _(
    name: str, x: Tensor, y: Tensor | None, axes: list[int] | None, lacks_axis: bool, keepdims: bool,
    dtype: torch.dtype | None, nan: str, where: Tensor | None, offsets: Tensor | None, keys: Tensor | None,
    num_keys: int | None, *options: Any,
) -> list[Tensor]:
    shape = list(x.shape if y is None else torch.broadcast_shapes(x.shape, y.shape))
    if offsets is not None or keys is not None:
        shape[0] = (num_keys or 0) if offsets is None else offsets.shape[0] - 1
    else:
        reduced = reduced_axes(axes, len(shape))
        shape = [1 if axis in reduced else size for axis, size in enumerate(shape) if keepdims or axis not in reduced]
    return _like(x, shape, name, x.dtype, dtype)


@torch.library.custom_op("gridfold::reduce_list", mutates_args=())
def reduce_list(
    name: str, xs: list[Tensor], ys: list[Tensor], together: bool, dtype: torch.dtype | None, nan: str,
    empty: Number | None, check: bool, correction: float,
) -> list[Tensor]:
    x, y = ArrayList(xs, together), ArrayList(ys, together)
    return _unshared(_core.reduce(
        name, x, y, None, False, dtype, nan, None, None, None, None, None, False, empty, check, correction
    ))
# fmt: on


@reduce_list.register_fake
def _(name: str, xs: list[Tensor], ys: Any, together: bool, dtype: torch.dtype | None, *options: Any) -> list[Tensor]:
    values = reduce(torch.promote_types, (x.dtype for x in xs))
    if together and values.is_floating_point:
        values = torch.promote_types(values, torch.float32)
    return _like(xs[0], [] if together else [len(xs)], name, values, dtype)

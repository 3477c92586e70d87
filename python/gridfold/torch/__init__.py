"""gridfold's operations as PyTorch operators: for `torch.compile(fullgraph=True)`, and with gradients.

sum, mean, var, min and max of one tensor are differentiable, over axes, offsets and keys.

>>> import torch, gridfold.torch as gft
>>> x = torch.tensor([1.0, 2.0, 6.0], requires_grad=True)
>>> gft.mean(x, offsets=[0, 2, 3]).sum().backward()
>>> x.grad
tensor([0.5000, 0.5000, 1.0000])
"""

from typing import Any

import torch

from gridfold._libraries.torch import refuse_transforms, torch_type
from gridfold._lists import ArrayList, each, together
from gridfold._signatures import Corrected, Description, corrected, paired, plain
from gridfold.torch._gradients import DIFFERENTIABLE
from gridfold.torch._operators import reduce_list, reduce_tensor

__all__ = [
    "sum", "mean", "var", "std", "norm", "dot", "min", "max", "argmin", "argmax", "prod", "any", "all",
    "count_nonzero", "logsumexp", "describe", "each", "together",
]  # fmt: skip

_WHOLE_NUMBERS = ("argmin", "argmax", "any", "all", "count_nonzero")


def _operand(x: Any, name: str, has_gradient: bool) -> torch.Tensor:
    if not isinstance(x, torch.Tensor):
        raise TypeError(f"gridfold: gridfold.torch takes tensors, not a {type(x).__name__}")
    refuse_transforms(x)
    if has_gradient:
        return x
    if x.requires_grad and torch.is_grad_enabled() and name not in _WHOLE_NUMBERS:
        raise TypeError(f"gridfold: only sum, mean, var, min and max of one tensor have gradients, not this {name}")
    return x.detach()


# fmt: off
def _reduce(
    name: str, x: Any, y: Any, axis: Any, keepdims: bool, dtype: Any, nan: str, where: Any, out: Any, offsets: Any,
    keys: Any, num_keys: int | None, sorted: bool, empty: float | None, check: bool, correction: float,
) -> Any:
# fmt: on
    if out is not None:
        raise TypeError("gridfold: gridfold.torch takes no out")
    dtype = dtype if dtype is None or isinstance(dtype, torch.dtype) else torch_type(dtype)
    if isinstance(x, ArrayList):
        if axis not in (None, ...) or keepdims or [each for each in (where, offsets, keys) if each is not None]:
            raise ValueError("gridfold: each and together take no axis, keepdims, where, offsets or keys")
        if name == "dot" and not (isinstance(y, ArrayList) and y.together == x.together):
            raise TypeError("gridfold: dot needs each around both of its lists, or together around both")
        xs, ys = ([_operand(one, name, False) for one in arrays] for arrays in (x.arrays, y.arrays if y else ()))
        results = reduce_list(name, xs, ys, x.together, dtype, nan, empty, check, correction)
    else:
        x = _operand(x, name, name in DIFFERENTIABLE)
        y = _operand(y, name, False) if name == "dot" else None
        where, offsets, keys = (
            None if each is None else torch.as_tensor(each, device=x.device) for each in (where, offsets, keys)
        )
        axes = None if axis is None or axis is ... else list(axis) if isinstance(axis, tuple | list) else [axis]
        results = reduce_tensor(
            name, x, y, axes, axis is ..., keepdims, dtype, nan, where, offsets, keys, num_keys, sorted, empty, check,
            correction,
        )  # fmt: skip
    return results if name == "describe" else results[0]


def _doc(name: str) -> str:
    return f"`gridfold.{name}` of tensors, {'with' if name in DIFFERENTIABLE else 'without'} a gradient; takes no out."


sum = plain(_reduce, "sum", _doc("sum"))
mean = plain(_reduce, "mean", _doc("mean"))
var = corrected(_reduce, "var", _doc("var"))
std = corrected(_reduce, "std", _doc("std"))
norm = plain(_reduce, "norm", _doc("norm"))
dot = paired(_reduce, "dot", _doc("dot"))
min = plain(_reduce, "min", _doc("min"))
max = plain(_reduce, "max", _doc("max"))
argmin = plain(_reduce, "argmin", _doc("argmin"))
argmax = plain(_reduce, "argmax", _doc("argmax"))
prod = plain(_reduce, "prod", _doc("prod"))
any = plain(_reduce, "any", _doc("any"))
all = plain(_reduce, "all", _doc("all"))
count_nonzero = plain(_reduce, "count_nonzero", _doc("count_nonzero"))
logsumexp = plain(_reduce, "logsumexp", _doc("logsumexp"))
describe: Corrected[Description] = corrected(_reduce, "describe", _doc("describe"))

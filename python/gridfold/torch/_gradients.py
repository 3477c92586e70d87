"""The gradients of sum, mean, var, min and max. They are made of differentiable steps, so they have their own."""

import math
from typing import Any

import torch
from torch import Tensor

from gridfold.torch._operators import reduce_tensor, reduced_axes

DIFFERENTIABLE = ("sum", "mean", "var", "min", "max")


class Groups:
    """How a call grouped its values, and the way back from a result for each group to one for each value."""

    def __init__(self, context: Any) -> None:
        self.x, self.where, self.offsets, self.keys = context.saved_tensors
        self.axes, self.nan, self.num_keys, self.are_sorted = context.grouping
        self.by_rows = self.offsets is not None or self.keys is not None
        self.reduced = [0] if self.by_rows else reduced_axes(self.axes, self.x.dim())

        #: The values that took part in their groups, or None for all.
        self.kept: Tensor | None = self.where
        if self.nan == "skip":
            self.kept = ~self.x.isnan() if self.kept is None else self.kept & ~self.x.isnan()

    def positions(self) -> Tensor:
        """What argmax would answer for each value."""
        shape = [size if axis in self.reduced else 1 for axis, size in enumerate(self.x.shape)]
        return torch.arange(math.prod(shape), device=self.x.device).reshape(shape)

    def spread(self, results: Tensor, outside: int = 0) -> Tensor:
        """Broadcastable to the values. Rows that are in no segment get `outside`."""
        if not self.by_rows:
            return results.reshape([1 if axis in self.reduced else size for axis, size in enumerate(self.x.shape)])
        if self.keys is not None:
            return results.index_select(0, self.keys.long().clamp(0, results.shape[0] - 1))
        border = results.new_full((1, *results.shape[1:]), outside)
        segments = torch.searchsorted(self.offsets.long().contiguous(), self.positions().flatten(), right=True)
        return torch.cat([border, results, border]).index_select(0, segments)

    def reduce(self, name: str, values: Tensor, dtype: torch.dtype | None, outside: int) -> Tensor:
        """Another operation over the same groups, spread. The first call has already checked offsets and keys."""
        (results,) = reduce_tensor(
            name, values, None, self.axes, False, False, dtype, self.nan, self.where, self.offsets, self.keys,
            self.num_keys, self.are_sorted, None, False, 0.0,
        )  # fmt: skip
        return self.spread(results, outside)

    def counts(self, dtype: torch.dtype) -> Tensor | int:
        if self.kept is None and not self.by_rows:
            return math.prod([self.x.shape[axis] for axis in self.reduced])
        flags = torch.ones_like(self.positions(), dtype=torch.bool) if self.kept is None else self.kept
        return self.reduce("sum", flags if self.kept is None else flags.expand_as(self.x), dtype, 1).clamp(min=1)


def gradient(name: str, groups: Groups, of_result: Tensor, correction: float) -> Tensor:
    x = groups.x
    if x.numel() == 0:
        return torch.zeros_like(x)
    # Counts and differences would be too coarse in 16 bits.
    work = torch.promote_types(x.dtype, torch.float32)
    result = groups.spread(of_result)
    takes_part = groups.kept
    if name in ("min", "max"):
        takes_part = groups.reduce("arg" + name, x.detach(), None, -1) == groups.positions()
    elif name == "mean":
        result = result.to(work) / groups.counts(work)
    elif name == "var":
        if groups.offsets is not None:
            inside = groups.spread(torch.ones_like(of_result, dtype=torch.bool))
            takes_part = inside if takes_part is None else takes_part & inside
        deviation = x.to(work) - groups.reduce("mean", x, work, 0)
        if takes_part is not None:
            deviation = torch.where(takes_part, deviation, 0)  # Or a NaN that was left out spoils the next gradient.
        result = deviation * (2 * result.to(work) / (groups.counts(work) - correction))
    if takes_part is not None:
        result = torch.where(takes_part, result, 0)
    return result.to(x.dtype).expand_as(x)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    ctx.name, x, _, axes, _, _, _, nan, where, offsets, keys, num_keys, are_sorted, _, _, ctx.correction = inputs
    ctx.grouping = axes, nan, num_keys, are_sorted
    ctx.save_for_backward(x, where, offsets, keys)


def _backward(ctx: Any, of_results: list[Tensor]) -> tuple[Any, ...]:
    return None, gradient(ctx.name, Groups(ctx), of_results[0], ctx.correction), *[None] * 14


reduce_tensor.register_autograd(_backward, setup_context=_save)

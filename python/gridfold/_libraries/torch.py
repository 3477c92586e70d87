"""PyTorch's tensors.

Its public ways to a stream, a new tensor and a view would together take longer than all of `torch.sum` on a small
tensor. So this uses the ones that the code from `torch.compile` does.
"""

from functools import cache
from typing import Any

import torch
from torch._C._dynamo.guards import _empty_strided_cuda, _reinterpret_tensor  # type: ignore[attr-defined]
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from gridfold._core import type_names
from gridfold._libraries.base import Library
from gridfold._types import code_of

TYPES = [getattr(torch, name) for name in type_names]
TRACED = "gridfold: a tensor that is being traced has no values to read; use gridfold.torch"
is_tracing = getattr(torch._C, "_is_tracing", bool)  # It goes with torch.jit.trace.
TRACING_MODES = list(torch._C._TorchDispatchModeKey.__members__.values())
count_dispatch_modes = torch._C._len_torch_dispatch_stack
are_transforms_active = torch._C._are_functorch_transforms_active


def refuse_transforms(x: torch.Tensor) -> None:
    """PyTorch would take our results for constants, and give derivatives of zero."""
    if torch._C._are_functorch_transforms_active():
        raise TypeError("gridfold: calls cannot be transformed by torch.func, as by vmap, grad or jvp")
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(x).tangent is not None:
        raise TypeError("gridfold: this tensor has a forward-mode tangent, and gridfold has only backward gradients")


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def torch_type(dtype: Any) -> Any:
    return TYPES[code_of(dtype)]


@cache
def has_one_gpu() -> bool:
    return torch.cuda.device_count() == 1


class PyTorch(Library):
    name = "PyTorch"
    has_streams = has_gpu_results = allocates_in_graphs = True
    address = staticmethod(torch.Tensor.data_ptr)

    def open(self, x: torch.Tensor) -> Any:
        if x.requires_grad and torch.is_grad_enabled():
            raise TypeError(
                "gridfold: this tensor requires grad; use gridfold.torch for a gradient, or detach() or no_grad()"
            )
        if is_tracing() or (count_dispatch_modes() and any(map(torch._C._get_dispatch_mode, TRACING_MODES))):
            raise TypeError(TRACED)
        if forward_ad._current_level >= 0 or are_transforms_active():
            refuse_transforms(x)
        try:
            # DLPack cannot say that a tensor's memory holds the negatives of its values.
            return to_dlpack(x.resolve_neg() if x.is_neg() else x)
        except (BufferError, RuntimeError) as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            raise TypeError(f"gridfold: {why_unreadable(x, error)}") from error

    def empty(self, like: torch.Tensor, shape: tuple[int, ...], code: int) -> Any:
        if len(shape) < 2 and like.is_cuda and (has_one_gpu() or like.get_device() == torch.cuda.current_device()):
            return _empty_strided_cuda(shape, (1,) if shape else (), TYPES[code])
        return like.new_empty(shape, dtype=TYPES[code])

    def copy(self, x: torch.Tensor, code: int) -> Any:
        return x.to(TYPES[code]).contiguous()

    def stream(self, device: int) -> int:
        return torch._C._cuda_getCurrentRawStream(device)

    def adopt(self, value: Any, like: torch.Tensor) -> Any:
        return torch.as_tensor(value, device=like.device)

    def split(self, block: torch.Tensor, like: Any) -> Any:
        if block.dim() > 1:
            return block.unbind()
        return [_reinterpret_tensor(block, (), (), row) for row in range(block.numel())]

    def claim(self, out: torch.Tensor) -> bool:
        torch.autograd.graph.increment_version(out)
        return not out.is_neg()


def why_unreadable(x: torch.Tensor, error: Exception) -> str:
    if x.is_nested:
        return "this tensor is nested; reduce its values() with offsets"
    if x.layout != torch.strided:
        return f"this tensor is sparse or otherwise not strided ({x.layout}); reduce its values() or to_dense()"
    if x.is_quantized:
        return "this tensor is quantized; use dequantize() or int_repr()"
    return f"this tensor has no memory to read, as on the meta device ({error})"


def library_for(kind: type) -> Library | None:
    names = {base.__name__ for base in kind.__mro__}
    if names & {"Proxy", "FakeTensor", "FunctionalTensor"}:
        raise TypeError(TRACED)
    if names & {"DTensor", "ShardedTensor"}:
        raise TypeError(f"gridfold: a {kind.__name__} is distributed; reduce its local part")
    if not issubclass(kind, torch.Tensor):
        return None
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"gridfold: a {kind.__name__} gives its own meaning to its memory; pass a plain tensor")
    return PyTorch()

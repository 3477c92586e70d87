"""CuPy's arrays."""

from operator import attrgetter
from typing import Any

import cupy

from gridfold._libraries.base import Library
from gridfold._types import numpy_type


class CuPy(Library):
    name = "CuPy"
    has_streams = has_gpu_results = True
    address = attrgetter("data.ptr")

    def open(self, x: Any) -> Any:
        if x.dtype.kind in "OSU" or x.dtype.names:
            raise TypeError(f"gridfold: only floats, integers and bool can be reduced, not {x.dtype}")
        # CuPy would round such a stride to whole elements.
        if not x.flags.c_contiguous and any(stride % x.itemsize for stride in x.strides):
            raise ValueError(f"gridfold: on a GPU, strides must be multiples of {x.itemsize} bytes, not {x.strides}")
        return x.__dlpack__(stream=-1)  # The call goes on CuPy's own stream, so nothing needs ordering.

    def empty(self, like: Any, shape: tuple[int, ...], code: int) -> Any:
        with like.device:
            return cupy.empty(shape, numpy_type(code))

    def copy(self, x: Any, code: int) -> Any:
        with x.device:
            return x.astype(numpy_type(code), order="C")

    def stream(self, device: int) -> int:
        return int(cupy.cuda.get_current_stream(device).ptr)

    def adopt(self, value: Any, like: Any) -> Any:
        with like.device:
            return cupy.asarray(value)

    def claim(self, out: Any) -> bool:
        return True


def library_for(kind: type) -> Library | None:
    return CuPy() if issubclass(kind, cupy.ndarray) else None

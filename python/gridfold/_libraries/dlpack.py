"""Any other array with DLPack. Results are made in NumPy, and converted if it names a namespace of the array API."""

from typing import Any

import numpy as np

from gridfold._libraries.base import Library, open_with_dlpack
from gridfold._libraries.numpy import NumPy


class DLPack(NumPy):
    name = "another library with DLPack"
    open = staticmethod(open_with_dlpack)
    claim = Library.claim
    name_contents = Library.name_contents

    def copy(self, x: Any, code: int) -> Any:
        if x.__dlpack_device__()[0] != 1:  # kDLCPU
            raise ValueError(f"gridfold: this {type(x).__name__} must be contiguous, and keys of 32 or 64 bits")
        return super().copy(np.from_dlpack(x), code)

    def finish(self, result: Any, like: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().asarray(result, device=like.device)
        return super().finish(result, like)

    def split(self, block: Any, like: Any) -> Any:
        return [self.finish(block[row, ...], like) for row in range(len(block))]


DLPACK = DLPack()

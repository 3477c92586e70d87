"""NumPy's arrays and masked arrays, and whatever `numpy.asarray` takes."""

from typing import Any

import numpy as np

from gridfold._libraries.base import Library
from gridfold._types import numpy_type

KINDS = {"c": "complex numbers", "O": "Python objects", "U": "strings", "S": "strings", "T": "strings"}


class NumPy(Library):
    name = "NumPy"
    open: Any = staticmethod(np.asarray)

    def empty(self, like: Any, shape: tuple[int, ...], code: int) -> Any:
        return np.empty(shape, numpy_type(code))

    def copy(self, x: Any, code: int) -> Any:
        return np.array(x, numpy_type(code), order="C")

    def finish(self, result: Any, like: Any) -> Any:
        return result if result.ndim else result[()]

    def claim(self, out: Any) -> bool:
        if not isinstance(out, np.ndarray):
            return super().claim(out)
        if not out.flags.writeable:
            raise ValueError("gridfold: out is read-only")
        return not self.has_masks

    def name_contents(self, x: Any) -> str:
        return f"{KINDS[x.dtype.kind]} ({x.dtype})" if x.dtype.kind in KINDS else str(x.dtype)


class Masked(NumPy):
    has_masks = True


def library_in_numpy(kind: type) -> Library:
    if kind.__module__.startswith(("scipy.sparse", "sparse.")):
        raise TypeError(f"gridfold: a {kind.__name__} is sparse; reduce its values, with its index pointers as offsets")
    if kind.__module__.startswith("dask."):
        raise TypeError(f"gridfold: a Dask {kind.__name__} is distributed; add its blocks to an Accumulator")
    # By name, as numpy.ma is slow to import.
    return Masked() if any(base.__name__ == "MaskedArray" for base in kind.__mro__) else NumPy()


def selection(x: Any, y: Any, where: Any) -> tuple[Any, bool]:
    """One array of flags for `where` and any masked arrays, or None; and whether true leaves a value out."""
    masks = [each._mask for each in (x, y, where) if isinstance(getattr(each, "_mask", None), np.ndarray)]
    if not masks:
        return where, False
    if where is None and len(masks) == 1:
        return masks[0], True
    keep = np.asarray(True if where is None else where)
    for mask in masks:
        keep = keep & ~mask
    return keep, False

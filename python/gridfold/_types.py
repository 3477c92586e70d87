"""Element types. The extension knows each by a code: its index in `_core.type_names`."""

from functools import cache
from typing import Any

import numpy as np

from gridfold._core import type_names


def code_of(dtype: Any) -> int:
    """Takes a name, a Python type, or the dtype or scalar type of any array library."""
    name = dtype if isinstance(dtype, str) else str(dtype).removeprefix("torch.")
    if name not in type_names:
        name = np.dtype(dtype).name
    if name not in type_names:
        raise TypeError(f"gridfold: dtype must be a float of 16 to 64 bits, an integer or bool, not {name}")
    return type_names.index(name)


@cache
def numpy_type(code: int) -> Any:
    if type_names[code] != "bfloat16":
        return np.dtype(type_names[code])
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("gridfold: a bfloat16 result needs the package ml_dtypes, as NumPy has no such type") from None
    return np.dtype(ml_dtypes.bfloat16)

"""Exact reductions of NumPy, PyTorch, CuPy and JAX arrays, at the speed of memory.

Results are correctly rounded, so they have the same bits on every CPU and GPU, in any layout and order.

>>> import gridfold as gf
>>> float(gf.sum([1e20, 1, -1e20, 2]))
3.0
"""

from gridfold import _core
from gridfold._accumulator import Accumulator
from gridfold._lists import ArrayList, each, together
from gridfold._operations import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    describe,
    dot,
    logsumexp,
    max,
    mean,
    min,
    norm,
    prod,
    std,
    sum,
    var,
    wait,
)
from gridfold._signatures import Description

__version__: str = _core.version

__all__ = [
    "Accumulator",
    "ArrayList",
    "Description",
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "describe",
    "dot",
    "each",
    "logsumexp",
    "max",
    "mean",
    "min",
    "norm",
    "prod",
    "std",
    "sum",
    "together",
    "var",
    "wait",
]

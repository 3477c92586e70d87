"""One thread, beside NumPy."""

from typing import Any

import numpy as np
from report import Report, microseconds, require

import gridfold as gf

SIX = ("mean", "var", "min", "max", "argmin", "argmax")

AXES: list[tuple[tuple[int, ...], Any]] = [
    *(((2**22, 4), axis) for axis in (1, 0)),
    *(((2**18, 50), axis) for axis in (1, 0)),
    *(((2**15, 500), axis) for axis in (1, 0)),
    *(((4096, 4096), axis) for axis in (1, 0)),
    *(((256, 50257), axis) for axis in (1, 0)),
    *(((64, 64, 56, 56), axis) for axis in ((0, 2, 3), 1)),
]


def check(name: str, result: Any, x: Any, axis: Any) -> None:
    if name == "describe":
        for field in SIX:
            check(field, getattr(result, field), x, axis)
        return
    wanted = getattr(np, name)(x.astype(np.float64), axis)
    require(np.allclose(result, wanted, rtol=2**-23 if name[:3] != "arg" else 0, atol=1e-9), name)


def compare(report: Report, name: str, x: Any, axis: Any, target: float | None) -> None:
    row = f"CPU {name} {x.dtype.name} {x.shape}" + ("" if axis is None else f" axis {axis}")
    if not report.wants(row):
        return
    ours = getattr(gf, name)
    theirs = (lambda x, axis: [getattr(np, each)(x, axis) for each in SIX]) if name == "describe" else getattr(np, name)
    check(name, ours(x, axis), x, axis)
    peer = "NumPy's six calls" if name == "describe" else "NumPy"
    report.add(row, microseconds(lambda: ours(x, axis)), peer, microseconds(lambda: theirs(x, axis)), target, x.nbytes)


def run(report: Report) -> None:
    for dtype in (np.float32, np.float64):
        values = np.random.default_rng(0).standard_normal(2**26).astype(dtype)
        for name, target in (("sum", 0.95), ("var", 6), ("describe", 10)):
            compare(report, name, values, None, target)
            compare(report, name, values[:100], None, 1 if name == "sum" else None)
            compare(report, name, values[:30_000], None, None)
        for shape, axis in AXES:
            for name, target in (("sum", 0.9), ("var", 3)):
                compare(report, name, values[: np.prod(shape)].reshape(shape), axis, target)
        compare(report, "sum", values[:100].reshape(10, 10), 1, None)

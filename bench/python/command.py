"""The whole `gridfold describe` process on a cached checkpoint, beside a script on safetensors and NumPy."""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file

# It makes no pass that it can avoid: a finite sum rules out NaNs and infinities, the extremes come from their indices,
# and the variance is one dot product. It adds in the tensor's own type, which is faster than being right.
PEER = """
import json, sys
import numpy as np
from safetensors import safe_open

rows = []
with safe_open(sys.argv[1], "numpy") as file:
    for name in file.offset_keys():
        tensor = file.get_tensor(name)
        x = tensor.ravel()
        total, argmin, argmax = float(x.sum()), int(x.argmin()), int(x.argmax())
        nans, infs = (0, 0) if np.isfinite(total) else (int(np.isnan(x).sum()), int(np.isinf(x).sum()))
        low, high, mean = float(x[argmin]), float(x[argmax]), total / x.size
        x -= mean
        var = float(x @ x) / x.size
        rows.append(dict(name=name, dtype=x.dtype.name, shape=tensor.shape, count=x.size, nans=nans, infs=infs,
                         sum=total, mean=mean, var=var, std=var**0.5, min=low, max=high, argmin=argmin, argmax=argmax))
print(json.dumps(rows))
"""

ROUNDS = 7


class Timing(NamedTuple):
    name: str
    time_us: float
    peer: str
    peer_us: float
    target: float
    bytes: int


def write_checkpoint(path: Path) -> None:
    """353 MB of float32, in the shapes of a GPT-2 with six layers."""
    width = 768
    shapes: dict[str, tuple[int, ...]] = {"wte": (50257, width), "wpe": (1024, width)}
    matrices = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    for layer in range(6):
        shapes[f"{layer}.mask"] = (1, 1, 1024, 1024)
        for name, (rows, columns) in matrices.items():
            shapes[f"{layer}.{name}.weight"] = (rows * width, columns * width)
            shapes[f"{layer}.{name}.bias"] = (columns * width,)
        shapes |= {f"{layer}.norm{i}.{part}": (width,) for i in (1, 2) for part in ("weight", "bias")}
    random = np.random.default_rng(0)
    save_file({name: random.standard_normal(shape, np.float32) / 10 for name, shape in shapes.items()}, path)


def check_agreement(our_output: bytes, peer_output: bytes) -> None:
    """Counts, extremes and indices must be equal, and the rest as close as sums in float32 can be expected to get."""
    for ours, theirs in zip(json.loads(our_output), json.loads(peer_output), strict=True):
        size = math.hypot(ours["mean"], ours["std"])
        allowed = {"sum": 1e-5 * size * ours["count"], "mean": 1e-5 * size, "var": 1e-2 * size**2, "std": 1e-2 * size}
        for field, value in theirs.items():
            if not (abs(ours[field] - value) <= allowed[field] if field in allowed else ours[field] == value):
                raise RuntimeError(f"{field} of {ours['name']} is {ours[field]}, but NumPy has {value}")


def output_of(command: list[str]) -> bytes:
    return subprocess.run(command, capture_output=True, check=True).stdout


def microseconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    output_of(command)
    return (time.perf_counter() - start) * 1e6


def time_describe(gridfold: Path, checkpoint: Path | None = None) -> Timing:
    """Medians of runs that take turns. A checkpoint is one .safetensors file of finite float32 tensors."""
    if checkpoint is None:
        with tempfile.TemporaryDirectory() as folder:
            generated = Path(folder) / "model.safetensors"
            write_checkpoint(generated)
            return time_describe(gridfold, generated)

    ours = [str(gridfold), "describe", "--json", str(checkpoint)]
    peer = [sys.executable, "-c", PEER, str(checkpoint)]
    check_agreement(output_of(ours), output_of(peer))  # This also brings the file into the page cache.
    rounds = [(microseconds_of(ours), microseconds_of(peer)) for _ in range(ROUNDS)]
    time_us, peer_us = (statistics.median(times) for times in zip(*rounds, strict=True))
    size = checkpoint.stat().st_size
    return Timing(f"gridfold describe, {size / 1e6:.0f} MB", time_us, "safetensors and NumPy", peer_us, 5.0, size)

"""Calls drawn at random: on the GPU beside PyTorch, and on one CPU thread beside NumPy."""

import math
import random
import statistics
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from report import Call, Report, microseconds, require

import gridfold as gf

CASES = 500
FLOATS = ("float16", "float32", "float64")
INTEGERS = ("int8", "uint8", "int16", "int32", "int64")
SKIPPING = {"cpu": ("sum", "mean", "var", "std", "min", "max"), "cuda": ("sum", "mean")}
SEGMENTED = {"sum": np.add, "min": np.minimum, "max": np.maximum}


@dataclass
class Case:
    """Only calls that the peer has too."""

    op: str
    dtype: str
    pattern: str
    shape: tuple[int, ...]
    axis: int | tuple[int, ...] | None = None
    segments: int = 0
    skew: int = 0
    skips: bool = False

    def __str__(self) -> str:
        groups = f" by {self.segments} segments" if self.segments else "" if self.axis is None else f" over {self.axis}"
        notes = [self.pattern] * (self.pattern != "normal") + ["skip"] * self.skips + ["unaligned"] * (self.skew > 0)
        return ", ".join([f"{self.dtype} {self.op}", f"{self.shape}{groups}", *notes])


def between(dice: random.Random, least: int, most: int) -> int:
    """Evenly on a logarithmic scale."""
    return int(least * ((max(most, least) + 1) / least) ** dice.random())


def draw(dice: random.Random, device: str, most_bytes: int) -> Case:
    is_float = dice.random() < 2 / 3
    dtype = dice.choice(FLOATS + ("bfloat16",) * (device == "cuda") if is_float else INTEGERS)
    ops = ["sum", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]
    op = dice.choice(ops + ["mean", "var", "std"] * (is_float or device == "cpu"))
    pattern = dice.choice(["normal"] * 3 + ["offset", "sorted", "1% NaN"]) if is_float else "normal"
    shape = [between(dice, 1024, most_bytes) // getattr(torch, dtype).itemsize]
    for _ in range(dice.choice([0, 1, 1, 1, 2, 3])):
        if shape[0] >= 4:
            shape.append(between(dice, 2, shape[0] // 2))
            shape[0] //= shape[-1]
    dice.shuffle(shape)
    case = Case(op, dtype, pattern, tuple(shape), skew=dice.choice([0, 0, 0, dice.randint(1, 15)]))
    if op in SEGMENTED and is_float and dice.random() < 1 / 2:
        case.segments = between(dice, 1, shape[0] // 2)
        return case
    case.skips = is_float and op in SKIPPING[device] and dice.random() < 1 / 3
    if len(shape) > 1:
        axes = sorted(dice.sample(range(len(shape)), 1 if op.startswith("arg") else dice.randrange(1, len(shape))))
        case.axis = axes[0] if len(axes) == 1 else tuple(axes)
    return case


def values_of(case: Case, device: str) -> torch.Tensor:
    """A pattern that repeats after 2^20 values, as making each takes far longer than reducing it."""
    size = math.prod(case.shape) + case.skew
    period = torch.randn(min(size, 2**20), dtype=torch.float64, device=device)
    if case.pattern == "1% NaN":
        period[period > 2.326] = math.nan
    period = period.sort().values if case.pattern == "sorted" else period + 100 * (case.pattern == "offset")
    if case.dtype in INTEGERS:
        period = (period * 30).clamp(-100, 100) + 100 * (case.dtype == "uint8")
    return period.to(getattr(torch, case.dtype)).repeat(-(-size // len(period)))[case.skew : size].view(case.shape)


def peers_call(case: Case, x: Any, offsets: Any) -> Call:
    is_numpy = isinstance(x, np.ndarray)
    if offsets is not None and is_numpy:
        return partial(SEGMENTED[case.op].reduceat, x, offsets[:-1])
    if offsets is not None:
        return partial(torch.segment_reduce, x, case.op, offsets=offsets, unsafe=True)
    name = "nan" + case.op if case.skips else {"min": "amin", "max": "amax"}.get(case.op, case.op)
    return partial(getattr(np if is_numpy else torch, name), x, case.axis)


def bits(result: Any) -> bytes:
    if isinstance(result, torch.Tensor):
        result = result.cpu().reshape(-1).view(torch.uint8).numpy()
    return bytes(result.tobytes())


def compare(case: Case, device: str, name: str, timed: Callable[[Call], float]) -> tuple[float, float, int]:
    x: Any = values_of(case, device)
    offsets: Any = None
    if case.segments:
        shares = torch.rand(case.segments + 1, dtype=torch.float64, device=device).sort().values
        spare = (shares - shares[0]) / (shares[-1] - shares[0]) * (len(x) - case.segments)
        offsets = spare.long() + torch.arange(case.segments + 1, device=device)
    call = partial(getattr(gf, case.op), axis=case.axis, nan="skip" if case.skips else "propagate")
    on_host = torch.empty_like(x, device="cpu", pin_memory=True).copy_(x) if x.is_cuda else x
    # A mask that keeps everything sends the CPU by another route.
    expected = call(on_host, offsets=None if offsets is None else offsets.cpu(), where=device == "cpu" or None)
    if device == "cpu":
        x, offsets = x.numpy(), None if offsets is None else offsets.numpy()
    ours = partial(call, x, offsets=offsets, check=False)
    require(bits(ours()) == bits(expected), name)
    return timed(ours), timed(peers_call(case, x, offsets)), x.nbytes


def run(report: Report, device: str, seed: int) -> None:
    where, peer, most_bytes = ("GPU", "PyTorch", 2**32) if device == "cuda" else ("CPU", "NumPy", 2**28)
    timed = partial(microseconds, wait=(lambda _: torch.cuda.synchronize()) if device == "cuda" else id, rounds=3)
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, for overflow and for groups that are all NaN.
    ratios: dict[bool, list[float]] = {False: [], True: []}
    for number in range(CASES):
        case = draw(random.Random(f"{seed} {number}"), device, most_bytes)
        name = f"sweep {where} {number} {case}"
        if report.wants(name):
            torch.manual_seed(seed + number)
            time, peer_time, size = compare(case, device, name, timed)
            report.add(name, time, peer, peer_time, None, size)
            ratios[size >= 2**20].append(peer_time / time)
    for is_large, found in ratios.items():
        if found:
            cases = f"{len(found)} {where} cases {'from' if is_large else 'under'} 1 MiB beside {peer}"
            slower = sum(ratio < 1 for ratio in found)
            report.note(f"{cases}: median {statistics.median(found):.2f}, worst {min(found):.2f}, {slower} slower")

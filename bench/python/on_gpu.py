"""Beside PyTorch, CuPy and jax.jit. gridfold is given PyTorch's tensors unless a row says otherwise."""

import statistics
from functools import partial
from typing import Any

import cupy
import jax
import jax.numpy as jnp
import torch
from report import Call, Report, microseconds, require

import gridfold as gf

TABLE: list[tuple[tuple[int, ...], Any]] = [
    ((4096,), None),
    ((2**28,), None),
    ((2**26, 4), 1),
    ((2**26, 3), 0),
    ((2**22, 50), 1),
    ((16384, 16384), 1),
    ((16384, 16384), 0),
    ((4096, 50257), 1),
    ((256, 256, 56, 56), (0, 2, 3)),
]


def wait(result: Any) -> None:
    jax.block_until_ready(result)
    torch.cuda.synchronize()


def timed(call: Call) -> float:
    return microseconds(call, wait)


def peers_call(xp: Any, name: str, axis: Any, x: Any) -> Any:
    if name != "describe":
        return getattr(xp, name)(x, axis)
    if xp is torch:
        return torch.var_mean(x, axis or 0), x.min(axis or 0), x.max(axis or 0)
    return [each(x, axis) for each in (xp.mean, xp.var, xp.min, xp.max, xp.argmin, xp.argmax)]


def fields(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


def check(name: str, result: Any, x: torch.Tensor, axis: Any) -> None:
    """The CPU must give the same bits, for at most the last 2^20 rows."""
    last = slice(-(2**20), None) if axis == 1 else ...
    for ours, wanted in zip(fields(result), fields(getattr(gf, name)(x[last].cpu(), axis)), strict=True):
        require(torch.equal(torch.from_dlpack(ours)[last].cpu(), wanted), name)


def run_table(report: Report, bytes_per_us: float) -> None:
    over_torch = []
    for shape, axis in TABLE:
        x = torch.randn(shape, device="cuda")
        in_cupy, in_jax = cupy.from_dlpack(x), jnp.from_dlpack(x)
        for name in ("sum", "var") if isinstance(axis, tuple) else ("sum", "var", "argmax", "describe"):
            row = f"GPU {name} {shape}" + ("" if axis is None else f" axis {axis}")
            if not report.wants(row):
                continue
            ours = partial(getattr(gf, name), x, axis)
            check(name, ours(), x, axis)
            time = timed(ours)
            peers = {
                "PyTorch": timed(partial(peers_call, torch, name, axis, x)),
                "CuPy": timed(partial(peers_call, cupy, name, axis, in_cupy)),
                "jax.jit": timed(partial(jax.jit(partial(peers_call, jnp, name, axis)), in_jax)),
            }
            best = min(peers, key=peers.__getitem__)
            over_torch.append((time, peers["PyTorch"]))
            report.add(row, time, best, peers[best], 0.9, x.nbytes)
            floor = (x.nbytes + sum(each.nbytes for each in fields(ours()))) / bytes_per_us
            if name == "describe" and x.nbytes >= 2**28 and peers[best] > 2.3 * floor:
                report.add(row + ", with room", time, best, peers[best], 2, x.nbytes)
            if x.numel() == 4096 and name in ("sum", "describe"):
                report.add(row + " per call", time, "PyTorch", peers["PyTorch"], 1 if name == "sum" else 2, x.nbytes)
            for peer, own in (("CuPy", in_cupy), ("jax.jit", in_jax)) if axis is None else ():
                check(name, getattr(gf, name)(own), x, axis)
                time = timed(partial(getattr(gf, name), own))
                report.add(f"{row} from {peer.removesuffix('.jit')}", time, peer, peers[peer], None, x.nbytes)
    if over_torch:
        time, peer_time = (statistics.geometric_mean(times) for times in zip(*over_torch, strict=True))
        report.add(f"GPU geometric mean of {len(over_torch)} cells", time, "PyTorch", peer_time, 2, 0)


def run_keys(report: Report) -> None:
    x = torch.randn(2**26, device="cuda")
    for count in (16, 4096, 2**20):
        row = f"GPU sum of 2^26 into {count} unsorted keys"
        if not report.wants(row):
            continue
        keys = torch.randint(count, x.shape, device="cuda", dtype=torch.int32)
        ours = partial(gf.sum, x, keys=keys, num_keys=count)
        require(torch.equal(ours().cpu(), gf.sum(x.cpu(), keys=keys.cpu(), num_keys=count)), row)
        time = timed(ours)
        for is_deterministic in (True, False):
            torch.use_deterministic_algorithms(is_deterministic)
            peer = "index_add_, " + ("deterministic" if is_deterministic else "atomic")
            peer_time = timed(partial(x.new_zeros(count).index_add_, 0, keys, x))
            report.add(row, time, peer, peer_time, 5 if is_deterministic else None, 2 * x.nbytes)


def norm_of(arrays: list[torch.Tensor]) -> Any:
    return gf.norm(gf.together(arrays))


def run_lists(report: Report) -> None:
    for name, sizes in (("1000 of 4096", [4096] * 1000), ("148 mixed", [768, 768 * 2304, 3072, 768 * 3072] * 37)):
        row = f"GPU norm of a list: {name}"
        if report.wants(row):
            arrays = [torch.randn(size, device="cuda") for size in sizes]
            require(norm_of(arrays).item() == gf.norm(torch.cat(arrays).cpu()).item(), row)
            peer_time = timed(partial(torch.nn.utils.get_total_norm, arrays))
            report.add(row, timed(partial(norm_of, arrays)), "get_total_norm", peer_time, 2, 4 * sum(sizes))


def run(report: Report) -> None:
    x = torch.randn(2**30, device="cuda")
    bytes_per_us = x.nbytes / timed(x.sum)
    del x
    report.note(f"{torch.cuda.get_device_name()}: torch.sum reads {bytes_per_us / 1e3:.0f} GB/s")
    report.note(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, JAX {jax.__version__}")
    run_table(report, bytes_per_us)
    run_keys(report)
    run_lists(report)

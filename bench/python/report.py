"""The rows of gridfold-bench, from Python."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]


class Report:
    def __init__(self, as_json: bool, pattern: str) -> None:
        self.as_json = as_json
        self.pattern = re.compile(pattern)

    def wants(self, name: str) -> bool:
        return self.pattern.search(name) is not None

    def add(self, name: str, time_us: float, peer: str, peer_us: float, target: float | None, size: int) -> None:
        ratio = peer_us / time_us
        if self.as_json:
            row = {"group": "python", "name": name, "time_us": time_us, "peer": peer, "peer_us": peer_us}
            line = json.dumps(row | {"ratio": ratio, "target": target, "bytes": size, "scratch_bytes": 0})
        else:
            verdict = "" if target is None else f"  target {target:.2f}{'  MISSED' if ratio < target else ''}"
            line = f"python   {name:<56}{time_us:>11.2f} us  {peer:<22}{peer_us:>11.2f} us  ratio {ratio:5.2f}{verdict}"
        print(line, flush=True)

    def note(self, text: str) -> None:
        print(text, file=sys.stderr if self.as_json else sys.stdout, flush=True)


def require(right: Any, name: str) -> None:
    """A time means nothing if the answer was wrong."""
    if not right:
        raise RuntimeError(f"wrong result: {name}")


def microseconds(call: Call, wait: Callable[[Any], Any] = id, rounds: int = 7) -> float:
    """For one of many calls back to back: the median of batches of about 10 ms. `wait` takes a batch's last result."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        wait(result)
        return (time.perf_counter() - start) / calls * 1e6

    batch(1)
    once = batch(2) if batch(1) < 1e5 else 1e5
    calls = max(1, min(2000, round(1e4 / once)))
    return statistics.median(batch(calls) for _ in range(rounds if once < 2e4 else 3))

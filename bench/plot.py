"""Plots bandwidth against size: gridfold-bench --json --filter 'by size' | python3 bench/plot.py OUT.svg"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable

from matplotlib import rcParams
from matplotlib.figure import Figure

Curves = dict[str, dict[float, float]]


def read_curves(lines: Iterable[str]) -> Curves:
    """GB/s by bytes, for each of gridfold's operations and each peer."""
    curves: Curves = defaultdict(dict)
    for row in map(json.loads, lines):
        if not row["name"].endswith("by size"):
            continue
        operation = row["name"].split(",")[0].split()[-1]
        for label, time in ((f"gridfold {operation}", row["time_us"]), (f"{row['peer']} sum", row["peer_us"])):
            curves[label][row["bytes"]] = row["bytes"] / time / 1e3
    return curves


def draw(curves: Curves, path: str) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gridfold"})
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, points in curves.items():
        style = "o-" if label.startswith("gridfold") else "x--"
        axes.plot(list(points), list(points.values()), style, label=label, markersize=4)
    axes.set_xscale("log", base=2)
    axes.set_xticks(
        [2**12, 2**16, 2**20, 2**24, 2**28, 2**32], ["4 KiB", "64 KiB", "1 MiB", "16 MiB", "256 MiB", "4 GiB"]
    )
    axes.set(xlabel="float32 input, replayed from a graph", ylabel="GB/s")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(read_curves(sys.stdin), sys.argv[1])

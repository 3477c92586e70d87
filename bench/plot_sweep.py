"""Plots a sweep: gridfold-bench --json --filter '^sweep GPU' | python3 bench/plot_sweep.py OUT.svg"""

import json
import sys
from collections.abc import Iterable

from matplotlib import rcParams
from matplotlib.figure import Figure

# The words in a row's name that tell each grouping; a row is of the first that it has.
GROUPINGS = {"segments or sorted keys": (" segments", " sorted keys"), "lists": (" arrays",), "axes": (" over ",)}
SIZES = {"3 launches": "Under 1 MiB", "floor": "From 64 MiB", "read and add": "From 64 MiB"}


def draw(lines: Iterable[str], path: str) -> None:
    rows = [row for row in map(json.loads, lines) if row["target"] is not None]
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gridfold"})
    figure = Figure(figsize=(9, 4), layout="constrained")
    peers = sorted({row["peer"] for row in rows})
    for axes, peer in zip(figure.subplots(1, len(peers), squeeze=False)[0], peers, strict=True):
        left = [row for row in rows if row["peer"] == peer]
        axes.axhline(left[0]["target"], color="grey", linestyle="--", label="target")
        for label, words in (GROUPINGS | {"whole arrays": ("",)}).items():
            mine = [row for row in left if any(word in row["name"] for word in words)]
            left = [row for row in left if row not in mine]
            axes.plot([row["bytes"] for row in mine], [row["ratio"] for row in mine], ".", label=label)
        axes.set_xscale("log", base=2)
        axes.set(title=f"{SIZES[peer]}: {peer} / time", xlabel="bytes", ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(sys.stdin, sys.argv[1])

"""The benchmark of the Python package and of the command line."""

import argparse
import importlib
import os
import shutil
from pathlib import Path

from report import Report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print a JSON object for each row")
    parser.add_argument("--filter", default="", help="a regular expression that a row's name must match")
    parser.add_argument("--parts", nargs="+", choices=["command", "cpu", "gpu"], default=["command", "cpu", "gpu"])
    parser.add_argument("--command", type=Path, default=shutil.which("gridfold"), help="the gridfold command")
    parser.add_argument("--checkpoint", type=Path, help="a .safetensors file of float32; by default, a generated one")
    parser.add_argument("--seed", type=int, help="in place of the named rows, a sweep of cases drawn from this")
    arguments = parser.parse_args()
    report = Report(arguments.json, arguments.filter)

    if "command" in arguments.parts and arguments.seed is None and report.wants("gridfold describe"):
        report.add(*importlib.import_module("command").time_describe(arguments.command, arguments.checkpoint))
    # Each is read when its library is imported.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if "cpu" in arguments.parts:
        os.environ["OMP_NUM_THREADS"] = "1"
    for part, device in (("cpu", "cpu"), ("gpu", "cuda")):
        if part not in arguments.parts:
            continue
        if part == "gpu" and not importlib.import_module("torch").cuda.is_available():
            report.note("There is no GPU, so its rows are left out.")
        elif arguments.seed is None:
            importlib.import_module(f"on_{part}").run(report)
        else:
            importlib.import_module("sweep").run(report, device, arguments.seed)


if __name__ == "__main__":
    main()

"""Tests of built programs and of the Python package. GRIDFOLD_BUILD names the build folder."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def build(root):
    return Path(os.environ.get("GRIDFOLD_BUILD", root / "build")).resolve()


@pytest.fixture(scope="session")
def run(build):
    def run_program(name, *arguments):
        command = [build / "bin" / name, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, check=False)

    return run_program


@pytest.fixture(scope="session")
def has_gpu(run):
    return "GPU 0:" in run("gridfold", "info").stdout


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        (pytest.fail if os.environ.get("GRIDFOLD_REQUIRE_GPU") == "1" else pytest.skip)("no GPU")


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param

"""Every tensor of the published checkpoints in the folder that GRIDFOLD_CHECKPOINTS names."""

import json
import os
from pathlib import Path

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
import pytest
from exact_rows import exact_row
from safetensors import safe_open


@pytest.fixture(scope="module")
def folder():
    if not os.environ.get("GRIDFOLD_CHECKPOINTS"):
        pytest.skip("GRIDFOLD_CHECKPOINTS names no folder of checkpoints")
    return Path(os.environ["GRIDFOLD_CHECKPOINTS"])


@pytest.fixture(scope="module")
def expected(folder):
    rows = {}
    for path in folder.rglob("*.safetensors"):
        with safe_open(path, "numpy") as file:
            for name in file.offset_keys():
                rows[str(path), name] = {"file": str(path), "name": name, **exact_row(file.get_tensor(name))}
    assert rows
    return rows


def test_every_row_is_exact(run, device, folder, expected):
    result = run("gridfold", "describe", "--json", "--fail-on-nonfinite", "--device", device, folder)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)
    assert len(rows) == len(expected)
    assert {(row["file"], row["name"]): row for row in rows} == expected

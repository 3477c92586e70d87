"""Accumulators over real engines, all on this machine: Open MPI, torch.distributed and Dask."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exact_oracle import expected, groups_by_axes

import gridfold as gf

PROGRAM = Path(__file__).with_name("rank_program.py")


def output_of(*command):
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, env=os.environ | loopback, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def mpirun(ranks, *command):
    return output_of(
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "btl",
        "self,vader",
        "--mca",
        "oob_tcp_if_include",
        "lo",
        "-n",
        ranks,
        *command,
    )


def torchrun(ranks, *command):
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return output_of(sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={ranks}", *command)


def exactly(name, x, y=None):
    return expected(name, x, groups_by_axes(x.shape, None), y)[0]


@pytest.mark.parametrize("ranks", [2, 5])
def test_mpi_from_cpp(build, device, ranks):
    output = mpirun(ranks, build / "bin/gridfold-test-mpi", "--gtest_color=no", f"--gtest_filter=mpi.*:*/{device}")
    assert output.count("[  PASSED  ] 2 tests") == ranks


def test_mpi4py(torch_device):
    assert mpirun(3, sys.executable, "-m", "mpi4py", PROGRAM, "mpi", torch_device).split() == ["done"] * 3


def test_gloo(torch_device):
    assert torchrun(3, PROGRAM, "gloo", torch_device).split() == ["done"] * 3


@pytest.mark.usefixtures("gpu")
def test_nccl_on_one_gpu():
    assert "done" in torchrun(1, PROGRAM, "nccl", "cuda").split()


def test_the_mpi_example_has_the_exact_bits_on_any_number_of_ranks(build):
    size = 100_003
    values = np.array([math.ldexp(i * i % 1999 - 999, i % 41 - 20) / 7 for i in range(2 * size)])
    outputs = [mpirun(ranks, build / "bin/mpi_statistics").splitlines() for ranks in (1, 2, 3, 8)]
    dots, variances, plain = (
        {float.fromhex(line.split()[-1]) for line in lines} for lines in zip(*outputs, strict=True)
    )
    assert (dots, variances) == ({exactly("dot", values[:size], values[size:])}, {exactly("var", values[:size])})
    assert len(plain) > 1


def test_the_sharded_gradient_norm_is_the_same_for_any_sharding(root, device):
    runs = [(1, "gloo"), (3, "gloo")] if device == "cpu" else [(1, "nccl")]
    outputs = {torchrun(ranks, root / "examples/sharded_gradient_norm.py", backend) for ranks, backend in runs}
    (output,) = outputs
    norm, clipped = (float.fromhex(line.split()[-1]) for line in output.splitlines()[-2:])
    gradients = [(np.arange(size) ** 2 % 1999 - 999).astype("f4") / np.float32(7) for size in (768 * 3072, 768, 2)]
    assert norm == gf.norm(gf.together(gradients))
    assert clipped == pytest.approx(1, abs=1e-6)


def test_dask_over_a_mapped_file(root, tmp_path):
    x = np.random.default_rng(0).lognormal(0, 9, (5003, 7))
    np.save(tmp_path / "x.npy", x)
    lines = output_of(sys.executable, root / "examples/dask_describe.py", tmp_path / "x.npy", 170).splitlines()
    assert {field: float(value) for field, value in map(str.split, lines)} == gf.describe(x)._asdict()

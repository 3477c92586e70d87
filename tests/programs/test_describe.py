"""gridfold describe, on files that NumPy wrote, against exact fractions."""

import io
import itertools
import json
import math
import os
import struct
import subprocess
from fractions import Fraction

import numpy as np
import pytest

TYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


def npy_bytes(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version=version)
    return out.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


@pytest.fixture
def describe(run, tmp_path):
    def describe_all(contents, *options, status=0):
        paths = [tmp_path / f"{i}.npy" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else npy_bytes(content))
        result = run("gridfold", "describe", "--json", *options, *paths)
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout)

    return describe_all


def assert_nearest(got, exact, dtype, power=1):
    """`got` is the `dtype` nearest to the power-th root of `exact`."""
    below, above = (Fraction(float(np.nextafter(dtype(got), dtype(side)))) for side in (-math.inf, math.inf))
    assert float(dtype(got)) == got
    low, high = (below + Fraction(got)) / 2, (above + Fraction(got)) / 2
    assert low * abs(low) ** (power - 1) <= exact <= high**power


def test_every_type_order_and_version(describe, device):
    random = np.random.default_rng(1)
    arrays, files = [], []
    shapes = itertools.cycle([(7,), (5, 3), (4, 1, 6), (2, 3, 4, 5), (300, 41)])
    for code, order, layout, version in itertools.product(TYPES, "<>", "CF", (1, 2, 3)):
        shape = next(shapes)
        values = random.integers(0, 9, shape)  # Few distinct values, so that ties test the order of indices.
        scaled = (values - 4) * 0.37 if code[0] == "f" else values - 4 if code[0] == "i" else values
        arrays.append(np.asarray(scaled, dtype=order + code, order=layout))
        files.append(npy_bytes(arrays[-1], (version, 0)))

    for array, row in zip(arrays, describe(files, "--device", device, "--correction", 1), strict=True):
        values = [Fraction(value) for value in array.ravel().tolist()]
        mean = sum(values) / len(values)
        variance = (sum(value * value for value in values) - mean * mean * len(values)) / (len(values) - 1)
        real = np.float32 if array.dtype.kind == "f" and array.itemsize < 8 else np.float64
        assert (row["dtype"], row["shape"], row["count"]) == (array.dtype.name, list(array.shape), array.size)
        assert (row["min"], row["max"]) == (array.min(), array.max())
        assert (row["argmin"], row["argmax"]) == (array.argmin(), array.argmax())
        assert_nearest(row["sum"], sum(values), real)
        assert_nearest(row["mean"], mean, real)
        assert_nearest(row["var"], variance, real)
        assert_nearest(row["std"], variance, real, power=2)


@pytest.mark.usefixtures("gpu")
def test_the_gpu_prints_the_same_bits_as_the_cpu(describe):
    arrays = [np.random.default_rng(2).lognormal(0, 8, 3_000_001).astype(code) for code in ("f4", "f8")]
    assert describe(arrays, "--device", "gpu") == describe(arrays, "--device", "cpu")


def test_ties_in_fortran_arrays_that_are_read_in_pieces(describe, device):
    random = np.random.default_rng(3)
    shapes = [(2, 400_000), (400_000, 2), (90, 80, 110)]
    arrays = [np.asfortranarray(random.integers(0, 50_000, shape).astype(">i4")) for shape in shapes]
    for array, row in zip(arrays, describe(arrays, "--device", device), strict=True):
        assert (row["sum"], row["argmin"], row["argmax"]) == (array.sum(), array.argmin(), array.argmax())


def test_scalars_and_empty_arrays(describe, device):
    scalar, empty, no_integers = describe(
        [np.array(2.5), np.zeros((2, 0, 3), "f4"), np.zeros(0, "i1")], "--device", device
    )
    assert (scalar["shape"], scalar["sum"], scalar["var"], scalar["argmax"]) == ([], 2.5, 0, 0)
    assert (empty["count"], empty["sum"], empty["mean"], empty["min"], empty["argmin"]) == (0, 0, "nan", "nan", -1)
    assert (no_integers["min"], no_integers["max"]) == (127, -128)


def test_nans_and_infinities(describe):
    array = np.asfortranarray([[4, np.nan, 1], [-np.nan, -np.inf, 8]])
    (row,) = describe([array], "--fail-on-nonfinite", status=1)
    assert [row[key] for key in ("count", "nans", "infs", "sum", "max", "argmax")] == [6, 2, 1, "nan", "nan", 1]
    (row,) = describe([array], "--nan", "skip")
    assert [row[key] for key in ("count", "nans", "sum", "max", "argmax", "argmin")] == [4, 2, "-inf", 8, 5, 4]


def test_headers_as_other_writers_make_them(describe):
    data = np.array([1.25, -3, 1024.5], ">f4").tobytes()
    headers = ['{"shape":(3L,),"fortran_order":False,"descr":">f4"}' + " " * padding + "\n" for padding in range(8)]
    assert [row["sum"] for row in describe([with_header(header, data) for header in headers])] == [1022.75] * 8


def test_an_overflowing_sum_is_an_error_that_keeps_the_other_fields(describe):
    (row,) = describe([np.full(4, 2**62)], status=2)
    assert (row["sum"], row["mean"], row["max"]) == (None, 2.0**62, 2**62)


GOOD = npy_bytes(np.arange(10.0))
PLAIN = "{'descr': '<f8', 'fortran_order': False, 'shape': "


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"1,2,3\n", "not a .npy file"),
        (b"PK\x03\x04", "zip archive"),
        (GOOD[:4], "cut short: the signature"),
        (GOOD[:50], "cut short: the header"),
        (GOOD[:-1], "cut short: the data needs 80 bytes, and 79"),
        (GOOD + b"x", "1 more bytes"),
        (GOOD + GOOD, "several arrays"),
        (GOOD[:6] + b"\x04" + GOOD[7:], "version 4.0"),
        (npy_bytes(np.zeros(2, "c8")), "complex numbers"),
        (npy_bytes(np.array(["a"])), "text"),
        (npy_bytes(np.array([None])), "Python objects"),
        (npy_bytes(np.zeros(2, "i4,f8")), "records"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "limit is 100 MB"),
        (with_header(PLAIN + "(-1,)}"), "malformed"),
        (with_header(PLAIN + "(4294967296, 4294967296)}"), "more values than any file"),
        (with_header(PLAIN + "(" + "1," * 65 + ")}"), "more than 64 dimensions"),
        (with_header("{'descr': '<f8', 'shape': ()}"), "lacks one of"),
        (with_header("{'\x1b[2J': 1}"), "unknown key, '\\x1b[2J'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause_and_the_others_are_described(run, tmp_path, content, cause):
    (tmp_path / "bad.npy").write_bytes(content)
    (tmp_path / "good.npy").write_bytes(GOOD)
    result = run("gridfold", "describe", "--json", tmp_path)
    assert result.returncode == 2
    assert "bad.npy" in result.stderr
    assert cause in result.stderr
    assert [(row["name"], row["sum"]) for row in json.loads(result.stdout)] == [("good", 45)]


def test_paths_that_are_no_files(run, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("missing.npy", "No such file"), ("pipe", "not a regular file"), ("", "no .npy files")]:
        result = run("gridfold", "describe", tmp_path / name)
        assert (result.returncode, result.stdout) == (2, "")
        assert str(tmp_path / name) in result.stderr
        assert cause in result.stderr


def test_bad_options(run, tmp_path, has_gpu):
    np.save(tmp_path / "x.npy", np.ones(1))
    for option in [("--nan", "zero"), ("--correction", "0.1"), ("--device", "tpu" if has_gpu else "gpu")]:
        result = run("gridfold", "describe", *option, tmp_path)
        assert (result.returncode, result.stdout) == (2, "")
        assert option[0].strip("-") in result.stderr


def test_the_table_has_a_row_for_each_array_and_escapes_names(run, tmp_path):
    np.save(tmp_path / "a\x1b\x9b\n.npy", np.float32([[0.1, 0.2], [0.3, 0.4]]))
    heading, line = run("gridfold", "describe", tmp_path).stdout.splitlines()
    assert heading.split()[:4] == ["file", "dtype", "shape", "count"]
    assert line.split()[0].endswith("a\\x1b\\u009b\\x0a.npy")
    assert line.split()[-4:] == ["0.1", "0.4", "0", "3"]
    assert len(heading) == len(line)


def test_a_folder_that_cannot_be_read_loses_no_other(build, tmp_path):
    (tmp_path / "locked").mkdir(mode=0)
    np.save(tmp_path / "open.npy", np.ones(3))
    as_a_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*as_a_user, build / "bin" / "gridfold", "describe", "--json", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    (tmp_path / "locked").rmdir()
    assert (result.returncode, [row["sum"] for row in json.loads(result.stdout)]) == (2, [3])
    assert "locked" in result.stderr
    assert "Permission denied" in result.stderr


def test_the_table_names_a_folder_once(run, tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.ones(1))
    _, title, *lines = run("gridfold", "describe", tmp_path).stdout.splitlines()
    assert (title, [line.split()[0] for line in lines]) == (f"{tmp_path}/", ["a.npy", "b.npy"])


def test_info(run):
    lines = run("gridfold", "info").stdout.splitlines()
    assert [line.split()[0].rstrip(":") for line in lines[:3]] == ["gridfold", "CPU", "GPU"]

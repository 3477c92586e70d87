"""gridfold describe, on .safetensors files and sharded checkpoints, sound and unsound."""

import io
import json
import os
import pickle
import pty
import struct
import subprocess
import sys
import zipfile

import ml_dtypes
import numpy as np
import pytest
from exact_rows import exact_row
from safetensors.numpy import save, save_file

FLOAT8 = {
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}
FIELDS = ["count", "nans", "infs", "sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
GOOD = save({"w": np.arange(10, dtype="f4")})


def with_header(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="F32", shape=(1,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def packed(tensors):
    """From a name to its type's code, shape and bytes."""
    header, end = {}, 0
    for name, (code, shape, data) in tensors.items():
        header[name] = entry(code, shape, (end, end + len(data)))
        end += len(data)
    return with_header(header, b"".join(data for _, _, data in tensors.values()))


def write_sparse(path, head, data_bytes, values):
    """Zeros, but for the bytes in `values`, by their offset in the data."""
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + data_bytes)
        for offset, value in values.items():
            file.seek(len(head) + offset)
            file.write(value)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def describe(run, model):
    def describe_by_name(content, *options):
        model.write_bytes(content)
        result = run("gridfold", "describe", "--json", *options, model)
        assert (result.returncode, result.stderr) == (0, "")
        rows = json.loads(result.stdout)
        assert {row.pop("file") for row in rows} <= {str(model)}
        return {row.pop("name"): row for row in rows}

    return describe_by_name


def test_floats_large_and_small(describe, device):
    random = np.random.default_rng(1)
    types = {"F16": np.float16, "BF16": ml_dtypes.bfloat16, "F32": np.float32, **FLOAT8}
    arrays = {"odd": ("F8_E5M2", np.ones(1, FLOAT8["F8_E5M2"]))}
    arrays["largest"] = ("F32", random.normal(0, 1, 9_000_001).astype("f4"))
    for code, dtype in types.items():
        for shape in [(), (3, 5), (701, 1001)]:
            values = random.normal(1, 8, shape)
            arrays[f"{code}{shape}"] = (code, np.asarray(abs(values) if code == "F8_E8M0" else values).astype(dtype))
    content = packed({name: (code, array.shape, array.tobytes()) for name, (code, array) in arrays.items()})
    rows = describe(content, "--device", device)
    assert list(rows) == list(arrays)
    assert rows == {name: exact_row(array) for name, (_, array) in arrays.items()}


def test_other_types_as_the_library_writes_them(describe, device):
    codes = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f8"]
    arrays = {code: np.array([[3, 0], [100, 1 if code[0] == "u" else -7]]).astype(code) for code in codes}
    rows = describe(save(arrays, metadata={"format": "pt", "dtype": "F32"}), "--device", device)
    assert rows.keys() == arrays.keys()
    for code, x in arrays.items():
        wanted = {"dtype": x.dtype.name, "shape": [2, 2], "sum": x.sum(), "var": x.var(), "min": x.min()}
        assert {key: rows[code][key] for key in wanted} == wanted


@pytest.mark.parametrize("code", FLOAT8)
def test_every_byte_of_an_8_bit_float(describe, device, code):
    rows = describe(packed({str(byte): (code, [1], bytes([byte])) for byte in range(256)}), "--device", device)
    values = np.arange(256, dtype="u1").view(FLOAT8[code]).astype("f8").tolist()
    for row, value in zip(rows.values(), values, strict=True):
        assert [float(row[key]).hex() for key in ("sum", "min", "max")] == [value.hex()] * 3
        assert (row["nans"], row["infs"]) == (np.isnan(value), np.isinf(value))


def test_data_at_any_alignment(describe, device):
    header = json.dumps({"x": entry(shape=[3], offsets=[0, 12])}).encode()
    for padding in range(8):
        content = with_header(header + b" " * padding, np.float32([1.5, -4, 10.25]).tobytes())
        assert describe(content, "--device", device)["x"]["sum"] == 7.75


@pytest.mark.parametrize("length", [b"PK", b"\x80\x02"])
def test_a_length_that_looks_like_another_format(describe, length):
    header = json.dumps({"x": entry()}).encode().ljust(int.from_bytes(length, "little"))
    assert describe(with_header(header, bytes(4)))["x"]["count"] == 1


def test_empty_tensors_and_unusual_headers(describe, device):
    header = {
        "last": entry("U8", [2], [1, 3]) | {"note": {"shape": [[-1]]}},
        "none": entry("F32", [2**62, 0, 2**62], [1, 1]),
        "__metadata__": None,
        "": entry("U8", [], [0, 1]),
    }
    rows = describe(with_header(header, bytes([5, 1, 2])), "--device", device)
    assert [(name, row["count"], row["sum"]) for name, row in rows.items()] == [
        ("", 1, 5),
        ("none", 0, 0),
        ("last", 2, 3),
    ]
    assert describe(with_header({})) == {}


def test_a_file_is_known_by_its_content_if_not_by_its_name(run, tmp_path):
    (tmp_path / "blob").write_bytes(GOOD)
    np.save(tmp_path / "x.npy", np.ones(3))
    (tmp_path / "notes").write_text("Nothing_to_see")
    paths = [tmp_path / "blob", (tmp_path / "x.npy").rename(tmp_path / "x.dat"), tmp_path / "notes"]
    result = run("gridfold", "describe", "--json", *paths)
    assert [row["sum"] for row in json.loads(result.stdout)] == [45, 3]
    assert "notes: it is not a .npy file or a .safetensors file" in result.stderr


def test_many_tensors(describe):
    rows = describe(packed({f"t{i}": ("I32", [1], struct.pack("<i", i)) for i in range(100_000)}))
    assert [row["sum"] for row in rows.values()] == list(range(100_000))


@pytest.mark.parametrize(
    ("code", "size", "name"),
    [
        ("C64", 32, "complex64"),
        ("F4", 2, "float4_e2m1fn"),
        ("F6_E2M3", 3, "float6_e2m3fn"),
        ("F6_E3M2", 3, "float6_e3m2fn"),
        ("F128", 5, "F128"),
    ],
)
def test_a_type_that_cannot_be_checked(run, describe, model, code, size, name):
    rows = describe(packed({"odd": (code, [4], bytes(size)), "plain": ("U8", [1], b"\x07")}))
    assert rows["odd"] == {"dtype": name, "shape": [4], "unchecked": True} | dict.fromkeys(FIELDS)
    assert rows["plain"]["sum"] == 7
    result = run("gridfold", "describe", "--fail-on-nonfinite", model)
    assert result.returncode == 1
    assert f"tensor 'odd' has type {name}, which cannot be checked" in result.stderr
    assert result.stdout.splitlines()[2].split() == ["?", "odd", name, "(4)", "unchecked"]


def zipped():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("data.pkl", "")
    return out.getvalue()


ONE = json.dumps(entry()).encode()
LIES = [
    (b"", "it is empty"),
    (GOOD[:5], "cut short: the header's length"),
    (GOOD[:20], "cut short: the header needs"),
    (GOOD[:-3], "'w' ends 3 bytes past the end"),
    (GOOD + b"xy", "2 more bytes"),
    (struct.pack("<Q", 100_000_001) + b"{}", "limit is 100 MB"),
    (struct.pack("<Q", 2**64 - 1) + b"{}", "claims 18446744073709551615 bytes"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS pointer"),
    (zipped(), "zip archive"),
    (pickle.dumps({"w": [1.0]}, 2), "pickle"),
    (pickle.dumps({"w": [1.0]}, 5), "pickle"),
    (with_header(b""), "not JSON"),
    (with_header(b'{"a":'), "not JSON"),
    (with_header(b'{"\xff":{}}'), "not JSON"),
    (with_header(b"{}{}"), "not JSON"),
    (with_header(b"{}\0{}"), "zero byte"),
    (with_header([]), "not a JSON object"),
    (with_header(b'{"a":{"b":' + b"[" * 100_000), "nested more than 16"),
    (with_header({"a": 1}), "'a' is not a JSON object"),
    (with_header({"\x1b[2J": {}}), "'\\x1b[2J' lacks one of"),
    (with_header({"__metadata__": entry()}, bytes(4)), "__metadata__ is not an object of strings"),
    (with_header(b'{"a":%b,"\\u0061":%b}' % (ONE, ONE), bytes(4)), "'a' is in the header twice"),
    (with_header(b'{"a":{"dtype":"U8",%b}' % ONE[1:], bytes(4)), "repeats dtype"),
    (with_header(b'{"a":{"shape":[],%b}' % ONE[1:], bytes(4)), "repeats shape"),
    (with_header({"a": entry(dtype=["F32"])}), "dtype that is not a string"),
    *[(with_header({"a": entry(shape=bad)}), "whole numbers") for bad in (1, [-1], [1.0], [2**63], [[1]], {"x": 1})],
    (with_header({"a": entry(shape=[1] * 65)}, bytes(4)), "more than 64 numbers in shape"),
    (with_header({"a": entry(shape=[2])}, bytes(4)), "has 4 bytes, but needs 8"),
    (with_header({"a": entry("C64")}, bytes(4)), "has 4 bytes, but needs 8"),
    (with_header({"a": entry("F4", [3], [0, 1])}, bytes(1)), "whole number of bytes"),
    (with_header({"a": entry(shape=[2**32, 2**32], offsets=[0, 0])}), "more values than any file"),
    (with_header({"a": entry(offsets=[4, 0])}, bytes(4)), "not a beginning and an end"),
    (with_header({"a": entry(offsets=[4])}, bytes(4)), "not a beginning and an end"),
    (with_header({"a": entry(offsets=[0, 4, 8])}, bytes(4)), "more than 2 numbers"),
    (with_header({"a": entry(offsets=[2**63 - 5, 2**63 - 1])}, bytes(4)), "past the end"),
    (with_header({"a": entry(), "b": entry(offsets=[2, 6])}, bytes(6)), "'b' overlaps 'a'"),
    (with_header({"a": entry(), "b": entry("NEW")}, bytes(4)), "'b' overlaps 'a'"),
    (with_header({"a": entry(), "b": entry(offsets=[7, 11])}, bytes(11)), "'b' follows a hole of 3 bytes"),
]


@pytest.mark.parametrize(("content", "cause"), LIES, ids=[cause for _, cause in LIES])
def test_a_lying_file_is_refused_and_the_others_are_described(run, tmp_path, content, cause):
    (tmp_path / "bad.safetensors").write_bytes(content)
    (tmp_path / "good.safetensors").write_bytes(GOOD)
    result = run("gridfold", "describe", "--json", tmp_path)
    assert result.returncode == 2
    (message,) = result.stderr.splitlines()
    assert cause in message.split("bad.safetensors: ")[1]
    assert [row["sum"] for row in json.loads(result.stdout)] == [45]


@pytest.fixture
def sharded(tmp_path):
    """As the Hugging Face cache lays it out. The index is returned."""
    snapshot = tmp_path / "snapshots" / "main"
    for folder in (snapshot, tmp_path / "blobs", tmp_path / ".no_exist" / "main"):
        folder.mkdir(parents=True)
    (tmp_path / ".no_exist" / "main" / "model.safetensors").touch()
    for shard, names in {"1": "ab", "2": "c"}.items():
        save_file({name: np.ones(2, "f4") for name in names}, tmp_path / "blobs" / shard)
        (snapshot / f"{shard}.safetensors").symlink_to(f"../../blobs/{shard}")
    index = snapshot / "model.safetensors.index.json"
    weights = {"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"}
    index.write_text(json.dumps({"metadata": {"total_size": 24}, "weight_map": weights}))
    return index


def names_in(result):
    return "".join(row["name"] for row in json.loads(result.stdout))


def test_each_shard_is_described_once(run, tmp_path, sharded):
    for paths in [[tmp_path], [sharded], [sharded.parent / "../main/1.safetensors", sharded, tmp_path]]:
        result = run("gridfold", "describe", "--json", *paths)
        assert (result.returncode, result.stderr, names_in(result)) == (0, "", "abc")


@pytest.mark.parametrize("index_name", ["model.safetensors.index.json", "model.safetensors.index.fp16.json"])
def test_a_missing_shard_is_an_error(run, tmp_path, sharded, index_name):
    (sharded.parent / "1.safetensors").unlink()
    for path in (sharded.rename(sharded.with_name(index_name)), tmp_path):
        result = run("gridfold", "describe", "--json", path)
        assert (result.returncode, names_in(result)) == (2, "c")
        assert "shards that are missing: '1.safetensors'" in result.stderr


def test_a_missing_tensor_is_an_error(run, tmp_path, sharded):
    save_file({"a": np.ones(2, "f4")}, tmp_path / "blobs" / "1")
    for path in (sharded, tmp_path):
        result = run("gridfold", "describe", "--json", path)
        assert (result.returncode, names_in(result)) == (2, "ac")
        assert result.stderr.endswith("1.safetensors: it lacks tensors that its index lists: 'b'\n")


def test_a_bad_index_is_refused(run, tmp_path, sharded):
    outside = ["../../blobs/1", str(tmp_path / "blobs" / "1"), "..", "", "1.safetensors\0"]
    for text, cause in [
        *[(json.dumps({"weight_map": {"a": shard}}), "its shard") for shard in outside],
        ('{"weight_map": {"a": 1}}', "not an object of file names"),
        ('{"weight_map": ["1.safetensors"]}', "not an object of file names"),
        ('{"weight_map": {}}', "lists no tensors"),
        ('{"weight_map": {"a": "1.safetensors"', "not JSON"),
    ]:
        sharded.write_text(text)
        for path, names in [(sharded, ""), (tmp_path, "abc")]:
            result = run("gridfold", "describe", "--json", path)
            assert (result.returncode, names_in(result)) == (2, names)
            assert cause in result.stderr


def test_the_table_is_aligned_and_marks_rows(run, model):
    values = {"plain": 1, "重み": np.inf, "é\x1b[2J\n\u202e": 2}
    model.write_bytes(packed({name: ("F32", [1], np.float32(x).tobytes()) for name, x in values.items()}))
    result = run("gridfold", "describe", "--fail-on-nonfinite", model)
    assert result.returncode == 1
    assert result.stderr == f"gridfold: {model}: tensor '重み' has a NaN or an infinity\n"
    heading, title, *lines = result.stdout.splitlines()
    assert (heading.split(), title.strip()) == (["name", "dtype", "shape", *FIELDS], str(model))
    assert [line.split("float32")[0].rstrip() for line in lines] == [
        "    plain",
        "!   重み",
        "    é\\x1b[2J\\x0a\\u202e",
    ]
    assert {len(line.replace("重み", "wide")) for line in lines} == {len(heading)}


def start_on_terminal(build, stream, *arguments, **variables):
    """Returns the process, whose other stream is a pipe, and the terminal's far end."""
    far, near = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: near}
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    process = subprocess.Popen([build / "bin" / "gridfold", "describe", *arguments], env=environment, **streams)
    os.close(near)
    return process, far


def read_to_end(terminal):
    shown = b""
    with open(terminal, "rb", buffering=0) as file:
        try:
            while more := file.read(4096):
                shown += more
        except OSError:  # Linux reports the end as EIO.
            pass
    return shown.decode()


@pytest.mark.parametrize(("no_color", "coloured"), [("", [False, False, False, True]), ("1", [False] * 4)])
def test_colour_on_a_terminal(build, model, no_color, coloured):
    save_file({"a": np.float32([1]), "b": np.float32([np.nan])}, model)
    process, terminal = start_on_terminal(build, "stdout", model, NO_COLOR=no_color)
    assert ["\x1b[31m" in line for line in read_to_end(terminal).splitlines()] == coloured
    assert process.communicate()[1] == b""


def test_the_progress_bar_is_drawn_and_erased(build, model):
    save_file({"a": np.ones(500_000, "f4")}, model)
    process, terminal = start_on_terminal(build, "stderr", "--json", model)
    *_, bar, blank, rest = read_to_end(terminal).split("\r")
    assert bar.startswith("[#")
    assert bar.endswith("% of 2.0 MB")
    assert (blank, rest) == (" " * len(bar), "")
    assert json.loads(process.communicate()[0])[0]["sum"] == 500_000


def test_a_file_that_shrinks_is_an_error(build, tmp_path, model):
    write_sparse(model, with_header({"a": entry("U8", [2**38], [0, 2**38])}), 2**38, {})
    (tmp_path / "other.safetensors").write_bytes(GOOD)
    process, terminal = start_on_terminal(build, "stderr", "--json", tmp_path)
    os.read(terminal, 1)  # The bar shows that the values are being read.
    os.truncate(model, 1000)
    assert "model.safetensors: it shrank while it was being read" in read_to_end(terminal)
    assert [row["sum"] for row in json.loads(process.communicate()[0])] == [45]
    assert process.returncode == 2


@pytest.fixture
def describe_in_little_memory(build):
    # A child's peak starts at its parent's size, so a small process stands between pytest and the command.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def describe_and_remove(path):
        command = [sys.executable, "-c", launcher, build / "bin" / "gridfold", "describe", "--json", path]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
        path.unlink()
        rows, peak_kib = result.stdout.rsplit(maxsplit=1)
        assert int(peak_kib) < 512 * 1024
        return json.loads(rows), result.stderr

    return describe_and_remove


def test_a_large_tensor_needs_little_memory(describe_in_little_memory, model):
    size = 2**31 + 5
    write_sparse(model, with_header({"a": entry("F8_E5M2", [size], [0, size])}), size, {7: b"\xc0", size - 1: b"\x44"})
    (row,), _ = describe_in_little_memory(model)
    assert [row[key] for key in ("count", "sum", "argmin", "argmax")] == [size, 2, 7, size - 1]


def test_a_large_swapped_fortran_array_needs_little_memory(describe_in_little_memory, tmp_path):
    rows, columns = 2**14, 2**14 + 1
    header = f"{{'descr': '>f8', 'fortran_order': True, 'shape': ({rows}, {columns})}}".encode().ljust(91)
    values = {(9, 2): 3, (8, columns - 1): 3, (rows - 1, 5): -1}
    stored = {8 * (column * rows + row): struct.pack(">d", x) for (row, column), x in values.items()}
    write_sparse(tmp_path / "x.npy", b"\x93NUMPY\x01\x00\x5b\x00" + header, 8 * rows * columns, stored)
    (row,), _ = describe_in_little_memory(tmp_path / "x.npy")
    assert (row["sum"], row["argmin"], row["argmax"]) == (5, (rows - 1) * columns + 5, 9 * columns - 1)


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (b"{", b"\n", "too long"),
        (b'{"', b"a", "too long"),
        (b'{"a":{"shape":[', b"1,", "more than 64"),
        (b"{", b'"":{"dtype":"","shape":[%b0],"data_offsets":[0,0]},' % (b"0," * 63), "more than 250000 tensors"),
    ],
    ids=["gap", "name", "shape", "tensors"],
)
def test_the_longest_headers_are_refused_in_little_memory(describe_in_little_memory, model, start, filler, cause):
    model.write_bytes(with_header(start + filler * (99_999_000 // len(filler)) + b"?"))
    rows, message = describe_in_little_memory(model)
    assert rows == []
    assert cause in message

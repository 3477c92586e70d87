"""The examples run, and the manual quotes nothing else."""

import math
import re
import statistics

import numpy as np
import pytest


def test_first_sum(run):
    assert run("first_sum").stdout == "3 0.75 0 8.16497e+19\n"


def test_stream_statistics(run):
    assert run("stream_statistics").stdout.splitlines() == ["mean 1, least in row 2", "mean 3, least in row 0"]


@pytest.mark.usefixtures("gpu")
def test_own_operator(run):
    assert run("own_operator").stdout == "3 5\n"


@pytest.fixture
def lines(run, gpu):
    def output_of(*command):
        result = run(*command)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return output_of


def test_nested_sum(lines):
    assert lines("nested_sum") == ["268435493"]
    assert lines("nested_sum", 1) == ["1"]


@pytest.mark.parametrize(("n", "length"), [(20, 7), (1, 1), (5000, 1), (100_003, 33), (3_000_001, 700_001), (5, 9)])
def test_nested_slices(lines, n, length):
    expected = [sum(range(first, min(first + length, n + 1))) for first in range(1, n + 1, length)]
    assert lines("nested_slices", n, length) == list(map(str, expected))


def test_tile_maximum(lines):
    peaks = [max(i * 37 % 1024 for i in range(1024) if i // 64 % 2 == tile) for tile in (0, 1)]
    assert lines("tile_maximum") == [f"tiles {peaks[0] + at} {peaks[1] + at}, all {1023 + at}" for at in (0, -2000)]


@pytest.mark.parametrize(("n", "blocks", "threads"), [(14, 2, 4), (1, 3, 33), (100_003, 0, 256), (100_003, 5, 1000)])
def test_mean_and_deviation(lines, n, blocks, threads):
    mean, deviation = lines("mean_and_deviation", n, blocks, threads)[0].split()
    assert float(mean) == (n + 1) / 2
    assert np.float32(deviation) == np.float32(statistics.pstdev(range(1, n + 1)))


@pytest.mark.parametrize("n", [1, 2, 7, 1024, 1_000_003])
@pytest.mark.parametrize("program", ["halving_sum", "last_block"])
def test_sums_of_one_to_n(lines, program, n):
    assert lines(program, n) == [str(n * (n + 1) // 2)]


def test_conjugate_gradient_solves_the_system_with_the_same_bits_on_every_grid(lines):
    side = 40
    runs = lines("conjugate_gradient", side)
    assert len({line.split(":")[0] for line in runs}) == 5
    assert len({line.split(":")[1] for line in runs}) == 1

    along = 2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1)
    a = np.kron(along, np.eye(side)) + np.kron(np.eye(side), along)
    x = np.linalg.solve(a, np.arange(side**2) ** 2 % 1009 / 1009 - 0.5)
    assert float(re.search(r"middle (\S+),", runs[0])[1]) == pytest.approx(x[side**2 // 2], abs=1e-7)


@pytest.mark.parametrize("width", [1, 33, 4099])
def test_rms_norm_gives_a_row_the_same_bits_in_any_batch_and_block(lines, width):
    runs = lines("rms_norm", width)
    assert len(runs) == 6
    assert len({line.split(":")[1] for line in runs}) == 1

    row = [i * i % 10007 / 7 - 700 for i in range(299 * width, 300 * width)]
    expected = 0.5 * row[0] / math.sqrt(statistics.fmean(value * value for value in row) + 1e-6)
    assert float(re.search(r"first (\S+),", runs[0])[1]) == pytest.approx(expected, rel=1e-5)


def test_batch_norm(lines):
    i = np.arange(5 * 3 * 56 * 56)
    images = (i * i % 251 + i // (56 * 56) % 3 * 1000).reshape(5, 3, 56, 56)
    channels = [images[:, channel].ravel().tolist() for channel in range(3)]
    expected = [[statistics.mean(values), statistics.pvariance(values)] for values in channels]
    assert np.array_equal(np.float32([line.split() for line in lines("batch_norm", 5)]), np.float32(expected))


def test_graph_neighbours(lines):
    nodes = 50_000
    expected = []
    for node in (0, nodes // 4, nodes - 1):
        neighbours = [(node + k * k + 1) % nodes for k in range(nodes // 2 // (node + 1))]
        features = [(other * 16 + 5) ** 2 % 1009 / 8 for other in neighbours] or [0]
        expected.append([statistics.mean(features), max(features)])
    assert np.array_equal(np.float32([line.split() for line in lines("graph_neighbours", nodes)]), np.float32(expected))


def test_gradient_norm(lines):
    squares = sum(layer**2 * 64 / 16 + layer * 9 for layer in range(1, 101))
    assert np.array_equal(np.float32(lines("gradient_norm")[0].split()), np.float32([math.sqrt(squares), 2, 30]))


def test_the_demonstration_shows_a_plain_sum_going_wrong(run, has_gpu):
    result = run("gridfold-demo")
    sums = {line[:39].strip(): float(line.split()[-3]) for line in result.stdout.splitlines() if "GB/s" in line}
    assert result.returncode == 0
    assert sums["plain, in order"] != 0.25
    assert [value for how, value in sums.items() if how.startswith("exact")] == [0.25] * (1 + has_gpu)


def test_every_snippet_in_the_manual_is_from_an_example(root):
    lines = {line.strip() for path in (root / "examples").iterdir() for line in path.read_text().splitlines()}
    pages = "\n".join(path.read_text() for path in [root / "README.md", *(root / "docs").glob("*.md")])
    quoted = [
        line.strip() for block in re.findall(r"```cpp\n(.*?)```", pages, re.DOTALL) for line in block.splitlines()
    ]
    assert quoted
    assert [line for line in quoted if line not in lines] == []

"""The examples run, and the manual quotes nothing else."""

import re

import pytest


def test_first_sum(run):
    assert run("first_sum").stdout == "3 0.75 0 8.16497e+19\n"


@pytest.mark.usefixtures("gpu")
def test_own_operator(run):
    assert run("own_operator").stdout == "3 5\n"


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

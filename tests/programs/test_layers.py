"""Folders depend one way only."""

import re

import pytest

# A header may use its own layer and those before it. "" has the headers that users include.
LAYERS = [{"core"}, {"exact"}, {"statistics"}, {"ops"}, {"plan"}, {"group"}, {"gpu", "cpu"}, {""}, {"ranks"}]


def includes(path):
    return re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE)


def folder_of(name):
    return name.split("/")[1] if name.count("/") > 1 else ""


def sources(folder):
    found = [path for path in folder.rglob("*") if path.suffix in (".hpp", ".cuh", ".cpp", ".cu")]
    assert found
    return found


def test_headers_use_only_earlier_layers(root):
    for path in sources(root / "include"):
        own = folder_of(str(path.relative_to(root / "include")))
        level = next(i for i, layer in enumerate(LAYERS) if own in layer)
        used = {folder_of(name) for name in includes(path) if name.startswith("gridfold/")}
        assert used <= {own}.union(*LAYERS[:level]), path


@pytest.mark.parametrize("part", ["include", "src", "cli", "python/src", "examples"])
def test_a_part_uses_only_its_own_files_and_the_headers(root, part):
    for path in sources(root / part):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            assert ".." not in name, path
            assert any((folder / name).exists() for folder in (root / "include", root / part, path.parent)), path

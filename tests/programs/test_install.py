"""Each way in which another project gets gridfold."""

import shutil
import sys

import pytest
from commands import call, needs_nvcc

CUDA_PROGRAMS = ("own_operator", "nested_sum")
NO_NVCC = "-DCMAKE_CUDA_COMPILER=NOTFOUND"


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    """The main build has the kernels, every instruction set and the optimiser, which take most of the time."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("SKBUILD_CMAKE_DEFINE", "GRIDFOLD_CUDA=OFF")
    monkeypatch.setenv("SKBUILD_CMAKE_BUILD_TYPE", "None")
    monkeypatch.setenv("CXXFLAGS", "-DHWY_COMPILE_ONLY_STATIC")


def as_repository(folder):
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    call(*git, "init", "--initial-branch=main")
    call(*git, "add", ".")
    call(*git, "commit", "--message=Everything")
    return folder.as_uri()


@pytest.fixture(scope="module")
def git_url(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("git") / "gridfold"
    shutil.copytree(root, folder, ignore=shutil.ignore_patterns("build*", ".*"))
    shutil.copy(root / ".gitignore", folder)
    return as_repository(folder)


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", build, "--prefix", folder)
    return folder


def build_consumer(root, folder, programs, *options):
    call("cmake", "-S", root / "tests/consumer", "-B", folder, "-G", "Ninja", *options)
    call("cmake", "--build", folder, "--target", *programs)


def test_the_installed_command_runs(prefix):
    assert call(prefix / "bin/gridfold", "info").startswith("gridfold")


@pytest.mark.parametrize("with_nvcc", [False, pytest.param(True, marks=needs_nvcc)])
def test_find_package(root, prefix, tmp_path, with_nvcc):
    build_consumer(root, tmp_path, ["all"], f"-DCMAKE_PREFIX_PATH={prefix}", *([] if with_nvcc else [NO_NVCC]))
    assert call(tmp_path / "first_sum").startswith("3 ")
    assert [(tmp_path / program).exists() for program in CUDA_PROGRAMS] == [with_nvcc] * 2


def test_fetch_content_with_only_a_cpp_compiler(root, git_url, tmp_path):
    build_consumer(root, tmp_path, ["all"], f"-DGRIDFOLD_URL={git_url}", NO_NVCC)
    assert call(tmp_path / "first_sum").startswith("3 ")


@needs_nvcc
def test_fetch_content_with_nvcc(root, git_url, tmp_path):
    build_consumer(root, tmp_path, CUDA_PROGRAMS, f"-DGRIDFOLD_URL={git_url}")
    assert all((tmp_path / program).exists() for program in CUDA_PROGRAMS)


def test_pip_builds_an_sdists_files_from_a_git_url_and_the_wheel_needs_only_numpy(root, tmp_path):
    call(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, root)
    (sdist,) = tmp_path.glob("*.tar.gz")
    call("tar", "-xf", sdist, "-C", tmp_path)
    url = as_repository(tmp_path / sdist.name.removesuffix(".tar.gz"))
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{url}")
    (wheel,) = tmp_path.glob("*.whl")

    call(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    call(programs / "pip", "install", wheel)
    assert [line.partition("=")[0].split()[0] for line in call(programs / "pip", "freeze").splitlines()] == [
        "gridfold",
        "numpy",
    ]
    assert call(programs / "python", "-c", "import gridfold; print(gridfold.sum([1e20, 3, -1e20]))") == "3.0\n"
    assert "this build has no CUDA support" in call(programs / "gridfold", "info")

    (package,) = (tmp_path / "venv/lib").glob("python*/site-packages/gridfold")
    assert {"py.typed", "_core.pyi"} <= {path.name for path in package.iterdir()}
    for line in call("ldd", package / "lib/libgridfold.so").splitlines():
        assert "libhwy" not in line or str(package) in line

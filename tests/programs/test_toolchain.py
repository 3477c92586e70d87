"""What compilers make of the library."""

import re
import subprocess

import pytest
from commands import call, needs_nvcc


def nvcc_command(root, tmp_path, body, header="gridfold.cuh"):
    source = tmp_path / "kernel.cu"
    source.write_text(f"#include <gridfold/{header}>\nnamespace gf = gridfold;\n{body}")
    return ["nvcc", "-std=c++20", f"-I{root / 'include'}", source]


def nvcc_errors(root, tmp_path, body, *flags, header="gridfold.cuh"):
    command = [*nvcc_command(root, tmp_path, body, header), "-o", tmp_path / "o", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


def test_every_plain_header_compiles_alone(root):
    """Those in ranks need their engines."""
    headers = sorted(path for path in (root / "include").rglob("*.hpp") if path.parent.name != "ranks")
    assert headers
    call("c++", "-std=c++20", "-fsyntax-only", "-xc++-header", f"-I{root / 'include'}", *headers)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("gf::reduce(gf::cpu{}, x, gf::fold(gf::plus{}, 0))", "the identity's type is too narrow"),
        ("gf::reduce<float>(gf::cpu{}, std::vector{1.0}, gf::plus{})", "the identity's type is too narrow"),
        ("gf::reduce(gf::cpu{}, x, gf::dot{})", "dot takes a zip of two arrays"),
        ("gf::reduce(gf::gpu{}, x, gf::plus{})", "needs nvcc and <gridfold/gridfold.cuh>"),
        ("gf::reduce(gf::cpu{}, x.data(), gf::sum{})", "for pointers use gf::range"),
    ],
)
def test_misuse_does_not_compile(root, expression, message):
    source = (
        f"#include <gridfold/gridfold.hpp>\nnamespace gf = gridfold; void f(std::vector<float> x) {{ {expression}; }}"
    )
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{root / 'include'}", "-xc++", "-"]
    errors = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr
    assert message in re.findall(r"error: .*", errors)[0]


@needs_nvcc
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gf::map(x, fabsf), gf::sum{}", "a map must be a functor or lambda"),
        ("x, gf::fold(fmaxf, 0.0F)", "an operator must be a functor or lambda"),
        ("gf::map(x, [] __device__(float v) { return v; }), gf::sum{}", "needs a trailing return type"),
    ],
)
def test_code_that_a_kernel_cannot_call_does_not_compile(root, tmp_path, arguments, message):
    body = f"void f(std::span<float> x) {{ gf::reduce(gf::gpu{{}}, {arguments}); }}"
    assert message in nvcc_errors(root, tmp_path, body, "--extended-lambda", "-c")


@needs_nvcc
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("gf::all_reduce(block, *x, gf::sum{})", "a block or cluster needs a __shared__ gf::block_scratch"),
        ("gf::all_reduce(cg::tiled_partition<64>(block), *x, gf::max{})", "a tile wider than a warp needs"),
        ("gf::all_reduce(cg::tiled_partition<128>(block), *x, gf::max{}, of_64)", "tiles of another size"),
        ("gf::all_reduce(block, *x, gf::max{}, of_64)", "tiles on barrier 0"),
        ("__shared__ gf::tile_scratch<64, 9, 8> too_many", "named barriers run from 0 to 15"),
        ("gf::all_reduce(grid, *x, gf::sum{}, scratch)", "a grid needs a gf::grid_scratch"),
        ("gf::all_reduce(cg::this_grid(), *x, gf::sum{}, scratch)", "a gf::grid as its first parameter"),
        ("gf::all_reduce(block, *x, cuda::maximum<>{}, scratch)", "wrap it in gf::fold"),
        ("gf::all_reduce<int>(block, *x, gf::mean{}, scratch)", "cannot give this type of result"),
        ("gf::all_reduce(block, *x, gf::dot{}, scratch)", "dot takes a cuda::std::pair"),
        ("gf::partial<gf::argmax, float>{}.add(*x)", "need add(value, index)"),
        ("gf::partial<gf::dot, float>{}.add(*x)", "dot needs add(x, y)"),
        ("gf::partial<gf::sum, float>{}.add(*x, *x)", "second argument is an index"),
        ("gf::partial<gf::sum, float>{}.add(0.1)", "cannot hold every such value"),
        ("gf::partial<gf::sum, unsigned>{}.add(-1)", "cannot hold every such value"),
        ("gf::all_reduce(block, *x, gf::sum{}, x)", "only scratch and then a gf::status"),
        ("gf::all_reduce(cg::tiled_partition(block, 8), *x, gf::sum{})", "cg::tiled_partition<N>"),
        ("} void f() { k<<<1, 1>>>({}, nullptr)", "grid::grid()"),
        ("} __global__ void p() {} void f() { gf::launch_cooperative(p, {})", "a gf::grid as its first parameter"),
        ("}\n#include <gridfold/nested.cuh>\nvoid f() {", "nested launches need -rdc=true"),
    ],
)
def test_misuse_inside_a_kernel_gets_a_short_first_message(root, tmp_path, statement, message):
    body = f"""namespace cg = cooperative_groups;
        __global__ void k(gf::grid grid, float* x) {{
          __shared__ gf::block_scratch scratch;
          __shared__ gf::tile_scratch<64, 0> of_64;
          const auto block = cg::this_thread_block();
          {statement};
        }}"""
    first = re.findall(r"error: .*", nvcc_errors(root, tmp_path, body, "-arch=sm_90", "-ptx"))[0]
    assert message in first
    assert len(first) < 200


@needs_nvcc
def test_the_header_for_whole_ranges_needs_no_library_and_refuses_groups(root, tmp_path):
    body = "int main() { gf::reduce(gf::gpu{}, std::span<float>{}, gf::fuse(gf::sum{}, gf::plus{})); }"
    call(*nvcc_command(root, tmp_path, body, "whole.cuh"), "-o", tmp_path / "program")
    body = "void f(std::span<float> x) { gf::reduce(gf::gpu{}, gf::over_axes(gf::view(x, {2, 3}), {1}), gf::sum{}); }"
    errors = nvcc_errors(root, tmp_path, body, "-ptx", header="whole.cuh")
    assert "views and groups need <gridfold/gridfold.cuh>" in re.findall(r"error: .*", errors)[0]


def unsafe_instructions(ptx):
    """Those that flush, approximate or read stale data. Flushing cannot change a test for NaN or infinity,
    and the reciprocal of a double is only a guess, whose remainder is then found exactly."""
    rest = re.sub(r"setp\.(nan|num)\..*|abs\.ftz.*|setp\..*0f7F800000|rcp\.approx\.ftz\.f64", "", ptx)
    return re.findall(r"\S*(?:\.ftz|\.approx|ld\.global\.nc)\S*", rest)


def ptx_of(root, tmp_path, body, *flags):
    call(*nvcc_command(root, tmp_path, body), "-ptx", "-o", tmp_path / "kernel.ptx", *flags)
    return (tmp_path / "kernel.ptx").read_text()


@needs_nvcc
@pytest.mark.parametrize("architecture", ["75", "90", "120"])
def test_kernels_load_wide_and_order_the_ticket_and_ignore_fast_math(root, tmp_path, architecture):
    body = "auto f(std::span<float> x) { return gf::reduce(gf::gpu{}, x, gf::fuse(gf::describe{}, gf::prod{})); }"
    ptx = ptx_of(root, tmp_path, body, f"-arch=sm_{architecture}", "--use_fast_math")
    assert re.search(r"ld\.global\.v4\.[ub]32", ptx)
    assert "atom.acq_rel.gpu.global.inc" in ptx
    assert not unsafe_instructions(ptx)
    assert ("griddepcontrol.wait" in ptx) == (architecture != "75")
    call("ptxas", f"-arch=sm_{architecture}", tmp_path / "kernel.ptx", "-o", tmp_path / "kernel.cubin")


@needs_nvcc
@pytest.mark.parametrize("architecture", ["75", "120"])
def test_grouped_kernels_load_wide_and_order_their_pieces_and_ignore_fast_math(root, tmp_path, architecture):
    body = """auto f(std::span<float> x, std::span<int> offsets) {
      gf::reduce(gf::gpu{}, gf::over_axes(gf::view(x, {2, 3}), {1}), gf::fuse(gf::stddev{}, gf::argmax{}));
      gf::reduce(gf::gpu{}, gf::over_segments(x, offsets), gf::mean{});
    }"""
    ptx = ptx_of(root, tmp_path, body, f"-arch=sm_{architecture}", "--use_fast_math")
    assert re.search(r"ld\.(global\.)?v4\.[ub]32", ptx)
    assert "atom.acq_rel.gpu.global.add" in ptx
    # A redo's pieces count themselves between two fences.
    ordering = " ".join(re.findall(r"membar\.gl|atom\.(?:global\.)?inc", ptx)).replace("global.", "")
    assert 0 < ordering.count("atom.inc") == ordering.count("membar.gl atom.inc membar.gl")
    assert not unsafe_instructions(ptx)
    call("ptxas", f"-arch=sm_{architecture}", tmp_path / "kernel.ptx", "-o", tmp_path / "kernel.cubin")


@needs_nvcc
def test_narrow_types_use_packed_arithmetic(root, tmp_path):
    body = "auto f(std::span<signed char> x) { return gf::reduce(gf::gpu{}, x, gf::describe{}); }"
    ptx = ptx_of(root, tmp_path, body, "-arch=sm_90")
    assert "dp4a" in ptx
    assert "max.u16x2" in ptx


COLLECTIVES = """
namespace cg = cooperative_groups;
__global__ void k(gf::grid grid, float* x, double* wide, gf::grid_scratch* global, gf::status* faults) {
  __shared__ gf::block_scratch scratch;
  __shared__ gf::tile_scratch<64, 5, 2> on_5_and_6;
  const auto block = cg::this_thread_block();
  gf::partial<gf::describe, float> mine;
  mine.add(x[threadIdx.x], threadIdx.x);
  x[0] = gf::all_reduce(block, mine, scratch).std;
  x[1] = gf::all_reduce(cg::tiled_partition<64>(block), x[threadIdx.x], gf::max{}, on_5_and_6);
  volatile float* watched = x;
  gf::partial<gf::sum, double> two[2] = {};
  two[1].add(*watched);
  *wide = gf::reduce(block, two[1], &scratch, *faults);
  x[4] = gf::reduce(cg::coalesced_threads(), *watched, gf::min{}, *faults);
  x[2] = gf::all_reduce(grid, x[threadIdx.x], gf::mean{}, global);
}"""


@needs_nvcc
@pytest.mark.parametrize("architecture", ["75", "90", "120"])
def test_collectives_take_only_the_barriers_named_and_ignore_fast_math(root, tmp_path, architecture):
    ptx = ptx_of(root, tmp_path, COLLECTIVES, f"-arch=sm_{architecture}", "--use_fast_math")
    assert set(re.findall(r"bar(?:rier)?\.sync\s+([^,;]+)", ptx)) == {"0", "5", "6"}
    assert re.search(r"fence\.(release|acq_rel)\.gpu", ptx)
    assert re.search(r"fence\.(acquire|acq_rel)\.gpu", ptx)
    assert not unsafe_instructions(ptx)
    call("ptxas", f"-arch=sm_{architecture}", tmp_path / "kernel.ptx", "-o", tmp_path / "kernel.cubin")


@needs_nvcc
def test_a_loop_over_a_partial_keeps_its_sums_in_registers(root, tmp_path):
    body = """__global__ void k(const float2* x, int n, float* out) {
      gf::partial<gf::var, float> mine;
      for (const auto i : gf::grid_stride(n)) {
        const float2 two = x[i];
        mine.add(two.x);
        if (two.y > 0) mine.add(two.y);
      }
      *out = gf::all_reduce(cooperative_groups::coalesced_threads(), mine);
    }"""
    kernel = ptx_of(root, tmp_path, body, "-arch=sm_90").split(".entry")[1]
    load = kernel.index("ld.global.v2.f32")
    earlier_labels = set(re.findall(r"(\$L__BB\w+):", kernel[:load]))
    back = [jump for jump in re.finditer(r"bra(?:\.uni)?\s+(\$L__BB\w+)", kernel) if jump.start() > load]
    back = [jump for jump in back if jump[1] in earlier_labels]
    loop = kernel[min(kernel.index(jump[1] + ":") for jump in back) : back[-1].end()]
    assert "add.rm.f64" in loop
    assert not re.search(r"(ld|st)\.local\.(v2\.)?f64", loop)

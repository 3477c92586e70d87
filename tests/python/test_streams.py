"""What only a GPU has: streams, graphs, allocators and faults that come later."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import gridfold as gf
import gridfold.torch as gft

pytestmark = pytest.mark.usefixtures("gpu")


def hold_stream():
    torch.cuda._sleep(200_000_000)


def warm(call):
    """CUDA waits for the GPU when it first loads a kernel."""
    call()
    torch.cuda.synchronize()


def test_a_call_is_ordered_on_torchs_stream_and_does_not_wait():
    x, offsets = torch.zeros(1000, 1000, dtype=torch.int16, device="cuda"), torch.tensor([0, 500, 1000], device="cuda")

    def calls():
        return gf.sum(x), gf.describe(x, 0).sum, gf.sum(x, offsets=offsets, check=False)

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        warm(lambda: (calls(), x.fill_(0)))
        hold_stream()
        x.fill_(2)
        results = calls()
        assert not stream.query()
        assert [result.sum().item() for result in results] == [2_000_000] * 3


def test_a_call_is_ordered_on_cupys_stream():
    cupy = pytest.importorskip("cupy")
    x = cupy.zeros(10**6, "f4")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        torch.cuda.synchronize()
        warm(lambda: (gf.sum(x), x.fill(1)))
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            hold_stream()
        x.fill(2)
        total = gf.sum(x)
        assert not stream.done
        assert total.get() == 2e6


def test_a_call_waits_for_what_jax_is_computing():
    import jax
    import jax.numpy as jnp

    slow = jax.jit(lambda a, step: jax.lax.fori_loop(0, 200, lambda _, b: b + step, a))
    totals = [gf.mean(slow(jnp.zeros(2**26), step)) for step in (1.0, 2.0, 3.0)]
    assert [float(total + 0) for total in totals] == [200, 400, 600]


def test_another_library_with_dlpack_on_a_gpu():
    class Wrapped:
        values = torch.arange(6.0, device="cuda").reshape(2, 3)

        def __dlpack__(self, **options):
            return self.values.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.values.__dlpack_device__()

    assert (gf.sum(Wrapped()), gf.describe(Wrapped(), 1).max.tolist()) == (15, [2, 5])


def test_an_unchecked_fault_is_raised_once_by_wait():
    x = torch.ones(4, device="cuda")
    spoilt = gf.sum(x, offsets=[0, 9], check=False)
    assert gf.sum(x, offsets=[0, 4]).tolist() == [4]
    with pytest.raises(ValueError, match="offsets"):
        gf.wait()
    gf.wait()
    assert spoilt.tolist() == [0]


def test_calls_in_a_graph():
    x, keys = torch.zeros(2**20, 4, device="cuda"), torch.arange(2**20, device="cuda") % 50_000
    offsets = torch.tensor([0, 5, 2**20], device="cuda")

    def calls():
        by_rows = gf.mean(x, offsets=offsets), gft.sum(x, keys=keys, num_keys=50_000)
        return gf.sum(x), *gf.describe(x, 0), *by_rows, gf.norm(gf.each([x, x[:9]])), gf.norm(gf.together([x, x]))

    gc.collect()  # Another test's graph, if it were destroyed during the capture, would spoil it.
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = calls()
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(captured, calls(), rtol=0, atol=0)
    gf.wait()
    offsets[1] = -1
    graph.replay()
    with pytest.raises(ValueError, match="offsets"):
        gf.wait()


def test_calls_in_a_graph_of_cupys():
    cupy = pytest.importorskip("cupy")
    x, keys = cupy.zeros(2**20, "f4"), cupy.arange(2**20) % 2**16
    with cupy.cuda.Stream(non_blocking=True) as stream:
        torch.cuda.synchronize()
        out = gf.sum(x, keys=keys, num_keys=2**16)
        stream.begin_capture()
        gf.sum(x, keys=keys, num_keys=2**16, out=out)
        graph = stream.end_capture()
        bystanders = [cupy.ones(2**power, "u1") for power in range(10, 24)]
        x.fill(3)
        graph.launch()
        assert (out == 48).all()
        assert all((each == 1).all() for each in bystanders)


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_function_with_graphs():
    function = torch.compile(lambda x: gft.var(x + 1, 0) * gft.sum(x), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(4096, 512, device="cuda")
        assert torch.equal(function(x), gf.var(x + 1, 0) * gf.sum(x))


def test_scratch_comes_from_the_callers_allocator_and_goes_back():
    x, keys = torch.ones(2**24, device="cuda"), torch.randint(2**20, (2**24,), device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    result = gf.sum(x, keys=keys, num_keys=2**20)
    assert torch.cuda.max_memory_allocated() - before > x.nbytes
    assert torch.cuda.memory_allocated() - before == result.nbytes


def test_running_out_of_scratch_is_the_librarys_error_and_the_next_call_works():
    x, keys = torch.ones(2**26, device="cuda"), torch.arange(2**26, device="cuda").flip(0) % 2**20
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**26) / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(torch.OutOfMemoryError):
            gf.sum(x, keys=keys, num_keys=2**20)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert gf.sum(x, keys=keys, num_keys=2**20).unique().tolist() == [64]


def test_threads_see_only_their_own_faults():
    x = torch.ones(2**16, device="cuda")
    torch.cuda.synchronize()

    def call(end):
        with torch.cuda.stream(torch.cuda.Stream()):
            try:
                return gf.sum(x, offsets=[0, end]).item()
            except ValueError:
                return None

    ends = [-1 if i % 3 == 0 else 100 * i for i in range(600)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(call, ends)) == [None if end < 0 else end for end in ends]


def test_arrays_from_different_places_are_refused():
    x = torch.ones(3, device="cuda")
    with pytest.raises(ValueError, match="y is on the CPU, but the first array is on GPU 0"):
        gf.dot(x, x.cpu())
    with pytest.raises(ValueError, match="where is on GPU 0"):
        gf.sum(np.ones(3), where=x > 0)
    with pytest.raises(TypeError, match="must be from PyTorch"):
        gf.dot(x, pytest.importorskip("cupy").ones(3, "f4"))
    assert gf.sum(x.cpu().pin_memory()).device.type == "cpu"

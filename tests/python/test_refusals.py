"""Bad calls get an error that names the cause."""

import ml_dtypes
import numpy as np
import pytest

import gridfold as gf

X = np.ones((4, 3), "f4")


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: gf.sum([1j]), TypeError, "complex numbers"),
        (lambda: gf.sum([None]), TypeError, "Python objects"),
        (lambda: gf.sum([2**70]), TypeError, "Python objects"),
        (lambda: gf.sum(x for x in X), TypeError, "generator holds Python objects"),
        (lambda: gf.sum("text"), TypeError, "strings"),
        (lambda: gf.sum(np.zeros(2, "i4,f8")), TypeError, "f0"),
        (lambda: gf.sum(np.zeros(2, "M8[s]")), TypeError, "datetime64"),
        (lambda: gf.sum(np.zeros(2, np.longdouble)), TypeError, "float128"),
        (lambda: gf.sum(np.zeros(2, ml_dtypes.float8_e5m2)), TypeError, "float8_e5m2"),
        (lambda: gf.sum(np.zeros(2, "V2")), TypeError, "V2"),
        (lambda: gf.sum(np.ones((1,) * 17)), ValueError, "at most 16 dimensions"),
        (lambda: gf.sum(np.broadcast_to(1, 2**50)), ValueError, r"2\^43"),
        (lambda: gf.sum(np.broadcast_to(1, (2**45, 2)), 1), ValueError, r"2\^43"),
        (lambda: gf.sum(X, 2), ValueError, r"\(4, 3\) has no axis 2"),
        (lambda: gf.sum(X, (0, -2)), ValueError, "named twice"),
        (lambda: gf.sum(X, 1.0), TypeError, "an axis must be an integer, not 1.0"),
        (lambda: gf.sum(X, ...), TypeError, "an axis must be an integer, not Ellipsis"),
        (lambda: gf.sum(X, True), TypeError, "an axis must be an integer"),
        (lambda: gf.sum(X, 2**70), ValueError, "out of range"),
        (lambda: gf.sum(X, 0, np.float64), TypeError, "keepdims must be true or false"),
        (lambda: gf.sum(X, nan="omit"), ValueError, "'propagate' or 'skip', not 'omit'"),
        (lambda: gf.sum(X, dtype=complex), TypeError, "not complex128"),
        (lambda: gf.sum(X, dtype=int), ValueError, "sum of float32 cannot give int64"),
        (lambda: gf.sum(X, where=np.ones(3)), TypeError, "where must be of bool"),
        (lambda: gf.sum(X, where=[True] * 4), ValueError, r"cannot be broadcast to \(4, 3\)"),
        (lambda: gf.sum(X, empty="0"), TypeError, "empty must be a number"),
        (lambda: gf.argmax(X, empty=0.5), ValueError, "int64"),
        (lambda: gf.sum(X, 0, out=np.zeros(4)), ValueError, r"out has the shape \(4\)"),
        (lambda: gf.sum(X, 0, out=np.broadcast_to(0.0, 3)), ValueError, "read-only"),
        (lambda: gf.sum(X, 0, out=[0.0] * 3), TypeError, "out cannot be a list"),
        (lambda: gf.sum(X, 0, out=np.zeros(3), dtype="f4"), TypeError, "dtype is float32, but out is of float64"),
        (lambda: gf.describe(X, out=np.zeros(11)), TypeError, "11 fields"),
        (lambda: gf.max(X[:0], 0), ValueError, "empty array or axis"),
        (lambda: gf.var(X, correction=1, ddof=1), ValueError, "give one"),
        (lambda: gf.var(X, correction=0.1), ValueError, "multiple of 1/1024"),
        (lambda: gf.dot(X, X), ValueError, "needs an axis"),
        (lambda: gf.dot(X, X.T, 0), ValueError, r"cannot broadcast the shapes \(4, 3\) and \(3, 4\)"),
        (lambda: gf.dot(X, X.astype("f8"), 0), TypeError, "one type, not float32 and float64"),
        (lambda: gf.sum(X, offsets=[]), ValueError, r"n \+ 1 offsets"),
        (lambda: gf.sum(X, offsets=[0.0, 4.0]), TypeError, "offsets must be integers"),
        (lambda: gf.sum(X, offsets=[[0, 4]]), ValueError, "one dimension"),
        (lambda: gf.sum(X, 1, offsets=[0, 3]), ValueError, "divide the first axis"),
        (lambda: gf.sum(1.0, offsets=[0, 1]), ValueError, "a first axis"),
        (lambda: gf.sum(X, offsets=[0, 4], keys=[0] * 4, num_keys=1), ValueError, "not both"),
        (lambda: gf.sum(X, keys=[0] * 4), TypeError, "need num_keys"),
        (lambda: gf.sum(X, keys=[0] * 3, num_keys=1), ValueError, "3 keys for 4 rows"),
        (lambda: gf.sum(X, keys=[0] * 4, num_keys=-1), ValueError, "groups, not -1"),
        (lambda: gf.sum(X, keys=np.ma.array([0] * 4), num_keys=1), TypeError, "masked"),
        (lambda: gf.sum(X, num_keys=2), ValueError, "go with keys"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_arguments(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"offsets": [0, 3, 2]}, ValueError, "offsets must not fall"),
        ({"offsets": [0, 5]}, ValueError, "offsets must not fall"),
        ({"keys": [0, 1, 2, 0], "num_keys": 2}, ValueError, "a key is negative, or not below"),
        ({"keys": [0, 1, 0, 1], "num_keys": 2, "sorted": True}, ValueError, "sorted"),
        ({}, OverflowError, "does not fit"),
    ],
)
def test_faults_raise_and_the_next_call_works(library, options, error, cause):
    x = library.put(np.full(4, 2**62))
    with pytest.raises(error, match=cause):
        gf.sum(x, **options)
    assert library.get(gf.sum(x, offsets=[0, 1])).tolist() == [2**62]
    gf.wait()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning")
def test_tensors_that_are_not_plain():
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.ones(2, 3)
    cases = {
        "sparse": lambda: gf.sum(x.to_sparse()),
        "not strided": lambda: gf.sum(x.to_sparse_csr()),
        "nested": lambda: gf.sum(torch.nested.nested_tensor([x, x])),
        "meta device": lambda: gf.sum(x.to("meta")),
        "complex64": lambda: gf.sum(x.cfloat().conj()),
        "float8_e4m3fn": lambda: gf.sum(x.to(torch.float8_e4m3fn)),
        "requires grad": lambda: gf.sum(torch.nn.Parameter(x)),
        "vmap": lambda: torch.vmap(gf.sum)(x),
        "is being traced": lambda: torch.fx.symbolic_trace(lambda a: gf.sum(a)),
        "that is being traced": lambda: gf.sum(torch._subclasses.FakeTensorMode().from_tensor(x)),
        "own meaning": lambda: gf.sum(torch.masked.masked_tensor(x, x > 0)),
    }
    cases["is being traced has no"] = lambda: make_fx(lambda a: gf.sum(a))(x)
    if hasattr(torch.jit, "trace"):
        cases["being traced"] = lambda: torch.jit.trace(lambda a: gf.sum(a), x)
    for cause, call in cases.items():
        with pytest.raises(TypeError, match=cause):
            call()


def test_a_distributed_tensor(tmp_path):
    import torch
    import torch.distributed as dist
    from torch.distributed.tensor import DeviceMesh, DTensor, Shard

    dist.init_process_group("gloo", f"file://{tmp_path / 'store'}", rank=0, world_size=1)
    try:
        with pytest.raises(TypeError, match="distributed"):
            gf.sum(DTensor.from_local(torch.ones(3), DeviceMesh("cpu", [0]), [Shard(0)]))
    finally:
        dist.destroy_process_group()


def test_a_dask_array():
    with pytest.raises(TypeError, match="Dask Array is distributed"):
        gf.sum(pytest.importorskip("dask.array").ones(3))


def test_jax_arrays_that_are_not_plain():
    import jax
    import jax.numpy as jnp
    from jax.experimental import sparse

    x = jnp.ones(4)
    halves = jax.NamedSharding(jax.sharding.Mesh(jax.devices("cpu"), "i"), jax.P("i"))
    cases = [
        ("tracer", lambda: jax.jit(gf.sum)(x)),
        ("tracer", lambda: jax.grad(gf.sum)(x)),
        ("sparse", lambda: gf.sum(sparse.BCOO.fromdense(x))),
        ("distributed", lambda: gf.sum(jax.device_put(x, halves))),
        ("complex64", lambda: gf.sum(x * 1j)),
        ("int4", lambda: gf.sum(x.astype(jnp.int4))),
    ]
    for cause, call in cases:
        with pytest.raises(TypeError, match=cause):
            call()
    assert jax.jit(lambda a: a + gf.sum(x))(1.0) == 5  # A constant is no tracer.
    x.delete()
    with pytest.raises(ValueError, match="deleted"):
        gf.sum(x)

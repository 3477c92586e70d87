"""Accumulator, with chunks from every library."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exact_oracle import FLOATS, assert_same, expected, groups_by_axes

import gridfold as gf

EXACT = ["sum", "mean", "var", "std", "norm", "dot", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("i2"), np.dtype(bool)], ids=str)
def test_chunks_give_the_exact_result(library, dtype, axis):
    random = np.random.default_rng(0)
    x, y = random.normal(0, 9, (2, 30, 2, 3)).astype(dtype)
    keep = random.random(x.shape) < 0.8
    for name in EXACT:
        totals = gf.Accumulator(name, dtype, axis=axis, nan="skip")
        for begin, end in [(11, 30), (0, 4), (4, 4), (4, 11)]:
            place = library.put if begin != 0 else np.asarray
            chunks = [place(each[begin:end]) for each in ((x, y) if name == "dot" else (x,))]
            totals.add(*chunks, begin * (6 if axis is None else 1), where=keep[begin:end])
        wanted = expected(name, x, groups_by_axes(x.shape, axis), y if name == "dot" else None, keep)
        assert_same(library.get(totals.result()), wanted.reshape(() if axis is None else (2, 3)))


def test_describe_with_its_options_survives_pickle(library):
    x = np.random.default_rng(1).normal(size=(50, 4)).astype("f4")
    x[7, 1] = np.nan
    options = {"axis": 0, "nan": "skip", "dtype": "float64", "correction": 1}
    totals = gf.Accumulator("describe", "float32", **options)
    totals.add(library.put(x[:20]))
    totals.result()
    for resumed in (pickle.loads(pickle.dumps(totals)), copy.copy(totals), totals):
        resumed.add(library.put(x[20:]))
        for got, wanted in zip(resumed.result(), gf.describe(x, **options), strict=True):
            assert_same(library.get(got), wanted)


def test_odd_numpy_chunks():
    totals = gf.Accumulator("argmin", ">f8")
    totals.add(np.ma.array([-9.0, 3.0], mask=[1, 0]))
    totals.add(np.array([[5, 1], [2, 7]], ">f8").T)
    assert totals.result() == 4


def test_merge_puts_indices_that_were_not_given_after_its_own():
    def holding(values, start=None):
        totals = gf.Accumulator("argmax", int)
        totals.add(values, start=start)
        return totals

    for first, second, index in [
        (holding([1, 2]), holding([3, 0]), 2),
        (holding([1, 3], 100), holding([0, 3], 0), 1),
        (holding([1, 3]), holding([3], 2**40), 1),
    ]:
        first.merge(second)
        assert first.result() == index
    first.add([4])
    assert first.result() == 2**40 + 1


def test_a_large_index_keeps_its_64_bits_in_jax():
    import jax.numpy as jnp

    totals = gf.Accumulator("argmax", "float32")
    totals.add(jnp.ones(3), 2**40)
    assert_same(totals.result(), np.int64(2**40))


def test_no_chunks_and_reset():
    totals = gf.Accumulator("sum", "int8", axis=0)
    totals.add(np.ones((2, 3), "i1"))
    totals.reset()
    assert_same(totals.result(), np.int64(0))
    totals.add(np.ones((0, 5), "i1"))
    assert_same(totals.result(out=np.ones(5)), np.zeros(5))


def test_threads_share_one(library):
    totals, chunk = gf.Accumulator("sum", "float32"), library.put(np.ones(5000, "f4"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: totals.add(chunk), range(400)))
    assert library.get(totals.result()) == 2e6


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda a: a.add(np.ones((1, 2))), TypeError, "of type float32, not float64"),
        (
            lambda a: a.add(np.ones((1, 3), "f4")),
            ValueError,
            r"rows of shape \(2\), but the chunk has rows of shape \(3\)",
        ),
        (lambda a: a.add(np.float32(1)), ValueError, "needs a first axis"),
        (lambda a: a.add(np.ones((1, 2), "f4"), np.ones(2)), TypeError, "start must be an integer"),
        (lambda a: a.add(np.ones((1, 2), "f4"), start=-1), ValueError, "start must be"),
        (lambda a: a.merge(gf.Accumulator("std", "f4", axis=0)), ValueError, "operation var, but the other"),
        (lambda a: a.merge(gf.Accumulator("var", "f2", axis=0)), ValueError, "type float16"),
        (lambda a: a.merge(gf.Accumulator("var", "f4")), ValueError, "reduces all axes"),
        (lambda a: a.merge(gf.Accumulator("var", "f4", axis=0, ddof=1)), ValueError, "correction 1"),
        (lambda a: a.merge(a.to_bytes()), TypeError, "only an Accumulator"),
        (lambda a: a.all_reduce("world"), TypeError, "mpi4py communicator"),
        (lambda a: gf.Accumulator("median", "f4"), ValueError, "no operation 'median'"),
        (lambda a: gf.Accumulator(gf.sum, "f4"), TypeError, "must be a name"),
        (lambda a: gf.Accumulator("sum", "f4", axis=1), ValueError, "or the first"),
        (lambda a: gf.Accumulator("sum", "f4", dtype=int), ValueError, "cannot give int64"),
        (lambda a: gf.Accumulator("sum", "f4", ddof=1), TypeError, "takes no correction"),
        (lambda a: gf.Accumulator("dot", "f8").add([1.0]), TypeError, "two arrays"),
        (lambda a: gf.Accumulator("max", "f8").result(), ValueError, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_change_nothing(call, error, cause):
    totals = gf.Accumulator("var", "float32", axis=0)
    totals.add(np.float32([[1, 2], [3, 5]]))
    before = totals.to_bytes()
    with pytest.raises(error, match=cause):
        call(totals)
    assert totals.to_bytes() == before


@pytest.mark.usefixtures("gpu")
def test_feed():
    import torch

    x = torch.randn(3 * 2**23 + 5)
    fed, added = gf.Accumulator("describe", x.dtype), gf.Accumulator("describe", x.dtype)
    for chunk in (x.numpy(), x.pin_memory()):
        fed.feed(chunk)
        added.add(chunk)
    assert fed.to_bytes() == added.to_bytes()
    assert fed.result().argmax == x.argmax()

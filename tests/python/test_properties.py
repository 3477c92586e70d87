"""Drawn calls from every library, against fractions for the values and NumPy for shapes and types."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from exact_oracle import FLOATS, INTEGERS, assert_same, expected, groups_by_axes, groups_by_rows, result_type
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gridfold as gf

EXACT = ["sum", "mean", "var", "std", "norm", "dot", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"]
EXTREMES = ("min", "max", "argmin", "argmax")
pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")


@st.composite
def arrays(draw, dtype, shape):
    """Ordinary values, few distinct ones, or any bits at all; with the axes in any order in memory, some reversed."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    kind = draw(st.sampled_from(["ordinary", "few", "bits"]))
    order = draw(st.permutations(range(len(shape))))
    stored = [shape[axis] for axis in order]
    if kind == "bits" and dtype.kind != "b":
        values = np.frombuffer(random.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(stored)
    elif dtype in FLOATS:
        few = [0.0, -0.0, 1, -1, 1.5, math.inf, -math.inf, math.nan][: draw(st.integers(2, 8))]
        values = np.asarray(random.choice(few, stored) if kind == "few" else random.normal(3, 20, stored)).astype(dtype)
    else:
        values = np.asarray(random.integers(-2 if dtype.kind == "i" else 0, 2 if kind == "few" else 99, stored)).astype(
            dtype
        )
    steps = [slice(None, None, draw(st.sampled_from([1, 1, -1]))) for _ in shape]
    return values.transpose(np.argsort(order).tolist())[(*steps, ...)]


@st.composite
def calls(draw, least_rank=0):
    """An operation's name, its values, and the options that do not group them."""
    dtype = draw(st.sampled_from(FLOATS * 2 + INTEGERS))
    name = draw(st.sampled_from(EXACT + ([] if dtype in FLOATS else ["prod"])))
    shape = draw(
        hnp.array_shapes(min_dims=least_rank, max_dims=4, min_side=draw(st.sampled_from([0, 1, 1, 2])), max_side=6)
    )
    broadcastable = st.builds(
        lambda first, ones: tuple(1 if one else size for size, one in zip(shape[first:], ones, strict=False)),
        st.integers(0, len(shape)),
        st.lists(st.booleans(), min_size=4, max_size=4),
    )
    options = {"nan": draw(st.sampled_from(["propagate", "skip"]))}
    if name == "dot":
        options["y"] = draw(arrays(dtype, draw(st.just(shape) | broadcastable)))
    if draw(st.booleans()):
        options["where"] = draw(hnp.arrays(bool, draw(st.just(shape) | broadcastable), fill=st.nothing()))
    if name in ("var", "std"):
        options["correction"] = draw(st.sampled_from([0, 1, 0.5]))
    if name in ("sum", "mean", "var", "std", "norm", "dot", "min", "max"):
        options["dtype"] = draw(st.sampled_from([None] * 4 + FLOATS))
    options["empty"] = draw(st.sampled_from([None, None, 1]))
    return name, draw(arrays(dtype, shape)), options


def check(library, name, x, options, grouping, groups, shape):
    def call():
        given = {
            key: library.put(value) if isinstance(value, np.ndarray) else value
            for key, value in (options | grouping).items()
        }
        return library.get(getattr(gf, name)(library.put(x), **given))

    try:
        wanted = expected(name, x, groups, **options)
    except OverflowError:
        with pytest.raises(OverflowError):
            call()
    else:
        assert_same(call(), wanted.reshape(shape))


@settings(max_examples=400)
@given(calls(), st.data())
def test_axes(library, call, data):
    name, x, options = call
    axis = data.draw(
        st.none() | hnp.valid_tuple_axes(x.ndim) | (st.integers(-x.ndim, x.ndim - 1) if x.ndim else st.none())
    )
    keepdims = data.draw(st.booleans())
    groups = groups_by_axes(x.shape, axis)
    is_empty_axis = 0 in (x.shape if axis is None else [x.shape[each] for each in np.atleast_1d(axis).tolist()])
    assume(not (is_empty_axis and name in EXTREMES and options["empty"] is None))
    shape = np.zeros(x.shape).sum(axis, keepdims=keepdims).shape
    check(library, name, x, options, {"axis": axis, "keepdims": keepdims}, groups, shape)


@settings(max_examples=200)
@given(calls(least_rank=1), st.data())
def test_offsets_and_keys(library, call, data):
    name, x, options = call
    integer = data.draw(st.sampled_from(["i8", "i4", "u4", "u1", "i2"]))
    count = data.draw(st.integers(0 if len(x) == 0 else 1, 5))
    if data.draw(st.booleans()):
        offsets = sorted(data.draw(st.lists(st.integers(0, len(x)), min_size=count + 1, max_size=count + 1)))
        grouping = {"offsets": np.array(offsets, integer)}
        parts = [list(range(begin, end)) for begin, end in itertools.pairwise(offsets)]
    else:
        keys = data.draw(st.lists(st.integers(0, max(count - 1, 0)), min_size=len(x), max_size=len(x)))
        are_sorted = data.draw(st.booleans())
        keys = sorted(keys) if are_sorted else keys
        grouping = {"keys": np.array(keys[::-1], integer)[::-1], "num_keys": count, "sorted": are_sorted}
        parts = [[row for row, key in enumerate(keys) if key == part] for part in range(count)]
    check(library, name, x, options, grouping, groups_by_rows(x.shape, parts), (count, *x.shape[1:]))


@settings(max_examples=60)
@given(st.sampled_from(FLOATS + INTEGERS[:3]), st.sampled_from([(7,), (3, 5), (2, 1100), (0,)]), st.data())
def test_describe_has_the_other_operations_results(library, dtype, shape, data):
    x = data.draw(arrays(dtype, shape))
    nan, axis = data.draw(st.sampled_from(["propagate", "skip"])), data.draw(st.sampled_from([None, 0]))
    found = gf.describe(library.put(x), axis, nan=nan, ddof=1)
    assert found._fields == ("count", "nans", "infs", "sum", "mean", "var", "std", "min", "max", "argmin", "argmax")
    wide = x.astype("f8")
    nans = np.isnan(wide).sum(axis)
    assert_same(library.get(found.nans), nans)
    assert_same(library.get(found.infs), np.isinf(wide).sum(axis))
    assert_same(library.get(found.count), np.ones(shape, "i8").sum(axis) - (nans if nan == "skip" else 0))
    for name in found._fields[3:]:
        to = "f4" if dtype in FLOATS[:2] and name not in EXTREMES else None
        wanted = expected(name, x, groups_by_axes(shape, axis), nan=nan, dtype=to, correction=1)
        assert_same(library.get(getattr(found, name)), wanted.reshape(nans.shape))


@settings(max_examples=40)
@given(st.sampled_from(FLOATS), st.data())
def test_logsumexp_and_prod_are_within_their_bounds(library, dtype, data):
    x = np.random.default_rng(data.draw(st.integers(0, 99))).normal(0, 1.5, (3, 9)).astype(dtype)
    epsilon, wide = float(ml_dtypes.finfo(dtype).eps), x.astype("f8")
    wanted = expected("logsumexp", x, groups_by_axes(x.shape, 1), dtype="f8")
    got = library.get(gf.logsumexp(library.put(x), 1))
    assert got.dtype == dtype
    assert np.all(abs(got.astype("f8") - wanted) <= 4 * epsilon * np.maximum(abs(wanted), abs(wide.max(1))))
    assert library.get(gf.prod(library.put(x), 1, dtype=float)) == pytest.approx(wide.prod(1), rel=1e-14)


@pytest.mark.parametrize("dtype", [each for each in FLOATS + INTEGERS if each != ml_dtypes.bfloat16], ids=str)
def test_result_types_are_those_of_numpy(dtype):
    x = np.ones((2, 3), dtype)
    for name in ("sum", "mean", "var", "std", "min", "max", "argmin", "argmax", "prod", "any", "all", "count_nonzero"):
        ours, theirs = getattr(gf, name)(x, 1, keepdims=True), getattr(np, name)(x, 1, keepdims=True)
        assert_same(ours, theirs)
        assert ours.dtype == result_type(name, dtype)

"""each and together."""

import tracemalloc

import numpy as np
import pytest
from exact_oracle import FLOATS, assert_same, expected, groups_by_axes

import gridfold as gf

NAMES = ["sum", "mean", "var", "norm", "min", "argmax", "count_nonzero", "dot"]
SHAPES = [(5,), (3, 4), (), (700,), (2, 3, 2)]


def draw(types, seed=0, transposed=False):
    random = np.random.default_rng(seed)
    arrays = [np.asarray(random.normal(0, 30, shape)).astype(types[i % len(types)]) for i, shape in enumerate(SHAPES)]
    return [each.T for each in arrays] if transposed else arrays


def whole(name, x, y, dtype):
    to = None if name in ("argmax", "count_nonzero") else dtype
    return expected(name, x, groups_by_axes(x.shape, None), y if name == "dot" else None, dtype=to)[0]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("types", "of_each", "of_together"),
    [(["f4"], "f4", "f4"), (["f2"], "f2", "f4"), (FLOATS[:2], "f4", "f4"), (FLOATS, "f8", "f8")],
)
def test_lists_of_floats(library, types, of_each, of_together, transposed):
    xs, ys = draw(types, 0, transposed), draw(types, 1, transposed)
    flat = [np.concatenate([each.ravel().astype("f8") for each in arrays]) for arrays in (xs, ys)]
    for name in NAMES:
        lists = [[library.put(each) for each in arrays] for arrays in (xs, ys)][: 2 if name == "dot" else 1]
        got = getattr(gf, name)(*map(gf.each, lists))
        assert_same(library.get(got), np.array([whole(name, x, y, of_each) for x, y in zip(xs, ys, strict=True)]))
        assert_same(library.get(getattr(gf, name)(*map(gf.together, lists))), whole(name, *flat, of_together))


def test_lists_of_integers(library):
    arrays = draw(["i4"], transposed=True)
    end_to_end = gf.describe(np.concatenate([each.ravel() for each in arrays]))
    for got, wanted in zip(gf.describe(gf.together(map(library.put, arrays))), end_to_end, strict=True):
        assert_same(library.get(got), wanted)
    found = gf.describe(gf.each(library.put(each) for each in arrays))
    assert_same(library.get(found.sum), np.array([each.sum() for each in arrays]))
    assert_same(library.get(found.argmin), np.array([each.argmin() for each in arrays]))
    with pytest.raises(OverflowError):
        gf.sum(gf.each([library.put(np.full(2, each)) for each in (1, 2**62)]))


def test_lists_honour_masks():
    arrays = [np.ma.array([1.0, 2, 4], mask=[0, 1, 0]), np.arange(4.0)[::2], np.ma.array([7.0], mask=True)]
    assert gf.sum(gf.each(arrays), empty=-1).tolist() == [5, 2, -1]
    assert (gf.sum(gf.together(arrays)), gf.argmin(gf.together(arrays))) == (7, 3)


def test_together_copies_no_strided_array():
    arrays = [np.broadcast_to(np.float16(1), 2**24), np.ones(4, ">f2")]
    tracemalloc.start()
    total = gf.sum(gf.together(arrays))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(total, np.float32(2**24 + 4))
    assert peak < 2**22


def test_empty_lists_and_arrays():
    assert_same(gf.sum(gf.each([])), np.zeros(0))
    assert_same(gf.norm(gf.together([])), np.float64(0))
    assert gf.max(gf.each([np.ones(0), np.ones(2)]), empty=9).tolist() == [9, 1]
    with pytest.raises(ValueError, match="empty"):
        gf.max(gf.each([np.ones(0), np.ones(2)]))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: gf.sum(gf.each([x]), axis=0), ValueError, "take no axis"),
        (lambda x: gf.sum(gf.each([x, x.astype(int)])), TypeError, "only floats can be mixed"),
        (lambda x: gf.sum(gf.each([x, None])), TypeError, "Python objects"),
        (lambda x: gf.dot(gf.each([x]), x), TypeError, "around both"),
        (lambda x: gf.dot(gf.each([x]), gf.together([x])), TypeError, "around both"),
        (lambda x: gf.dot(gf.each([x]), gf.each([x, x])), ValueError, "one length, not 1 and 2"),
        (lambda x: gf.dot(gf.each([x]), gf.each([x[1:]])), ValueError, r"one shape, not \(3\) and \(2\)"),
    ],
)
def test_bad_lists(call, error, cause):
    with pytest.raises(error, match=cause):
        call(np.ones(3))

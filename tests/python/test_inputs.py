"""Arrays as users really have them."""

import array
import math
import tracemalloc

import array_api_strict
import numpy as np
import pytest
from exact_oracle import assert_same

import gridfold as gf


def swapped(x):
    return x.astype(x.dtype.newbyteorder())


def unaligned(x):
    return np.frombuffer(bytes(1) + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def record_field(x):
    records = np.full(x.shape, 1, [("tag", "u1"), ("value", x.dtype.newbyteorder())])
    records["value"] = x
    return records["value"]


GROUPINGS = [
    {},
    {"axis": 0},
    {"axis": (0, 2)},
    {"axis": -1},
    {"offsets": [1, 3, 3, 290]},
    {"keys": np.arange(300) % 7, "num_keys": 8},
]


@pytest.mark.parametrize("store", [swapped, unaligned, record_field])
@pytest.mark.parametrize("code", ["f2", "f4", "f8", "i2", "u4", "i8"])
def test_what_dlpack_cannot_express_gives_the_same_bits(store, code):
    x = np.random.default_rng(0).uniform(0, 999, (300, 3, 20)).astype(code)
    for grouping in GROUPINGS:
        for ours, plain in zip(gf.describe(store(x)[::-1], **grouping), gf.describe(x[::-1], **grouping), strict=True):
            assert_same(ours, plain)
        grouping = {"axis": None} | grouping
        for pair in ((store(x), x[0]), (x[0], store(x))):
            assert_same(gf.dot(*pair, where=x > 9, **grouping), gf.dot(x, x[0], where=x > 9, **grouping))


@pytest.mark.parametrize(
    "store", [swapped, unaligned, record_field, lambda x: np.ma.array(x, mask=x < 0), np.transpose]
)
def test_nothing_is_copied_whole(store):
    x = store(np.ones((2000, 1000)))
    gf.sum(x[:1])
    tracemalloc.start()
    total = gf.sum(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (total, peak < 100_000) == (2e6, True)


def test_read_only_and_mapped(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(1e5).reshape(100, -1))
    assert gf.sum(np.load(tmp_path / "x.npy", mmap_mode="r")) == 99_999 * 50_000
    assert gf.sum(np.broadcast_to(np.int8(3), (2**14, 2**14))) == 3 * 2**28


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_a_masked_array_leaves_out_what_its_mask_hides(grouping):
    random = np.random.default_rng(1)
    x, (hidden, also, wanted) = random.normal(size=(300, 3, 20)), random.random((3, 300, 3, 20)) < 0.3
    masked = np.ma.array(np.where(hidden, np.nan, x), mask=hidden)
    for ours, plain in zip(gf.describe(masked, **grouping), gf.describe(x, where=~hidden, **grouping), strict=True):
        assert_same(ours, plain)
    assert_same(gf.mean(masked, where=wanted, **grouping), gf.mean(x, where=wanted & ~hidden, **grouping))
    grouping = {"axis": None} | grouping
    assert_same(gf.dot(x, masked, **grouping), gf.dot(x, x, where=~hidden, **grouping))
    assert_same(gf.dot(masked, np.ma.array(x, mask=also), **grouping), gf.dot(x, x, where=~(hidden | also), **grouping))


def test_masks_of_every_kind():
    assert gf.sum(np.ma.array([1, 2, 3])) == 6
    assert gf.sum(np.ma.array([5], mask=[True])) == 0
    assert math.isnan(gf.mean(np.ma.masked))
    assert gf.sum([1, 2, 4], where=np.ma.array([True, True, False], mask=[0, 1, 0])) == 1
    assert (gf.sum([1, 2], where=True), gf.sum([1, 2], where=False)) == (3, 0)


@pytest.mark.parametrize(
    "values", [[1, 2, 3], (1.0, 5), range(4), 6, np.float16(6), array.array("h", [2, 4]), memoryview(b"\1\5")]
)
def test_whatever_numpy_takes(values):
    assert_same(gf.sum(values), np.asarray(values).sum())


class OnlyDLPack:
    """A producer from before version 1."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


def test_other_libraries_with_dlpack():
    x = np.arange(12.0).reshape(3, 4)
    assert_same(gf.sum(OnlyDLPack(x.T), 0), x.sum(1))
    assert gf.describe(OnlyDLPack(x)).argmax == 11
    strict = array_api_strict.asarray(x)
    for result in (gf.max(strict, 1), gf.describe(strict, 1).max):
        assert type(result) is type(strict)
        assert_same(np.from_dlpack(result), x.max(1))


def test_offsets_keys_and_masks_may_come_from_the_host(library):
    x = library.put(np.float32([1, 2, 4, 8]))
    assert library.get(gf.sum(x, offsets=[0, 1, 4], where=np.array([1, 1, 0, 1], bool))).tolist() == [1, 10]
    assert library.get(gf.sum(x, keys=np.uint8([1, 0, 1, 0]), num_keys=np.int64(2))).tolist() == [10, 5]


@pytest.mark.filterwarnings("error")
def test_jax_without_its_64_bit_mode(device):
    import jax

    x = jax.device_put(np.int32([2**30, 2**31 - 1, 4]), jax.devices(device)[0])
    assert x[gf.argmax(x)] == x[gf.describe(x).argmax] == 2**31 - 1
    assert_same(gf.sum(x, keys=[0, 0, 0], num_keys=1), np.int64([3 * 2**30 + 3]))
    assert_same(gf.describe(x).mean, np.float64(2**30 + 1))
    assert_same(gf.argmax(x[:0], empty=2**40), np.int64(2**40))


def test_out(library):
    x = np.float32([[1e20, 1, -1e20], [2**-30, 1, 0]])
    if type(library).__name__ == "Jax":
        with pytest.raises(TypeError, match="immutable"):
            gf.sum(library.put(x), 1, out=library.put(np.zeros(2)))
        return
    out = library.put(np.zeros(4))
    assert gf.sum(library.put(x), 1, out=(part := out[:2])) is part
    gf.max(library.put(x), 1, out=out[::2][::1], where=[False, True, False])
    assert library.get(out).tolist() == [1, 1 + 2**-30, 1, 0]
    outs = tuple(library.put(np.zeros(2, each.dtype)) for each in gf.describe(x))
    assert gf.describe(library.put(x), 1, out=outs).argmin is outs[9]
    assert library.get(outs[9]).tolist() == [2, 2]


def test_out_may_overlap_the_values(library):
    if type(library).__name__ != "Jax":
        plain = np.arange(3000.0**2).reshape(3000, 3000)
        x = library.put(plain.copy())
        gf.sum(x, 1, out=x[-1])
        assert_same(library.get(x[-1]), plain.sum(1))


def test_outs_that_only_numpy_has():
    for out in (np.zeros(2, ">f8"), np.ma.array([0.0, 0], mask=True)):
        assert gf.sum([[1, 2], [3, 4]], 0, out=out).tolist() == [4, 6]
    assert gf.sum([1, 2], out=np.zeros((), "i1")) == 3


@pytest.mark.parametrize("dtype", ["float64", "f8", float, np.float64, np.dtype("f8")])
def test_names_of_types(dtype):
    assert_same(gf.sum(np.float32([1, 2**-30]), dtype=dtype), np.float64(1 + 2**-30))


def test_names_of_types_from_frameworks():
    import jax.numpy as jnp
    import torch

    assert {gf.sum([1], dtype=dtype).dtype.name for dtype in (torch.bfloat16, jnp.bfloat16, "bfloat16")} == {"bfloat16"}

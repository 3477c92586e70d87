"""The saved form of accumulators, as docs/saved-accumulators.md defines it."""

import pickle
import struct
import zlib
from fractions import Fraction

import numpy as np
import pytest
from exact_oracle import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st

import gridfold as gf

SPECIAL = [[1e20, -0.0, 2.5], [3.0, np.nan, -np.inf], [-1e20, -0.0, 1e-40]]

# What each file in tests/saved/1 was made from. The files must never change: every later release must open them.
SAMPLES = {
    "sum-float64": ("sum", np.array([1e300, 5e-324, -1e300, 0.1]), {}),
    "describe-float32-columns": ("describe", np.float32(SPECIAL), {"axis": 0, "nan": "skip", "correction": 1}),
    "describe-float64": ("describe", np.array([1e-300, -7.25, 1e150]), {}),
    "describe-int8": ("describe", np.int8([-128, 5, 127, 127]), {}),
    "dot-uint64": ("dot", np.uint64([2**63, 3]), {"dtype": "float32"}),
    "norm-float16": ("norm", np.float16([3, -4]), {}),
    "min-bool": ("min", np.array([True, False]), {}),
    "count_nonzero-int32": ("count_nonzero", np.int32([0, 4, 5]), {}),
    "prod-int64": ("prod", np.int64([-3, 2**40]), {}),
    "prod-float64": ("prod", np.array([2.0**900, 2.0**900, -3 * 2.0**-1000]), {}),
    "logsumexp-float32": ("logsumexp", np.float32([-50, 0, -51]), {}),
}


def chunks_of(name, values):
    return (values, values) if name == "dot" else (values,)


def made(name, values, options):
    totals = gf.Accumulator(name, values.dtype, **options)
    totals.add(*chunks_of(name, values))
    return totals


def assert_results(totals, name, values, options):
    got, wanted = totals.result(), getattr(gf, name)(*chunks_of(name, values), **options)
    for pair in zip(got, wanted, strict=True) if name == "describe" else [(got, wanted)]:
        assert_same(*pair)


@pytest.mark.parametrize("sample", SAMPLES)
def test_version_1_opens_and_goes_on(root, sample):
    name, values, options = SAMPLES[sample]
    totals = gf.Accumulator.from_bytes((root / "tests/saved/1" / f"{sample}.bin").read_bytes())
    assert_results(totals, name, values, options)
    more = values[:1]
    totals.add(*chunks_of(name, more))
    assert_results(totals, name, np.concatenate([values, more]), options)


def test_a_pickle_of_version_1_opens(root):
    assert_results(pickle.loads((root / "tests/saved/1/sum-float64.pickle").read_bytes()), *SAMPLES["sum-float64"])


def words_of(saved):
    return list(struct.unpack(f"<{(len(saved) - 12) // 8}q", saved[8:-4]))


def sealed(words):
    body = b"GRIDFOLD" + struct.pack(f"<{len(words)}q", *words)
    return body + struct.pack("<I", zlib.crc32(body))


def test_it_is_as_documented():
    values = np.float32([0.1, -3, np.inf, 1e-45])
    totals = gf.Accumulator("describe", "float32", correction=1)
    totals.add(values, start=10)
    saved = totals.to_bytes()
    words = words_of(saved)
    assert saved == sealed(words)
    one = struct.unpack("<q", struct.pack("<d", 1))[0]
    assert words[:26] == [1, 0b1111001111111, 11, 0, 0, 13, one, 0, *[0] * 15, 4, 10, 14]

    finite = [Fraction(float(value)) for value in values if np.isfinite(value)]
    sums, squares, extremes = words[26:43], words[43:69], words[69:]
    assert sums[:5] == squares[:5] == [4, 0, 1, 0, 1]
    for limbs, lowest, power in ((sums[5:], -150, 1), (squares[5:], -300, 2)):
        assert sum(limb * Fraction(2) ** (lowest + 32 * i) for i, limb in enumerate(limbs)) == sum(
            value**power for value in finite
        )
    keys = [~np.float64(-3).view("i8"), np.float64(np.inf).view("i8") ^ np.int64(-(2**63))]
    assert extremes == [12, 13, 0, *keys]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda saved: b"", "cut short"),
        (lambda saved: saved[:-9], "cut short or altered"),
        (lambda saved: saved + b"\n", "cut short or altered"),
        (lambda saved: pickle.dumps(saved), "not a saved accumulator"),
        (lambda saved: sealed([2]), "version 2, and needs a newer gridfold"),
        (lambda saved: sealed([*words_of(saved), 0]), "impossible length"),
        (lambda saved: sealed([*words_of(saved)[:-1], 1]), "impossible sums"),
        (lambda saved: sealed([1, 0b11000, *words_of(saved)[2:]]), "only C.. can open"),
    ],
)
def test_bad_bytes_are_refused_with_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        gf.Accumulator.from_bytes(change(made(*SAMPLES["sum-float64"]).to_bytes()))


@pytest.mark.parametrize(("dtype", "place"), [("int8", 27), ("int8", 28), ("int8", 29), ("float32", 29)])
def test_terms_that_cannot_occur_are_refused(dtype, place):
    totals = gf.Accumulator("norm", dtype)
    totals.add(np.ones(4, dtype))
    words = words_of(totals.to_bytes())
    words[place] = 3
    with pytest.raises(ValueError, match="impossible counts"):
        gf.Accumulator.from_bytes(sealed(words))


@settings(max_examples=3000)
@given(st.sampled_from(list(SAMPLES)), st.data())
def test_any_words_under_a_right_checksum_are_refused_or_can_be_used(sample, data):
    words = words_of(made(*SAMPLES[sample]).to_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(0, 31) | st.integers(-9, -1) | st.integers(0, len(words) - 1)) % len(words)
        words[place] = data.draw(
            st.integers(-2, 20) | st.sampled_from([2**31 - 1, -(2**31), 2**49]) | st.integers(-(2**63), 2**63 - 1)
        )
    try:
        totals = gf.Accumulator.from_bytes(sealed(words))
        totals.merge(totals)
        totals.result()
    except (ValueError, OverflowError):
        return
    assert gf.Accumulator.from_bytes(totals.to_bytes()).to_bytes() == totals.to_bytes()

"""The contract, in Python's fractions. It shares no code with the product."""

import math
from decimal import Context, Decimal
from fractions import Fraction

import ml_dtypes
import numpy as np

FLOATS = [np.dtype(each) for each in ("f2", ml_dtypes.bfloat16, "f4", "f8")]
INTEGERS = [np.dtype(each) for each in ("?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8")]
REAL = ("mean", "var", "std", "norm", "logsumexp")


def result_type(name, dtype):
    if name in ("any", "all"):
        return np.dtype(bool)
    if name in ("argmin", "argmax", "count_nonzero"):
        return np.dtype("i8")
    if dtype in FLOATS or name in ("min", "max"):
        return dtype
    return np.dtype("f8" if name in REAL else "u8" if dtype.kind == "u" else "i8")


def rounded(value, dtype):
    """The float nearest to a fraction, ties to even; or the integer, if it fits."""
    if dtype not in FLOATS:
        if dtype.kind != "b" and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            raise OverflowError
        return int(value)
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return value
    format, size = ml_dtypes.finfo(dtype), abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, format.minexp) - format.nmant)
    nearest = round(size / unit) * unit
    return (math.inf if nearest >= 2**format.maxexp else float(nearest)) * (-1 if value < 0 else 1)


def root(value):
    """Exact, or between the same two multiples of 2^-1300 as the true root, which no rounding can tell apart."""
    if isinstance(value, float):
        return value
    whole = math.isqrt(math.floor(value * 4**1300))
    return Fraction(2 * whole + (whole * whole != value * 4**1300), 2**1301)


def is_negative(value):
    return math.copysign(1, value) < 0


def total(values):
    if special := [value for value in values if not math.isfinite(value)]:
        return sum(special)
    if values and all(value == 0 and is_negative(value) for value in values):
        return -0.0
    return sum(map(Fraction, values), Fraction())


def dot(xs, ys):
    products = [
        x * y if x == 0 or y == 0 or not math.isfinite(x) or not math.isfinite(y) else None
        for x, y in zip(xs, ys, strict=True)
    ]
    easy = total([product for product in products if product is not None])
    rest = [Fraction(x) * Fraction(y) for x, y, product in zip(xs, ys, products, strict=True) if product is None]
    return sum(rest) if rest and easy == 0 else easy


def variance(values, correction):
    if len(values) <= max(correction, 0) or not all(map(math.isfinite, values)):
        return math.nan
    mean = sum(map(Fraction, values)) / len(values)
    return sum((Fraction(value) - mean) ** 2 for value in values) / (len(values) - Fraction(correction))


def winner(name, values):
    nans = [i for i, value in enumerate(values) if value != value]
    choose = min if name.endswith("min") else max
    return nans[0] if nans else choose(range(len(values)), key=lambda i: (values[i], not is_negative(values[i])))


def logsumexp(values):
    if any(value != value for value in values):
        return math.nan
    peak = max(values, default=-math.inf)
    if math.isinf(peak):
        return peak
    digits = Context(prec=400)
    rest = sum(
        Fraction(
            digits.exp(Decimal(value - peak) if peak - value > 1e4 else digits.subtract(Decimal(value), Decimal(peak)))
        )
        for value in values
        if peak - value < 2000
    )
    return Fraction(peak) + Fraction(digits.ln(digits.divide(rest.numerator, rest.denominator)))


def exact(name, values, indices, dtype, others=None, correction=0):
    """Unrounded, for one group's values as Python numbers. `indices` is what argmin answers for each."""
    if name in ("argmin", "argmax"):
        return indices[winner(name, values)] if values else -1
    if name in ("min", "max") and not values:
        ends = (
            (math.nan,) * 2
            if dtype in FLOATS
            else (1, 0)
            if dtype.kind == "b"
            else (np.iinfo(dtype).max, np.iinfo(dtype).min)
        )
        return ends[name == "max"]
    return {
        "sum": lambda: total(values),
        "mean": lambda: total(values) / len(values) if values else math.nan,
        "var": lambda: variance(values, correction),
        "std": lambda: root(variance(values, correction)),
        "norm": lambda: root(dot(values, values)),
        "dot": lambda: dot(values, others),
        "min": lambda: values[winner(name, values)],
        "max": lambda: values[winner(name, values)],
        "prod": lambda: math.prod(values),
        "any": lambda: any(values),
        "all": lambda: all(values),
        "count_nonzero": lambda: sum(value != 0 for value in values),
        "logsumexp": lambda: logsumexp(values),
    }[name]()


def numbers(array):
    return (array.astype("f8") if array.dtype in FLOATS else array.ravel().astype(object) + 0).ravel().tolist()


def groups_by_axes(shape, axis):
    """For each result, in order: the flat places of its values, and their indices."""
    axes = sorted(range(len(shape)) if axis is None else (each % len(shape) for each in np.atleast_1d(axis).tolist()))
    kept = [each for each in range(len(shape)) if each not in axes]
    places = np.arange(math.prod(shape)).reshape(shape).transpose(kept + axes)
    length = math.prod(shape[each] for each in axes)
    return [
        (row, list(range(length))) for row in places.reshape(math.prod(shape[each] for each in kept), length).tolist()
    ]


def groups_by_rows(shape, rows_of_parts):
    width = math.prod(shape[1:])
    return [([row * width + column for row in rows], rows) for rows in rows_of_parts for column in range(width)]


def expected(name, x, groups, y=None, where=True, nan="propagate", dtype=None, correction=0, empty=None):
    """The flat results. It raises OverflowError if one does not fit."""
    xs, ys = numbers(x), numbers(x if y is None else np.broadcast_to(y, x.shape))
    keep = np.broadcast_to(where, x.shape).ravel().tolist()
    to = np.dtype(result_type(name, x.dtype) if dtype is None else dtype)
    results = []
    for places, indices in groups:
        taken = [
            (p, i)
            for p, i in zip(places, indices, strict=True)
            if keep[p] and (nan != "skip" or (xs[p] == xs[p] and ys[p] == ys[p]))
        ]
        values, others = [xs[p] for p, _ in taken], [ys[p] for p, _ in taken]
        value = exact(name, values, [i for _, i in taken], to, others, correction)
        results.append(rounded(value if taken or empty is None else empty, to))
    return np.array(results, "f8" if to in FLOATS else to).astype(to)


def assert_same(got, wanted):
    """In type, shape and bits."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if wanted.dtype in FLOATS:
        wanted = np.where(wanted != wanted, np.array(math.nan, wanted.dtype), wanted)
    assert got.tobytes() == wanted.tobytes(), f"{got!r} is not {wanted!r}"

"""describe's fields for floats of up to 32 bits, worked out with Python's integers."""

import math
from fractions import Fraction

import numpy as np


def nearest_float32(exact):
    """Ties go to even, as they do in `round`."""
    if exact == 0:
        return 0.0
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, -126) - 23)
    rounded = round(exact / step) * step
    return float(rounded) if abs(rounded) < 2**128 else "inf" if exact > 0 else "-inf"


def nearest_float32_root(exact):
    # Every float32, and every midpoint of two, is a multiple of 2^-200. So all roots between two multiples round alike.
    scaled = exact * 4**200
    below = math.isqrt(math.floor(scaled))
    return nearest_float32(Fraction(2 * below + (below * below != scaled), 2**201))


def sum_and_squares(values):
    """Values of one exponent are 24-bit integers times one power of two, and 2^20 of those add exactly in float64."""
    total = squares = Fraction(0)
    for start in range(0, values.size, 2**20):
        fractions, exponents = np.frexp(values[start : start + 2**20].astype(np.float64))
        integers = (fractions * 2**24).astype(np.int64)
        high, low = np.divmod(integers * integers, 2**24)
        plain, high, low = (np.bincount(exponents + 150, part) for part in (integers, high, low))
        for place in np.flatnonzero(high):
            unit = Fraction(2) ** (int(place) - 150 - 24)
            total += int(plain[place]) * unit
            squares += (int(high[place]) * 2**24 + int(low[place])) * unit * unit
    return total, squares


def exact_row(array):
    """For one or more finite values."""
    values = array.astype(np.float32).ravel()
    assert np.isfinite(values).all()
    total, squares = sum_and_squares(values)
    variance = squares / values.size - (total / values.size) ** 2
    bits = values.view(np.int32)
    order = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)  # It puts -0 below +0.
    argmin, argmax = int(order.argmin()), int(order.argmax())
    return {
        "dtype": array.dtype.name,
        "shape": list(array.shape),
        "count": values.size,
        "nans": 0,
        "infs": 0,
        "sum": nearest_float32(total),
        "mean": nearest_float32(total / values.size),
        "var": nearest_float32(variance),
        "std": nearest_float32_root(variance),
        "min": float(values[argmin]),
        "max": float(values[argmax]),
        "argmin": argmin,
        "argmax": argmax,
    }

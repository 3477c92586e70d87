"""The operations, with their docstrings."""

from gridfold import _core
from gridfold._core import reduce
from gridfold._signatures import Corrected, Description, corrected, paired, plain

sum = plain(
    reduce,
    "sum",
    """The exact sum, rounded once. Integers and bool add up to 64 bits, and raise OverflowError beyond.

    >>> gf.sum(np.float32([[1e20, 1, -1e20], [1, 2, 3]]), axis=1)
    array([1., 6.], dtype=float32)
    >>> gf.sum([1, 2, 3, 4], keys=[2, 0, 2, 0], num_keys=3)
    array([6, 0, 4])""",
)

mean = plain(
    reduce,
    "mean",
    """The exact mean, rounded once. That of integers is a float64.

    >>> gf.mean([10.0, 20.0, 30.0], offsets=[0, 2, 2, 3], empty=0)
    array([15.,  0., 30.])""",
)

var = corrected(
    reduce,
    "var",
    """The exact variance, rounded once. It divides by the count less ``correction``, or ``ddof``: by default 0.

    >>> float(gf.var(2.0**52 + np.array([0, 1, 1, 3, 8]), correction=1))
    10.3""",
)

std = corrected(
    reduce,
    "std",
    """The square root of the exact variance, rounded once. ``correction`` and ``ddof`` are as for ``var``.

    >>> float(gf.std([1, np.nan, 5], nan="skip"))
    2.0""",
)

norm = plain(
    reduce,
    "norm",
    """The Euclidean norm, rounded once. Squares cannot overflow or vanish on the way.

    >>> float(gf.norm([3 * 2.0**1000, 4 * 2.0**1000]) / 2.0**1000)
    5.0""",
)

dot = paired(
    reduce,
    "dot",
    """The exact sum of ``x * y``, rounded once.

    The two have one type, and are broadcast together. Above one dimension ``axis`` must be given, if only as None.

    >>> gf.dot([[1e30, 1, -1e30], [1, 2, 3]], [1.0, 5.0, 1.0], axis=-1)
    array([ 5., 14.])""",
)

min = plain(
    reduce,
    "min",
    """The least value. -0 is below +0.

    >>> gf.min([[3, 1], [2, 4]], axis=0)
    array([2, 1])""",
)

max = plain(
    reduce,
    "max",
    """The greatest value. +0 is above -0.

    >>> float(gf.max([1.0, 9.0, 5.0], where=[True, False, True]))
    5.0""",
)

argmin = plain(
    reduce,
    "argmin",
    """The index of the first least value, or of the first NaN; -1 for a group with no values.

    It is the row-major position within the reduced axes, and with offsets or keys the position along the first axis.

    >>> gf.argmin([5, 3, 3, 9, 7], offsets=[0, 3, 5])
    array([1, 4])""",
)

argmax = plain(
    reduce,
    "argmax",
    """The index of the first greatest value, or of the first NaN. It counts as that of ``argmin`` does.

    >>> int(gf.argmax([[1, 9], [9, 2]]))
    1""",
)

prod = plain(
    reduce,
    "prod",
    """The product. That of integers is exact or an OverflowError. That of floats cannot overflow on the way.

    >>> int(gf.prod([2**40, 2**40, 0]))
    0""",
)

any = plain(
    reduce,
    "any",
    """Whether any value is not zero.

    >>> gf.any([[0, 0], [0, 3]], axis=1)
    array([False,  True])""",
)

all = plain(
    reduce,
    "all",
    """Whether no value is zero.

    >>> gf.all([[1, 2], [0, 3]], axis=1)
    array([ True, False])""",
)

count_nonzero = plain(
    reduce,
    "count_nonzero",
    """How many values are not zero. NaN is not.

    >>> int(gf.count_nonzero([0.0, -0.0, np.nan, 2.0]))
    2""",
)

logsumexp = plain(
    reduce,
    "logsumexp",
    """log(sum(exp(x))), within 4 ulp of the larger of its size and that of the maximum, and the same bits everywhere.

    >>> gf.logsumexp([[1000.0, 1000.0], [-np.inf, -np.inf]], axis=1)
    array([1000.69314718,          -inf])""",
)

describe: Corrected[Description] = corrected(
    reduce,
    "describe",
    """A `Description`: count, nans, infs, sum, mean, var, std, min, max, argmin and argmax, from one pass.

    ``dtype`` is that of sum, mean, var and std, which are otherwise at least float32. ``out`` is a tuple of 11 arrays.

    >>> found = gf.describe([4.0, np.nan, 1.0, 7.0], nan="skip")
    >>> int(found.count), int(found.nans), float(found.mean), float(found.var), int(found.argmax)
    (3, 1, 4.0, 6.0, 3)""",
)


def wait() -> None:
    """Waits for the GPUs, and raises a fault from a call that had ``check=False`` or was captured in a graph.

    A fault is raised once. The results that it spoilt hold the value for a group with no values.

    >>> totals = gf.sum([1, 2, 3], offsets=[0, 1, 3], check=False)
    >>> gf.wait()
    """
    _core.wait()

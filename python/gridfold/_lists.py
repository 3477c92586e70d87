"""Many arrays in one call."""

from collections.abc import Iterable
from typing import Any, final


@final
class ArrayList:
    """What `each` and `together` return. Every operation takes one in place of an array."""

    def __init__(self, arrays: Iterable[Any], together: bool) -> None:
        self.arrays = tuple(arrays)
        self.together = together


def each(arrays: Iterable[Any]) -> ArrayList:
    """Asks for one result for each array, stacked. The arrays may differ in shape, and floats in type.

    >>> gf.norm(gf.each([np.array([3.0, 4.0]), np.ones((2, 2))]))
    array([5., 2.])
    """
    return ArrayList(arrays, False)


def together(arrays: Iterable[Any]) -> ArrayList:
    """Asks for one result, as for the arrays flattened and end to end. For floats it is at least a float32.

    >>> float(gf.norm(gf.together([np.array([3.0, 4.0]), np.array([[12.0]])])))
    13.0
    """
    return ArrayList(arrays, True)

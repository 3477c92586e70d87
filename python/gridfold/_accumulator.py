"""Exact totals of a stream of chunks, and of many ranks."""

from typing import Any

from gridfold import _core
from gridfold._ranks import engine_for
from gridfold._signatures import Description, Nan, correction_of


class Accumulator:
    """Takes chunks from the CPU and GPUs in any mix and order, and gives the very bits of one call on all of them.

    Parameters
    ----------
    operation : str
        The name of any operation, such as "sum", "dot" or "describe".
    values : dtype or str
        The type of the chunks.
    axis : None or 0
        With 0, only the chunks' first axis is reduced, and their others must not change.
    nan, dtype, correction, ddof
        As for the operation.

    >>> total = gf.Accumulator("argmax", "float64")
    >>> total.add([3.0, 9.0])
    >>> total.add([9.5, 1.0])
    >>> int(total.result())
    2
    """

    def __init__(
        self,
        operation: str,
        values: Any,
        *,
        axis: int | None = None,
        nan: Nan = "propagate",
        dtype: Any = None,
        correction: float | None = None,
        ddof: float | None = None,
    ) -> None:
        if not isinstance(operation, str):
            raise TypeError(f"gridfold: the operation must be a name such as 'sum', not {operation!r}")
        if axis not in (None, 0):
            raise ValueError(f"gridfold: an accumulator reduces all axes (None) or the first (0), not {axis!r}")
        if operation not in ("var", "std", "describe") and (correction, ddof) != (None, None):
            raise TypeError(f"gridfold: {operation} takes no correction")
        self._totals = _core.Accumulator(
            operation, values, axis is not None, nan, dtype, correction_of(correction, ddof)
        )

    def add(self, chunk: Any, y: Any = None, start: int | None = None, *, where: Any = None) -> None:
        """Adds an array, or for dot a pair: ``add(chunk, start)`` or ``add(x, y, start)``.

        ``start`` is the global index of the chunk's first value, or with ``axis=0`` of its first row. By default it is
        where the last chunk ended. On a GPU the call is asynchronous, and the totals stay there.
        """
        self._totals.add(chunk, *self._second_and_start(y, start), where)

    def feed(self, chunk: Any, y: Any = None, start: int | None = None, *, device: int = 0) -> None:
        """As `add`, but sends a contiguous host array of any size through a GPU, in pieces. Pinned is fastest."""
        self._totals.feed(chunk, *self._second_and_start(y, start), device)

    def merge(self, other: "Accumulator") -> None:
        """Adds what another has, which must have been made with the same arguments.

        If both have a value at index 0, as when neither was given a ``start``, the other's values are put after these.
        """
        if not isinstance(other, Accumulator):
            raise TypeError(f"gridfold: only an Accumulator can be merged, not a {type(other).__name__}")
        self._totals.merge(other._totals)

    def all_reduce(self, comm: Any = None) -> None:
        """Becomes the merge of every rank's accumulator, in the order of the ranks. All must call it.

        ``comm`` is an mpi4py communicator or a torch.distributed group: by default, the latter's world.
        """
        self._totals.all_reduce(engine_for(comm))

    def result(self, *, out: Any = None, check: bool = True) -> Any:
        """The operation's result for the chunks so far. More can follow.

        It is an array of the library and device of the last chunk on a GPU, or else of the last chunk.
        """
        result = self._totals.result(out, bool(check))
        return Description(*result) if self._totals.name == "describe" else result

    def reset(self) -> None:
        """Forgets every chunk."""
        self._totals.reset()

    def to_bytes(self) -> bytes:
        """The saved form. For exact operations, the same values give the same bytes however they were added."""
        return self._totals.to_bytes()

    @classmethod
    def from_bytes(cls, saved: bytes | bytearray | memoryview) -> "Accumulator":
        """Opens what `to_bytes` gave, in this release or an earlier one. Results are NumPy's until it has a chunk."""
        opened = cls.__new__(cls)
        opened.__setstate__(saved)
        return opened

    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, saved: bytes | bytearray | memoryview) -> None:
        self._totals = _core.Accumulator.from_bytes(bytes(memoryview(saved)))

    def __repr__(self) -> str:
        return f"<gridfold.Accumulator of {self._totals.name} over {self._totals.values}>"

    def _second_and_start(self, y: Any, start: int | None) -> tuple[Any, Any]:
        return (None, y) if start is None and self._totals.name != "dot" else (y, start)


# Pickles name the class, and must not depend on which file has it.
Accumulator.__module__ = "gridfold"

"""The interface between the extension and an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from gridfold._core import type_names

# DLPack's number for CUDA's legacy default stream, which is also CUDA's own handle for it.
LEGACY_STREAM = 1

BYTES = type_names.index("uint8")


class Library(ABC):
    """`like` is the call's first array, and `code` an element type."""

    name: str
    has_masks = False
    #: Whether later work is ordered after `stream`. If not, a call on a GPU waits for its results.
    has_streams = False
    #: Whether `empty` is on the GPU where `like` is. If not, the results are copied to the host.
    has_gpu_results = False
    #: Whether memory that it gives out during a graph's capture stays the graph's.
    allocates_in_graphs = False
    #: Whether indices go through `narrow` if they are sure to fit 32 bits.
    narrows_indices = False
    #: A quicker way than `open` to the address of an array from `empty`.
    address: Callable[[Any], int] | None = None

    @abstractmethod
    def open(self, x: Any) -> Any:
        """A NumPy array or a DLPack capsule with the values of `x`, ready on `stream`; or raises TypeError."""

    @abstractmethod
    def empty(self, like: Any, shape: tuple[int, ...], code: int) -> Any:
        """A new contiguous array."""

    @abstractmethod
    def copy(self, x: Any, code: int) -> Any:
        """The values as a contiguous array of this type."""

    def stream(self, device: int) -> int:
        return LEGACY_STREAM

    def scratch(self, like: Any, size: int) -> Any:
        """At least so many bytes, aligned to 256."""
        return self.empty(like, (size,), BYTES)

    def adopt(self, value: Any, like: Any) -> Any:
        """A mask, offsets or keys from anywhere, on the GPU where `like` is."""
        return value

    def finish(self, result: Any, like: Any) -> Any:
        """What the caller gets for an array from `empty`."""
        return result

    def split(self, block: Any, like: Any) -> Any:
        """Something that gives the same for each index of its first axis."""
        return block

    def narrow(self, indices: Any) -> Any:
        """In a type that the library can index with."""
        return indices

    def claim(self, out: Any) -> bool:
        """Whether its memory may be written, or only `out[...] = result` will do. Raises if neither."""
        raise TypeError(f"gridfold: out cannot be a {type(out).__name__}")

    def name_contents(self, x: Any) -> str:
        """For an error, of an array whose type is not an element type."""
        return str(getattr(x, "dtype", "another type"))


def open_with_dlpack(x: Any) -> Any:
    try:
        on_gpu = x.__dlpack_device__()[0] in (2, 13)  # kDLCUDA and kDLCUDAManaged
        stream = {"stream": LEGACY_STREAM} if on_gpu else {}
        try:
            return x.__dlpack__(**stream, max_version=(1, 0))
        except TypeError:  # The protocol's way to find a producer from before version 1.
            return x.__dlpack__(**stream)
    except BufferError as error:
        raise TypeError(f"gridfold: this {type(x).__name__} cannot be read: {error}") from error

"""What the extension must know of each array library. A module here is imported only once its library has been."""

from importlib import import_module

from gridfold._libraries.base import Library
from gridfold._libraries.dlpack import DLPACK
from gridfold._libraries.numpy import library_in_numpy


def library_of(kind: type) -> Library:
    """The extension asks once for each type."""
    packages = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
    for package, module in (("torch", "torch"), ("cupy", "cupy"), ("jax", "jax"), ("jaxlib", "jax")):
        if package in packages:
            found: Library | None = import_module(f"gridfold._libraries.{module}").library_for(kind)
            if found is not None:
                return found
    if "numpy" not in packages and hasattr(kind, "__dlpack__"):
        return DLPACK
    return library_in_numpy(kind)

"""JAX's arrays.

JAX has no current stream, and no empty array. So a result is a new array of zeros, which the call overwrites and waits
for before anything else can see it.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp

from gridfold._libraries.base import Library, open_with_dlpack
from gridfold._types import numpy_type


@lru_cache(maxsize=1024)
def compiled(function: Callable[..., Any], device: Any, shape: tuple[int, ...], dtype: Any) -> Callable[..., Any]:
    """Ahead of time, so that it keeps its 64 bits, and runs at once even while JAX is tracing."""
    place = jax.sharding.SingleDeviceSharding(device)
    with jax.enable_x64(True):
        if function is jnp.zeros:
            return jax.jit(lambda: jnp.zeros(shape, dtype), out_shardings=place).lower().compile()
        return jax.jit(function).lower(jax.ShapeDtypeStruct(shape, dtype, sharding=place)).compile()


def apply(function: Callable[[Any], Any], x: Any) -> Any:
    return compiled(function, *x.devices(), x.shape, x.dtype)(x)


class Jax(Library):
    name = "JAX"
    has_gpu_results = narrows_indices = True

    def open(self, x: Any) -> Any:
        if x.is_deleted():
            raise ValueError("gridfold: this array has been deleted, or donated to a call")
        if len(x.sharding.device_set) > 1:
            raise TypeError("gridfold: this array is distributed over several devices; reduce its addressable_shards")
        try:
            return open_with_dlpack(x)
        except jax.errors.JaxRuntimeError as error:
            if "DLPack" not in str(error):
                raise
            raise TypeError(f"gridfold: an array of {x.dtype} cannot be read: {error}") from error

    def empty(self, like: Any, shape: tuple[int, ...], code: int) -> Any:
        return compiled(jnp.zeros, *like.devices(), shape, numpy_type(code))()

    def scratch(self, like: Any, size: int) -> Any:
        # Each size is compiled, so there are only four to a doubling.
        step = 1 << max(size.bit_length() - 3, 16)
        return super().scratch(like, -(-size // step) * step)

    def copy(self, x: Any, code: int) -> Any:
        with jax.enable_x64(True), jax.ensure_compile_time_eval():
            return x.flatten().astype(numpy_type(code))

    def adopt(self, value: Any, like: Any) -> Any:
        (device,) = like.devices()
        with jax.enable_x64(True), jax.ensure_compile_time_eval():
            return jax.device_put(jnp.asarray(value), device)

    def split(self, block: Any, like: Any) -> Any:
        return apply(jnp.unstack, block)

    def narrow(self, indices: Any) -> Any:
        """Unless its 64-bit mode is on, JAX cannot index with int64."""
        if jax.dtypes.canonicalize_dtype(indices.dtype) == indices.dtype:
            return indices
        return apply(jnp.int32, indices)

    def claim(self, out: Any) -> bool:
        raise TypeError("gridfold: out cannot be a JAX array, as those are immutable")


def library_for(kind: type) -> Library | None:
    if issubclass(kind, jax.core.Tracer):
        raise TypeError("gridfold: a JAX tracer has no values to read; call gridfold outside jit, vmap and grad")
    if kind.__module__.startswith("jax.experimental.sparse"):
        raise TypeError(f"gridfold: a {kind.__name__} is sparse; reduce its data, or todense()")
    return Jax() if hasattr(kind, "__dlpack__") else None

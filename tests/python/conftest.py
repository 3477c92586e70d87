"""The array libraries that the package is tested with."""

import os

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class NumPy:
    on_gpu = False

    def put(self, values):
        return values

    def get(self, result):
        assert isinstance(result, np.generic if result.ndim == 0 else np.ndarray)
        return np.asarray(result)


class Torch:
    def __init__(self, device):
        import torch

        self.torch, self.device, self.on_gpu = torch, device, device == "cuda"

    def put(self, values):
        values = np.array(values)  # Keeps the order of the axes in memory.
        if values.dtype == ml_dtypes.bfloat16:
            return self.torch.from_numpy(values.view("i2")).view(self.torch.bfloat16).to(self.device)
        return self.torch.from_numpy(values).to(self.device)

    def get(self, result):
        assert (type(result), result.device.type) == (self.torch.Tensor, self.device)
        if result.dtype == self.torch.bfloat16:
            return result.cpu().view(self.torch.int16).numpy().view(ml_dtypes.bfloat16)
        return result.cpu().numpy()


class CuPy:
    on_gpu = True

    def __init__(self):
        self.cupy = pytest.importorskip("cupy")

    def put(self, values):
        """With the same negative strides."""
        flips = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in values.strides) + (...,)
        return self.cupy.asarray(np.array(values[flips]))[flips]

    def get(self, result):
        assert type(result) is self.cupy.ndarray
        return result.get()


class Jax:
    def __init__(self, platform):
        import jax

        self.jax, self.device, self.on_gpu = jax, jax.devices(platform)[-1], platform == "gpu"

    def put(self, values):
        return self.jax.device_put(np.array(values), self.device)

    def get(self, result):
        assert isinstance(result, self.jax.Array)
        assert result.devices() == {self.device}
        return np.asarray(result)


MAKERS = {
    "numpy": NumPy,
    "torch": lambda: Torch("cpu"),
    "jax": lambda: Jax("cpu"),
    "torch-gpu": lambda: Torch("cuda"),
    "cupy-gpu": CuPy,
    "jax-gpu": lambda: Jax("gpu"),
}


@pytest.fixture(params=MAKERS)
def library(request):
    if request.param.endswith("gpu"):
        request.getfixturevalue("gpu")
    if not request.param.startswith("jax"):
        yield MAKERS[request.param]()
        return
    library = MAKERS[request.param]()
    with library.jax.enable_x64(True):
        yield library


@pytest.fixture
def torch_device(device):
    return "cuda" if device == "gpu" else "cpu"

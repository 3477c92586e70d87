"""mpi4py and torch.distributed, as the engines of an all-reduce. Neither is imported unless the caller has."""

import sys
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np


class Engine(Protocol):
    """Its collectives take the addresses of 64-bit words, which are on the GPU of `like` if that is an array."""

    size: int
    like: Any

    def sum(self, words: int, count: int) -> None: ...
    def gather(self, mine: int, everyones: int, count: int) -> None: ...


def interface(address: int, count: int, code: str) -> dict[str, Any]:
    return {"version": 3, "data": (address, False), "shape": (count,), "typestr": code}


def on_host(address: int, count: int, code: str = "<i8") -> Any:
    return np.asarray(SimpleNamespace(__array_interface__=interface(address, count, code)))


class Mpi:
    like = None

    def __init__(self, mpi: Any, comm: Any) -> None:
        if not comm or comm.Is_inter():
            raise ValueError("gridfold: all_reduce takes neither MPI.COMM_NULL nor an intercommunicator")
        self.mpi, self.comm, self.size = mpi, comm, comm.Get_size()

    def sum(self, words: int, count: int) -> None:
        self.comm.Allreduce(self.mpi.IN_PLACE, on_host(words, count, "<u8"))

    def gather(self, mine: int, everyones: int, count: int) -> None:
        self.comm.Allgather(on_host(mine, count), on_host(everyones, count * self.size))


class Distributed:
    """The collectives get copies, as PyTorch's threads may keep a tensor after the call whose memory it views."""

    def __init__(self, group: Any) -> None:
        self.torch, self.dist, self.group = sys.modules["torch"], sys.modules["torch.distributed"], group
        self.size = self.dist.get_world_size(group)
        # By the group alone, so that every rank chooses the same, wherever its chunks were.
        on_gpu = "cpu:" not in self.dist.get_backend_config(group)
        bound = (group or self.dist.group.WORLD).bound_device_id
        self.like = self.torch.empty(0, device=bound or "cuda") if on_gpu else None

    def view(self, address: int, count: int) -> Any:
        if self.like is None:
            return self.torch.from_numpy(on_host(address, count))
        words = SimpleNamespace(__cuda_array_interface__=interface(address, count, "<i8"))
        return self.torch.as_tensor(words, device=self.like.device)

    def sum(self, words: int, count: int) -> None:
        mine = self.view(words, count)
        self.dist.all_reduce(total := mine.clone(), group=self.group)
        mine.copy_(total)

    def gather(self, mine: int, everyones: int, count: int) -> None:
        into = self.view(everyones, count * self.size)
        gathered = self.torch.empty_like(into)
        self.dist.all_gather(list(gathered.view(self.size, count)), self.view(mine, count).clone(), group=self.group)
        into.copy_(gathered)


def engine_for(comm: Any) -> Engine:
    mpi, dist = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    if mpi is not None and isinstance(comm, mpi.Comm):
        return Mpi(mpi, comm)
    if (
        dist is not None
        and dist.is_available()
        and dist.is_initialized()
        and isinstance(comm, dist.ProcessGroup | None)
    ):
        return Distributed(comm)
    raise TypeError(
        f"gridfold: all_reduce takes an mpi4py communicator, or an initialised torch.distributed group; not {comm!r}"
    )

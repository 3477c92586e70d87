"""What each rank runs for test_ranks.py: rank_program.py mpi|gloo|nccl cpu|cuda"""

import sys

import numpy as np
import pytest
from exact_oracle import assert_same

import gridfold as gf

engine, device = sys.argv[1:]
if engine != "mpi" or device != "cpu":
    import torch
if engine == "mpi":
    from mpi4py import MPI

    comm, rank, size = MPI.COMM_WORLD, MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
else:
    import torch.distributed as dist

    dist.init_process_group(engine)
    comm, rank, size = dist.group.WORLD, dist.get_rank(), dist.get_world_size()

x = np.random.default_rng(0).lognormal(0, 30, (101, 40))
shard = np.array_split(x, max(size - 1, 1))[rank - 1] if rank > 0 or size == 1 else None  # Rank 0 has no chunk.
for name in ("sum", "var", "describe"):
    for axis in (None, 0):
        totals = gf.Accumulator(name, x.dtype, axis=axis)
        if shard is not None:
            totals.add(shard if device == "cpu" else torch.from_numpy(shard).cuda())
        totals.all_reduce(comm)
        got, wanted = totals.result(), getattr(gf, name)(x, axis)
        for ours, theirs in zip(got, wanted, strict=True) if name == "describe" else [(got, wanted)]:
            assert_same(ours.cpu() if device != "cpu" and shard is not None else ours, theirs)

if size > 1:
    totals = gf.Accumulator("sum" if rank else "describe", "float64")
    with pytest.raises(ValueError, match="operation describe, but that of rank 1 is for the operation sum"):
        totals.all_reduce(comm)
if engine != "mpi":
    dist.destroy_process_group()
sys.stdout.write("done\n")

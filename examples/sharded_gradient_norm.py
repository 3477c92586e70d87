"""Clips gradients that are sharded over ranks by their exact norm, which has the same bits however they are sharded.

torchrun --standalone --nproc-per-node 3 sharded_gradient_norm.py [gloo|nccl]
"""

import os
import sys

import torch
import torch.distributed as dist

import gridfold as gf


def clip(shards: list[torch.Tensor], most: float) -> torch.Tensor:
    """Returns the norm before clipping. With NCCL nothing here waits for the GPU."""
    squares = gf.Accumulator("norm", torch.float32)
    for shard in shards:
        squares.add(shard)
    squares.all_reduce(dist.group.WORLD)
    norm: torch.Tensor = squares.result(check=False)
    for shard in shards:
        shard.mul_((most / norm).clamp(max=1))
    return norm


def main(backend: str = "gloo") -> None:
    device = torch.device("cpu")
    if backend == "nccl":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    dist.init_process_group(backend)
    gradients = [(torch.arange(size) ** 2 % 1999 - 999) / 7 for size in (768 * 3072, 768, 2)]
    shards = [each.tensor_split(dist.get_world_size())[dist.get_rank()].to(device) for each in gradients]
    norm = clip(shards, 1.0)
    clipped = clip(shards, 1.0)
    gf.wait()
    if dist.get_rank() == 0:
        print(f"norm {float(norm).hex()}\nclipped {float(clipped).hex()}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])

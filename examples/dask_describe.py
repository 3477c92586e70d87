"""describe of a .npy file on a local Dask cluster. Each worker maps its own part, and only accumulators travel.

python dask_describe.py FILE [ROWS_IN_A_CHUNK]
"""

import sys

import dask.bag
import numpy as np
from dask.distributed import Client

import gridfold as gf


def total_of(first_row: int, path: str, rows: int) -> gf.Accumulator:
    values = np.load(path, mmap_mode="r")
    totals = gf.Accumulator("describe", values.dtype)
    totals.add(values[first_row : first_row + rows], start=first_row * values[0].size)
    return totals


def merged(a: gf.Accumulator, b: gf.Accumulator) -> gf.Accumulator:
    """A task must not change its arguments, as Dask may run it again."""
    both = gf.Accumulator.from_bytes(a.to_bytes())
    both.merge(b)
    return both


def main(path: str, rows: str = "65536") -> None:
    starts = range(0, len(np.load(path, mmap_mode="r")), int(rows))
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        totals = dask.bag.from_sequence(starts).map(total_of, path, int(rows)).fold(merged).compute()
    for field, value in totals.result()._asdict().items():
        print(field, value)


if __name__ == "__main__":
    main(*sys.argv[1:])

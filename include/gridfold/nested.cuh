// gridfold with dynamic parallelism: `tail_reduce`, and the strategy `recursive`.
// Link gridfold::nested, and set CUDA_SEPARABLE_COMPILATION on your target.
#pragma once

#include "gridfold/gpu/strategies/recursive.cuh"
#include "gridfold/gpu/tail_reduce.cuh"
#include "gridfold/gridfold.cuh"

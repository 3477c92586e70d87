// A sum as a user would write it with a `partial`.
#pragma once

#include <cuda_runtime.h>

#include "gridfold/group/grid_scratch.cuh"

namespace bench {

/// A thread loads `width` values at a time: 1 or 4.
void sum_in_own_kernel(cudaStream_t stream, const float* values, int64_t size, int width,
                       gridfold::grid_scratch* scratch, float* sum);

}  // namespace bench

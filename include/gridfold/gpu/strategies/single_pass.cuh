// The default strategy: one kernel, in which the last block to arrive finishes. No block ever waits for another.
#pragma once

#include "gridfold/gpu/whole_pass.cuh"

namespace gridfold {
namespace detail {

/// True in the block that finished.
template <bool Overlaps, class Pass>
__device__ __forceinline__ bool in_single_pass(const Pass& pass) {
  auto self = pass.start();
  pass.template read<Overlaps>(self, blockIdx.x);
  if (gridDim.x == 1) {
    pass.keep(self);
  } else {
    pass.publish(self);
    if (!last_block(pass.scratch->ticket)) return false;
    pass.collect(self);
  }
  pass.finish(self);
  return true;
}

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    single_pass_kernel(const __grid_constant__ Pass pass) {
  in_single_pass<true>(pass);
}

template <class Reader, class Job>
void enqueue_whole(gpu_call& call, const input<Reader>& values, const Job& job) {
  const auto kernel = single_pass_kernel<whole_pass<Reader, Job>>;
  enqueue_passes(call, values, job, kernel, false, [&](auto& pass, const kernel_facts& facts) {
    launch_pass(call, kernel, pass.plan.blocks, facts.quickest, pass);
  });
}

}  // namespace detail

struct single_pass {
  gpu on;

  template <class Reader, class Job>
  static void enqueue(detail::gpu_call& call, const input<Reader>& values, const Job& job) {
    enqueue_whole(call, values, job);
  }
};

}  // namespace gridfold

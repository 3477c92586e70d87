// The strategy of a kernel that launches its own second pass: a tail launch, which starts once all blocks have
// finished.
#pragma once

#include "gridfold/gpu/device_launch.cuh"
#include "gridfold/gpu/strategies/multi_pass.cuh"

namespace gridfold {
namespace detail {

/// The launch comes first, so that the reading hides its cost. CUDA may refuse it, if the program has too many pending.
/// The sums must not stay in scratch then, so the last block stands in.
template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    recursive_kernel(const __grid_constant__ Pass pass) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    finishing_kernel<<<1, Pass::threads, nested_shared_bytes<Pass>(), cudaStreamTailLaunch>>>(pass);
    pass.scratch->has_tail = cudaGetLastError() == cudaSuccess;
  }
  auto self = pass.start();
  pass.template read<false>(self, blockIdx.x);
  pass.publish(self);
  if (!last_block(pass.scratch->ticket) || pass.scratch->has_tail) return;
  pass.collect(self);
  pass.finish(self);
}

}  // namespace detail

struct recursive {
  gpu on;

  void check() const { detail::refuse_capture(on.stream); }

  template <class Reader, class Job>
  static void enqueue(detail::gpu_call& call, const input<Reader>& values, const Job& job) {
    using namespace detail;
    const auto kernel = recursive_kernel<whole_pass<Reader, Job>>;
    enqueue_passes(call, values, job, kernel, true, [&](auto& pass, const kernel_facts& /*facts*/) {
      launch_pass(call, kernel, pass.plan.blocks, launch_kind::plain, pass);
    });
  }
};

}  // namespace gridfold

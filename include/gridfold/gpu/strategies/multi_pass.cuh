// The strategy of two kernels, with the end of the first for a barrier.
#pragma once

#include "gridfold/gpu/whole_pass.cuh"

namespace gridfold {
namespace detail {

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    reading_kernel(const __grid_constant__ Pass pass) {
  auto self = pass.start();
  pass.read(self, blockIdx.x);
  pass.publish(self);
}

template <class Pass>
__global__ void __launch_bounds__(Pass::threads) finishing_kernel(const __grid_constant__ Pass pass) {
  auto self = pass.start();
  pass.wait(self);
  pass.collect(self);
  pass.finish(self);
}

}  // namespace detail

struct multi_pass {
  gpu on;

  template <class Reader, class Job>
  static void enqueue(detail::gpu_call& call, const input<Reader>& values, const Job& job) {
    using namespace detail;
    const auto first = reading_kernel<whole_pass<Reader, Job>>;
    const auto second = finishing_kernel<whole_pass<Reader, Job>>;
    facts_of(call, second);  // If it cannot be loaded, the first must not leave sums in scratch.
    enqueue_passes(call, values, job, first, true, [&](auto& pass, const kernel_facts& facts) {
      launch_pass(call, first, pass.plan.blocks, facts.quickest, pass);
      launch_pass(call, second, 1, facts.quickest, pass);
    });
  }
};

}  // namespace gridfold

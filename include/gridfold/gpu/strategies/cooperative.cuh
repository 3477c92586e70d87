// The strategy of one cooperative kernel, whose first block finishes after a grid barrier.
#pragma once

#include "gridfold/gpu/whole_pass.cuh"
#include "gridfold/group/grid.cuh"

namespace gridfold {
namespace detail {

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    cooperative_kernel(const __grid_constant__ Pass pass) {
  auto self = pass.start();
  pass.read(self, blockIdx.x);
  pass.publish(self);
  grid::assume_cooperative().sync();
  if (blockIdx.x != 0) return;
  pass.collect(self);
  pass.finish(self);
}

}  // namespace detail

struct cooperative {
  gpu on;

  template <class Reader, class Job>
  static void enqueue(detail::gpu_call& call, const input<Reader>& values, const Job& job) {
    using namespace detail;
    const auto kernel = cooperative_kernel<whole_pass<Reader, Job>>;
    enqueue_passes(call, values, job, kernel, true, [&](auto& pass, const kernel_facts& /*facts*/) {
      launch_pass(call, kernel, pass.plan.blocks, launch_kind::cooperative, pass);
    });
  }
};

}  // namespace gridfold

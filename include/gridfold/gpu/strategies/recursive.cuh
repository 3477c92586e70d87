// The strategy of kernels launched by a kernel: a child reads, and a tail launch, which waits for it, finishes.
#pragma once

#include "gridfold/gpu/device_launch.cuh"
#include "gridfold/gpu/strategies/multi_pass.cuh"

namespace gridfold {
namespace detail {

/// The tail goes first, so that no failed launch can leave sums in scratch with nobody to collect them.
template <class Pass>
__global__ void recursive_kernel(const __grid_constant__ Pass pass) {
  finishing_kernel<<<1, Pass::threads, nested_shared_bytes<Pass>(), cudaStreamTailLaunch>>>(pass);
  if (!was_launched(pass.job.faults)) return;
  reading_kernel<<<pass.plan.blocks, Pass::threads, nested_shared_bytes<Pass>(), cudaStreamFireAndForget>>>(pass);
  was_launched(pass.job.faults);
}

}  // namespace detail

struct recursive {
  gpu on;

  void check(detail::delivery how) const {
    detail::refuse_capture(on.stream);
    if (!how.blocking && how.faults == nullptr) {
      detail::refuse(
          "a launch from a kernel can fail, so an asynchronous gf::recursive call needs a gf::status* after its "
          "outputs");
    }
  }

  template <class Reader, class Job>
  static void enqueue(detail::gpu_call& call, const input<Reader>& values, const Job& job) {
    using namespace detail;
    using pass_type = whole_pass<Reader, Job>;
    enqueue_passes(
        call, values, job, reading_kernel<pass_type>, true, [&](pass_type& pass, const kernel_facts& /*facts*/) {
          call.launch(reinterpret_cast<const void*>(recursive_kernel<pass_type>), 1, 1, 0, launch_kind::plain, &pass);
        });
  }
};

}  // namespace gridfold

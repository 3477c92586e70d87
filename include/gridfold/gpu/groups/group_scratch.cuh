// The scratch of a traversal, part of which must start as zero. A small call borrows the stream's own, and its last
// kernel zeroes that again, which saves an allocation and a launch. Any other takes new memory and clears it first.
#pragma once

#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {

/// Every thread of a call's last kernel runs this last.
struct tidying {
  scratch_space* space = nullptr;  ///< Null if nothing was borrowed.
  uint64_t* kernels_finished = nullptr;

  __device__ __forceinline__ void run() const {
    if (space == nullptr || !last_block(space->ticket)) return;
    auto* const words = reinterpret_cast<uint4*>(space->sums);
    for (unsigned i = threadIdx.x; i < sizeof space->sums / sizeof *words; i += blockDim.x) words[i] = {};
    __syncthreads();
    if (threadIdx.x != 0 || kernels_finished == nullptr) return;
    asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(__cvta_generic_to_global(kernels_finished))
                 : "memory");
  }
};

/// `Unused` lets a program compile its kernels only if it has groups.
template <class Unused>
class group_scratch {
 public:
  /// `take_arrays` is as for `workspace::carve`. A call that `may_borrow` must allocate nothing while this lives, since
  /// it holds up other threads that use the stream.
  template <class Take>
  group_scratch(gpu_call& call, bool may_borrow, Take take_arrays)
      : group_scratch(call, may_borrow, take_arrays, arena::measure(take_arrays)) {}

  /// After an exception. The space then stays with this stream, as no kernel will say that it is free.
  ~group_scratch() {
    if (!is_borrowed_) return;
    cudaMemsetAsync(lease_.space()->sums, 0, sizeof(scratch_space::sums), call_.stream());
    lease_.kernel_launched();
  }

  group_scratch(const group_scratch&) = delete;
  group_scratch& operator=(const group_scratch&) = delete;

  /// `launch(tidying)` launches the call's last kernel.
  template <class Launch>
  void end_with(Launch launch) {
    launch(is_borrowed_ ? tidying{lease_.space(), lease_.kernels_finished()} : tidying{});
    if (is_borrowed_) lease_.kernel_launched();
    is_borrowed_ = false;
  }

  /// If no kernel has tidied yet, one is launched for that alone.
  void end() {
    if (is_borrowed_) end_with([&](dependent<Unused, tidying> tidy) { launch_step(call_, 0, tidy); });
  }

 private:
  template <class Take>
  group_scratch(gpu_call& call, bool may_borrow, Take take_arrays, arena size)
      : call_(call),
        is_borrowed_(may_borrow && call.may_borrow_scratch() && size.used() > 0 &&
                     size.zeroed() <= sizeof(scratch_space::sums) &&
                     size.used() - size.zeroed() <= sizeof(scratch_space::partials)),
        lease_(call.lease_scratch(is_borrowed_ ? 1 : 0)) {
    if (is_borrowed_) {
      arena own(reinterpret_cast<char*>(lease_.space()) + zeroed_scratch_bytes - size.zeroed());
      take_arrays(own);
    } else {
      clear<Unused>(call, call.scratch().carve(take_arrays));
    }
  }

  gpu_call& call_;
  bool is_borrowed_;
  scratch_lease lease_;
};

}  // namespace gridfold::detail

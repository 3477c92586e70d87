// A block whose size the compiler knows.
#pragma once

#include <cooperative_groups.h>

namespace gridfold {

/// The calling thread's block, in a kernel that is always launched with `Threads` x 1 x 1; any other shape fails the
/// launch. From here on the compiler knows that shape, which makes every collective in the kernel shorter.
template <unsigned Threads>
__device__ __forceinline__ cooperative_groups::thread_block this_block() {
  static_assert(Threads >= 1 && Threads <= 1024, "gridfold: a block has 1 to 1,024 threads");
  const dim3 shape = blockDim;
  const uint3 place = threadIdx;
  if (shape.x != Threads || shape.y != 1 || shape.z != 1) __trap();
  __builtin_assume(shape.x == Threads);
  __builtin_assume(shape.y == 1);
  __builtin_assume(shape.z == 1);
  __builtin_assume(place.x < Threads);
  __builtin_assume(place.y == 0);
  __builtin_assume(place.z == 0);
  return cooperative_groups::this_thread_block();
}

}  // namespace gridfold

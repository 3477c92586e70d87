// Finding the last block to arrive, with no waiting and so no cooperative launch.
#pragma once

namespace gridfold {

/// Lives in global memory and starts as zero. Each use leaves it zero, but grids that may overlap need one each.
struct ticket {
  unsigned arrivals;
};

/// Every thread of every block must call this once. It is true in all threads of one block, which then see what every
/// block wrote before the call, provided they use ordinary loads and not __ldg.
__device__ __forceinline__ bool last_block(ticket& counter) {
  __syncthreads();  // The release below covers only what happened before it, so all of the block must have written.
  bool last = false;
  if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) {
    const unsigned others = gridDim.x * gridDim.y * gridDim.z - 1;
    unsigned earlier = 0;
    // inc wraps to zero after `others`, which resets the ticket in the same step.
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(__cvta_generic_to_global(&counter.arrivals)), "r"(others)
                 : "memory");
    last = earlier == others;
  }
  return __syncthreads_or(static_cast<int>(last)) != 0;
}

}  // namespace gridfold

// What every launch from device code needs.
#pragma once

#if defined(__NVCC__) && !defined(__CUDACC_RDC__)
#error "gridfold: nested launches need -rdc=true; in CMake, link gridfold::nested and set CUDA_SEPARABLE_COMPILATION"
#endif

#include "gridfold/gpu/runtime.cuh"
#include "gridfold/group/report.cuh"

namespace gridfold::detail {

/// A graph's node counts as complete while the kernels that it launched still run (H100, CUDA 13.0).
inline void refuse_capture(cudaStream_t stream) {
  if (is_capturing(stream)) refuse("nested launches cannot be captured, as a graph would not wait for them");
}

/// Checks the calling thread's last launch. CUDA's guide and its header name different errors for a full queue.
__device__ __forceinline__ bool was_launched(status* faults) {
  const cudaError_t result = cudaGetLastError();
  if (result == cudaSuccess) return true;
  const bool is_full = result == cudaErrorLaunchPendingCountExceeded || result == cudaErrorLaunchOutOfResources;
  report(faults, is_full ? fault::too_many_launches : fault::launch_failed);
  return false;
}

/// Only the host can raise a kernel's allowance.
template <class Pass>
__device__ __forceinline__ constexpr size_t nested_shared_bytes() {
  static_assert(sizeof(typename Pass::shared_memory) <= 48 << 10,
                "gridfold: these operations together need more shared memory than a nested launch can have");
  return sizeof(typename Pass::shared_memory);
}

}  // namespace gridfold::detail

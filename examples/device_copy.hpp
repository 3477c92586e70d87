// A copy of host bytes in GPU memory.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "gridfold/core/error.hpp"

#ifdef GRIDFOLD_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace example {

inline std::shared_ptr<void> device_copy([[maybe_unused]] const void* from, [[maybe_unused]] size_t bytes) {
#ifdef GRIDFOLD_WITH_CUDA
  void* memory = nullptr;
  cudaError_t result = cudaMalloc(&memory, bytes);
  std::shared_ptr<void> owner(memory, cudaFree);
  if (result == cudaSuccess) result = cudaMemcpy(memory, from, bytes, cudaMemcpyHostToDevice);
  if (result == cudaSuccess) return owner;
  throw gridfold::gpu_error("could not copy " + std::to_string(bytes) +
                            " bytes to the GPU: " + cudaGetErrorString(result));
#else
  throw gridfold::gpu_error("this build has no CUDA support");
#endif
}

}  // namespace example

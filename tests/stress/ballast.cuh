// Fills the GPU's memory for a scope.
#pragma once

#include <memory>
#include <vector>

#include "support/streams.cuh"

namespace support {

class ballast {
 public:
  explicit ballast(int64_t bytes_left) {
    for (int64_t bytes = int64_t{1} << 40; bytes >= 1 << 20; bytes /= 2) {
      void* block = nullptr;
      while (free_memory() - bytes >= bytes_left && cudaMalloc(&block, bytes) == cudaSuccess) {
        blocks_.emplace_back(block, cudaFree);
      }
    }
    cudaGetLastError();
  }

 private:
  std::vector<std::shared_ptr<void>> blocks_;
};

}  // namespace support

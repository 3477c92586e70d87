// CUB and Thrust at their best: scratch allocated beforehand, and a memory pool that keeps what it has.
#pragma once

#include <cuda_runtime.h>

#include "gridfold/core/dtype.hpp"

namespace bench {

class peers {
 public:
  explicit peers(cudaStream_t stream);
  ~peers();
  peers(const peers&) = delete;
  peers& operator=(const peers&) = delete;

  static int cccl_version();

  /// Of float32, float64, bfloat16 or int8.
  void cub_sum(gridfold::dtype type, const void* values, int64_t size, void* result) const;

  /// These two take float32 or float64.
  void cub_reproducible_sum(gridfold::dtype type, const void* values, int64_t size, void* result) const;
  double thrust_sum(gridfold::dtype type, const void* values, int64_t size) const;

  void cub_argmax(const float* values, int64_t size, float* greatest, int64_t* index) const;

 private:
  static constexpr size_t scratch_bytes = size_t{4} << 20;
  cudaStream_t stream_;
  void* scratch_ = nullptr;
};

}  // namespace bench

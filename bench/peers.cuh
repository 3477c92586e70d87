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

  void cub_row_sums(const float* values, int64_t rows, int64_t length, float* sums) const;
  void cub_segment_sums(const float* values, const int32_t* offsets, int64_t count, float* sums) const;

  /// `room` has three words for each value.
  void cub_sums_by_key(const float* values, const int32_t* keys, int64_t size, float* room) const;

 private:
  static constexpr size_t scratch_bytes = size_t{16} << 20;
  cudaStream_t stream_;
  void* scratch_ = nullptr;
};

}  // namespace bench

#include "peers.cuh"

#include <cuda_bf16.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "gpu_timing.cuh"

static_assert(CCCL_VERSION >= 3002000, "the benchmark needs CCCL 3.2 or newer: set GRIDFOLD_CCCL_INCLUDE");

namespace bench {

using gridfold::dtype;

peers::peers(cudaStream_t stream) : stream_(stream) {
  must(cudaMalloc(&scratch_, scratch_bytes));
  cudaMemPool_t pool = nullptr;
  uint64_t keep_everything = UINT64_MAX;
  must(cudaDeviceGetDefaultMemPool(&pool, 0));
  must(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything));
}

peers::~peers() { cudaFree(scratch_); }

int peers::cccl_version() { return CCCL_VERSION; }

void peers::cub_sum(dtype type, const void* values, int64_t size, void* result) const {
  const auto sum = [&]<class T, class Sum>(T, Sum) {
    size_t bytes = scratch_bytes;
    must(cub::DeviceReduce::Sum(scratch_, bytes, static_cast<const T*>(values), static_cast<Sum*>(result), size,
                                stream_));
  };
  if (type == dtype::float32) sum(0.0F, 0.0F);
  if (type == dtype::float64) sum(0.0, 0.0);
  if (type == dtype::bfloat16) sum(__nv_bfloat16{}, __nv_bfloat16{});
  if (type == dtype::int8) sum(int8_t{}, int64_t{});
}

void peers::cub_reproducible_sum(dtype type, const void* values, int64_t size, void* result) const {
  const auto sum = [&]<class T>(T) {
    namespace execution = cuda::execution;
    const cuda::std::execution::env environment{execution::require(execution::determinism::gpu_to_gpu),
                                                cuda::stream_ref{stream_}};
    must(cub::DeviceReduce::Sum(static_cast<const T*>(values), static_cast<T*>(result), static_cast<int>(size),
                                environment));
  };
  type == dtype::float32 ? sum(0.0F) : sum(0.0);
}

double peers::thrust_sum(dtype type, const void* values, int64_t size) const {
  const auto sum = [&]<class T>(T) -> double {
    const auto* first = static_cast<const T*>(values);
    return thrust::reduce(thrust::cuda::par.on(stream_), first, first + size);
  };
  return type == dtype::float32 ? sum(0.0F) : sum(0.0);
}

void peers::cub_argmax(const float* values, int64_t size, float* greatest, int64_t* index) const {
  size_t bytes = scratch_bytes;
  must(cub::DeviceReduce::ArgMax(scratch_, bytes, values, greatest, index, size, stream_));
}

void peers::cub_row_sums(const float* values, int64_t rows, int64_t length, float* sums) const {
  size_t bytes = scratch_bytes;
  must(cub::DeviceSegmentedReduce::Sum(scratch_, bytes, values, sums, rows, static_cast<int>(length), stream_));
}

void peers::cub_segment_sums(const float* values, const int32_t* offsets, int64_t count, float* sums) const {
  size_t bytes = scratch_bytes;
  must(cub::DeviceSegmentedReduce::Sum(scratch_, bytes, values, sums, count, offsets, offsets + 1, stream_));
}

void peers::cub_sums_by_key(const float* values, const int32_t* keys, int64_t size, float* room) const {
  size_t bytes = scratch_bytes;
  auto* const run_keys = reinterpret_cast<int32_t*>(room + size);
  must(cub::DeviceReduce::ReduceByKey(scratch_, bytes, keys, run_keys, values, room, run_keys + size,
                                      cuda::std::plus<>{}, static_cast<int>(size), stream_));
}

}  // namespace bench

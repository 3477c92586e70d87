// Timing a collective: a kernel calls it round after round, and each round's value waits for the result of the last.
#pragma once

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include "gpu_timing.cuh"
#include "gridfold/gridfold.cuh"

namespace bench {

namespace cg = cooperative_groups;
namespace gf = gridfold;

inline constexpr int rounds = 1000;

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int processor_threads = 2048;
#else
inline constexpr int processor_threads = 1024;
#endif

/// Small whole numbers, so that every way of adding them gives one answer.
GRIDFOLD_INLINE int value_for(unsigned rank, int round) { return static_cast<int>((rank + round) & 3); }

/// A `Collective` has `size()`, the threads in a group, and `start()`, which gives a function of a value and a side.
/// A group's first thread leaves the sum of the results. `zero` hides from the compiler that rounds could overlap.
// NOLINTBEGIN(readability-non-const-parameter): clang misses the write in a template
template <class T, int Threads, class Collective>
__device__ __forceinline__ void repeat(Collective collective, T zero, double* checksums) {
  const unsigned thread = blockIdx.x * Threads + threadIdx.x;
  const auto call = collective.start();
  decltype(call(T{}, 0)) last{};
  decltype(last) sum{};  // Exact in a float too, as a grid's results are multiples of 2^7.
  for (int round = 0; round < rounds; round += 2) {
    // The side is a constant, for a peer that has two buffers in place of a barrier.
    sum += last = call(static_cast<T>(last) * zero + static_cast<T>(value_for(threadIdx.x, round)), 0);
    sum += last = call(static_cast<T>(last) * zero + static_cast<T>(value_for(threadIdx.x, round + 1)), 1);
  }
  if (thread % collective.size() == 0) checksums[thread / collective.size()] = static_cast<double>(sum);
}
// NOLINTEND(readability-non-const-parameter)

template <class T, int Threads, class Collective>
__global__ void __launch_bounds__(Threads, processor_threads / Threads)
    in_blocks(Collective collective, T zero, double* checksums) {
  repeat<T, Threads>(collective, zero, checksums);
}

template <class T, int Threads, class Collective>
__global__ void __launch_bounds__(Threads, 1024 / Threads)
    in_grid(gf::grid /*grid*/, Collective collective, T zero, double* checksums) {
  repeat<T, Threads>(collective, zero, checksums);
}

enum class expecting : uint8_t { sum, max };

/// Microseconds for a round. `Collective::threads` is 0 for the grid. Groups are multiples of 4, which makes every
/// round's result the same.
template <class T, int Threads, class Collective>
double round_us(Collective collective, int blocks_per_processor, expecting what, const std::string& name) {
  const int blocks = blocks_per_processor * gf::detail::count_processors();
  constexpr bool is_grid = Collective::threads == 0;
  const int64_t group_size = is_grid ? int64_t{blocks} * Threads : Collective::threads;
  thrust::device_vector<double> checksums(int64_t{blocks} * Threads / group_size);
  const double time = stream_us(nullptr, 2, [&] {
    if constexpr (is_grid) {
      gf::launch_cooperative(in_grid<T, Threads, Collective>, {.threads = Threads, .blocks = blocks}, collective, T{},
                             checksums.data().get());
    } else {
      in_blocks<T, Threads><<<blocks, Threads>>>(collective, T{}, checksums.data().get());
      must(cudaGetLastError());
    }
  });
  const double expected = rounds * (what == expecting::sum ? 1.5 * static_cast<double>(group_size) : 3);
  for (const double checksum : thrust::host_vector<double>(checksums)) require_right(checksum == expected, name);
  return time / rounds;
}

}  // namespace bench

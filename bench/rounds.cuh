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

/// Small whole numbers, so that every way of adding them gives one answer.
GRIDFOLD_INLINE int value_for(unsigned rank, int round) { return static_cast<int>((rank + round) & 3); }

/// A `Collective` has `size()`, the threads in a group, and `start()`, which gives a function of a value and a side.
/// A group's first thread leaves the sum of the results. `zero` hides from the compiler that rounds could overlap.
template <class T, int Threads, class Collective>
__global__ void __launch_bounds__(Threads) repeat(Collective collective, T zero, double* checksums) {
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

enum class expecting : uint8_t { sum, max };

/// Microseconds for a round. A group size of 0 is the grid. Any multiple of 4 makes every round's result the same.
template <class T, int Threads, class Collective>
double round_us(Collective collective, int blocks_per_processor, int64_t group_size, expecting what,
                const std::string& name) {
  const int blocks = blocks_per_processor * gf::detail::count_processors();
  const bool is_grid = group_size == 0;
  if (is_grid) group_size = int64_t{blocks} * Threads;
  thrust::device_vector<double> checksums(int64_t{blocks} * Threads / group_size);
  const auto kernel = repeat<T, Threads, Collective>;
  const double time = stream_us(nullptr, 2, [&] {
    if (is_grid) {
      gf::launch_cooperative(kernel, {.threads = Threads, .blocks = blocks}, collective, T{}, checksums.data().get());
    } else {
      kernel<<<blocks, Threads>>>(collective, T{}, checksums.data().get());
      must(cudaGetLastError());
    }
  });
  const double expected = rounds * (what == expecting::sum ? 1.5 * static_cast<double>(group_size) : 3);
  for (const double checksum : thrust::host_vector<double>(checksums)) require_right(checksum == expected, name);
  return time / rounds;
}

}  // namespace bench

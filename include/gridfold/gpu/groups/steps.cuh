// What the small kernels that check and prepare a grouping have in common.
#pragma once

#include "gridfold/gpu/call.cuh"
#include "gridfold/group/lanes.cuh"
#include "gridfold/plan/teams.hpp"

namespace gridfold::detail {

/// What the kernels that prepare segments tell those that follow. It starts as zero.
struct segment_state {
  int64_t unused;  ///< How many fewer segments there are than the host allowed for.
  divisor chunk_cost;
  int64_t first_offset;
  unsigned is_faulted;
};

struct fault_sink {
  segment_state* state;
  status* faults;

  __device__ __forceinline__ bool is_faulted() const {
    return *static_cast<volatile unsigned*>(&state->is_faulted) != 0;
  }

  __device__ __forceinline__ void report(fault found) const {
    if (is_faulted() || atomicExch(&state->is_faulted, 1) != 0) return;
    faults->seen = found;
  }
};

/// Stores `value` from `to[first]` up to `to[last]`. The whole warp must call it, and helps with long ranges. Ranges
/// overlap only if the input is bad, and then it stops, as there could be no end of them.
template <class T, class Index>
__device__ __forceinline__ void fill_range(T* to, Index first, Index last, T value, const fault_sink& sink) {
  const bool is_long = last - first > 16;
#pragma unroll 1
  for (Index i = first; !is_long && i < last; ++i) to[i] = value;
#pragma unroll 1
  for (unsigned left = __ballot_sync(whole_warp, is_long); left != 0; left &= left - 1) {
    if (warp_any(sink.is_faulted())) return;
    const auto its = [=](auto mine) { return __shfl_sync(whole_warp, mine, trailing_zeros(left)); };
    const int64_t end = its(last);
    const T same = its(value);
    for (int64_t i = its(first) + lane_index(); i < end; i += warp_size) to[i] = same;
  }
}

inline constexpr int preparing_threads = 256;
inline constexpr int items_in_flight = 4;

/// Consecutive elements of an array: `value[k]` has the index `first + k`, or beyond the end is the last.
template <class Integer>
struct neighbours {
  static constexpr int pairs = 4;
  int64_t first;
  Integer value[pairs + 1];
};

/// Calls `use(neighbours)` in whole warps, so that each pair up to the index `last` is seen once.
template <class Use>
__device__ __forceinline__ void for_each_neighbours(const integers& array, int64_t last, Use use) {
  const auto with = [&]<class Integer>(const Integer* typed) {
    constexpr int pairs = neighbours<Integer>::pairs;
    constexpr int turns = 2;
    constexpr int span = preparing_threads * pairs * turns;
    for (int64_t first = int64_t{blockIdx.x} * span; first < last; first += int64_t{gridDim.x} * span) {
      const int most = static_cast<int>(least<int64_t>(last - first, span));
      neighbours<Integer> mine[turns];
#pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        const int at = (turn * preparing_threads + static_cast<int>(threadIdx.x)) * pairs;
        mine[turn].first = first + at;
        const Integer* const from = typed + first + at;
#pragma unroll
        for (int k = 0; k <= pairs; ++k) mine[turn].value[k] = most == span ? from[k] : from[least(k, most - at)];
      }
#pragma unroll
      for (const auto& some : mine) use(some);
    }
  };
  if (array.type == dtype::int32) {
    with(static_cast<const int32_t*>(array.data));
  } else if (array.type == dtype::uint32) {
    with(static_cast<const uint32_t*>(array.data));
  } else {
    with(static_cast<const int64_t*>(array.data));
  }
}

/// Calls `use(i)` for each i below `count`, somewhere in the grid.
template <class Use>
__device__ __forceinline__ void for_each_index(int64_t count, Use use) {
#pragma unroll items_in_flight
  for (int64_t i = int64_t{blockIdx.x} * preparing_threads + threadIdx.x; i < count;
       i += int64_t{gridDim.x} * preparing_threads) {
    use(i);
  }
}

/// Each step is the argument of its own kernel.
template <class Step>
__global__ void __launch_bounds__(preparing_threads) step_kernel(const __grid_constant__ Step step) {
  wait_for_previous_kernel();
  step.run();
}

template <class Step>
void launch_step(const gpu_call& call, int64_t items, Step step, std::optional<launch_kind> kind = {}) {
  const int64_t wanted = items / (preparing_threads * items_in_flight) + 1;
  const int resident = call.facts_of(step_kernel<Step>, preparing_threads, 0).resident_blocks;
  call.launch(step_kernel<Step>, least<int64_t>(wanted, resident), preparing_threads, 0, step, kind);
}

struct zero_words {
  uint4* words;
  int64_t count;

  __device__ __forceinline__ void run() const {
    for_each_index(count, [&](int64_t i) { words[i] = {}; });
  }
};

/// By a kernel, which the next can overlap as it could not a memset. But it overlaps none itself: an SM that is never
/// idle keeps the shared memory of the last call's redo, in place of cache. H100, var of rows of 50 floats: 73% of the
/// floor, against 50%.
template <class Unused>
void clear(const gpu_call& call, std::span<char> bytes) {
  const auto count = static_cast<int64_t>(bytes.size() / sizeof(uint4));
  if (count > 0)
    launch_step(call, count, dependent<Unused, zero_words>{reinterpret_cast<uint4*>(bytes.data()), count},
                launch_kind::plain);
}

}  // namespace gridfold::detail

// Checks offsets, and cuts the segments into chunks of equal cost, so that a traversal can trust the one and need not
// search for the other.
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

  __device__ __forceinline__ bool is_faulted() const { return *static_cast<volatile unsigned*>(&state->is_faulted) != 0; }

  __device__ __forceinline__ void report(fault found) const {
    if (is_faulted() || atomicExch(&state->is_faulted, 1) != 0) return;
    faults->seen = found;
  }
};

/// Stores `value` from `to[first]` up to `to[last]`. The whole warp must call it, and helps with long ranges. Ranges
/// overlap only if the input is bad, and then it stops, as there could be no end of them.
template <class T>
__device__ __forceinline__ void fill_range(T* to, int64_t first, int64_t last, T value, const fault_sink& sink) {
  const bool is_long = last - first > 16;
#pragma unroll 1
  for (int64_t i = first; !is_long && i < last; ++i) to[i] = value;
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
inline constexpr int pairs_in_flight = 4;

/// Calls `use(i, array[i - 1], array[i])` in whole warps, for i from 1 to `last`. Lanes beyond get the last element twice.
template <class Use>
__device__ __forceinline__ void for_each_neighbours(const integers& array, int64_t last, Use use) {
  const auto with = [&](const auto* typed) {
    constexpr int span = preparing_threads * pairs_in_flight;
    for (int64_t first = 1 + int64_t{blockIdx.x} * span; first <= last; first += int64_t{gridDim.x} * span) {
      std::remove_cvref_t<decltype(*typed)> before[pairs_in_flight];
      std::remove_cvref_t<decltype(*typed)> here[pairs_in_flight];
#pragma unroll
      for (int k = 0; k < pairs_in_flight; ++k) {
        const int64_t i = first + k * preparing_threads + threadIdx.x;
        before[k] = typed[least(i - 1, last)];
        here[k] = typed[least(i, last)];
      }
#pragma unroll
      for (int k = 0; k < pairs_in_flight; ++k) use(first + k * preparing_threads + threadIdx.x, before[k], here[k]);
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

template <class Work>
void launch_preparing(const gpu_call& call, void (*kernel)(Work), int64_t items, Work work) {
  const int64_t wanted = items / (preparing_threads * pairs_in_flight) + 1;
  const int resident = call.facts_of(kernel, preparing_threads, 0).resident_blocks;
  call.launch(kernel, least<int64_t>(wanted, resident), preparing_threads, 0, work);
}

struct chunking {
  integers offsets;
  int64_t segments;
  int64_t highest;  ///< Of offsets.
  fault if_bad;
  int64_t chunks;
  int64_t* first_segment;  ///< Of each chunk, and one more: the first whose cost starts within it or later.
  fault_sink sink;
};

template <class Chunking>
__global__ void __launch_bounds__(preparing_threads) chunks_kernel(const __grid_constant__ Chunking work) {
  wait_for_previous_kernel();
  if (warp_any(work.sink.state->is_faulted != 0)) return;
  const int64_t count = work.segments - work.sink.state->unused;
  const int64_t first = work.offsets[0];
  const int64_t last = work.offsets[count];
  if (first < 0 || last < first || last > work.highest) return work.sink.report(work.if_bad);
  const int64_t cost = (last - first + segment_cost * count) / work.chunks + 1;
  if (cost > longest_piece) return work.sink.report(fault::too_many_values);
  const divisor each = divisor::of(cost);
  const auto chunk_of = [&](int64_t segment, int64_t offset) { return (offset - first + segment_cost * segment) / each; };

  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) {
      work.sink.state->chunk_cost = each;
      work.sink.state->first_offset = first;
      work.first_segment[0] = 0;
    }
    for (int64_t chunk = chunk_of(count, last) + 1 + threadIdx.x; chunk <= work.chunks; chunk += preparing_threads) {
      work.first_segment[chunk] = count;
    }
  }
  for_each_neighbours(work.offsets, count, [&](int64_t i, int64_t before, int64_t here) {
    const bool is_good = first <= before && before <= here && here <= last;
    if (!is_good) work.sink.report(work.if_bad);
    const bool counts = is_good && i <= count;
    fill_range(work.first_segment, counts ? chunk_of(i - 1, before) + 1 : 0, counts ? chunk_of(i, here) + 1 : 0, i,
               work.sink);
  });
}

}  // namespace gridfold::detail

// Checks offsets, and cuts the segments into chunks of equal cost, so that a traversal can trust the one and need not
// search for the other.
#pragma once

#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {

struct chunking {
  integers offsets;
  int64_t segments;
  int64_t highest;  ///< Of offsets.
  fault if_bad;
  int64_t chunks;
  int64_t* first_segment;  ///< Of each chunk, and one more: the first whose cost starts within it or later.
  fault_sink sink;

  __device__ __forceinline__ void run() const {
    if (warp_any(sink.state->is_faulted != 0)) return;
    const int64_t count = segments - sink.state->unused;
    const int64_t first = offsets[0];
    const int64_t last = offsets[count];
    if (first < 0 || last < first || last > highest) return sink.report(if_bad);
    const int64_t cost = (last - first + segment_cost * count) / chunks + 1;
    if (cost > longest_piece) return sink.report(fault::too_many_values);
    const divisor each = divisor::of(cost);
    const auto chunk_of = [&](int64_t segment, int64_t offset) {
      return (offset - first + segment_cost * segment) / each;
    };

    if (blockIdx.x == 0) {
      if (threadIdx.x == 0) {
        sink.state->chunk_cost = each;
        sink.state->first_offset = first;
        first_segment[0] = 0;
      }
      for (int64_t chunk = chunk_of(count, last) + 1 + threadIdx.x; chunk <= chunks; chunk += preparing_threads) {
        first_segment[chunk] = count;
      }
    }
    for_each_neighbours(offsets, count, [&](const auto& some) {
      const auto& [segment, offset] = some;
      bool is_good = first <= offset[0] && offset[some.pairs] <= last;
#pragma unroll
      for (int k = 0; k < some.pairs; ++k) is_good &= offset[k] <= offset[k + 1];
      if (!is_good) sink.report(if_bad);
      const auto chunk_at = [&](int k) { return chunk_of(least(segment + k, count), offset[k]); };
      int64_t before = chunk_at(0);
      const int64_t reach = offset[some.pairs] - first + segment_cost * (segment + some.pairs);
      if (!warp_any(is_good && reach >= (before + 1) * cost)) return;
#pragma unroll
      for (int k = 1; k <= some.pairs; ++k) {
        const int64_t chunk = is_good ? chunk_at(k) : before;
        fill_range(first_segment + 1, before, chunk, segment + k, sink);
        before = chunk;
      }
    });
  }
};

/// A template only so that the library compiles it once.
template <class Unused>
void cut_into_chunks(const gpu_call& call, const chunking& cuts) {
  launch_step<dependent<Unused, chunking>>(call, cuts.segments, cuts);
}

}  // namespace gridfold::detail

// Merging one value per thread across a warp.
#pragma once

#include "gridfold/core/vote.hpp"

namespace gridfold::detail {

__device__ __forceinline__ unsigned lane_index() { return threadIdx.x % warp_size; }

/// The whole warp must call it. The shuffle tells the compiler that every lane has the same answer.
__device__ __forceinline__ unsigned warp_index() { return __shfl_sync(whole_warp, threadIdx.x / warp_size, 0); }

/// The value of the thread `distance` lanes up, or the caller's own past the end. The whole warp must call it.
template <class T>
__device__ __forceinline__ T shuffle_down(const T& value, unsigned distance) {
  uint32_t words[divide_up(sizeof(T), sizeof(uint32_t))] = {};
  memcpy(words, &value, sizeof(T));
  for (uint32_t& word : words) word = __shfl_down_sync(whole_warp, word, distance);
  return from_bytes<T>(words);
}

/// Merges the values of each `Width` neighbouring lanes, in lane order, into the first of them.
/// The whole warp must call it, and the other lanes get values of no meaning.
template <int Width = warp_size, class T, class Merge>
__device__ __forceinline__ T merge_lanes(T value, Merge merge) {
  constexpr int unrolled = sizeof(T) <= 16 ? Width : 1;
#pragma unroll unrolled
  for (unsigned distance = 1; distance < Width; distance *= 2) value = merge(value, shuffle_down(value, distance));
  return value;
}

}  // namespace gridfold::detail

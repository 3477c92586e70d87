// Merging one value per thread within a warp.
//
// A rule says how values merge. Any statistic that is not an exact sum is one:
//   merge(a, b)        associative; b comes after a
//   identity()
//   merge_warp(value)  if it has a quicker way for a whole warp, with the result in every lane
//   is_symmetric       if merge(a, b) and merge(b, a) have the same bits
#pragma once

#include "gridfold/core/vote.hpp"

namespace gridfold::detail {

/// Who gets a result. The others get values of no meaning.
enum class to : uint8_t { first, all };

template <class Rule>
concept merges_warps = requires { &Rule::merge_warp; };

template <class Rule>
concept symmetric = Rule::is_symmetric;

/// In a block of one dimension.
__device__ __forceinline__ unsigned lane_index() { return threadIdx.x % warp_size; }

/// Likewise. The whole warp must call it. The shuffle tells the compiler that every lane has the same answer.
__device__ __forceinline__ unsigned warp_index() { return __shfl_sync(whole_warp, threadIdx.x / warp_size, 0); }

/// Row-major, which is also how threads form warps.
__device__ __forceinline__ unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

/// A value of any type as 32-bit words.
template <class T>
struct words_of {
  static constexpr int count = divide_up(sizeof(T), sizeof(uint32_t));
  uint32_t word[count] = {};

  words_of() = default;
  __device__ __forceinline__ explicit words_of(const T& value) { memcpy(word, &value, sizeof(T)); }
  __device__ __forceinline__ T value() const { return from_bytes<T>(word); }
};

/// Applies a shuffle of one word to each of a value's.
template <class T, class Shuffle>
__device__ __forceinline__ T shuffled(const T& value, Shuffle shuffle) {
  words_of<T> words(value);
  for (uint32_t& word : words.word) word = shuffle(word);
  return words.value();
}

/// Each run of `Width` lanes that starts at a multiple of it, among those in `mask`.
template <int Width>
struct aligned_lanes {
  unsigned mask;

  __device__ __forceinline__ static constexpr unsigned size() { return Width; }
  __device__ __forceinline__ static constexpr bool reaches(unsigned /*distance*/) { return true; }
  __device__ __forceinline__ uint32_t up(uint32_t word, unsigned distance) const {
    return __shfl_down_sync(mask, word, distance, mask == whole_warp ? warp_size : Width);
  }
};

template <class Lanes>
inline constexpr int aligned_width = 0;
template <int Width>
inline constexpr int aligned_width<aligned_lanes<Width>> = Width;

/// The first `count` lanes: all that a block's last warp may have.
struct leading_lanes {
  unsigned count;
  unsigned lane;

  __device__ __forceinline__ unsigned mask() const { return whole_warp >> (warp_size - count); }
  __device__ __forceinline__ unsigned size() const { return count; }
  __device__ __forceinline__ bool reaches(unsigned distance) const { return lane + distance < count; }
  __device__ __forceinline__ uint32_t up(uint32_t word, unsigned distance) const {
    return __shfl_sync(mask(), word, least(lane + distance, count - 1));
  }
  __device__ __forceinline__ uint32_t first(uint32_t word) const { return __shfl_sync(mask(), word, 0); }
};

/// Gives every lane the merge of its aligned run of `width`, a power of two, with no broadcast.
/// All lanes in `mask` must call it.
template <class T, class Rule>
__device__ __forceinline__ T merge_crosswise(unsigned mask, unsigned width, T value, const Rule& rule) {
  constexpr int unrolled = sizeof(T) <= 32 ? 5 : 1;
#pragma unroll unrolled
  for (unsigned distance = 1; distance < warp_size; distance *= 2) {
    if (distance >= width) break;
    const T other = shuffled(value, [=](uint32_t word) { return __shfl_xor_sync(mask, word, distance); });
    const bool is_later = !symmetric<Rule> && (rank_in_block() & distance) != 0;
    value = rule.merge(is_later ? other : value, is_later ? value : other);
  }
  return value;
}

/// Merges in lane order, in the same tree whoever gets the result. All of the lanes must call it.
template <to Who, class Lanes, class T, class Rule>
__device__ __forceinline__ T merge_lanes(const Lanes& lanes, T value, const Rule& rule) {
  constexpr int width = aligned_width<Lanes>;
  if constexpr (width == warp_size && merges_warps<Rule>) {
    return Rule::merge_warp(value);
  } else if constexpr (width > 0 && Who == to::all) {
    return merge_crosswise(lanes.mask, width, value, rule);
  } else {
    constexpr int unrolled = width > 0 && sizeof(T) <= 32 ? width : 1;
#pragma unroll unrolled
    for (unsigned distance = 1; distance < lanes.size(); distance *= 2) {
      const T later = shuffled(value, [&](uint32_t word) { return lanes.up(word, distance); });
      if (lanes.reaches(distance)) value = rule.merge(value, later);
    }
    if constexpr (Who == to::all) value = shuffled(value, [&](uint32_t word) { return lanes.first(word); });
    return value;
  }
}

/// For a warp that may have fewer than 32 threads.
template <to Who, class T, class Rule>
__device__ __forceinline__ T merge_own_warp(leading_lanes lanes, const T& value, const Rule& rule) {
  if (__builtin_expect(lanes.count == warp_size, 1)) {
    return merge_lanes<Who>(aligned_lanes<warp_size>{whole_warp}, value, rule);
  }
  return merge_lanes<Who>(lanes, value, rule);
}

}  // namespace gridfold::detail

// Rules for the merges that hardware can help with: by a warp's reduction instructions, or by a grid's counters.
//
// A rule that a grid can add up in counters has
//   counters                  how many it needs: a power of two, up to 16
//   to_counter(value, i)      what a block adds to counter i: under 2^42 in magnitude, and under 2^52 over all blocks
//   from_counters(sum, out)   by a whole warp, in which lane l has counter l % counters; false if they could not hold
//   it
#pragma once

#include "gridfold/exact/window.hpp"
#include "gridfold/group/lanes.cuh"
#include "gridfold/statistics/running_sum.hpp"

namespace gridfold::detail {

/// Addition modulo 2^32.
struct word_sum {
  using total = uint32_t;
  static constexpr bool is_symmetric = true;
  static constexpr int counters = 1;

  __device__ __forceinline__ static total identity() { return 0; }
  __device__ __forceinline__ static total merge(total a, total b) { return a + b; }
  __device__ __forceinline__ static total merge_warp(total value) { return warp_sum(value); }
  __device__ __forceinline__ static int64_t to_counter(total value, int /*counter*/) { return value; }
  __device__ __forceinline__ static bool from_counters(int64_t sum, total& result) {
    result = static_cast<total>(sum);
    return true;
  }
};

/// Of one integer of up to 32 bits from each thread.
struct narrow_sum {
  using total = int64_t;
  static constexpr bool is_symmetric = true;
  static constexpr int counters = 1;

  __device__ __forceinline__ static total identity() { return 0; }
  __device__ __forceinline__ static total merge(total a, total b) { return a + b; }

  /// Both parts stay within 32 bits for the sum of a whole grid.
  __device__ __forceinline__ static total merge_warp(total value) {
    const auto high = static_cast<int32_t>(warp_sum(static_cast<uint32_t>(value >> 26)));
    return (int64_t{high} << 26) + warp_sum(value & low_bits(26));
  }

  __device__ __forceinline__ static int64_t to_counter(total value, int /*counter*/) { return value; }
  __device__ __forceinline__ static bool from_counters(int64_t sum, total& result) {
    result = sum;
    return true;
  }
};

/// `Count` additions modulo 2^64, side by side.
template <int Count>
struct long_sums {
  struct total {
    uint64_t sum[Count];
  };
  static constexpr bool is_symmetric = true;
  static constexpr int counters = 2 * Count;

  __device__ __forceinline__ static total identity() { return {}; }

  __device__ __forceinline__ static total merge(total a, const total& b) {
#pragma unroll
    for (int i = 0; i < Count; ++i) a.sum[i] += b.sum[i];
    return a;
  }

  __device__ __forceinline__ static total merge_warp(total value) {
    for (uint64_t& sum : value.sum) {
      const auto third = [sum](int i) { return uint64_t{warp_sum(sum >> 22 * i & low_bits(22))} << 22 * i; };
      sum = third(0) + third(1) + third(2);
    }
    return value;
  }

  __device__ __forceinline__ static int64_t to_counter(const total& value, int counter) {
    uint64_t chosen = 0;
#pragma unroll
    for (int i = 0; i < Count; ++i) chosen = counter / 2 == i ? value.sum[i] : chosen;
    return static_cast<uint32_t>(chosen >> counter % 2 * 32);
  }

  __device__ __forceinline__ static bool from_counters(int64_t sum, total& result) {
    const auto counter = [sum](int i) { return static_cast<uint64_t>(__shfl_sync(whole_warp, sum, i)); };
#pragma unroll
    for (int i = 0; i < Count; ++i) result.sum[i] = counter(2 * i) + (counter(2 * i + 1) << 32);
    return true;
  }
};

template <class Key>
struct greatest_key {
  using total = Key;
  static constexpr bool is_symmetric = true;

  __device__ __forceinline__ static total identity() { return 0; }
  __device__ __forceinline__ static total merge(total a, total b) { return greatest(a, b); }
  __device__ __forceinline__ static total merge_warp(total value) { return warp_greatest(value); }
};

struct uncounted_summary {
  enclosed sum;
};

/// Of enclosures, and if `Counted` of the numbers of their terms.
template <bool Counted>
struct enclosed_sum {
  using total = std::conditional_t<Counted, sum_summary, uncounted_summary>;
  static constexpr bool is_symmetric = true;

  /// The digits of the lower end, the count, the digits of the negated upper end, and two counts of blocks.
  static constexpr int counters = 16;

  __device__ __forceinline__ static total identity() { return {}; }

  __device__ __forceinline__ static total merge(total a, const total& b) {
    a.sum = a.sum + b.sum;
    if constexpr (Counted) a.terms += b.terms;
    return a;
  }

  __device__ __forceinline__ static int64_t to_counter(const total& value, int counter) {
    const bool fits = window::holds(value.sum);
    const int64_t digit = window::digit(counter < half ? value.sum : -value.sum, least(counter % half, half - 2));
    if (counter == flags) return (fits ? 0 : one_misfit) + (to_bits(value.sum.head) != to_bits(-0.0) ? 1 : 0);
    if (counter != count) return fits ? digit : 0;
    if constexpr (Counted) return value.terms;
    return 0;
  }

  __device__ __forceinline__ static bool from_counters(int64_t sum, total& result) {
    const auto place = static_cast<int>(rank_in_block() % half);
    const uncounted_summary mine{{place < window::digits ? window::worth(sum, place) : 0}};
    const enclosed end = merge_crosswise(whole_warp, half, mine, enclosed_sum<false>{}).sum;
    const auto from = [&](int lane) {
      return enclosed{__shfl_sync(whole_warp, end.head, lane), __shfl_sync(whole_warp, end.low, lane)};
    };
    const int64_t blocks = __shfl_sync(whole_warp, sum, flags);
    result.sum = window::between(from(0), from(half));
    if (blocks == 0) result.sum.head = -0.0;
    if constexpr (Counted) result.terms = __shfl_sync(whole_warp, sum, count);
    return blocks < one_misfit && !window::blurs(result.sum);
  }

 private:
  static constexpr int half = counters / 2;
  static constexpr int count = window::digits;
  static constexpr int flags = half + window::digits;
  static constexpr int64_t one_misfit = 1 << 16;
};

}  // namespace gridfold::detail

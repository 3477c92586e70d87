// Rules for the merges that hardware can help with: by a warp's reduction instructions, or by a grid's counters.
//
// A rule that a grid can add up in counters has
//   counters                  how many it needs: a power of two, up to 16
//   to_counter(value, i)      what a block adds to counter i: under 2^42 in magnitude, and under 2^52 over all blocks
//   from_counters(sum, out)   by a whole warp, in which lane l has counter l % counters; false if they overflowed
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

/// The greatest or the least of 32- or 64-bit integers.
template <std::integral Key, bool Highest>
struct best_key {
  using total = Key;
  static constexpr bool is_symmetric = true;

  __device__ __forceinline__ static total identity() { return Highest ? lowest : ~lowest; }
  __device__ __forceinline__ static total merge(total a, total b) { return Highest ? greatest(a, b) : least(a, b); }

  __device__ __forceinline__ static total merge_warp(total value) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(Key) == 4) {
      return Highest ? __reduce_max_sync(whole_warp, value) : __reduce_min_sync(whole_warp, value);
    } else {
      using top = best_key<std::conditional_t<std::is_signed_v<Key>, int32_t, uint32_t>, Highest>;
      using bottom = best_key<uint32_t, Highest>;
      const auto mine = static_cast<typename top::total>(value >> 32);
      const auto best = top::merge_warp(mine);
      return Key{best} << 32 | bottom::merge_warp(mine == best ? static_cast<uint32_t>(value) : bottom::identity());
    }
#else
    return merge_crosswise(whole_warp, warp_size, value, best_key{});
#endif
  }

 private:
  static constexpr Key lowest = std::is_signed_v<Key> ? Key{1} << (8 * sizeof(Key) - 1) : 0;
};

template <class Range, bool Counted>
struct range_and_count {
  Range sum;
  int64_t terms;
};

template <class Range>
struct range_and_count<Range, false> {
  Range sum;
};

/// Of enclosures or intervals, and if `Counted` of the numbers of their terms.
template <class Range, bool Counted>
struct range_sum {
  using total = range_and_count<Range, Counted>;
  static constexpr bool is_symmetric = true;

  /// The digits of the lower end, the count, the digits of the negated upper end, and two counts of blocks.
  static constexpr int counters = 16;

  __device__ __forceinline__ static total identity() { return {}; }

  __device__ __forceinline__ static total merge(total a, const total& b) {
    a.sum = a.sum + b.sum;
    if constexpr (Counted) a.terms += b.terms;
    return a;
  }

  /// The digits of a range that does not fit are of no meaning, but as harmless as any.
  __device__ __forceinline__ static int64_t to_counter(total value, int counter) {
    int64_t other =
        (window::holds(value.sum) ? 0 : one_misfit) + (to_bits(zero_sign(value.sum)) != to_bits(-0.0) ? 1 : 0);
    if constexpr (Counted) other = counter == count ? value.terms : other;
    const int64_t digit = window::digit(counter < half ? value.sum : -value.sum, counter % half);
    return counter % half < window::digits ? digit : other;
  }

  __device__ __forceinline__ static bool from_counters(int64_t sum, total& result) {
    const auto blocks = __shfl_sync(whole_warp, static_cast<uint32_t>(sum), flags);
    if constexpr (Counted) result.terms = __shfl_sync(whole_warp, sum, count);
    const auto place = static_cast<int>(rank_in_block() % half);
    const range_and_count<Range, false> mine{{place < window::digits ? window::worth(sum, place) : 0}};
    const Range end = merge_crosswise(whole_warp, half, mine, range_sum<Range, false>{}).sum;
    const auto from = [&](int lane) {
      return shuffled(end, [=](uint32_t word) { return __shfl_sync(whole_warp, word, lane); });
    };
    result.sum = window::between(from(0), from(half));
    if (blocks == 0) zero_sign(result.sum) = -0.0;
    return blocks < one_misfit && !window::blurs(result.sum);
  }

 private:
  static constexpr int half = counters / 2;
  static constexpr int count = window::digits;
  static constexpr int flags = half + window::digits;
  static constexpr int one_misfit = 1 << 16;

  __device__ __forceinline__ static double& zero_sign(enclosed& sum) { return sum.head; }
  __device__ __forceinline__ static double& zero_sign(interval& sum) { return sum.high; }
};

}  // namespace gridfold::detail

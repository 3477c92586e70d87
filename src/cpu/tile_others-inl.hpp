// A tile's statistics other than the exact sums. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_TILE_OTHERS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_TILE_OTHERS_INL
#undef GRIDFOLD_TILE_OTHERS_INL
#else
#define GRIDFOLD_TILE_OTHERS_INL
#endif

#include <hwy/highway.h>

#include "cpu/panel_sums-inl.hpp"
#include "cpu/panel_tiles-inl.hpp"
#include "gridfold/statistics/quick_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// False, with nothing added, if there is a NaN. Without `FindsRows` it leaves the rows of the ends as they were.
template <bool FindsRows, class T, int Width>
HWY_INLINE bool try_add_extremes(panel_totals& HWY_RESTRICT totals, const tile<T, Width> in, ordering<T> order,
                                 int64_t first_row) {
  using key = bits_of<T>;
  key lowest[Width];
  key highest[Width] = {};
  key lowest_row[Width];
  key highest_row[Width] = {};
  std::fill_n(lowest, Width, ~key{0});
  std::fill_n(lowest_row, Width, tile_rows);
  in.with_gaps([&](auto present) {
    // Backwards, so that the first of equals is the last to be taken.
    for (int row = in.rows - 1; row >= 0; --row) {
      in.prefetch(in.rows - 1 - row);
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const key next = order.key(to_bits(in.x[row * in.stride + c]));
        const key counts = present(row, c);
        if constexpr (FindsRows) {
          lowest_row[c] = blend<key>(-key{next <= lowest[c]} & counts, row, lowest_row[c]);
          highest_row[c] = blend<key>(-key{next >= highest[c]} & counts, row, highest_row[c]);
        }
        lowest[c] = least<key>(lowest[c], next | ~counts);
        highest[c] = greatest<key>(highest[c], next & counts);
      }
    }
  });
  if constexpr (float_element<T>) {
    const key top = order.key(format_of<T>().infinity());
    key has_nan = 0;
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) has_nan |= (highest[c] > top) | (lowest[c] < static_cast<key>(~top));
    if (has_nan != 0) return false;
  }
#pragma GCC unroll 1
  for (int c = 0; c < Width; ++c) {
    const int at = in.column + c;
    if constexpr (FindsRows) {
      const bool is_first = totals.lowest_row[at] == nowhere;
      const bool is_lower = (lowest_row[c] != tile_rows) & (is_first | (lowest[c] < totals.lowest[at]));
      const bool is_higher = (lowest_row[c] != tile_rows) & (is_first | (highest[c] > totals.highest[at]));
      totals.lowest_row[at] = is_lower ? first_row + lowest_row[c] : totals.lowest_row[at];
      totals.highest_row[at] = is_higher ? first_row + highest_row[c] : totals.highest_row[at];
    }
    totals.lowest[at] = least<uint64_t>(totals.lowest[at], lowest[c]);
    totals.highest[at] = greatest<uint64_t>(totals.highest[at], highest[c]);
  }
  return true;
}

template <class T, int Width>
HWY_INLINE void count_nonzero(panel_totals& HWY_RESTRICT totals, const tile<T, Width> in) {
  using bits = bits_of<T>;
  bits found[Width] = {};
  for (int row = 0; row < in.rows; ++row) {
    in.prefetch(row);
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      found[c] += static_cast<bits>(to_bits(in.x[row * in.stride + c]) << (float_element<T> ? 1 : 0)) != 0 ? 1 : 0;
    }
  }
  for (int c = 0; c < Width; ++c) totals.nonzero[in.column + c] += static_cast<int>(found[c]);
}

template <float_element T, int Width>
HWY_INLINE void multiply(panel_totals& HWY_RESTRICT totals, const tile<T, Width> in, dtype /*type*/) {
  using statistic = running_product_statistic<T>;
  constexpr auto one = static_cast<bits_of<T>>(format_of<T>().one());
  double mantissas[Width];
  int exponents[Width] = {};
  std::fill_n(mantissas, Width, 1.0);
  in.with_gaps([&](auto present) {
    for (int row = 0; row < in.rows; ++row) {
      in.prefetch(row);
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const bits_of<T> value = to_bits(in.x[row * in.stride + c]);
        mantissas[c] *= statistic::factor(bit_cast<T>(blend(present(row, c), value, one)), exponents[c]);
      }
      if ((row + 1) % statistic::run != 0 && row + 1 < in.rows) continue;
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) mantissas[c] = statistic::take_exponent(mantissas[c], exponents[c]);
    }
  });
#pragma GCC unroll 1
  for (int c = 0; c < Width; ++c) {
    float_product& total = totals.real_product[in.column + c];
    total = statistic::merge(total, {mantissas[c], exponents[c]});
  }
}

/// Only a factor beyond ±1 needs a multiplication, and 64 of those settle the matter.
template <std::unsigned_integral T, int Width>
HWY_INLINE void multiply(panel_totals& HWY_RESTRICT totals, const tile<T, Width> in, dtype type) {
  using statistic = running_product_statistic<T>;
  const T sign = is_signed_integer(type) ? T{1} << (8 * sizeof(T) - 1) : 0;
  T signs[Width] = {};
  T zeros[Width] = {};
  T magnitudes[Width] = {};
  in.with_gaps([&](auto present) {
    for (int row = 0; row < in.rows; ++row) {
      in.prefetch(row);
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const T value = in.x[row * in.stride + c];
        const auto is_negative = static_cast<T>(-T{(value & sign) != 0});
        signs[c] ^= is_negative;
        zeros[c] |= T{value == 0} & present(row, c);
        magnitudes[c] |= blend<T>(is_negative, -value, value);
      }
    }
  });
  for (int c = 0; c < Width; ++c) {
    integer_product& total = totals.whole_product[in.column + c];
    total.negative ^= signs[c] != 0;
    total.has_zero |= zeros[c] != 0;
    for (int row = 0; magnitudes[c] > 1 && !total.too_large && !total.has_zero && row < in.rows; ++row) {
      total =
          statistic::merge(total, {statistic::of(in.x[row * in.stride + c], 0, type).magnitude, false, false, false});
    }
  }
}

/// Of a row that has been cleaned.
template <int Precision, class T>
HWY_NOINLINE void add_exponentials(panel_totals::sums& HWY_RESTRICT sums, int column, int width, const T* x,
                                   const bits_of<T>* is_number, dtype type) {
  const ordering<T> order(type);
  for (int c = 0; c < width; ++c) {
    const auto term = term_of<Precision>(x[c], T{}, order, is_number[c] != 0);
    running_total sum = running_total::in(sums, column + c);
    sum.add_carefully(term.as_double());
    sum.doubt += term.is_too_small() ? underflow_slack : 0;
    sum.store(sums, column + c);
  }
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

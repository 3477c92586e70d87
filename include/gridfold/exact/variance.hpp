// The variance of exact sums. Nothing is rounded before the subtraction, so no offset can cancel digits.
#pragma once

#include "gridfold/exact/leading.hpp"

namespace gridfold::detail {

/// A correction is a whole number of 2^-10, which keeps n - correction an integer after scaling.
inline constexpr int correction_fraction_bits = 10;

/// (n Σx² - (Σx)²) / (n · freedom / 2^10), for positive n < 2^52 and freedom <= 2^62.
/// `sum` must be settled, and its lowest bit squared be that of `squares`. Nine words leave 143 bits after both
/// divisions.
GRIDFOLD_INLINE leading<9> variance(long_view sum, long_view squares, int64_t n, int64_t freedom) {
  const int first = least(squares.first, 2 * sum.first);
  const int last = greatest(squares.last, 2 * sum.last);
  auto result = leading<9>::of_columns(first, last, squares.lowest, [=](int column) {
    int128 value = int128{squares[column]} * n;
    const int end = least(sum.last, column - sum.first + 1);
    GRIDFOLD_NO_UNROLL
    for (int i = greatest(sum.first, column - sum.last + 1); i < end; ++i) {
      value -= int64_t{static_cast<int32_t>(sum.limb[i])} * static_cast<int32_t>(sum.limb[column - i]);
    }
    return value;
  });
  const int twos = trailing_zeros(freedom);
  const uint128 divisor = uint128{static_cast<uint64_t>(n)} * static_cast<uint64_t>(freedom >> twos);
  const bool in_one_step = divisor >> 62 == 0;
  if (!in_one_step) result.divide(n);
  result.divide(in_one_step ? static_cast<int64_t>(divisor) : freedom >> twos);
  result.exponent += correction_fraction_bits - twos;
  return result;
}

}  // namespace gridfold::detail

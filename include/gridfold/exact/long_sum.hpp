// A fixed-point number wide enough to hold a sum without rounding.
#pragma once

#include "gridfold/core/float_format.hpp"

namespace gridfold::detail {

inline constexpr int limb_bits = 32;

/// value · 2^exponent.
struct scaled_integer {
  int64_t value;
  int exponent;

  /// The same number with an exponent of at least `lowest`. It must be a multiple of 2^lowest.
  GRIDFOLD_INLINE scaled_integer at_least(int lowest) const {
    const int excess = greatest(lowest - exponent, 0);
    return {value >> least(excess, 63), exponent + excess};
  }
};

GRIDFOLD_INLINE scaled_integer with_sign(uint64_t magnitude, int exponent, bool negative) {
  const auto value = static_cast<int64_t>(magnitude);
  return {negative ? -value : value, exponent};
}

template <float_element T>
GRIDFOLD_INLINE scaled_integer as_scaled_integer(T finite) {
  const unpacked parts = unpack(finite);
  return with_sign(parts.mantissa, parts.exponent, parts.negative);
}

/// Calls `add(piece)` with one scaled integer, or for doubles two, that sum to exactly a·b.
template <float_element T, class Add>
GRIDFOLD_INLINE void split_product(T a, T b, Add add) {
  const unpacked x = unpack(a);
  const unpacked y = unpack(b);
  const int exponent = x.exponent + y.exponent;
  const bool negative = x.negative != y.negative;
  if constexpr (sizeof(T) < 8) {
    add(with_sign(uint64_t{static_cast<uint32_t>(x.mantissa)} * static_cast<uint32_t>(y.mantissa), exponent, negative));
  } else {
    const uint128 product = uint128{x.mantissa} * y.mantissa;
    add(with_sign(static_cast<uint64_t>(product) & low_bits(53), exponent, negative));
    add(with_sign(static_cast<uint64_t>(product >> 53), exponent + 53, negative));
  }
}

/// A long sum of any width: the sum of limb[i] · 2^(lowest + 32 i) over first <= i < last. Limbs are under 2^63.
struct long_view {
  const int64_t* limb;
  int first;
  int last;
  int lowest;

  GRIDFOLD_INLINE int64_t operator[](int i) const { return i >= first && i < last ? limb[i] : 0; }
};

/// The sum of up to 2^63 multiples of 2^Lowest, each of magnitude at most 2^Highest.
///
/// Limbs are 32 bits apart but 64 wide, so additions need no carries, commute, and can be atomic. `settle` carries.
template <int Lowest, int Highest>
struct long_sum {
  static constexpr int lowest = Lowest;
  static constexpr int highest = Highest;
  static constexpr int limbs = divide_up(Highest + 64 - Lowest, limb_bits) + 1;

  int64_t limb[limbs];
  int first;  // The limbs in use, as found when the sum is complete.
  int last;

  /// Calls `add(limb, amount)` for the three limbs that a term changes, by under 2^32 each.
  GRIDFOLD_EITHER_SIDE
  template <class Add>
  GRIDFOLD_INLINE static void split(scaled_integer term, Add add) {
    term = term.at_least(Lowest);
    const auto position = static_cast<unsigned>(term.exponent - Lowest);
    const int128 shifted = int128{term.value} << (position % limb_bits);
    const auto first = static_cast<int>(position / limb_bits);
    add(first, static_cast<uint32_t>(shifted));
    add(first + 1, static_cast<uint32_t>(shifted >> limb_bits));
    add(first + 2, static_cast<int64_t>(shifted >> (2 * limb_bits)));
  }

  /// 2^30 calls fit between two of `settle`.
  GRIDFOLD_INLINE void add(scaled_integer term) {
    split(term, [this](int i, int64_t amount) { limb[i] += amount; });
  }

  /// Turns each limb into a digit in [-2^31, 2^31), given that those outside [begin, end) are zero.
  GRIDFOLD_INLINE void settle(int begin = 0, int end = limbs) {
    int lowest_set = limbs;
    int highest_set = -1;
    int64_t carry = 0;
    GRIDFOLD_NO_UNROLL
    for (int i = begin; i < end || carry != 0; ++i) {
      const int64_t value = limb[i] + carry;
      const auto digit = static_cast<int32_t>(value);
      carry = (value - digit) >> limb_bits;
      limb[i] = digit;
      if (digit != 0) {
        lowest_set = least(lowest_set, i);
        highest_set = i;
      }
    }
    first = lowest_set;
    last = highest_set + 1;
  }

  GRIDFOLD_INLINE long_view view() const { return {limb, first, last, Lowest}; }
};

}  // namespace gridfold::detail

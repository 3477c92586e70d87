// The top words of a long number: all that a quotient, a square root and a rounding need of it.
#pragma once

#include "gridfold/exact/long_sum.hpp"
#include "gridfold/exact/round.hpp"

namespace gridfold::detail {

/// A magnitude rounded down to `Words` words, which remembers whether that lost anything.
///
/// A division costs it as many significant bits as the divisor has. As
/// floor(floor(x) / n) = floor(x / n), and likewise for a square root, each step leaves the exact result's top bits.
template <int Words>
struct leading {
  uint32_t word[Words] = {};  // Least significant first.
  int exponent = 0;           // Of word[0].
  bool negative = false;
  uint32_t lost = 0;  // Not zero if any bit below word[0] was set.

  /// Of the sum of column(i) · 2^(lowest + 32 i) over first <= i < last, or zero if that is negative.
  /// It leaves at least 32 (Words - 1) + 1 significant bits.
  template <class Column>
  GRIDFOLD_INLINE static leading of_columns(int first, int last, int lowest, Column column) {
    leading result;
    decltype(column(0)) carry = 0;
    int top = first - 1;
    GRIDFOLD_NO_UNROLL
    for (int i = first; i < last || carry > 0; ++i) {
      if (i < last) carry += column(i);
      const auto digit = static_cast<uint32_t>(carry);
      carry >>= limb_bits;
      if (digit == 0) continue;
      GRIDFOLD_NO_UNROLL
      for (int gap = least(i - top, Words); gap > 0; --gap) result.drop_lowest_word();
      result.word[Words - 1] = digit;
      top = i;
    }
    if (carry < 0) return {};
    result.exponent = lowest + limb_bits * (top - (Words - 1));
    return result;
  }

  /// Works from the top, so that it needs few steps and no settled limbs. It leaves at least 125 significant bits.
  GRIDFOLD_INLINE static leading of(long_view sum)
    requires(Words == 5)
  {
    // What lies below `top` carries under 2^32 into it, so once that has 94 bits the sign is known.
    int128 top = 0;
    int next = sum.last;
    GRIDFOLD_NO_UNROLL
    while (next > sum.first && static_cast<uint64_t>(top >> 64) + (uint64_t{1} << 30) < uint64_t{1} << 31) {
      top = (top << limb_bits) + sum.limb[--next];
    }
    leading result;
    result.negative = top < 0;
    int64_t carry = 0;
    GRIDFOLD_NO_UNROLL
    for (int i = sum.first; i < next; ++i) {
      carry += result.negative ? -sum.limb[i] : sum.limb[i];
      result.lost |= result.word[0];
      result.word[0] = static_cast<uint32_t>(carry);
      carry >>= limb_bits;
    }
    top = (result.negative ? -top : top) + carry;
    GRIDFOLD_UNROLL
    for (int i = 1; i < Words; ++i) result.word[i] = static_cast<uint32_t>(top >> (limb_bits * (i - 1)));
    result.exponent = sum.lowest + limb_bits * (next - 1);
    return result;
  }

  /// By 1 to 2^62. A double guesses each digit to within 1, whatever its rounding, and integers correct it.
  GRIDFOLD_INLINE void divide(int64_t divisor) {
    normalise();
    const double reciprocal = 1 / static_cast<double>(divisor);
    int64_t remainder = 0;
    GRIDFOLD_UNROLL
    for (int i = Words - 1; i >= 0; --i) {
      auto digit = static_cast<uint64_t>((static_cast<double>(remainder) * 0x1p32 + word[i]) * reciprocal);
      remainder = static_cast<int64_t>((static_cast<uint64_t>(remainder) << limb_bits | word[i]) - digit * divisor);
      if (remainder < 0) {
        remainder += divisor;
        --digit;
      } else if (remainder >= divisor) {
        remainder -= divisor;
        ++digit;
      }
      word[i] = static_cast<uint32_t>(digit);
    }
    lost |= remainder != 0 ? 1 : 0;
  }

  /// Needs 54 significant bits.
  GRIDFOLD_INLINE unrounded value() const {
    leading top = *this;
    if (!top.normalise()) return {0, 0, negative, false};
    return {top.pair(Words - 2), top.exponent + limb_bits * (Words - 2), negative, top.has_bits_below(Words - 2)};
  }

  /// Needs 112 significant bits.
  GRIDFOLD_INLINE unrounded square_root() const {
    leading top = *this;
    if (!top.normalise()) return {};
    const int top_exponent = top.exponent + limb_bits * (Words - 4);
    const int dropped = 16 + (top_exponent & 1);
    const uint128 square = (uint128{top.pair(Words - 2)} << 64 | top.pair(Words - 4)) >> dropped;
    const bool truncated = top.has_bits_below(Words - 4) || (top.word[Words - 4] & low_bits(dropped)) != 0;

    const double guess = static_cast<double>(static_cast<uint64_t>(square >> 48)) * 0x1p48;
    auto root = static_cast<uint64_t>(__builtin_sqrt(guess));
    while (uint128{root} * root > square) --root;
    while (uint128{root + 1} * (root + 1) <= square) ++root;
    return {root, (top_exponent + dropped) / 2, false, truncated || uint128{root} * root != square};
  }

 private:
  GRIDFOLD_INLINE uint64_t pair(int low) const { return uint64_t{word[low + 1]} << limb_bits | word[low]; }

  GRIDFOLD_INLINE bool has_bits_below(int end) const {
    uint32_t bits = lost;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Words; ++i) bits |= i < end ? word[i] : 0;
    return bits != 0;
  }

  GRIDFOLD_INLINE void drop_lowest_word() {
    lost |= word[0];
    GRIDFOLD_UNROLL
    for (int i = 0; i < Words - 1; ++i) word[i] = word[i + 1];
    word[Words - 1] = 0;
  }

  /// Shifts left until the top bit is set. False for zero.
  GRIDFOLD_INLINE bool normalise() {
    if (!has_bits_below(Words)) return false;
    GRIDFOLD_NO_UNROLL
    while (word[Words - 1] == 0) {
      GRIDFOLD_UNROLL
      for (int i = Words - 1; i > 0; --i) word[i] = word[i - 1];
      word[0] = 0;
      exponent -= limb_bits;
    }
    const int shift = leading_zeros(uint64_t{word[Words - 1]} << limb_bits | 1) & (limb_bits - 1);
    GRIDFOLD_UNROLL
    for (int i = Words - 1; i > 0; --i) word[i] = static_cast<uint32_t>(pair(i - 1) << shift >> limb_bits);
    word[0] <<= shift;
    exponent -= shift;
    return true;
  }
};

}  // namespace gridfold::detail

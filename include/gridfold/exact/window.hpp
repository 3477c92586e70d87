// Enclosures as integers on a fixed scale, so that blocks can add them with atomics.
#pragma once

#include "gridfold/exact/interval.hpp"

namespace gridfold::detail {

/// Seven digits of 40 bits, from 2^-170 to 2^110.
struct window {
  static constexpr int digits = 7;
  static constexpr int digit_bits = 40;
  static constexpr int lowest = -170;

  GRIDFOLD_INLINE static bool holds(enclosed x) {
    return magnitude_of(x.head) < 0x1p108 && magnitude_of(x.low) < 0x1p108 && magnitude_of(x.high) < 0x1p108;
  }

  GRIDFOLD_INLINE static bool holds(interval x) { return holds(enclosed{0, x.low, x.high}); }

  /// Whether so small a sum may owe its width to the window's lower edge.
  GRIDFOLD_INLINE static bool blurs(enclosed sum) { return magnitude_of(sum.head) < 0x1p-80 && !sum.is_exact(); }
  GRIDFOLD_INLINE static bool blurs(interval sum) { return blurs(enclosed{sum.high, sum.low, sum.high}); }

  /// A digit, of magnitude at most 2^40 + 2, of the lower end of x rounded down.
  GRIDFOLD_INLINE static int64_t digit(enclosed x, int place) {
    return static_cast<int64_t>(ieee::add(digit(x.head, place), digit(x.low, place)));
  }

  GRIDFOLD_INLINE static int64_t digit(interval x, int place) { return static_cast<int64_t>(digit(x.low, place)); }

  /// Exact for a sum of up to 2^12 digits.
  GRIDFOLD_INLINE static double worth(int64_t digit, int place) {
    return ieee::multiply(static_cast<double>(digit), power_of_two<double>(lowest + digit_bits * place));
  }

  /// From the sums of the digits of some enclosures, and of their negations.
  GRIDFOLD_INLINE static enclosed between(enclosed lower, enclosed negated_upper) {
    return {lower.head, lower.low, ieee::add_up(ieee::add_up(-negated_upper.head, -lower.head), -negated_upper.low)};
  }

  GRIDFOLD_INLINE static interval between(interval lower, interval negated_upper) {
    return {lower.low, ieee::subtract(0.0, negated_upper.low)};
  }

 private:
  /// The value in whole units of this place, less that in whole units of the next. Summed over places, these telescope.
  GRIDFOLD_INLINE static double digit(double value, int place) {
    const double units = ieee::multiply(value, power_of_two<double>(-lowest - digit_bits * place));
    const double next = __builtin_rint(ieee::multiply(units, power_of_two<double>(-digit_bits)));
    return ieee::fma(next, -power_of_two<double>(digit_bits),
                     place == 0 ? __builtin_floor(units) : __builtin_rint(units));
  }
};

}  // namespace gridfold::detail

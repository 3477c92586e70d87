// The exponential and logarithm behind logsumexp. They use only IEEE operations in a fixed order, so unlike those of
// any maths library they give the same bits on every CPU and GPU.
#pragma once

#include "gridfold/core/ieee.hpp"

namespace gridfold::detail {

// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
template <class F>
inline constexpr F ln2_head = sizeof(F) == 4 ? F(0x1.62e4p-1) : F(0x1.62e42fefa38p-1);
template <class F>
inline constexpr F ln2_tail = sizeof(F) == 4 ? F(0x1.7f7d1cp-20) : F(0x1.ef35793c7673p-45);

/// How exponentials are computed for a result of `Precision` bits: 16 for the 16-bit floats, 24 or 53.
template <int Precision>
struct exponential {
  static constexpr int precision = Precision;
  using type = std::conditional_t<Precision == 53, double, float>;

  /// Where Taylor's series on |r| <= ln(2) / 2 falls below the precision.
  static constexpr int degree = Precision == 53 ? 13 : Precision == 24 ? 7 : 4;

  /// Terms below e^-reach count as zero: 2^53 of them are less than half of the result type's smallest value.
  static constexpr int reach = Precision == 53 ? 782 : 141;

  type mantissa;  ///< In [0.7, 1.5], with `Precision` bits, or zero.
  int exponent;

  /// e^(x - peak) as mantissa · 2^exponent, for x <= peak. It is exactly 1 at the peak, and zero if either is not
  /// finite.
  GRIDFOLD_INLINE static exponential of(type x, type peak) {
    const type difference = ieee::subtract(x, peak);
    // Adding the rounder leaves the integer nearest to difference / ln 2 in the low bits.
    const type rounder = type(1.5) * power_of_two<type>(format_of<type>().precision - 1);
    const type rounded = ieee::fma(difference, type(0x1.71547652b82fep0), rounder);
    const type power = ieee::subtract(rounder, rounded);

    type r;
    if constexpr (Precision == 16) {
      r = ieee::fma(power, type(0x1.62e43p-1), difference);
    } else {
      r = ieee::add(ieee::fma(power, ln2_head<type>, difference),
                    ieee::fma(power, ln2_tail<type>, ieee::error_of_sum(x, -peak, difference)));
    }
    constexpr auto kept = static_cast<bits_of<type>>(~low_bits(format_of<type>().precision - Precision));
    const bits_of<type> in_reach = difference > type(-reach) ? kept : 0;
    return {detail::bit_cast<type>(to_bits(series<0>(r)) & in_reach),
            static_cast<int32_t>(to_bits(rounded) - to_bits(rounder))};
  }

 private:
  template <int Power, int64_t Factorial = 1>
  GRIDFOLD_INLINE static type series(type r) {
    constexpr auto coefficient = static_cast<type>(1.0 / Factorial);
    if constexpr (Power == degree) {
      return coefficient;
    } else {
      return ieee::fma(series<Power + 1, Factorial*(Power + 1)>(r), r, coefficient);
    }
  }
};

/// offset + ln(1 + s), for finite s >= 0, to about an ulp of the larger of the result and the offset.
GRIDFOLD_INLINE double add_log1p(double offset, double s) {
  using namespace ieee;
  // 1 + s = 2^k (1 + f) (1 + lost), with 1 + f in [1 / sqrt 2, sqrt 2].
  const double whole = add(1.0, s);
  const int k = static_cast<int>((to_bits(whole) - to_bits(0x1.6a09e667f3bcdp-1)) >> 52);
  const double f = k == 0 ? s : ieee::fma(whole, power_of_two<double>(-k), -1.0);
  const double lost = k == 0 ? 0.0 : divide(error_of_sum(1.0, s, whole), whole);

  // With z = f / (2 + f), ln(1 + f) = 2 atanh z = f - z (f - tail), where tail = 2 z²/3 + 2 z⁴/5 + ...
  const double z = divide(f, add(2.0, f));
  const double z_squared = multiply(z, z);
  double series = 0;
  GRIDFOLD_UNROLL
  for (int odd = 23; odd >= 3; odd -= 2) series = ieee::fma(series, z_squared, divide(2.0, static_cast<double>(odd)));
  const double small =
      ieee::fma(z, ieee::fma(series, z_squared, -f), ieee::fma(static_cast<double>(k), ln2_tail<double>, lost));

  const double steps = multiply(static_cast<double>(k), ln2_head<double>);
  const double first = add(offset, steps);
  const double second = add(first, f);
  return add(second, add(add(error_of_sum(offset, steps, first), error_of_sum(first, f, second)), small));
}

}  // namespace gridfold::detail

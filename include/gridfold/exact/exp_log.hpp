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

/// Exponentials are taken of differences up to this, from a reference that is at most this far from the greatest value.
inline constexpr int exp_window = 256;

/// How exponentials are computed for a result of `Precision` bits: 15 for the 16-bit floats, 24 or 53.
template <int Precision>
struct exponential {
  using type = std::conditional_t<Precision == 53, double, float>;

  /// Where Taylor's series on |r| <= ln(2) / 2 falls below the precision.
  static constexpr int degree = Precision == 53 ? 13 : Precision == 24 ? 7 : 4;

  /// Terms below e^-reach count as zero: against the greatest, 2^53 of them are under half the result's smallest value.
  static constexpr int reach = exp_window + (Precision == 53 ? 782 : 141);

  type mantissa;  ///< Zero, or 2^Precision times 0.7 to 1.5. Only the 15-bit form has a fraction, which does not count.
  int exponent;

  GRIDFOLD_INLINE auto whole_mantissa() const {
    return static_cast<std::conditional_t<Precision == 53, int64_t, int32_t>>(mantissa);
  }

  /// Only the most precise terms can be too small for a double. They are under 2^-900, and `as_double` is then zero.
  GRIDFOLD_INLINE bool is_too_small() const { return Precision == 53 && exponent < -1022; }

  GRIDFOLD_INLINE double as_double() const {
    const double whole = Precision == 15 ? static_cast<double>(whole_mantissa()) : to_double(mantissa);
    return is_too_small() ? 0 : ieee::multiply(whole, power_of_two<double>(exponent));
  }

  /// e^(x - reference) as mantissa · 2^exponent: exactly 1 at the reference, and zero outside [-reach, exp_window] or
  /// if it is not `wanted`.
  GRIDFOLD_INLINE static exponential of(type x, type reference, bool wanted) {
    const type difference = ieee::subtract(x, reference);
    // Adding the rounder leaves the integer nearest to difference / ln 2 in the low bits.
    const type rounder = type(1.5) * power_of_two<type>(format_of<type>().precision - 1);
    const type rounded = ieee::fma(difference, type(0x1.71547652b82fep0), rounder);
    const type power = ieee::subtract(rounder, rounded);

    type r;
    if constexpr (Precision == 15) {
      r = ieee::fma(power, type(0x1.62e43p-1), difference);
    } else {
      r = ieee::add(ieee::fma(power, ln2_head<type>, difference),
                    ieee::fma(power, ln2_tail<type>, ieee::error_of_sum(x, -reference, difference)));
    }
    const bool counts = wanted & (difference > type(-reach)) & (difference <= type(exp_window));
    const auto mantissa = detail::bit_cast<type>(to_bits(series<0>(r)) & (counts ? ~bits_of<type>{0} : 0));
    const auto exponent = static_cast<int32_t>(to_bits(rounded) - to_bits(rounder) - Precision);
    return {mantissa, counts ? exponent : 0};
  }

 private:
  template <int Power, int64_t Factorial = 1>
  GRIDFOLD_INLINE static type series(type r) {
    constexpr auto coefficient = static_cast<type>(static_cast<double>(int64_t{1} << Precision) / Factorial);
    if constexpr (Power == degree) {
      return coefficient;
    } else {
      return ieee::fma(series<Power + 1, Factorial*(Power + 1)>(r), r, coefficient);
    }
  }
};

/// offset + ln(whole + rest), to about an ulp of the larger of the result and the offset.
/// `whole` is positive and normal, and `rest` at most half an ulp of it.
GRIDFOLD_INLINE double add_log(double offset, double whole, double rest) {
  using namespace ieee;
  // whole + rest = 2^k (1 + f) (1 + lost), with 1 + f in [1 / sqrt 2, sqrt 2].
  const auto k = static_cast<int>(static_cast<int64_t>(to_bits(whole) - to_bits(0x1.6a09e667f3bcdp-1)) >> 52);
  const double f = ieee::fma(whole, power_of_two<double>(-k), -1.0);
  const double lost = divide(rest, whole);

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

/// offset + ln(1 + others).
GRIDFOLD_INLINE double add_log1p(double offset, double others) {
  const double whole = ieee::add(1.0, others);
  return add_log(offset, whole, ieee::error_of_sum(1.0, others, whole));
}

}  // namespace gridfold::detail

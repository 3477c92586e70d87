// The one rounding of every result: of an exact total in integer arithmetic, and of an estimate by the hardware.
#pragma once

#include "gridfold/core/ieee.hpp"

namespace gridfold::detail {

/// ±mantissa · 2^exponent, and if `inexact` a little more in magnitude: too little to show in the top 54 bits.
struct unrounded {
  uint64_t mantissa;
  int exponent;
  bool negative;
  bool inexact;
};

/// The bits of the nearest value of `format`, ties to even.
GRIDFOLD_INLINE uint64_t round_to(float_format format, unrounded value) {
  const uint64_t sign = value.negative ? format.sign_bit() : 0;
  if (value.mantissa == 0) return sign;
  const int zeros = leading_zeros(value.mantissa);
  const uint64_t mantissa = value.mantissa << zeros;
  const int field = value.exponent + 63 - zeros + format.bias();
  if (field > 2 * format.bias()) return sign | format.infinity();

  const int dropped = 64 - format.precision + greatest(1 - field, 0);
  if (dropped > 64) return sign;
  const uint64_t kept = mantissa >> 1 >> (dropped - 1);
  const uint64_t rest = mantissa << (64 - dropped);
  constexpr uint64_t half = uint64_t{1} << 63;
  const bool up = rest > half || (rest == half && (value.inexact || kept % 2 == 1));
  // The hidden bit adds the last 1 to the exponent field. A carry out of the mantissa adds another, up to infinity.
  return sign | (greatest(field - 1, 0) * format.hidden_bit() + kept + (up ? 1 : 0));
}

/// A float of any value, times 2^scale, in another format. Every NaN becomes the one quiet NaN.
GRIDFOLD_INLINE uint64_t convert(float_format to, float_format from, uint64_t bits, int scale = 0) {
  if (from.is_nan(bits)) return to.quiet_nan();
  const unpacked parts = from.unpack(bits);
  if (!from.is_finite(bits)) return (parts.negative ? to.sign_bit() : 0) | to.infinity();
  return round_to(to, {parts.mantissa, parts.exponent + scale, parts.negative, false});
}

/// The nearest 16-bit float, with no branch, so that loops over it vectorise. Adding an anchor whose last bit is the
/// result's rounds the value, and leaves it in the low bits.
template <float_element R>
GRIDFOLD_INLINE uint16_t nearest_by_anchor(double value) {
  constexpr float_format to = format_of<R>();
  constexpr float_format from = format_of<double>();
  constexpr int dropped = from.precision - to.precision;
  constexpr auto least_normal = static_cast<int64_t>((from.bias() + 1 - to.bias()) * from.hidden_bit());
  constexpr auto overflows = static_cast<int64_t>((from.bias() + 1 + to.bias()) * from.hidden_bit());
  const auto magnitude = static_cast<int64_t>(from.magnitude(to_bits(value)));
  const int64_t capped = least(magnitude, +overflows);
  const uint64_t binade = greatest(capped, +least_normal) & from.infinity();
  const uint64_t anchor = binade + dropped * from.hidden_bit();
  const uint64_t units =
      to_bits(ieee::add(detail::bit_cast<double>(capped), detail::bit_cast<double>(anchor))) - anchor;
  const uint64_t if_nan = magnitude > static_cast<int64_t>(from.infinity()) ? to.quiet_nan() : 0;
  return static_cast<uint16_t>((((binade - least_normal) >> dropped) + units) | if_nan | (to_bits(value) >> 63 << 15));
}

/// The nearest R, by one instruction where there is one. A NaN may become any NaN.
template <float_element R>
GRIDFOLD_INLINE bits_of<R> nearest_bits(double value) {
  if constexpr (sizeof(R) == 8) {
    return to_bits(value);
  } else if constexpr (sizeof(R) == 4) {
    return to_bits(ieee::narrow(value));
  } else {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    uint16_t bits;
    if constexpr (dtype_of<R> == dtype::float16) {
      asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    } else {
      asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    }
    return bits;
#else
    return nearest_by_anchor<R>(value);
#endif
  }
}

GRIDFOLD_INLINE double nearest_double(unrounded value) {
  return detail::bit_cast<double>(round_to(format_of<double>(), value));
}

/// Of an element's encoding.
template <class T>
GRIDFOLD_INLINE double nearest_double(T value, [[maybe_unused]] dtype type) {
  if constexpr (float_element<T>) {
    return to_double(value);
  } else {
    const unpacked parts = unpack_integer(value, type);
    return nearest_double({parts.mantissa, 0, parts.negative, false});
  }
}

}  // namespace gridfold::detail

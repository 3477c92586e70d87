// The four binary float formats, read with integer instructions, which no compiler flag or rounding mode can change.
#pragma once

#include "gridfold/core/dtype.hpp"

namespace gridfold::detail {

/// ±mantissa · 2^exponent.
struct unpacked {
  uint64_t mantissa;
  int exponent;
  bool negative;
};

struct float_format {
  int precision;  ///< Counts the hidden bit.
  int exponent_bits;

  GRIDFOLD_INLINE constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  GRIDFOLD_INLINE constexpr uint64_t hidden_bit() const { return uint64_t{1} << (precision - 1); }
  GRIDFOLD_INLINE constexpr uint64_t sign_bit() const { return hidden_bit() << exponent_bits; }
  GRIDFOLD_INLINE constexpr uint64_t infinity() const { return sign_bit() - hidden_bit(); }
  GRIDFOLD_INLINE constexpr uint64_t quiet_nan() const { return infinity() | hidden_bit() >> 1; }
  GRIDFOLD_INLINE constexpr uint64_t one() const { return bias() * hidden_bit(); }

  GRIDFOLD_INLINE constexpr uint64_t magnitude(uint64_t bits) const { return bits & (sign_bit() - 1); }
  GRIDFOLD_INLINE constexpr bool is_finite(uint64_t bits) const { return magnitude(bits) < infinity(); }
  GRIDFOLD_INLINE constexpr bool is_nan(uint64_t bits) const { return magnitude(bits) > infinity(); }

  /// Of a finite value.
  GRIDFOLD_INLINE constexpr unpacked unpack(uint64_t bits) const {
    const int field = greatest(static_cast<int>(magnitude(bits) >> (precision - 1)), 1);
    return {magnitude(bits) - (field - 1) * hidden_bit(), field - bias() - (precision - 1), (bits & sign_bit()) != 0};
  }
};

GRIDFOLD_INLINE constexpr float_format format_of(dtype type) {
  // A byte each for float16, bfloat16, float32 and float64, from the right.
  const int shift = 8 * (static_cast<int>(type) - static_cast<int>(dtype::float16));
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): callers have checked that it is a float
  return {(53 << 24 | 24 << 16 | 8 << 8 | 11) >> shift & 255, (11 << 24 | 8 << 16 | 8 << 8 | 5) >> shift & 255};
}

template <float_element T>
GRIDFOLD_INLINE constexpr float_format format_of() {
  return format_of(dtype_of<T>);
}

/// False for every value of a type that is not a float.
template <class T>
GRIDFOLD_INLINE bool is_nan(const T& value) {
#ifdef __CUDA_ARCH__
  // One instruction, which flushing cannot change.
  if constexpr (std::floating_point<T>) return value != value;  // NOLINT(misc-redundant-expression)
#endif
  if constexpr (float_element<T>) {
    return format_of<T>().is_nan(to_bits(value));
  } else {
    return false;
  }
}

template <float_element T>
GRIDFOLD_INLINE bool is_finite(T value) {
  return format_of<T>().is_finite(to_bits(value));
}

template <float_element T>
GRIDFOLD_INLINE unpacked unpack(T value) {
  return format_of<T>().unpack(to_bits(value));
}

/// An integer's magnitude and sign.
template <std::unsigned_integral U>
GRIDFOLD_INLINE unpacked unpack_integer(U bits, dtype type) {
  const bool negative = is_signed_integer(type) && static_cast<std::make_signed_t<U>>(bits) < 0;
  return {negative ? static_cast<U>(-bits) : bits, 0, negative};
}

/// 2^exponent, which must be a normal F.
template <std::floating_point F>
GRIDFOLD_INLINE F power_of_two(int exponent) {
  constexpr float_format format = format_of<F>();
  return detail::bit_cast<F>(static_cast<bits_of<F>>(exponent + format.bias()) << (format.precision - 1));
}

}  // namespace gridfold::detail

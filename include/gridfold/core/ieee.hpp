// Floating-point operations that mean what IEEE 754 says under any compiler flags.
//
// On the device they are inline PTX, which --use_fast_math neither flushes nor contracts. On the host they need the
// default rounding mode and no flush-to-zero, which the CPU executor sets up, and a product must meet a sum in `fma`.
#pragma once

#include "gridfold/core/float_format.hpp"

namespace gridfold::detail::ieee {

template <class F>
concept hardware_float = std::same_as<F, float> || std::same_as<F, double>;

/// Data-centre GPUs run doubles at half the rate of floats; GeForce cards, at 1/64.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800 && __CUDA_ARCH__ != 900 && __CUDA_ARCH__ != 1000
inline constexpr bool doubles_are_fast = false;
#else
inline constexpr bool doubles_are_fast = true;
#endif

/// Hides a value from a host compiler that has been allowed to reassociate.
template <hardware_float F>
GRIDFOLD_INLINE F pinned(F value) {
#if !defined(__CUDA_ARCH__) && (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__))
  asm("" : "+m"(value));
#endif
  return value;
}

#ifdef __CUDA_ARCH__
#define GRIDFOLD_BINARY_OPERATION(name, instruction, on_host)              \
  template <hardware_float F>                                              \
  GRIDFOLD_INLINE F name(F a, F b) {                                       \
    F result;                                                              \
    if constexpr (sizeof(F) == 4) {                                        \
      asm(instruction ".f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b)); \
    } else {                                                               \
      asm(instruction ".f64 %0, %1, %2;" : "=d"(result) : "d"(a), "d"(b)); \
    }                                                                      \
    return result;                                                         \
  }
#else
#define GRIDFOLD_BINARY_OPERATION(name, instruction, on_host) \
  template <hardware_float F>                                 \
  GRIDFOLD_INLINE F name(F a, F b) {                          \
    return pinned<F>(on_host);                                \
  }
#endif

GRIDFOLD_BINARY_OPERATION(add, "add.rn", a + b)
GRIDFOLD_BINARY_OPERATION(subtract, "sub.rn", a - b)
GRIDFOLD_BINARY_OPERATION(multiply, "mul.rn", a* b)
GRIDFOLD_BINARY_OPERATION(divide, "div.rn", pinned(a) / pinned(b))

/// What rounding took from `sum`, the rounded a + b. Exact (Knuth's TwoSum), or NaN if anything overflows.
template <hardware_float F>
GRIDFOLD_INLINE F error_of_sum(F a, F b, F sum) {
  const F share_of_b = subtract(sum, a);
  return add(subtract(a, subtract(sum, share_of_b)), subtract(b, share_of_b));
}

/// a + b, rounded towards `direction` (1 or -1) without changing the host's rounding mode.
template <hardware_float F>
GRIDFOLD_INLINE F add_towards(F a, F b, int direction) {
  const F sum = add(a, b);
  const F error = error_of_sum(a, b, sum);
  const bool fell_short = direction > 0 ? error > 0 : error < 0;
  const int step = sum > 0 ? direction : -direction;
  return fell_short ? detail::bit_cast<F>(static_cast<bits_of<F>>(to_bits(sum) + step)) : sum;
}

GRIDFOLD_BINARY_OPERATION(add_down, "add.rm", add_towards(a, b, -1))
GRIDFOLD_BINARY_OPERATION(add_up, "add.rp", add_towards(a, b, 1))
#undef GRIDFOLD_BINARY_OPERATION

template <hardware_float F>
GRIDFOLD_INLINE F fma(F a, F b, F c) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(F) == 4) {
    asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(c) : "f"(a), "f"(b), "f"(c));
    return c;
  } else {
    return __fma_rn(a, b, c);
  }
#else
  if constexpr (sizeof(F) == 4) {
    return pinned(__builtin_fmaf(a, b, c));
  } else {
    return pinned(__builtin_fma(a, b, c));
  }
#endif
}

/// sum + a·b rounded down, for factors whose product is a double.
GRIDFOLD_INLINE double add_product_down(double sum, double a, double b) {
#ifdef __CUDA_ARCH__
  return __fma_rd(a, b, sum);
#else
  return add_down(sum, multiply(a, b));
#endif
}

/// sum + a·b rounded up, for factors whose product is a double.
GRIDFOLD_INLINE double add_product_up(double sum, double a, double b) {
#ifdef __CUDA_ARCH__
  return __fma_ru(a, b, sum);
#else
  return add_up(sum, multiply(a, b));
#endif
}

/// a·b - `product`, its rounded value. That is exact unless it underflows, and then this errs towards `Direction`.
template <int Direction>
GRIDFOLD_INLINE double error_of_product(double a, double b, double product) {
#ifdef __CUDA_ARCH__
  return Direction > 0 ? __fma_ru(a, b, -product) : __fma_rd(a, b, -product);
#else
  const bool is_safe = __builtin_fabs(product) > 0x1p-960 || a == 0 || b == 0;
  return add_towards(fma(a, b, -product), is_safe ? 0 : Direction * 0x1p-1074, Direction);
#endif
}

GRIDFOLD_INLINE double square_root(double value) {
#ifdef __CUDA_ARCH__
  return __dsqrt_rn(value);
#else
  return pinned(__builtin_sqrt(value));
#endif
}

/// To within 2^-50 of itself, for a value between 2^-1000 and 2^1000. Its last bits differ between machines.
GRIDFOLD_INLINE double near_reciprocal(double value) {
#ifdef __CUDA_ARCH__
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  const double error = fma(-value, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
#else
  return divide(1.0, value);
#endif
}

/// The nearest float, subnormals included.
GRIDFOLD_INLINE float narrow(double value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(result) : "d"(value));
  return result;
#else
  return static_cast<float>(value);
#endif
}

/// The narrowest hardware float that holds every T.
template <class T>
using wide_float = std::conditional_t<sizeof(T) == 8, double, float>;

/// Exact, subnormals included.
template <float_element T>
GRIDFOLD_INLINE wide_float<T> widen(T value) {
  if constexpr (dtype_of<T> == dtype::bfloat16) {
    return detail::bit_cast<float>(uint32_t{to_bits(value)} << 16);
  } else if constexpr (dtype_of<T> == dtype::float16) {
#ifdef __CUDA_ARCH__
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(to_bits(value)));
    return result;
#else
    // Free of branches, so that loops over it vectorise.
    const uint32_t bits = to_bits(value);
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7c00U ? 255U - 31U : 127U - 15U) << 23);
    const uint32_t subnormal = to_bits(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t is_normal = magnitude >= 0x400U ? ~0U : 0U;
    return detail::bit_cast<float>((bits & 0x8000U) << 16 | (normal & is_normal) | (subnormal & ~is_normal));
#endif
  } else {
    return value;
  }
}

}  // namespace gridfold::detail::ieee

namespace gridfold {

/// The double that equals a float of any of the four formats.
template <float_element T>
GRIDFOLD_INLINE double to_double(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) < 8) {
    double result;
    asm("cvt.f64.f32 %0, %1;" : "=d"(result) : "f"(detail::ieee::widen(value)));
    return result;
  }
#endif
  return detail::ieee::widen(value);
}

}  // namespace gridfold

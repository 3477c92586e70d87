// The folds behind prod, which cannot overflow on the way.
#pragma once

#include "gridfold/core/ieee.hpp"
#include "gridfold/statistics/batch.hpp"

namespace gridfold::detail {

/// mantissa · 2^exponent. Zero, infinity and NaN live in the mantissa, and multiply as IEEE 754 has them.
struct float_product {
  double mantissa;
  int64_t exponent;
};

template <class T>
struct running_product_statistic {
  using total = float_product;

  GRIDFOLD_INLINE static total identity() { return {1, 0}; }

  GRIDFOLD_INLINE static total of(T value, int64_t /*index*/, dtype /*type*/) {
    int exponent = 0;
    const double mantissa = take_exponent(factor(value, exponent), exponent);
    return {mantissa, exponent};
  }

  GRIDFOLD_INLINE static total merge(total a, total b) {
    int exponent = 0;
    const double mantissa = take_exponent(ieee::multiply(a.mantissa, b.mantissa), exponent);
    return {mantissa, a.exponent + b.exponent + exponent};
  }

  template <int Packs>
  GRIDFOLD_INLINE static void add(total& so_far, batch<T, Packs> values, const settings& settings) {
    if (settings.skip_nan) values.drop_nans();
    values.fill_gaps(format_of<T>().one());
    int exponent = 0;
    double mantissa = 1;
    GRIDFOLD_UNROLL
    for (int i = 0; i < values.size; i += run) {
      GRIDFOLD_UNROLL
      for (int j = i; j < least(i + run, values.size); ++j)
        mantissa = ieee::multiply(mantissa, factor(values[j], exponent));
      mantissa = take_exponent(mantissa, exponent);
    }
    so_far = merge(so_far, {mantissa, exponent});
  }

  /// As many factors as keep a product among the normal doubles.
  static constexpr int run = dtype_of<T> == dtype::float16 || sizeof(T) == 8 ? 16 : 6;

  /// A double has its exponent moved to `exponent`, which leaves it in [2^-52, 4).
  GRIDFOLD_INLINE static double factor(T value, int& exponent) {
    if constexpr (sizeof(T) == 8) {
      const int taken = least(greatest(unbiased_exponent(value), -1022), 1022);
      exponent += taken;
      return ieee::multiply(value, power_of_two<double>(-taken));
    } else {
      return to_double(value);
    }
  }

  /// Brings a normal value into [1, 2), and leaves zero, infinity and NaN as they are.
  GRIDFOLD_INLINE static double take_exponent(double value, int& exponent) {
    const int taken = least(unbiased_exponent(value), 1022);
    exponent += taken;
    return ieee::multiply(value, power_of_two<double>(-taken));
  }

  GRIDFOLD_INLINE static int unbiased_exponent(double value) {
    return static_cast<int>(to_bits(value) << 1 >> 53) - 1023;
  }
};

/// The product of the factors other than zero, which stops growing once it has left 64 bits.
struct integer_product {
  uint64_t magnitude;
  bool negative;
  bool too_large;
  bool has_zero;
};

template <std::unsigned_integral U>
struct running_product_statistic<U> {
  using total = integer_product;

  GRIDFOLD_INLINE static total identity() { return {1, false, false, false}; }

  GRIDFOLD_INLINE static total of(U value, int64_t /*index*/, dtype type) {
    const unpacked parts = unpack_integer(value, type);
    return {greatest<uint64_t>(parts.mantissa, 1), parts.negative, false, value == 0};
  }

  GRIDFOLD_INLINE static total merge(total a, total b) {
    const uint128 product = uint128{a.magnitude} * b.magnitude;
    return {static_cast<uint64_t>(product), a.negative != b.negative, a.too_large || b.too_large || product >> 64 != 0,
            a.has_zero || b.has_zero};
  }

  /// Only a factor beyond ±1 needs a multiplication, and 64 of those settle the matter.
  template <int Packs>
  GRIDFOLD_INLINE static void add(total& so_far, batch<U, Packs> values, const settings& settings) {
    using test = packed<U>;
    using word = word_of<U>;
    values.fill_gaps(1);
    const word signs = is_signed_integer(settings.type) ? test::signs : 0;
    so_far.has_zero |= values.any([](word w) { return test::nonzero(w) ^ test::signs; });
    if (so_far.too_large || so_far.has_zero) return;

    so_far.negative ^= values.count([=](word w) { return w & signs; }) % 2 == 1;
    // Flipping a negative element turns -1 into 0, and every other into something more.
    if (!values.any([=](word w) { return (w ^ test::spread(w & signs)) & ~(test::ones ^ test::as_ones(w & signs)); })) {
      return;
    }
    GRIDFOLD_UNROLL
    for (int i = 0; i < values.size; ++i) {
      const U value = values[i];
      so_far =
          merge(so_far, {(value & static_cast<U>(signs)) != 0 ? static_cast<U>(-value) : value, false, false, false});
    }
  }
};

}  // namespace gridfold::detail

// The statistic Σxy, which over a single array is Σx².
#pragma once

#include "gridfold/statistics/sum.hpp"

namespace gridfold::detail {

/// A `float_lane`'s terms: products. That of two narrower floats is a double, and that of two doubles is two.
template <class T>
struct product_terms {
  static constexpr int parts = sizeof(T) == 8 ? 2 : 1;

  template <int Packs, class Column>
  GRIDFOLD_INLINE static void clean(batch<T, Packs>& values, Column& column) {
    keep_only_finite(values, column);
  }

  template <int Packs, class Column>
  GRIDFOLD_INLINE static void clean(paired_batch<T, Packs>& values, Column& column) {
    const auto nonfinite = [](word_of<T> w) { return packed<T>::nonfinite(w); };
    if (values.any(nonfinite) || values.second.any(nonfinite)) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < values.size; ++i) {
        if (!values.keeps(i) || (is_finite(values[i]) && is_finite(values.second[i]))) continue;
        tally_nonfinite_product(values[i], values.second[i], [&](tally which) { column.count(which, 1); });
        values.keep &= ~(1U << i);
      }
    }
    // -0 times +0 leaves the sign of a zero sum alone.
    values.fill_gaps(format_of<T>().sign_bit());
    values.second.keep = values.keep;
    values.second.fill_gaps(0);
  }

  template <class Batch>
  GRIDFOLD_INLINE static bool gather(const Batch& values, enclosure<double> (&sums)[parts]) {
    bool exact = true;
    [[maybe_unused]] double low = -0.0;
    [[maybe_unused]] double high = -0.0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) {
      const double x = to_double(values[i]);
      const double y = to_double(second_of(values)[i]);
      if constexpr (sizeof(T) == 2) {
        // These products are so short that a pack of them usually sums exactly in one double.
        low = ieee::add_product_down(low, x, y);
        high = ieee::add_product_up(high, x, y);
        if ((i + 1) % Batch::per_pack == 0) {
          exact &= low == high;
          sums[0].add(high);
          low = high = -0.0;
        }
      } else {
        const double product = ieee::multiply(x, y);
        sums[0].add(product);
        if constexpr (sizeof(T) == 8) {
          sums[1].add(ieee::fma(x, y, -product));
          exact &= error_is_a_double(x, y, product);
        }
      }
    }
    return exact;
  }

  template <class Batch, class Column>
  GRIDFOLD_INLINE static bool redo(const Batch& values, Column& column) {
    bool all_negative_zero = true;
    constexpr int bits = least(2 * format_of<T>().precision, 53);
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) {
      all_negative_zero &= product_is_negative_zero(values[i], second_of(values)[i]);
      split_product(values[i], second_of(values)[i], [&](scaled_integer piece) { column.template add<bits>(piece); });
    }
    return all_negative_zero;
  }

  GRIDFOLD_INLINE static bool error_is_a_double(double x, double y, double product) {
    return !may_have_underflowed(product) | is_zero(x) | is_zero(y);
  }

 private:
  GRIDFOLD_INLINE static bool is_zero(double value) { return format_of<double>().magnitude(to_bits(value)) == 0; }

  /// A product's lowest bit is at most 106 below its highest, so above 2^-968 its rounding error is a double.
  GRIDFOLD_INLINE static bool may_have_underflowed(double product) {
    return (static_cast<uint32_t>(to_bits(product) >> 32) & 0x7fffffffU) < to_bits(0x1p-960) >> 32;
  }
};

/// Of squares, only the number of infinities is meaningful, not their signs, nor that of a zero.
template <class T>
struct products_statistic {
  using total = total_of_products<T, 2>;
  using lane = typename lane_for<T, 2, product_terms<T>>::type;
};

}  // namespace gridfold::detail

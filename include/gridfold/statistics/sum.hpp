// The statistic Σx.
#pragma once

#include "gridfold/statistics/float_lane.hpp"
#include "gridfold/statistics/integer_lane.hpp"

namespace gridfold::detail {

/// A `float_lane`'s terms: the values themselves.
template <class T>
struct value_terms {
  static constexpr int parts = 1;

  template <class Batch>
  GRIDFOLD_INLINE static void fill_gaps(Batch& values) {
    values.fill_gaps(format_of<T>().sign_bit());
  }

  template <class Batch>
  GRIDFOLD_INLINE static bool gather(const Batch& values, enclosure<double> (&sums)[parts]) {
    if constexpr (sizeof(T) == 8) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) sums[0].add(values[i]);
    } else {
      // In floats first: GeForce cards run doubles at 1/64 of the rate.
      enclosure<float> subtotal{ieee::widen(values[0])};
      GRIDFOLD_UNROLL
      for (int i = 1; i < Batch::size; ++i) subtotal.add(ieee::widen(values[i]));
      sums[0].merge(subtotal);
    }
    return true;
  }

  template <class Batch, class Column>
  GRIDFOLD_INLINE static void redo(Batch values, Column& column) {
    remove_nonfinite(values, column);
    if (!values.any([](word_of<T> w) { return w ^ packed<T>::signs; })) return;
    column.count(zero_is_positive, 1);
    column.reserve(Batch::size);
    constexpr int digits = sizeof(T) == 8 ? 5 : dtype_of<T> == dtype::bfloat16 ? 2 : 3;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) column.template add_float<digits>(ieee::widen(values[i]));
  }
};

template <class T, int Factors, class FloatTerms>
struct lane_for {
  using type = float_lane<FloatTerms>;
};

template <std::unsigned_integral T, int Factors, class FloatTerms>
struct lane_for<T, Factors, FloatTerms> {
  using type = integer_lane<T, Factors>;
};

template <class T>
struct sum_statistic {
  using total = total_of_products<T, 1>;
  using lane = typename lane_for<T, 1, value_terms<T>>::type;
};

}  // namespace gridfold::detail

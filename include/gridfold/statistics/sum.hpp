// The statistic Σx.
#pragma once

#include "gridfold/statistics/float_lane.hpp"
#include "gridfold/statistics/integer_lane.hpp"

namespace gridfold::detail {

/// A `float_lane`'s terms: the values themselves.
template <class T>
struct value_terms {
  static constexpr int parts = 1;

  template <class Batch, class Column>
  GRIDFOLD_INLINE static void clean(Batch& values, Column& column) {
    keep_only_finite(values, column);
  }

  template <class Batch>
  GRIDFOLD_INLINE static bool gather(const Batch& values, enclosure<double> (&sums)[parts]) {
    bool exact = true;
    if constexpr (sizeof(T) == 8) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) sums[0].add(values[i]);
    } else if constexpr (sizeof(T) == 2 && ieee::doubles_are_fast) {
      // Values this short usually sum exactly in one double. H100, bfloat16 var: 91% of the floor, against 83%.
      double low = to_double(values[0]);
      double high = low;
      GRIDFOLD_UNROLL
      for (int i = 1; i < Batch::size; ++i) {
        low = ieee::add_down(low, to_double(values[i]));
        high = ieee::add_up(high, to_double(values[i]));
      }
      sums[0].add(high);
      exact = low == high;
    } else {
      enclosure<float> subtotal{ieee::widen(values[0])};
      GRIDFOLD_UNROLL
      for (int i = 1; i < Batch::size; ++i) subtotal.add(ieee::widen(values[i]));
      sums[0].merge(subtotal);
    }
    return exact;
  }

  template <class Batch, class Column>
  GRIDFOLD_INLINE static bool redo(const Batch& values, Column& column) {
    constexpr int digits = sizeof(T) == 8 ? 5 : dtype_of<T> == dtype::bfloat16 ? 2 : 3;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) column.template add_float<digits>(ieee::widen(values[i]));
    return !values.any([](word_of<T> w) { return w ^ packed<T>::signs; });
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

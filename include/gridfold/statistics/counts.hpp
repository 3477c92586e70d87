// The statistic behind any, all and count_nonzero.
#pragma once

#include "gridfold/statistics/batch.hpp"

namespace gridfold::detail {

template <class T>
struct counts_statistic {
  struct total {
    int64_t values;
    int64_t nonzero;  ///< NaN is not zero.
  };

  GRIDFOLD_INLINE static total identity() { return {0, 0}; }
  GRIDFOLD_INLINE static total merge(total a, total b) { return {a.values + b.values, a.nonzero + b.nonzero}; }

  GRIDFOLD_INLINE static total of(T value, int64_t /*index*/, dtype /*type*/) {
    return {1, packed<T>::nonzero(to_bits(value)) != 0 ? 1 : 0};
  }

  template <int Packs>
  GRIDFOLD_INLINE static void add(total& so_far, batch<T, Packs> values, const settings& settings) {
    if (settings.skip_nan) values.drop_nans();
    values.fill_gaps(0);
    so_far.values += count_ones(values.keep);
    so_far.nonzero += values.count([](word_of<T> w) { return packed<T>::nonzero(w); });
  }
};

}  // namespace gridfold::detail

// The statistic behind a user's operator.
#pragma once

#include "gridfold/statistics/batch.hpp"

namespace gridfold::detail {

template <class Operator, class Value, bool Commutative>
struct fold_statistic {
  using total = Value;
  static constexpr bool needs_order = !Commutative;

  Operator combine;
  Value neutral;

  GRIDFOLD_INLINE const total& identity() const { return neutral; }

#ifdef __CUDACC__
  // Device code only, so that nvcc reports an operator that cannot run there. The CPU calls `combine` itself.
  __device__ __forceinline__ total merge(const total& a, const total& b) const {
    static_assert(!std::is_pointer_v<Operator>,
                  "gridfold: on the GPU an operator must be a functor or lambda, not a function");
    return combine(a, b);
  }

  /// T is the values' own type, of which the batch has the encoding.
  template <class T, int Packs>
  __device__ __forceinline__ void add(total& so_far, batch<encoding_of<T>, Packs> values,
                                      const settings& settings) const {
    if (settings.skip_nan) values.drop_nans();
    GRIDFOLD_UNROLL
    for (int i = 0; i < values.size; ++i) {
      if (values.keeps(i)) so_far = merge(so_far, static_cast<Value>(detail::bit_cast<T>(values[i])));
    }
  }
#endif
};

template <class Statistic>
concept folded = requires { Statistic::needs_order; };

/// Whether a statistic must see values in element order.
template <class Statistic>
concept ordered = folded<Statistic> && Statistic::needs_order;

}  // namespace gridfold::detail

// A sum in three floats that knows whether it is exact.
#pragma once

#include "gridfold/core/ieee.hpp"

namespace gridfold::detail {

/// The true sum lies in head + [low, high], after any number of additions: each one's rounding error is found exactly,
/// and added to `low` rounding down and to `high` rounding up. While the two agree, head + low is the sum itself.
///
/// `head` is -0 exactly while every term has been -0.
template <class F>
struct enclosure {
  F head = F(-0.0);
  F low = 0;
  F high = 0;

  GRIDFOLD_INLINE void add(F term) {
    const F sum = ieee::add(head, term);
    const F error = ieee::error_of_sum(head, term, sum);
    head = sum;
    low = ieee::add_down(low, error);
    high = ieee::add_up(high, error);
  }

  GRIDFOLD_INLINE void merge(enclosure<float> other)
    requires std::same_as<F, double>
  {
    add(to_double(other.head));
    low = ieee::add_down(low, to_double(other.low));
    high = ieee::add_up(high, to_double(other.high));
  }

  /// False too after an overflow, or a term that is not finite, since either makes the error NaN.
  GRIDFOLD_INLINE bool is_exact() const
    requires std::same_as<F, double>
  {
    return low == high;
  }
};

}  // namespace gridfold::detail

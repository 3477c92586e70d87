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

  GRIDFOLD_INLINE void add_product(double a, double b)
    requires std::same_as<F, double>
  {
    const double product = ieee::multiply(a, b);
    add(product);
    low = ieee::add_down(low, ieee::error_of_product<-1>(a, b, product));
    high = ieee::add_up(high, ieee::error_of_product<1>(a, b, product));
  }

  GRIDFOLD_INLINE void merge(enclosure<float> other)
    requires std::same_as<F, double>
  {
    add(to_double(other.head));
    low = ieee::add_down(low, to_double(other.low));
    high = ieee::add_up(high, to_double(other.high));
  }

  /// Encloses the same range whichever of the two comes first: unlike `add`, it finds the error with no step that could
  /// overflow in one order only.
  GRIDFOLD_INLINE friend enclosure operator+(const enclosure& a, const enclosure& b) {
    const F head = ieee::add(a.head, b.head);
    const bool b_leads = __builtin_fabs(b.head) > __builtin_fabs(a.head);
    const F error = ieee::subtract(b_leads ? a.head : b.head, ieee::subtract(head, b_leads ? b.head : a.head));
    return {head, ieee::add_down(ieee::add_down(a.low, b.low), error),
            ieee::add_up(ieee::add_up(a.high, b.high), error)};
  }

  GRIDFOLD_INLINE enclosure operator-() const { return {-head, -high, -low}; }

  /// False too after an overflow, or a term that is not finite, since either makes the error NaN.
  GRIDFOLD_INLINE bool is_exact() const
    requires std::same_as<F, double>
  {
    return low == high;
  }
};

}  // namespace gridfold::detail

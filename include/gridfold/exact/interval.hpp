// Enclosures of sums in doubles, with a head or without.
#pragma once

#include "gridfold/exact/enclosure.hpp"

namespace gridfold::detail {

using enclosed = enclosure<double>;

/// More than a product can lose by underflow.
inline constexpr double underflow_slack = 0x1p-900;

GRIDFOLD_INLINE double magnitude_of(double value) { return __builtin_fabs(value); }
GRIDFOLD_INLINE double unknown() { return detail::bit_cast<double>(format_of<double>().quiet_nan()); }

GRIDFOLD_INLINE enclosed widened(enclosed x, double slack) {
  return {x.head, ieee::add_down(x.low, -slack), ieee::add_up(x.high, slack)};
}

/// An enclosure with no head: about 50 bits, at a third of the cost. `high` is -0 exactly while every term has been.
struct interval {
  double low = -0.0;
  double high = -0.0;

  GRIDFOLD_INLINE static interval around(enclosed x) {
    if (x.low == 0 && x.high == 0) return {x.head, x.head};
    return {ieee::add_down(x.head, x.low), ieee::add_up(x.head, x.high)};
  }

  GRIDFOLD_INLINE friend interval operator+(interval a, interval b) {
    return {ieee::add_down(a.low, b.low), ieee::add_up(a.high, b.high)};
  }
  GRIDFOLD_INLINE interval operator-() const { return {-high, -low}; }
  GRIDFOLD_INLINE explicit operator enclosed() const { return {high, ieee::add_down(low, -high), 0}; }
};

}  // namespace gridfold::detail

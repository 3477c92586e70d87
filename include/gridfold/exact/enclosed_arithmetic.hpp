// Arithmetic on enclosures, and the test of whether one settles a rounding. Each result encloses the true one to about
// 100 bits, and has no width if its operands had none and nothing was rounded. NaN means that nothing is known.
#pragma once

#include "gridfold/exact/enclosure.hpp"
#include "gridfold/exact/round.hpp"

namespace gridfold::detail {

using enclosed = enclosure<double>;

/// More than any product or quotient here can lose by underflow.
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

/// Moves all that it can into the head, which cancellation may have left smaller than the rest.
GRIDFOLD_INLINE enclosed normalised(enclosed x) {
  const double head = ieee::add(x.head, x.low);
  const double low = ieee::error_of_sum(x.head, x.low, head);
  return {head, low, ieee::add_up(low, ieee::add_up(x.high, -x.low))};
}

GRIDFOLD_INLINE enclosed product(enclosed a, enclosed b) {
  using ieee::add, ieee::multiply;
  const double head = multiply(a.head, b.head);
  const double error = ieee::fma(a.head, b.head, -head);
  const double cross = ieee::fma(a.head, b.low, multiply(a.low, b.head));
  const auto reach = [](enclosed x) { return add(magnitude_of(x.low), magnitude_of(x.high)); };
  // What a tail's width and the roundings in `cross` can be worth, for each unit of the other head.
  const auto doubt = [](enclosed x) { return ieee::fma(magnitude_of(x.low), 0x1p-51, ieee::subtract(x.high, x.low)); };
  const double slack = ieee::fma(magnitude_of(a.head), doubt(b),
                                 ieee::fma(magnitude_of(b.head), doubt(a), multiply(reach(a), reach(b))));
  const bool is_exact = reach(a) == 0 && reach(b) == 0 && (magnitude_of(head) > 0x1p-960 || a.head == 0 || b.head == 0);
  // A doubt that underflows is out by 2^-1074, times a head.
  const double least_slack = ieee::fma(add(magnitude_of(a.head), magnitude_of(b.head)), 0x1p-1020, underflow_slack);
  return widened({head, ieee::add_down(error, cross), ieee::add_up(error, cross)},
                 is_exact ? 0 : ieee::fma(slack, 1.001, least_slack));
}

/// By a whole number from 1 to 2^53, which makes every remainder a double.
GRIDFOLD_INLINE enclosed quotient(enclosed x, double divisor) {
  x = normalised(x);
  const double head = ieee::divide(x.head, divisor);
  const double remainder = ieee::fma(-head, divisor, x.head);
  const auto at_most = [=](double dividend) {
    const double nearest = ieee::divide(dividend, divisor);
    return ieee::fma(-nearest, divisor, dividend) < 0 ? ieee::add_down(nearest, -0x1p-1074) : nearest;
  };
  return {head, at_most(ieee::add_down(remainder, x.low)), -at_most(-ieee::add_up(remainder, x.high))};
}

/// With s the root of the head, √(s² + d) - s is d / 2s to within 2^-20 of itself, while d is under 2^-20 s².
GRIDFOLD_INLINE enclosed square_root(enclosed x) {
  x = normalised(x);
  if (x.head == 0 && x.is_exact()) return {0, 0, 0};
  const double root = ieee::square_root(x.head);
  const double remainder = ieee::fma(-root, root, x.head);
  const double slope = ieee::divide(0.5, root);
  const auto at_most = [=](double d) {
    const double step = ieee::multiply(d, slope);
    return d == 0 ? 0 : ieee::subtract(step, ieee::fma(magnitude_of(step), 0x1p-20, underflow_slack));
  };
  const bool is_narrow = x.head > underflow_slack && x.high < ieee::multiply(x.head, 0x1p-21);
  if (!is_narrow) return {unknown()};
  return {root, at_most(ieee::add_down(remainder, x.low)), -at_most(-ieee::add_up(remainder, x.high))};
}

/// Whether both ends round to one finite value of `format`, whose bits it then gives. An exact zero is +0.
GRIDFOLD_INLINE bool try_round(enclosed x, float_format format, uint64_t& bits) {
  uint64_t other = 0;
  if (format.precision == 53) {
    bits = to_bits(ieee::add(ieee::add(x.head, x.high), 0.0));
    other = to_bits(ieee::add(ieee::add(x.head, x.low), 0.0));
  } else {
    const auto nearest = [=](double end) {
      end = ieee::add(end, 0.0);
      return format.precision == 24 ? to_bits(ieee::narrow(end)) : convert(format, format_of<double>(), to_bits(end));
    };
    bits = nearest(ieee::add_up(x.head, x.high));
    other = nearest(ieee::add_down(x.head, x.low));
  }
  return bits == other && format.is_finite(bits);
}

}  // namespace gridfold::detail

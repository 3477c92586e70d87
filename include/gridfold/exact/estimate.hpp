// Arithmetic that knows how far it may be from the truth, and the test of whether that settles a rounding.
// It rounds only to nearest and has no branch that depends on a value, so a CPU can run it in vectors.
#pragma once

#include "gridfold/exact/interval.hpp"
#include "gridfold/exact/round.hpp"

namespace gridfold::detail {

/// The truth is within twice `doubt` of head + tail, which leaves room for the roundings of doubts themselves.
/// A doubt of zero means exactly that, so ties can be settled. NaN anywhere means that nothing is known.
struct estimate {
  double head;
  double tail;
  double doubt;
};

GRIDFOLD_INLINE estimate estimate_of(estimate x) { return x; }
GRIDFOLD_INLINE estimate estimate_of(enclosed x) { return {x.head, x.low, ieee::subtract(x.high, x.low)}; }

/// For sums of elements T. Only those of doubles come near enough to zero to underflow.
template <class T>
class estimating {
 public:
  /// x / (a·b), for whole numbers a and b below 2^53. It keeps about 100 bits if `is_wide`, and otherwise 50.
  GRIDFOLD_INLINE static estimate quotient(estimate x, double a, double b, bool is_wide) {
    using ieee::add, ieee::multiply, ieee::subtract;
    x = normalised(x);
    const double divisor = multiply(a, b);
    const double reciprocal = ieee::near_reciprocal(divisor);
    // One of Newton's steps gives a quotient that is exact if it can be, and whose remainder is always a double.
    const auto remainder = [=](double of, double result) { return ieee::fma(-result, divisor, of); };
    const auto divided = [=](double dividend) {
      const double guess = multiply(dividend, reciprocal);
      return ieee::fma(remainder(dividend, guess), reciprocal, guess);
    };
    const double head = divided(x.head);
    const double left = remainder(x.head, head);
    const double skew = multiply(head, ieee::fma(a, b, -divisor));
    if (!is_wide) return {head, 0, times(add(x.doubt, size(left, x.tail, skew)), reciprocal)};

    const double both = add(left, x.tail);
    const double rest = subtract(both, skew);
    const double tail = divided(rest);
    const double lost = size(ieee::error_of_sum(left, x.tail, both), remainder(rest, tail),
                             skew == 0 ? 0 : times(size(skew, rest), 0x1p-50));
    return {head, tail, times(add(x.doubt, lost), reciprocal)};
  }

  /// With s the rounded root of the head, √(s² + d) is s + d / 2s to within 2^-50 of that step, as d is so small.
  GRIDFOLD_INLINE static estimate square_root(estimate x) {
    x = normalised(x);
    const double root = ieee::square_root(x.head);
    const double rest = ieee::add(ieee::fma(-root, root, x.head), x.tail);
    const double slope = ieee::near_reciprocal(root);
    const double doubt = times(ieee::add(x.doubt, times(size(rest), 0x1p-47)), slope);
    const bool is_zero = (x.head == 0) & (x.doubt == 0);
    const bool is_in_range = x.head > underflow_slack;
    return {is_zero ? 0 : root, is_zero ? 0 : ieee::multiply(ieee::multiply(rest, slope), 0.5),
            is_zero       ? 0
            : is_in_range ? doubt
                          : unknown()};
  }

  /// n Σx² - (Σx)². The products of the heads are exact, so an offset in the values costs no digits.
  GRIDFOLD_INLINE static estimate spread(estimate sum, estimate squares, double n) {
    using ieee::add, ieee::multiply, ieee::subtract;
    const double plus = multiply(n, squares.head);
    const double minus = multiply(sum.head, sum.head);
    const double head = subtract(plus, minus);
    const double of_head = ieee::error_of_sum(plus, -minus, head);
    const double of_products = subtract(ieee::fma(n, squares.head, -plus), ieee::fma(sum.head, sum.head, -minus));
    const double more = multiply(n, squares.tail);
    const double less = multiply(sum.tail, ieee::fma(2.0, sum.head, sum.tail));

    double doubt = ieee::fma(n, squares.doubt, times(size(of_head, of_products, more, less), 0x1p-50));
    doubt = add(doubt, times(sum.doubt, ieee::fma(4.0, size(sum.head, sum.tail), multiply(4.0, sum.doubt))));
    if constexpr (may_underflow) {
      doubt = add(doubt, add(floor_for(size(sum.tail)), minus < underflow_slack ? floor_for(size(sum.head)) : 0));
    }
    if (n == 1) return {0, 0, zero_if_finite(sum)};
    return {head, add(add(of_head, of_products), subtract(more, less)), doubt};
  }

  /// (n Σx² - (Σx)²) / divisor in a third of the steps, for elements narrower than a double. It loses the digits that
  /// cancel, and cannot settle a tie. As (Σx)² is at most n Σx², its roundings and the reciprocal's error come to under
  /// 2^-49 of that.
  GRIDFOLD_INLINE static estimate rough_variance(estimate sum, estimate squares, double n, double divisor) {
    using ieee::add, ieee::multiply;
    const double total = add(sum.head, sum.tail);
    const double plus = multiply(n, add(squares.head, squares.tail));
    const double of_sum = multiply(sum.doubt, ieee::fma(4.0, magnitude_of(total), multiply(4.0, sum.doubt)));
    const double doubt = ieee::fma(magnitude_of(plus), 0x1p-48, ieee::fma(n, squares.doubt, of_sum));
    const double reciprocal = ieee::near_reciprocal(divisor);
    return {multiply(ieee::fma(-total, total, plus), reciprocal), 0, multiply(doubt, reciprocal)};
  }

  GRIDFOLD_INLINE static double zero_if_finite(estimate x) {
    return ieee::multiply(size(x.head, x.tail, x.doubt), 0.0);
  }

 private:
  static constexpr bool may_underflow = std::same_as<T, double>;

  template <class... Rest>
  GRIDFOLD_INLINE static double size(double first, Rest... rest) {
    double sum = magnitude_of(first);
    ((sum = ieee::add(sum, magnitude_of(rest))), ...);
    return sum;
  }

  /// At least what a product of this can lose by underflow, and zero for zero.
  GRIDFOLD_INLINE static double floor_for(double factor) { return factor < 0x1p-1000 ? factor : 0x1p-1000; }

  /// A doubt never underflows to certainty.
  GRIDFOLD_INLINE static double times(double doubt, double factor) {
    return may_underflow ? ieee::fma(doubt, factor, floor_for(doubt)) : ieee::multiply(doubt, factor);
  }

  /// Moves all that it can into the head, which cancellation may have left smaller than the tail.
  GRIDFOLD_INLINE static estimate normalised(estimate x) {
    const double head = ieee::add(x.head, x.tail);
    return {head, ieee::error_of_sum(x.head, x.tail, head), x.doubt};
  }
};

/// Two doubles between which no value of a format can round differently from the truth. An exact zero is +0.
struct ends {
  double lower;
  double upper;

  /// For a result that is a double: both are already rounded.
  GRIDFOLD_INLINE static ends wide(estimate x) {
    const double reach = reach_of(x.doubt, x.tail, x.doubt == 0);
    const double head = ieee::add(x.head, 0.0);
    return {ieee::add(head, ieee::subtract(x.tail, reach)), ieee::add(head, ieee::add(x.tail, reach))};
  }

  /// For any narrower result: they enclose the truth.
  GRIDFOLD_INLINE static ends narrow(estimate x) {
    const double middle = ieee::add(ieee::add(x.head, x.tail), 0.0);
    const double reach = reach_of(x.doubt, middle, ieee::add(x.doubt, magnitude_of(x.tail)) == 0);
    return {ieee::subtract(middle, reach), ieee::add(middle, reach)};
  }

 private:
  /// So far that adding it to `value` cannot round to less than twice the doubt.
  GRIDFOLD_INLINE static double reach_of(double doubt, double value, bool is_exact) {
    return ieee::fma(magnitude_of(value), is_exact ? 0 : 0x1p-51, ieee::multiply(doubt, 3.0));
  }
};

/// Whether the truth is sure to round to one R, whose bits it then gives. An infinite double may only mean that a step
/// overflowed; but two finite ends can show that a narrower result does.
template <float_element R>
GRIDFOLD_INLINE bool try_round(estimate x, bits_of<R>& bits) {
  const ends range = sizeof(R) == 8 ? ends::wide(x) : ends::narrow(x);
  bits = nearest_bits<R>(range.upper);
  constexpr auto infinity = static_cast<bits_of<R>>(format_of<R>().infinity());
  constexpr auto magnitude = static_cast<bits_of<R>>(format_of<R>().sign_bit() - 1);
  return (bits == nearest_bits<R>(range.lower)) & ((bits & magnitude) <= infinity - (sizeof(R) == 8 ? 1 : 0));
}

}  // namespace gridfold::detail

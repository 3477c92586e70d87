// Numbers of about 100 bits, so that logsumexp's error does not grow with the number of merges.
#pragma once

#include "gridfold/core/ieee.hpp"

namespace gridfold::detail {

struct double_double {
  double head;
  double tail;

  GRIDFOLD_INLINE static double_double sum_of(double a, double b) {
    const double sum = ieee::add(a, b);
    return {sum, ieee::error_of_sum(a, b, sum)};
  }

  GRIDFOLD_INLINE friend double_double operator+(double_double a, double_double b) {
    const double_double heads = sum_of(a.head, b.head);
    return sum_of(heads.head, ieee::add(heads.tail, ieee::add(a.tail, b.tail)));
  }

  GRIDFOLD_INLINE friend double_double operator*(double_double a, double_double b) {
    const double product = ieee::multiply(a.head, b.head);
    return sum_of(product, ieee::fma(a.head, b.tail, ieee::fma(a.tail, b.head, ieee::fma(a.head, b.head, -product))));
  }

  GRIDFOLD_INLINE double_double over(double divisor) const {
    const double quotient = ieee::divide(head, divisor);
    return sum_of(quotient, ieee::divide(ieee::add(ieee::fma(-quotient, divisor, head), tail), divisor));
  }

  /// This times e^exponent, for an exponent from -1,400 to 0.
  GRIDFOLD_INLINE double_double times_exp(double_double exponent) const {
    constexpr double_double ln2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
    const auto halvings = static_cast<int>(ieee::divide(-exponent.head, ln2.head));
    const double_double rest = exponent + ln2 * double_double{static_cast<double>(halvings), 0};
    // Taylor's series: with |rest| under 0.7, the first term left out is below 2^-100.
    double_double series{1, 0};
    GRIDFOLD_NO_UNROLL
    for (int n = 25; n > 0; --n) series = (series * rest).over(n) + double_double{1, 0};
    const auto power = [](int count) { return double_double{power_of_two<double>(-count), 0}; };
    return *this * series * power(halvings / 2) * power(halvings - halvings / 2);
  }
};

}  // namespace gridfold::detail

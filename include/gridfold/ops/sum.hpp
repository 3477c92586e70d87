// sum, mean and dot.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/running_sum.hpp"

namespace gridfold {
namespace detail {

/// The total over `divisor`, as a float.
template <class Total>
GRIDFOLD_INLINE void put_quotient(const Total& total, int64_t divisor, const settings& settings,
                                  const result_writer& out) {
  const bool positive = total.tallies[positive_infinities] != 0;
  const bool negative = total.tallies[negative_infinities] != 0;
  const bool nan = (divisor == 0) | total.has_nan(settings.skip_nan) | (positive & negative);
  const bool all_negative_zero = (total.tallies[zero_is_positive] == 0) & (total.count(settings.skip_nan) > 0);
  if (nan | positive | negative) return nan ? out.put_nan() : out.put_infinity(negative);

  auto quotient = leading<5>::of(total.finite.view());
  if (divisor != 1) quotient.divide(divisor);
  quotient.negative |= all_negative_zero;
  out.put_rounded(quotient.value());
}

template <class T, class Total>
GRIDFOLD_INLINE void put_sum(const Total& total, const settings& settings, const result_writer& out) {
  if (float_element<T> || out.wants_float()) return put_quotient(total, 1, settings, out);
  const unrounded sum = leading<5>::of(total.finite.view()).value();
  if (sum.exponent > 0) return out.put_overflow(0);
  out.put_integer(sum.mantissa >> -sum.exponent, sum.negative, 0);
}

/// Of a sum whose head has stayed -0, only the tallies know the sign.
template <class Statistic, class Sums>
GRIDFOLD_INLINE estimate signed_estimate(const Sums& sums) {
  const estimate sum = estimate_of(get<Statistic>(sums));
  return {sum.head, sum.tail, to_bits(sum.head) == to_bits(-0.0) ? unknown() : sum.doubt};
}

}  // namespace detail

struct sum {
  static constexpr operation id = operation::sum;
  static constexpr const char* name = "sum";
  static constexpr auto yields = detail::result_kind::total;
  static constexpr bool is_on_sums = true;
  template <class T>
  using statistics = detail::type_list<detail::sum_statistic<T>>;

  static double bound(double largest, double n) { return largest * n; }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    detail::put_sum<T>(detail::get<detail::sum_statistic<T>>(totals), settings, out);
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double /*n*/, bool /*is_wide*/) const {
    return detail::signed_estimate<detail::sum_statistic<T>>(sums);
  }
};

struct mean {
  static constexpr operation id = operation::mean;
  static constexpr const char* name = "mean";
  static constexpr auto yields = detail::result_kind::real;
  static constexpr bool is_on_sums = true;
  static constexpr bool needs_count = true;
  template <class T>
  using statistics = sum::statistics<T>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    const auto& total = detail::get<detail::sum_statistic<T>>(totals);
    detail::put_quotient(total, total.count(settings.skip_nan), settings, out);
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double n, bool is_wide) const {
    return detail::estimating<T>::quotient(sum{}.estimate<T>(sums, n, is_wide), n, 1, is_wide);
  }
};

/// Σxy over a `zip` of two arrays of one type.
struct dot {
  static constexpr operation id = operation::dot;
  static constexpr const char* name = "dot";
  static constexpr auto yields = detail::result_kind::total;
  static constexpr bool is_on_sums = true;
  template <class T>
  using statistics = detail::type_list<detail::products_statistic<T>>;

  static double bound(double largest, double n) { return largest * largest * n; }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    detail::put_sum<T>(detail::get<detail::products_statistic<T>>(totals), settings, out);
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double /*n*/, bool /*is_wide*/) const {
    return detail::signed_estimate<detail::products_statistic<T>>(sums);
  }
};

}  // namespace gridfold

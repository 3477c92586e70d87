// var, stddev and norm.
#pragma once

#include "gridfold/exact/variance.hpp"
#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/running_sum.hpp"

namespace gridfold {
namespace detail {

template <bool Root>
struct spread {
  static constexpr operation id = Root ? operation::stddev : operation::var;
  static constexpr const char* name = Root ? "stddev" : "var";
  static constexpr auto yields = result_kind::real;
  static constexpr bool is_on_sums = true;
  static constexpr bool needs_digits = true;
  static constexpr bool needs_count = true;
  template <class T>
  using statistics = type_list<sum_statistic<T>, products_statistic<T>>;

  /// The divisor is n - correction. A multiple of 1/1024, within ±2^50.
  double correction = 0;

  GRIDFOLD_INLINE bool is_valid() const {
    const double scaled = correction * (1 << correction_fraction_bits);
    return is_finite(scaled) && magnitude_of(scaled) <= 0x1p60 && scaled == static_cast<double>(scaled_correction());
  }

  void check() const {
    if (!is_valid()) {
      refuse("correction must be a multiple of 1/1024 within 2^50 of zero, not " + std::to_string(correction));
    }
  }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& settings, result_writer out) const {
    const auto& sum = get<sum_statistic<T>>(totals);
    const int64_t n = sum.count(settings.skip_nan);
    const int64_t freedom = scaled_freedom(n);
    if (n == 0 || freedom <= 0 || sum.has_nan(settings.skip_nan) || sum.infinities() != 0) return out.put_nan();
    const auto result = variance(sum.finite.view(), get<products_statistic<T>>(totals).finite.view(), n, freedom);
    out.put_rounded(Root ? result.square_root() : result.value());
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double n, bool is_wide) const {
    using math = estimating<T>;
    constexpr double scale = 1 << correction_fraction_bits;
    const double freedom = ieee::multiply(ieee::subtract(n, correction), scale);
    const auto [head, tail, doubt] = math::quotient(
        math::spread(estimate_of(get<sum_statistic<T>>(sums)), estimate_of(get<products_statistic<T>>(sums)), n), n,
        freedom, is_wide);
    const detail::estimate result{ieee::multiply(head, scale), ieee::multiply(tail, scale),
                                  ((freedom > 0) & (freedom < 0x1p53)) ? ieee::multiply(doubt, scale) : unknown()};
    return Root ? math::square_root(result) : result;
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate rough_estimate(const Sums& sums, double n) const {
    const detail::estimate result = estimating<T>::rough_variance(
        estimate_of(get<sum_statistic<T>>(sums)), estimate_of(get<products_statistic<T>>(sums)), n,
        n > correction ? ieee::multiply(n, ieee::subtract(n, correction)) : unknown());
    return Root ? estimating<T>::square_root(result) : result;
  }

  /// Whether the result for n values is NaN, whatever they are.
  GRIDFOLD_INLINE bool is_undefined(double n) const { return n <= correction; }

 private:
  GRIDFOLD_INLINE int64_t scaled_freedom(int64_t n) const {
    return (n << correction_fraction_bits) - scaled_correction();
  }

  GRIDFOLD_INLINE int64_t scaled_correction() const {
    return static_cast<int64_t>(correction * (1 << correction_fraction_bits));
  }
};

}  // namespace detail

/// `var{}` is the population variance, and `var{.correction = 1}` the sample's.
using var = detail::spread<false>;

/// The square root of the exact variance, rounded once. Python and the command line call it std.
using stddev = detail::spread<true>;

/// The Euclidean norm.
struct norm {
  static constexpr operation id = operation::norm;
  static constexpr const char* name = "norm";
  static constexpr auto yields = detail::result_kind::real;
  static constexpr bool is_on_sums = true;
  template <class T>
  using statistics = detail::type_list<detail::products_statistic<T>>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    const auto& squares = detail::get<detail::products_statistic<T>>(totals);
    if (squares.has_nan(settings.skip_nan)) return out.put_nan();
    if (squares.infinities() != 0) return out.put_infinity(false);
    out.put_rounded(detail::leading<5>::of(squares.finite.view()).square_root());
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double /*n*/, bool /*is_wide*/) const {
    return detail::estimating<T>::square_root(estimate_of(detail::get<detail::products_statistic<T>>(sums)));
  }
};

}  // namespace gridfold

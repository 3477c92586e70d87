// sum, mean and dot.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/products.hpp"

namespace gridfold {
namespace detail {

/// Answers, and returns true, if special values or a zero decide a sum or mean that is wanted as a float.
template <class Total>
GRIDFOLD_INLINE bool put_special_sum(const Total& total, const settings& settings, const result_writer& out) {
  const bool positive = total.tallies[positive_infinities] != 0;
  const bool negative = total.tallies[negative_infinities] != 0;
  if (total.has_nan(settings.skip_nan) || (positive && negative)) {
    out.put_nan();
  } else if (positive || negative) {
    out.put_infinity(negative);
  } else if (total.finite.view().is_zero()) {
    const bool all_negative_zero = total.count(settings.skip_nan) > 0 && total.tallies[zero_is_positive] == 0;
    out.put_bits(all_negative_zero ? out.format().sign_bit() : 0);
  } else {
    return false;
  }
  return true;
}

template <class T, class Total>
GRIDFOLD_INLINE void put_sum(const Total& total, const settings& settings, const result_writer& out) {
  const long_view sum = total.finite.view();
  if (float_element<T> || out.wants_float()) {
    if (!put_special_sum(total, settings, out)) out.put_rounded(leading<3>::of(sum).value());
    return;
  }
  const int128 value = (int128{sum[2]} << 64) + (int128{sum[1]} << 32) + sum[0];
  const int128 magnitude = value < 0 ? -value : value;
  if (sum.last > 3 || magnitude >> 64 != 0) return out.put_overflow(0);
  out.put_integer(static_cast<uint64_t>(magnitude), value < 0, 0);
}

}  // namespace detail

struct sum {
  static constexpr operation id = operation::sum;
  static constexpr const char* name = "sum";
  static constexpr auto yields = detail::result_kind::total;
  template <class T>
  using statistics = detail::type_list<detail::sum_statistic<T>>;

  static double bound(double largest, double n) { return largest * n; }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    detail::put_sum<T>(detail::get<detail::sum_statistic<T>>(totals), settings, out);
  }
};

struct mean {
  static constexpr operation id = operation::mean;
  static constexpr const char* name = "mean";
  static constexpr auto yields = detail::result_kind::real;
  template <class T>
  using statistics = sum::statistics<T>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    const auto& total = detail::get<detail::sum_statistic<T>>(totals);
    const int64_t n = total.count(settings.skip_nan);
    if (n == 0) return out.put_nan();
    if (detail::put_special_sum(total, settings, out)) return;
    auto quotient = detail::leading<5>::of(total.finite.view());
    quotient.divide(n);
    out.put_rounded(quotient.value());
  }
};

/// Σxy over a `zip` of two arrays of one type.
struct dot {
  static constexpr operation id = operation::dot;
  static constexpr const char* name = "dot";
  static constexpr auto yields = detail::result_kind::total;
  template <class T>
  using statistics = detail::type_list<detail::products_statistic<T>>;

  static double bound(double largest, double n) { return largest * largest * n; }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    detail::put_sum<T>(detail::get<detail::products_statistic<T>>(totals), settings, out);
  }
};

}  // namespace gridfold

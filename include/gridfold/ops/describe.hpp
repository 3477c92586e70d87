// describe.
#pragma once

#include "gridfold/ops/extremum.hpp"
#include "gridfold/ops/spread.hpp"
#include "gridfold/ops/sum.hpp"

namespace gridfold {
namespace detail {

template <operation Id>
struct from_tallies {
  static constexpr operation id = Id;
  static constexpr const char* name = Id == operation::count ? "count" : Id == operation::nans ? "nans" : "infs";
  static constexpr auto yields = result_kind::index;
  static constexpr bool is_on_sums = true;
  static constexpr bool needs_count = Id == operation::count;
  template <class T>
  using statistics = sum::statistics<T>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& settings, result_writer out) const {
    const auto& total = get<sum_statistic<T>>(totals);
    if (Id == operation::count) return out.put_bits(total.count(settings.skip_nan));
    out.put_bits(Id == operation::nans ? total.tallies[nan_terms] : total.infinities());
  }

  template <class T, class Sums>
  GRIDFOLD_INLINE detail::estimate estimate(const Sums& sums, double n, bool /*is_wide*/) const {
    return {Id == operation::count ? n : 0, 0, estimating<T>::zero_if_finite(estimate_of(get<sum_statistic<T>>(sums)))};
  }
};

using count = from_tallies<operation::count>;
using nans = from_tallies<operation::nans>;
using infs = from_tallies<operation::infs>;

template <class T>
using at_least_float = std::conditional_t<float_element<T> && sizeof(T) == 2, float, T>;

}  // namespace detail

/// What `describe` returns for elements of type T. With no values, min and max are NaN (for integers the highest and
/// lowest value) and the indices are -1.
template <class T, class Sum = detail::default_result<detail::result_kind::total, detail::at_least_float<T>>,
          class Real = detail::default_result<detail::result_kind::real, detail::at_least_float<T>>>
struct description {
  int64_t count;  ///< The values that went into the statistics.
  int64_t nans;   ///< Seen, whether or not skipped.
  int64_t infs;
  Sum sum;
  Real mean;
  Real var;
  Real std;
  T min;
  T max;
  int64_t argmin;
  int64_t argmax;
};

/// All of a `description`, in one pass.
struct describe {
  double correction = 0;  ///< As for `var`.
};

}  // namespace gridfold

// logsumexp.
#pragma once

#include "gridfold/ops/extremum.hpp"
#include "gridfold/statistics/exponentials.hpp"

namespace gridfold {

/// ln Σ e^x. One pass finds the peak, which is the greatest value, and sums e^x itself. That answers unless the peak is
/// so far from zero that terms left the sum's range, or it and the result are so near that the terms' rounding would
/// show. Then a second pass sums e^(x - peak), and the result is peak + ln(1 + the other terms).
/// The choice rests on exact totals, so it too is the same for every order of the values.
struct logsumexp {
  static constexpr operation id = operation::logsumexp;
  static constexpr const char* name = "logsumexp";
  static constexpr auto yields = detail::result_kind::real;
  template <class T>
  using statistics = detail::type_list<detail::exponentials_statistic<T>, detail::extremes_statistic<T>>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    using namespace detail;
    const auto& extremes = get<extremes_statistic<T>>(totals);
    const long_view sum = get<exponentials_statistic<T>>(totals).finite.view();
    const auto peak_bits = ordering<T>(settings.type).value(extremes.highest);
    const double peak = nearest_double(detail::bit_cast<T>(peak_bits), settings.type);
    const auto put = [&](double result) { out.put_bits(convert(out.format(), format_of<double>(), to_bits(result))); };

    *settings.handover = {peak_bits, false};
    if (extremes.has_nan(settings.skip_nan)) return out.put_nan();
    if (extremes.is_empty()) return out.put_infinity(true);
    if (!is_finite(peak)) return put(peak);
    if (settings.is_second_pass || magnitude(peak) == 0) return put(around_peak(peak, sum));
    if (magnitude(peak) <= magnitude(exp_window)) {
      const double result = add_log(0, nearest_double(leading<5>::of(sum).value()), 0);
      if (greatest(magnitude(peak), magnitude(result)) >= magnitude(1)) return put(result);
    }
    settings.handover->is_needed = true;
  }

 private:
  GRIDFOLD_INLINE static uint64_t magnitude(double value) { return detail::to_bits(value) << 1; }

  /// The peak's own term comes off before any rounding, or it would absorb the small ones.
  GRIDFOLD_INLINE static double around_peak(double peak, detail::long_view sum) {
    using namespace detail;
    const int ones = -sum.lowest / limb_bits;
    const auto less_one = [=](int i) { return sum[i] - (i == ones ? 1 : 0); };
    const double others = nearest_double(
        leading<3>::of_columns(least(sum.first, ones), greatest(sum.last, ones + 1), sum.lowest, less_one).value());
    return add_log1p(peak, others);
  }
};

}  // namespace gridfold

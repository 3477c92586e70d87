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
    const bool is_done = put<T>(extremes, settings, out, [=](bool less_one, double& nearest) {
      nearest = nearest_double(less_one ? without_one(sum) : leading<5>::of(sum).value());
      return true;
    });
    *settings.handover = {ordering<T>(settings.type).value(extremes.highest), !is_done};
  }

  /// The same from an enclosure of the first pass's sum. False if that leaves a doubt, or a second pass is needed.
  template <class T, class Summary>
  GRIDFOLD_INLINE bool decide(const Summary& summary, const detail::settings& settings,
                              detail::result_writer out) const {
    using namespace detail;
    return put<T>(get<extremes_statistic<T>>(summary), settings, out, [&](bool less_one, double& nearest) {
      enclosed sum = get<exponentials_statistic<T>>(summary);
      if (less_one) sum.add(-1);
      uint64_t bits = 0;
      const bool decided = try_round<double>(estimate_of(sum), bits);
      nearest = detail::bit_cast<double>(bits);
      return decided;
    });
  }

  /// The same from the sum of e^(x - peak) over all values but the peak.
  template <class T, class Extremes>
  GRIDFOLD_INLINE static void finish_around_peak(const Extremes& extremes, double others, detail::settings settings,
                                                 detail::result_writer out) {
    settings.is_second_pass = true;
    put<T>(extremes, settings, out, [=](bool /*less_one*/, double& nearest) {
      nearest = others;
      return true;
    });
  }

  GRIDFOLD_INLINE static detail::unrounded without_one(detail::long_view sum) {
    using namespace detail;
    const int ones = -sum.lowest / limb_bits;
    const auto less_one = [=](int i) { return sum[i] - (i == ones ? 1 : 0); };
    return leading<3>::of_columns(least(sum.first, ones), greatest(sum.last, ones + 1), sum.lowest, less_one).value();
  }

 private:
  GRIDFOLD_INLINE static uint64_t magnitude(double value) { return detail::to_bits(value) << 1; }

  /// `find_sum(less_one, nearest)` rounds the sum of the terms, or fails. The peak's own term of 1 comes off before any
  /// rounding, or it would absorb the small ones.
  template <class T, class Extremes, class FindSum>
  GRIDFOLD_INLINE static bool put(const Extremes& extremes, const detail::settings& settings, detail::result_writer out,
                                  FindSum find_sum) {
    using namespace detail;
    const auto peak_bits = ordering<T>(settings.type).value(extremes.highest);
    const double peak = nearest_double(detail::bit_cast<T>(peak_bits), settings.type);
    uint64_t result = to_bits(peak);
    if (extremes.has_nan(settings.skip_nan)) {
      result = format_of<double>().quiet_nan();
    } else if (extremes.is_empty()) {
      result = format_of<double>().infinity() | format_of<double>().sign_bit();
    } else if (is_finite(peak)) {
      const bool is_around_peak = settings.is_second_pass || magnitude(peak) == 0;
      double sum = 0;
      if (!is_around_peak && magnitude(peak) > magnitude(exp_window)) return false;
      if (!find_sum(is_around_peak, sum)) return false;
      const double found = is_around_peak ? add_log1p(peak, sum) : add_log(0, sum, 0);
      if (!is_around_peak && greatest(magnitude(peak), magnitude(found)) < magnitude(1)) return false;
      result = to_bits(found);
    }
    out.put_bits(convert(out.format(), format_of<double>(), result));
    return true;
  }
};

}  // namespace gridfold

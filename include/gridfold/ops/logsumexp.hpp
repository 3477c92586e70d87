// logsumexp.
#pragma once

#include "gridfold/ops/extremum.hpp"
#include "gridfold/statistics/exponentials.hpp"

namespace gridfold {

/// ln Σ e^x, as peak + log1p(Σ e^(x - peak) - 1). It reads the values twice: first for the peak.
struct logsumexp {
  static constexpr operation id = operation::logsumexp;
  static constexpr const char* name = "logsumexp";
  static constexpr auto yields = detail::result_kind::real;
  template <class T>
  using statistics = detail::type_list<detail::exponentials_statistic<T>>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& settings, detail::result_writer out) const {
    using namespace detail;
    constexpr float_format wide = format_of<double>();
    const auto& total = get<exponentials_statistic<T>>(totals);
    if (total.has_nan(settings.skip_nan)) return out.put_nan();
    if (total.count(settings.skip_nan) == 0) return out.put_infinity(true);
    const uint64_t peak = as_double(from_bytes<T>(settings.peak), settings.type);
    if (!wide.is_finite(peak)) return out.put_bits(convert(out.format(), wide, peak));

    // The peak's own term comes off before any rounding, or it would absorb the small ones.
    const long_view sum = total.finite.view();
    const int ones = -sum.lowest / limb_bits;
    const auto rest = leading<3>::of_columns(least(sum.first, ones), sum.last, sum.lowest,
                                             [=](int i) { return int64_t{sum[i]} - (i == ones ? 1 : 0); });
    const double result = add_log1p(bit_cast<double>(peak), bit_cast<double>(round_to(wide, rest.value())));
    out.put_bits(convert(out.format(), wide, to_bits(result)));
  }

 private:
  template <class T>
  GRIDFOLD_INLINE static uint64_t as_double(T value, [[maybe_unused]] dtype type) {
    using namespace detail;
    if constexpr (float_element<T>) {
      return convert(format_of<double>(), format_of<T>(), to_bits(value));
    } else {
      const unpacked parts = unpack_integer(value, type);
      return round_to(format_of<double>(), {parts.mantissa, 0, parts.negative, false});
    }
  }
};

}  // namespace gridfold

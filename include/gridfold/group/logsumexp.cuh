// logsumexp for threads that see each value once, and so cannot find the greatest first.
#pragma once

#include "gridfold/group/shortcuts.cuh"
#include "gridfold/statistics/exponentials.hpp"

namespace gridfold::detail {

template <class T>
struct running_exponentials {
  using total = double;
};

/// A thread keeps its greatest value apart, and the other terms relative to a reference that trails it by under 128.
/// Each move of the reference shrinks earlier terms by e^-128, so the roundings of moves do not pile up.
template <class Encoding, class T>
class accumulator<running_exponentials<Encoding>, T> {
  using statistic = running_exponentials<Encoding>;
  using highest = end_statistic<T, true>;

 public:
  using summary = double;

  __device__ __forceinline__ void start(const statistic& /*statistic*/) {}

  __device__ __forceinline__ void add(const statistic& /*statistic*/, const item<T>& next) {
    const auto value = detail::bit_cast<Encoding>(next.value);
    Encoding other = value;
    if (is_empty_) {
      peak_ = reference_ = value;
      is_empty_ = false;
      return;
    }
    if (key(value) > key(peak_)) {
      other = peak_;
      peak_ = value;
      if (const auto shrink = term(reference_, peak_); shrink.mantissa == 0 || shrink.exponent < -53 - 184) {
        others_ = {times(ieee::add(others_.head, others_.low), shrink)};
        reference_ = peak_;
      }
    }
    others_.add(times(one, term(other, reference_)));
  }

  template <to, class Needs, class Team>
  __device__ __forceinline__ summary summarise(const Team& team, const statistic& /*statistic*/) const {
    const auto best = team.template merge<to::all>(is_empty_ ? highest::identity() : key(peak_), highest{});
    const auto peak = detail::bit_cast<Encoding>(highest::bits(best));

    // Threads that hold the peak are counted, so that its term of 1 cannot absorb the small ones.
    const bool holds_peak = !is_empty_ && key(peak_) == best;
    range_and_count<enclosed, true> mine{{0}, holds_peak ? 1 : 0};
    if (!is_empty_) mine.sum.add(times(ieee::add(others_.head, others_.low), term(reference_, peak)));
    if (!is_empty_ && !holds_peak) mine.sum.add(times(one, term(peak_, peak)));
    const auto all = team.template merge<to::all>(mine, range_sum<enclosed, true>{});

    if (all.terms == 0) return detail::bit_cast<double>(to_bits(-0.0) | format_of<double>().infinity());
    const double offset = nearest_double(peak, dtype_of<T>);
    if (!is_finite(offset)) return offset;
    const double others = ieee::fma(ieee::add(all.sum.head, all.sum.low), 1 / one, static_cast<double>(all.terms - 1));
    return add_log1p(offset, others);
  }

  template <to Who, class Needs, class Team>
  __device__ __forceinline__ static summary summarise_one(const Team& team, const statistic& stateless,
                                                          const item<T>& only) {
    accumulator mine;
    mine.add(stateless, only);
    return mine.template summarise<Who, Needs>(team, stateless);
  }

 private:
  /// The unit of terms, which keeps those that can matter clear of the subnormals.
  static constexpr double one = 0x1p80;

  __device__ __forceinline__ static auto key(Encoding value) { return highest::of(value, 0, dtype_of<T>); }

  __device__ __forceinline__ static exponential<53> term(Encoding value, Encoding reference) {
    return term_of<53>(value, reference, ordering<Encoding>(dtype_of<T>));
  }

  __device__ __forceinline__ static double times(double value, exponential<53> factor) {
    return scalbn(ieee::multiply(value, factor.mantissa), factor.exponent);
  }

  enclosed others_;
  Encoding peak_{};
  Encoding reference_{};
  bool is_empty_ = true;
};

struct logsumexp_in_one_pass {
  template <class T>
  using statistics = type_list<running_exponentials<T>>;

  template <class T, class Totals>
  __device__ __forceinline__ void finish(const Totals& totals, const settings& /*settings*/, result_writer out) const {
    out.put_bits(convert(out.format(), format_of<double>(), to_bits(get<running_exponentials<T>>(totals))));
  }
};

}  // namespace gridfold::detail

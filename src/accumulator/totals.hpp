// From a group's words back to its totals, and how those merge that do not simply add. For host and device.
#pragma once

#include "accumulator/double_double.hpp"
#include "gridfold/ops/state.hpp"

namespace gridfold::detail {

/// Calls `use(S{})` with the type whose sums have the same range as those of `type`.
template <class Use>
void visit_range(dtype type, Use use) {
  !is_float(type) ? use(uint64_t{}) : type == dtype::float64 ? use(double{}) : use(float{});
}

/// Settled.
template <class Total>
GRIDFOLD_INLINE void load_sum(const int64_t* words, Total& total) {
  for (int i = 0; i < tally_count; ++i) total.tallies[i] = words[i];
  for (int i = 0; i < Total::finite_sum::limbs; ++i) total.finite.limb[i] = words[tally_count + i];
  total.finite.settle();
}

/// The statistics whose words do not merge by adding. Those that the layout lacks are as for no values.
struct other_totals {
  using extremes = extremes_statistic<uint64_t>;
  using of_floats = running_product_statistic<double>;
  using of_integers = running_product_statistic<uint64_t>;

  extremes::total ends = extremes::identity();
  float_product real = of_floats::identity();
  integer_product whole = of_integers::identity();
  double_double others{};  ///< Σ e^(x - peak) but for the peak, scaled.

  /// The indices gain `shift`.
  GRIDFOLD_INLINE static other_totals load(const state_layout& layout, const int64_t* words, int64_t shift) {
    other_totals found;
    if (layout.extremes != layout.absent) {
      const int64_t* const from = words + layout.extremes;
      const auto index = [=](int64_t place) { return place == 0 ? extremes::nowhere : place - 1 + shift; };
      if (from[0] != 0) {
        found.ends = {index(from[0]), index(from[1]), 0, static_cast<uint64_t>(from[3]),
                      static_cast<uint64_t>(from[4])};
      }
      found.ends.nan_index = index(from[2]);
    }
    if (layout.product != layout.absent) {
      const auto first = static_cast<uint64_t>(words[layout.product]);
      const int64_t second = words[layout.product + 1];
      if (is_float(layout.type)) {
        found.real = {detail::bit_cast<double>(first ^ to_bits(1.0)), second};
      } else {
        found.whole = {first + 1, second == 1, second == 2, second == 3};
      }
    }
    if (layout.exponentials != layout.absent) found.others = from_bytes<double_double>(words + layout.exponentials);
    return found;
  }

  GRIDFOLD_INLINE void store(state_layout layout, int64_t* words) const {
    if (layout.exponentials != layout.absent) {
      words[layout.exponentials] = detail::bit_cast<int64_t>(others.head);
      words[layout.exponentials + 1] = detail::bit_cast<int64_t>(others.tail);
    }
    const bool are_floats = is_float(layout.type);
    layout.type = dtype::uint64;  // So that keys stay as they are.
    const state_sink sink{words, layout};
    sink.put<extremes>(ends);
    are_floats ? sink.put<of_floats>(real) : sink.put<of_integers>(whole);
  }
};

/// A rule for merging, as in group/lanes.cuh.
struct other_totals_rule {
  state_layout layout;

  GRIDFOLD_INLINE other_totals merge(const other_totals& a, const other_totals& b) const {
    other_totals both = a;
    both.ends = other_totals::extremes::merge(a.ends, b.ends);
    if (layout.product != layout.absent) {
      both.real = other_totals::of_floats::merge(a.real, b.real);
      both.whole = other_totals::of_integers::merge(a.whole, b.whole);
    }
    if (layout.exponentials != layout.absent) {
      const bool b_leads = a.ends.is_empty() || b.ends.highest > a.ends.highest;
      both.others = b_leads ? with_lower(b, a) : with_lower(a, b);
    }
    return both;
  }

 private:
  /// The lower one's peak becomes a term like its others. No distance that is not finite leaves a term that counts.
  GRIDFOLD_INLINE double_double with_lower(const other_totals& upper, const other_totals& lower) const {
    if (lower.ends.is_empty()) return upper.others;
    const auto value = [](uint64_t key) {
      return detail::bit_cast<double>(ordering<double>(dtype::float64).value(key));
    };
    const double_double distance =
        is_float(layout.type) ? double_double::sum_of(value(lower.ends.highest), -value(upper.ends.highest))
                              : double_double{-static_cast<double>(upper.ends.highest - lower.ends.highest), 0};
    if (!(distance.head > -exponential<53>::reach)) return upper.others;
    const double_double one{power_of_two<double>(exponentials_scale), 0};
    return upper.others + (lower.others + one).times_exp(distance);
  }
};

}  // namespace gridfold::detail

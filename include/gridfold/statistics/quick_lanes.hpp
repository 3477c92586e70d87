// A statistic for a thread that reads many short groups, and has no table and no warp to help it. Sums are only
// enclosed, which nearly always settles their results.
//
//   add(statistic, pack, place, settings)  takes a batch of a few packs; for a sum, from `as_terms`
//   end_batch()                            must follow at least every fourth pack
//   summary(origin)                        which `merge` joins to that of other values
#pragma once

#include "gridfold/exact/estimate.hpp"
#include "gridfold/statistics/exponentials.hpp"
#include "gridfold/statistics/fold.hpp"
#include "gridfold/statistics/products.hpp"

namespace gridfold::detail {

/// What a batch does not say itself.
struct pack_place {
  int step;       ///< Between the positions of a pack's values.
  uint32_t nans;  ///< A bit for each value that is kept, and is NaN or has a NaN beside it.
};

/// A batch with its gaps and NaNs made harmless to sums. It is made once for all of them, so that they share
/// conversions.
template <class Batch>
GRIDFOLD_INLINE Batch as_terms(Batch values, uint32_t nans) {
  using T = decltype(values[0]);
  values.keep &= ~nans;
  // -0 times +0 leaves the sign of a zero sum alone.
  if constexpr (float_element<T>) {
    values.fill_gaps(format_of<T>().sign_bit());
  } else {
    values.fill_gaps(0);
  }
  if constexpr (requires { values.second; }) {
    values.second.keep = values.keep;
    values.second.fill_gaps(0);
  }
  return values;
}

/// How many values a group has.
struct census {
  int64_t numbers;
  int64_t nans;

  GRIDFOLD_INLINE static census merge(census a, census b) { return {a.numbers + b.numbers, a.nans + b.nans}; }
};

/// For a statistic that has an identity and a merge. T is the values' own type.
template <class Statistic, class T>
class quick_lane {
 public:
  using summary_type = typename Statistic::total;

  GRIDFOLD_INLINE explicit quick_lane(const Statistic& statistic) : total_(statistic.identity()) {}

  GRIDFOLD_EITHER_SIDE
  template <class Batch>
  GRIDFOLD_INLINE void add(const Statistic& statistic, const Batch& values, pack_place /*place*/,
                           const settings& settings) {
    if constexpr (folded<Statistic>) {
      statistic.template add<T>(total_, values, settings);
    } else {
      statistic.add(total_, values, settings);
    }
  }

  GRIDFOLD_INLINE void end_batch() {}
  GRIDFOLD_INLINE summary_type summary(int64_t /*origin*/) const { return total_; }

 private:
  summary_type total_;
};

template <class Encoding, class T>
class quick_lane<extremes_statistic<Encoding>, T> {
  using statistic = extremes_statistic<Encoding>;
  using key = typename statistic::key;

 public:
  using summary_type = typename statistic::total;

  GRIDFOLD_INLINE explicit quick_lane(statistic /*stateless*/) {}

  template <class Batch>
  GRIDFOLD_INLINE void add(statistic /*stateless*/, Batch values, pack_place place, const settings& settings) {
    const auto position = [&](unsigned i) {
      return static_cast<int>(values.first + i / Batch::per_pack * values.pack_stride +
                              i % Batch::per_pack * place.step);
    };
    if (place.nans != 0) nan_at_ = least(nan_at_, position(trailing_zeros(place.nans)));
    values.keep &= ~place.nans;
    const ordering<Encoding> order(settings.type);
    typename statistic::key_range range;
    if (values.keep == Batch::everything) {
      range = statistic::template range_of<false>(values, order);
    } else {
      range = statistic::template range_of<true>(values, order);
    }
    const auto [lowest, highest] = range;
    // An integer may have the identity's key, which it would not beat.
    const bool is_first = !float_element<Encoding> && lowest_ > highest_ && values.keep != 0;
    if (is_first || lowest < lowest_) {
      lowest_ = lowest;
      if (settings.finds_lowest) lowest_at_ = position(statistic::first_match(values, order.value(lowest)));
    }
    if (is_first || highest > highest_) {
      highest_ = highest;
      if (settings.finds_highest) highest_at_ = position(statistic::first_match(values, order.value(highest)));
    }
  }

  GRIDFOLD_INLINE void end_batch() {}

  GRIDFOLD_INLINE summary_type summary(int64_t origin) const {
    const auto index = [=](int position) { return position == nowhere ? statistic::nowhere : origin + position; };
    return {index(lowest_at_), index(highest_at_), index(nan_at_), lowest_, highest_};
  }

 private:
  static constexpr int nowhere = INT32_MAX;
  key lowest_ = ~key{0};
  key highest_ = 0;
  int lowest_at_ = nowhere;
  int highest_at_ = nowhere;
  int nan_at_ = nowhere;
};

/// Σx or Σxy over the numbers. The terms of a batch are short enough to sum in an interval: exactly, if their
/// magnitudes are so alike that a variance would cancel many digits. Doubles go straight to the enclosure.
template <class T, int Factors>
class enclosing_lane {
 public:
  template <class Statistic, class Batch>
  GRIDFOLD_INLINE void add(Statistic /*stateless*/, const Batch& values, pack_place /*place*/,
                           const settings& settings) {
    const auto for_each_term = [&](auto use) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) use(to_double(values[i]), to_double(second_of(values)[i]));
    };
    if constexpr (sizeof(T) == 8) {
      for_each_term([&](double x, double y) { Factors == 1 ? sum_.add(x) : sum_.add_product(x, y); });
    } else if constexpr (Factors == 1) {
      for_each_term([&](double x, double /*y*/) { recent_ = recent_ + interval{x, x}; });
    } else if (sizeof(T) == 4 && settings.has_wide_result) {
      for_each_term([&](double x, double y) { sum_.add(ieee::multiply(x, y)); });
      is_fresh_ = false;
    } else {
      for_each_term([&](double x, double y) {
        recent_ = {ieee::add_product_down(recent_.low, x, y), ieee::add_product_up(recent_.high, x, y)};
      });
    }
  }

  GRIDFOLD_INLINE void end_batch() {
    if constexpr (sizeof(T) < 8) {
      const auto batch = static_cast<enclosed>(recent_);
      if (is_fresh_) {
        sum_ = batch;
      } else {
        sum_.add(batch.head);
        sum_.low = ieee::add_down(sum_.low, batch.low);
      }
      recent_ = {};
      is_fresh_ = false;
    }
  }

  GRIDFOLD_INLINE enclosed summary(int64_t /*origin*/) const { return sum_; }

 private:
  enclosed sum_;
  interval recent_;
  bool is_fresh_ = true;
};

template <std::unsigned_integral U, int Factors>
class enclosing_lane<U, Factors> {
 public:
  template <class Statistic, class Batch>
  GRIDFOLD_INLINE void add(Statistic /*stateless*/, const Batch& values, pack_place /*place*/,
                           const settings& settings) {
    add_integer_terms<Factors>(recent_, values, settings.type);
  }

  GRIDFOLD_INLINE void end_batch() {
    GRIDFOLD_UNROLL
    for (int i = 0; i < recent_.parts; ++i) {
      sum_.add(ieee::multiply(static_cast<double>(recent_.part[i]), power_of_two<double>(limb_bits * i)));
    }
    recent_ = {};
  }

  GRIDFOLD_INLINE enclosed summary(int64_t /*origin*/) const { return sum_; }

 private:
  enclosed sum_;
  integer_sum<sizeof(U) * Factors> recent_;
};

template <class Encoding, class T>
struct quick_lane<sum_statistic<Encoding>, T> : enclosing_lane<Encoding, 1> {
  using summary_type = enclosed;
  GRIDFOLD_INLINE explicit quick_lane(sum_statistic<Encoding> /*stateless*/) {}
};

template <class Encoding, class T>
struct quick_lane<products_statistic<Encoding>, T> : enclosing_lane<Encoding, 2> {
  using summary_type = enclosed;
  GRIDFOLD_INLINE explicit quick_lane(products_statistic<Encoding> /*stateless*/) {}
};

/// The terms of logsumexp's first pass.
template <class Encoding, class T>
class quick_lane<exponentials_statistic<Encoding>, T> {
  using statistic = exponentials_statistic<Encoding>;

 public:
  using summary_type = enclosed;

  GRIDFOLD_INLINE explicit quick_lane(statistic /*stateless*/) {}

  template <class Batch>
  GRIDFOLD_INLINE void add(statistic /*stateless*/, const Batch& values, pack_place /*place*/,
                           const settings& settings) {
    const ordering<Encoding> order(settings.type);
    with_term_precision<Encoding>(settings, [&](auto precision) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) {
        const auto term = term_of<decltype(precision)::value>(values[i], Encoding{}, order, values.keeps(i));
        sum_.add(term.as_double());
        if (term.is_too_small()) sum_.high = ieee::add_up(sum_.high, underflow_slack);
      }
    });
  }

  GRIDFOLD_INLINE void end_batch() {}
  GRIDFOLD_INLINE enclosed summary(int64_t /*origin*/) const { return sum_; }

 private:
  enclosed sum_;
};

}  // namespace gridfold::detail

// A statistic in one thread, and how a team turns its threads' accumulators into a summary that operations can read.
//
//   start(statistic)
//   add(statistic, item)
//   summarise<Who, Needs>(team, statistic)             by all of the team
//   summarise_one<Who, Needs>(team, statistic, item)   the same for one item from each thread, with no accumulator
#pragma once

#include "gridfold/group/functors.cuh"
#include "gridfold/group/rules.cuh"
#include "gridfold/statistics/counts.hpp"

namespace gridfold::detail {

/// What a job's operations ask of the summaries of its sums.
template <bool Count, bool Precision>
struct summary_needs {
  static constexpr bool count = Count;
  static constexpr bool precision = Precision;  ///< Enclosures, where otherwise intervals will do.
};

/// A value, what it is multiplied by in a sum of products, and its index.
template <class T>
struct item {
  T value;
  T factor;
  int64_t index;
};

/// Whether a statistic's total merges by adding its words, as integers.
template <class Statistic>
inline constexpr bool adds_integers = false;
template <class T>
inline constexpr bool adds_integers<counts_statistic<T>> = true;
template <class Operator, std::integral Value>
inline constexpr bool adds_integers<fold_statistic<Operator, Value, true>> = adds<Operator> && sizeof(Value) >= 4;

/// Addition of floats is symmetric, as the operators that users declare commutative may not be on NaNs and zeros.
template <class F>
struct float_sum {
  static constexpr bool is_symmetric = true;
  F neutral;

  __device__ __forceinline__ F identity() const { return neutral; }
  __device__ __forceinline__ static F merge(F a, F b) { return a + b; }
};

template <class Statistic>
inline constexpr bool adds_floats = false;
template <class Operator>
inline constexpr bool adds_floats<fold_statistic<Operator, float, true>> = adds<Operator>;

/// For a statistic with a merge, whose summary is its total.
template <class Statistic, class T>
class accumulator {
 public:
  using summary = typename Statistic::total;

  __device__ __forceinline__ void start(const Statistic& statistic) { total_.value = statistic.identity(); }

  __device__ __forceinline__ void add(const Statistic& statistic, const item<T>& next) {
    total_.value = statistic.merge(total_.value, total_of(next));
  }

  template <to Who, class Needs, class Team>
  __device__ __forceinline__ summary summarise(const Team& team, const Statistic& statistic) const {
    return merged<Who>(team, statistic, total_.value);
  }

  template <to Who, class Needs, class Team>
  __device__ __forceinline__ static summary summarise_one(const Team& team, const Statistic& statistic,
                                                          const item<T>& only) {
    return merged<Who>(team, statistic, total_of(only));
  }

 private:
  __device__ __forceinline__ static summary total_of(const item<T>& one) {
    if constexpr (folded<Statistic>) {
      return static_cast<summary>(one.value);
    } else {
      return Statistic::of(detail::bit_cast<encoding_of<T>>(one.value), one.index, dtype_of<T>);
    }
  }

  template <to Who, class Team>
  __device__ __forceinline__ static summary merged(const Team& team, const Statistic& statistic, const summary& mine) {
    if constexpr (adds_integers<Statistic>) {
      using rule = std::conditional_t<sizeof(summary) == 4, word_sum, long_sums<divide_up<int>(sizeof(summary), 8)>>;
      return detail::bit_cast<summary>(team.template merge<Who>(detail::bit_cast<typename rule::total>(mine), rule{}));
    } else if constexpr (adds_floats<Statistic>) {
      return team.template merge<Who>(mine, float_sum<summary>{statistic.identity()});
    } else {
      return team.template merge<Who>(mine, statistic);
    }
  }

  uninitialised<summary> total_;
};

/// For an exact sum. Every thread gets its summary, since all must know whether the team goes on to find the total.
template <class Statistic, class T, int Factors>
class sum_accumulator {
 public:
  using summary = sum_summary;
  using total = typename Statistic::total;

  __device__ __forceinline__ void start(const Statistic& /*statistic*/) {}
  __device__ __forceinline__ void add(const Statistic& /*statistic*/, const item<T>& next) {
    sum_.add(next.value, next.factor);
  }

  template <to, class Needs, class Team>
  __device__ __forceinline__ summary summarise(const Team& team, const Statistic& /*statistic*/) const {
    return merged < Needs, Needs::count && Factors == 1 > (team, sum_.summary());
  }

  template <to, class Needs, class Team>
  __device__ __forceinline__ static summary summarise_one(const Team& team, const Statistic& /*statistic*/,
                                                          const item<T>& only) {
    return {merged<Needs, false>(team, running_sum<T, Factors>::summary_of(only.value, only.factor)).sum, team.size()};
  }

  /// The team's exact total, settled. Only the limbs that some thread uses go round.
  template <class Team>
  __device__ __forceinline__ void find_total(const Team& team, total& result) const {
    sum_.find_total(result);
    const limb_range used =
        team.template merge<to::all>(limb_range{result.finite.first, result.finite.last}, limb_range{});
    const int words = tally_count + greatest(used.last - used.first, 0);
    const auto word = [&](int i) -> int64_t& { return result.word(i < tally_count ? i : i + used.first); };
    using rule = long_sums<2>;
#pragma unroll 1
    for (int first = 0; first < words; first += 2) {
      rule::total part{};
      for (int i = 0; i < 2; ++i) part.sum[i] = first + i < words ? word(first + i) : 0;
      part = team.template merge<to::all>(part, rule{});
      for (int i = 0; i < 2; ++i) {
        if (first + i < words) word(first + i) = static_cast<int64_t>(part.sum[i]);
      }
    }
    result.finite.settle(used.first, used.last);
  }

 private:
  struct limb_range {
    int first;
    int last;

    __device__ __forceinline__ static limb_range identity() { return {total::finite_sum::limbs, 0}; }
    __device__ __forceinline__ static limb_range merge(limb_range a, limb_range b) {
      return {least(a.first, b.first), greatest(a.last, b.last)};
    }
  };

  template <class Needs, bool Counted, class Team>
  __device__ __forceinline__ static summary merged(const Team& team, summary mine) {
    using rule = range_sum<std::conditional_t<Needs::precision, enclosed, interval>, Counted>;
    typename rule::total all;
    if constexpr (Needs::precision) {
      all.sum = mine.sum;
    } else {
      all.sum = interval::around(mine.sum);
    }
    if constexpr (Counted) all.terms = mine.terms;
    all = team.template merge<to::all>(all, rule{});
    if constexpr (Counted) mine.terms = all.terms;
    return {static_cast<enclosed>(all.sum), mine.terms};
  }

  running_sum<T, Factors> sum_;
};

template <class Encoding, class T>
class accumulator<sum_statistic<Encoding>, T> : public sum_accumulator<sum_statistic<Encoding>, T, 1> {};

template <class Encoding, class T>
class accumulator<products_statistic<Encoding>, T> : public sum_accumulator<products_statistic<Encoding>, T, 2> {};

}  // namespace gridfold::detail

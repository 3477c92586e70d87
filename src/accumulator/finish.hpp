// A result from a group's words, by its operation's own `finish`. For host and device.
#pragma once

#include "accumulator/totals.hpp"
#include "families.hpp"

namespace gridfold::detail {

/// S is as `visit_range` gives it.
template <class S>
class group_finisher {
  using wide = std::conditional_t<float_element<S>, double, uint64_t>;

 public:
  GRIDFOLD_INLINE group_finisher(const state_layout& layout, const int64_t* words) : layout_(layout), words_(words) {}

  GRIDFOLD_INLINE void finish(dynamic::request request, int64_t group, status* faults) const {
    output& to = request.to;
    to.address = static_cast<char*>(to.address) + group * (to.stride != 0 ? to.stride : size_of(to.type));
    finish_one_of(all_operations{}, request, {to, faults});
  }

 private:
  template <class... Operations>
  GRIDFOLD_INLINE void finish_one_of(type_list<Operations...> /*all*/, const dynamic::request& request,
                                     result_writer out) const {
    ((Operations::id == request.op ? finish_with(task_of<Operations>(request).op, out) : void()), ...);
  }

  template <class Operation>
  GRIDFOLD_INLINE void finish_with(const Operation& op, result_writer out) const {
    const settings chosen{layout_.wide_type(), layout_.skip_nan};
    if constexpr (std::same_as<Operation, logsumexp>) {
      const other_totals found = other_totals::load(layout_, words_, 0);
      const double others = ieee::multiply(found.others.head, power_of_two<double>(-exponentials_scale));
      op.template finish_around_peak<wide>(found.ends, others, chosen, out);
    } else {
      using T = std::conditional_t<on_sums<Operation>, S, wide>;
      using statistics = typename Operation::template statistics<T>;
      uninitialised<decltype(totals_of(statistics{}))> totals;
      load_all(statistics{}, totals.value);
      op.template finish<T>(totals.value, chosen, out);
    }
  }

  template <class... Statistics, class Totals>
  GRIDFOLD_INLINE void load_all(type_list<Statistics...> /*statistics*/, Totals& totals) const {
    (load<Statistics>(get<Statistics>(totals)), ...);
  }

  template <class Statistic>
  GRIDFOLD_INLINE void load(typename Statistic::total& total) const {
    if constexpr (summed<Statistic>) {
      load_sum(words_ + (std::same_as<Statistic, sum_statistic<S>> ? layout_.sum : layout_.products), total);
    } else if constexpr (std::same_as<Statistic, counts_statistic<wide>>) {
      total = {words_[layout_.counts], words_[layout_.counts + 1]};
    } else {
      const other_totals found = other_totals::load(layout_, words_, 0);
      if constexpr (std::same_as<Statistic, extremes_statistic<wide>>) {
        total = detail::bit_cast<typename Statistic::total>(found.ends);
      } else if constexpr (float_element<S>) {
        total = found.real;
      } else {
        total = found.whole;
      }
    }
  }

  const state_layout& layout_;
  const int64_t* words_;
};

}  // namespace gridfold::detail

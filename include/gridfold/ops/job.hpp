// Tasks that share one pass over the values: all that an executor is told of the operations.
#pragma once

#include <utility>

#include "gridfold/ops/fuse.hpp"
#include "gridfold/ops/logsumexp.hpp"

namespace gridfold::detail {

/// A total for each statistic.
template <class... Statistics>
record<entry<Statistics, typename Statistics::total>...> totals_of(type_list<Statistics...>);

template <class Operation>
concept wants_digits = Operation::needs_digits;

template <class Operation>
concept wants_index = std::same_as<Operation, argmin> || std::same_as<Operation, argmax>;

template <class T, class Indices, class... Operations>
struct indexed_job;

template <class T, size_t... Indices, class... Operations>
struct indexed_job<T, std::index_sequence<Indices...>, Operations...> {
  using value = T;
  using encoding = encoding_of<T>;
  using statistics = union_of<typename Operations::template statistics<encoding>...>;
  using totals = decltype(totals_of(statistics{}));
  static constexpr size_t task_count = sizeof...(Operations);
  static constexpr bool needs_digits = (wants_digits<Operations> || ...);
  static constexpr bool has_pairs = (std::same_as<Operations, dot> || ...);
  static constexpr bool has_second_pass = statistics::template contains<exponentials_statistic<encoding>>;

  record<entry<std::index_sequence<Indices>, task<Operations>>...> tasks;
  detail::settings settings;
  status* faults;

  /// Calls `visit(task)` for each, which may change it.
  GRIDFOLD_EITHER_SIDE
  template <class Visit>
  GRIDFOLD_INLINE void edit_tasks(Visit visit) {
    (visit(get<std::index_sequence<Indices>>(tasks)), ...);
  }

  GRIDFOLD_EITHER_SIDE
  template <class Visit>
  GRIDFOLD_INLINE void for_each_task(Visit visit) const {
    (visit(get<std::index_sequence<Indices>>(tasks)), ...);
  }

  /// A fold carries its operator and identity; the other statistics have no state.
  template <class Statistic>
  GRIDFOLD_INLINE decltype(auto) statistic() const {
    if constexpr (folded<Statistic>) {
      static_assert((std::is_base_of_v<Statistic, Operations> + ...) == 1,
                    "gridfold: two fused folds must differ in the type of their operator or identity");
      constexpr size_t index = ((std::is_base_of_v<Statistic, Operations> ? Indices : 0) + ...);
      return static_cast<const Statistic&>(get<std::index_sequence<index>>(tasks).op);
    } else {
      return Statistic{};
    }
  }

  /// Those of no values.
  totals no_totals() const {
    const auto one = [&]<class Statistic>(type_list<Statistic>) -> typename Statistic::total {
      if constexpr (summed<Statistic>) {
        return {};
      } else {
        return statistic<Statistic>().identity();
      }
    };
    return [&]<class... All>(type_list<All...>) { return totals::of(one(type_list<All>{})...); }(statistics{});
  }

  /// Finishes the tasks that have an output, or one worker's share of them.
  GRIDFOLD_INLINE void finish(const totals& settled, unsigned worker = 0, unsigned workers = 1) const {
    const auto one = [&](const auto& task, unsigned index) {
      if (index % workers != worker || task.to.address == nullptr) return;
      task.op.template finish<encoding>(settled, settings, {task.to, faults});
    };
    (one(get<std::index_sequence<Indices>>(tasks), Indices), ...);
  }
};

/// T is the values' type. Unless there is a fold, their encoding will do.
template <class T, class... Operations>
using job = indexed_job<T, std::index_sequence_for<Operations...>, Operations...>;

template <class T, class... Operations>
GRIDFOLD_INLINE job<T, Operations...> make_job(dtype type, bool skip_nan, const task<Operations>&... tasks) {
  static_assert((int{std::same_as<Operations, logsumexp>} + ...) <= 1, "gridfold: logsumexp can be fused only once");
  settings chosen{type, skip_nan};
  const auto ask_for_precision = [&]<class Operation>(const task<Operation>& task) {
    if constexpr (std::same_as<Operation, logsumexp>) {
      chosen.term_precision = format_of(task.to.type).precision;
    }
  };
  (ask_for_precision(tasks), ...);
  return {decltype(job<T, Operations...>::tasks)::of(tasks...), chosen, nullptr};
}

/// The same job again, for when logsumexp asks for it. The other tasks are finished by then.
template <class Job>
GRIDFOLD_INLINE Job second_pass_of(Job job) {
  job.settings.is_second_pass = true;
  job.edit_tasks([]<class Operation>(task<Operation>& task) {
    if (!std::same_as<Operation, logsumexp>) task.to.address = nullptr;
  });
  return job;
}

}  // namespace gridfold::detail

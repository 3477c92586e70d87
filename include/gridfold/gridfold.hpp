// gridfold for any C++20 compiler. Link gridfold::gridfold.
//
// On the CPU everything is available. On the GPU, the built-in operations over arrays in memory are; for maps,
// iterators and folds there, include gridfold.cuh.
#pragma once

#include "gridfold/cpu/groups.hpp"
#include "gridfold/dynamic.hpp"
#include "gridfold/dynamic_accumulator.hpp"
#include "gridfold/front_end.hpp"
#include "gridfold/system.hpp"

namespace gridfold {
namespace detail {

struct compiled_route {
  template <class Executor, class Reader, class... Operations>
  static void run(const Executor& executor, const input<Reader>& values, delivery how,
                  const task<Operations>&... tasks) {
    if constexpr (is_compiled<Executor, Reader, Operations...>()) {
      send(executor, array_of(values), how, tasks...);
    } else if constexpr (std::same_as<Executor, cpu>) {
      const auto enqueue = [](auto&&... arguments) { enqueue_whole(arguments...); };
      run_tasks<cpu_call>(executor, enqueue, values, how, tasks...);
    }
  }

  template <class Executor, class Reader, grouped_by Kind, class... Operations>
  static void run(const Executor& executor, const grouped<Reader, Kind>& groups, delivery how,
                  const task<Operations>&... tasks) {
    if constexpr (is_compiled<Executor, Reader, Operations...>()) {
      send(executor, dynamic::groups{array_of(groups.of.values), groups.of.shape, groups.by}, how, tasks...);
    } else if constexpr (std::same_as<Executor, cpu>) {
      run_grouped_tasks<cpu_call>(executor, groups, how, tasks...);
    }
  }

  template <class Executor, class... Operations>
  static void run(const Executor& executor, const list_of_arrays& all, delivery how, const task<Operations>&... tasks) {
    send(executor, all, how, tasks...);
  }

  template <class Executor, class Subject, class... Operations>
    requires requires { typename Subject::is_subject; }
  static void run(const Executor& executor, const Subject& subject, delivery how, const task<Operations>&... tasks) {
    send(executor, subject.totals, how, tasks...);
  }

  template <class Reader>
  static dynamic::array array_of(const input<Reader>& values) {
    if constexpr (is_zipped<Reader>) {
      return {dtype_of<value_of<Reader>>, values.reader.first, values.size, values.reader.second, values.select};
    } else {
      return {dtype_of<value_of<Reader>>, values.reader, values.size, nullptr, values.select};
    }
  }

 private:
  template <class Executor, class Reader, class... Operations>
  static constexpr bool is_compiled() {
    constexpr bool is_built_in = is_in_memory<Reader> && !(folded<Operations> || ...);
    static_assert(is_built_in || std::same_as<Executor, cpu>,
                  "gridfold: a map, iterator or fold on the GPU needs nvcc and <gridfold/gridfold.cuh>");
    return is_built_in;
  }

  template <class Executor, class Subject, class... Operations>
  static void send(const Executor& executor, const Subject& subject, delivery how, const task<Operations>&... tasks) {
    const dynamic::request requests[] = {request_of(tasks)...};
    if constexpr (std::same_as<Executor, cpu>) {
      dynamic::reduce(executor, subject, requests, how.faults);
    } else if (how.blocking) {
      dynamic::reduce(executor, subject, requests);
    } else {
      dynamic::reduce_into(executor, subject, requests, how.faults);
    }
  }

  template <class Operation>
  static dynamic::request request_of(const task<Operation>& task) {
    dynamic::request request{Operation::id, task.to};
    if constexpr (requires { task.op.correction; }) request.correction = task.op.correction;
    return request;
  }
};

}  // namespace detail

template <class T>
concept executor = std::same_as<T, cpu> || std::same_as<T, gpu>;

/// The result of `op` over all the values, or a vector with one for each group, on the host.
/// `reduce<R>` rounds it to an R in place of the usual type.
template <class Result = void, executor Executor, class Values, class Operation>
auto reduce(const Executor& on, const Values& values, const Operation& op) {
  return detail::reduce<detail::compiled_route, Result>(on, values, op);
}

/// Writes the result of `op`, or of each fused operation, to an output whose type it is rounded to. A `status*` may
/// follow the outputs. On a GPU the call is asynchronous, and can be captured in a graph.
template <executor Executor, class Values, class Operation, class... Outputs>
void reduce_into(const Executor& on, const Values& values, const Operation& op, Outputs&&... outputs) {
  detail::reduce_into<detail::compiled_route>(on, values, op, outputs...);
}

}  // namespace gridfold

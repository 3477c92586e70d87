// The part of gridfold.cuh that reduces a whole range on gf::gpu. It compiles in half the time, as it needs neither
// CUB's sort nor cooperative groups.
#pragma once

#include "gridfold/gpu/strategies/single_pass.cuh"
#include "gridfold/gridfold.hpp"

namespace gridfold {
namespace detail {

/// A GPU executor that names how its blocks meet.
template <class Executor>
concept strategy = std::same_as<decltype(Executor::on), gpu>;

struct template_route {
  template <strategy Strategy, class Reader, class... Operations>
  static void run(const Strategy& executor, const input<Reader>& values, delivery how,
                  const task<Operations>&... tasks) {
    if constexpr (requires { executor.check(); }) executor.check();
    const auto enqueue = [](auto&&... arguments) { Strategy::enqueue(arguments...); };
    run_tasks<gpu_call>(executor.on, enqueue, values, how, tasks...);
  }

  template <strategy Strategy, class Subject, class... Operations>
    requires(is_grouped<Subject> || is_listed<Subject>)
  static void run(const Strategy& executor, const Subject& subject, delivery how, const task<Operations>&... tasks) {
    if constexpr (!std::same_as<Strategy, single_pass>) {
      static_assert(is_grouped<Subject> && facts_about<Subject>::has_one_result,
                    "gridfold: a strategy is for one array, not groups");
      const auto& values = subject.of.values;
      const operands_in_use used{has_second<decltype(values.reader)>, values.select.has_flag_per_value(), true};
      if (subject.by.if_empty ||
          (values.size > 1 && !is_flat(map_groups(subject.of.shape, subject.by, used), used, subject.by))) {
        refuse("a strategy is for a contiguous, row-major array, without if_empty");
      }
      run(executor, values, how, tasks...);
    } else if constexpr (is_listed<Subject>) {
      compiled_route::run(executor.on, subject, how, tasks...);
    } else {
      static_assert(
          requires(dependent<Subject, template_route> route) { has_group_kernels(route); },
          "gridfold: views and groups need <gridfold/gridfold.cuh>");
      run_grouped_tasks<gpu_call>(executor.on, subject, how, tasks...);
    }
  }
};

}  // namespace detail

template <class Result = void, detail::strategy Strategy, class Values, class Operation>
auto reduce(const Strategy& on, const Values& values, const Operation& op) {
  return detail::reduce<detail::template_route, Result>(on, values, op);
}

template <detail::strategy Strategy, class Values, class Operation, class... Outputs>
void reduce_into(const Strategy& on, const Values& values, const Operation& op, Outputs&&... outputs) {
  detail::reduce_into<detail::template_route>(on, values, op, outputs...);
}

// These are overloads, rather than other bodies for those in gridfold.hpp, so that one program can use both headers.

template <class Result = void, class Values, class Operation>
auto reduce(const gpu& on, const Values& values, const Operation& op) {
  return gridfold::reduce<Result>(single_pass{on}, values, op);
}

template <class Values, class Operation, class... Outputs>
void reduce_into(const gpu& on, const Values& values, const Operation& op, Outputs&&... outputs) {
  gridfold::reduce_into(single_pass{on}, values, op, outputs...);
}

}  // namespace gridfold

// From a user's call to tasks on an executor. gridfold.hpp and gridfold.cuh differ only in the route that they give it.
#pragma once

#include "gridfold/core/executor.hpp"
#include "gridfold/ops/check.hpp"
#include "gridfold/ops/job.hpp"
#include "gridfold/ops/prod.hpp"
#include "gridfold/ops/truth.hpp"

namespace gridfold::detail {

/// Instantiates a traversal for these very tasks. `Call` is a `cpu_call` or a `gpu_call`, and `enqueue(call, values,
/// job)` does the work.
template <class Call, class Executor, class Enqueue, class Reader, class... Operations>
void run_tasks(const Executor& executor, Enqueue enqueue, const input<Reader>& values, delivery how,
               const task<Operations>&... tasks) {
  using T = value_of<Reader>;
  check_input(values);
  (how.check(check_task(tasks, dtype_of<T>, values.size)), ...);
  Call call(executor, how);
  call.check_input(values);
  (call.check_output(tasks.to), ...);
  enqueue(call, values, make_job<T>(dtype_of<T>, values.select.skip_nan, tasks...));
  call.finish();
}

template <class Route, class Executor, class Reader, class... Operations, class... Results>
void dispatch(const Executor& executor, const input<Reader>& values, delivery how,
              const bundle<typed_task<Operations, Results>...>& tasks) {
  (check_pairing<Reader, Operations>(), ...);
  unbundle([&](const auto&... each) { Route::run(executor, values, how, each.untyped...); }, tasks);
}

template <class Route, class Result, class Executor, class Values, class Operation>
auto reduce(const Executor& executor, const Values& values, const Operation& op) {
  const auto in = as_input(values);
  using T = value_of<decltype(in.reader)>;
  using result = std::conditional_t<std::is_void_v<Result>, result_of<Operation, T>, Result>;
  uninitialised<result> answer;
  dispatch<Route>(executor, in, {true, nullptr}, tasks_of(op, &answer.value));
  return result(answer.value);  // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): written through a void*
}

/// An output is a pointer, a wrapper of one, or a container of one element.
template <class Output>
auto address_of_output(Output& to) {
  if constexpr (requires { to.data(); }) {
    if (to.size() != 1) refuse("a whole array has one result, but the output holds " + std::to_string(to.size()));
    return raw_pointer(to.data());
  } else {
    return raw_pointer(to);
  }
}

template <class Route, class Executor, class Values, class Operation, class... Outputs>
void reduce_into(const Executor& executor, const Values& values, const Operation& op, Outputs&... outputs) {
  const std::tuple addresses{address_of_output(outputs)...};
  constexpr size_t last = sizeof...(Outputs) - 1;
  constexpr bool has_status =
      std::same_as<std::remove_const_t<std::tuple_element_t<last, decltype(addresses)>>, status*>;
  delivery how{std::same_as<Executor, cpu>, nullptr};
  if constexpr (has_status) how.faults = std::get<last>(addresses);

  const auto tasks = [&]<size_t... I>(std::index_sequence<I...>) {
    if constexpr (is_fused<Operation>) {
      return tasks_of_each(op, std::get<I>(addresses)...);
    } else {
      static_assert(sizeof...(I) == 1, "gridfold: one operation has one output, which a gf::status* may follow");
      return tasks_of(op, std::get<0>(addresses));
    }
  }(std::make_index_sequence<has_status ? last : last + 1>{});
  dispatch<Route>(executor, as_input(values), how, tasks);
}

}  // namespace gridfold::detail

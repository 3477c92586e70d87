// From a user's call to tasks on an executor. gridfold.hpp and gridfold.cuh differ only in the route that they give it.
#pragma once

#include "gridfold/core/executor.hpp"
#include "gridfold/core/list.hpp"
#include "gridfold/ops/check_groups.hpp"
#include "gridfold/ops/prod.hpp"
#include "gridfold/ops/truth.hpp"
#include "gridfold/plan/groups.hpp"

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

/// The same for groups, which have one traversal on each executor.
template <class Call, class Executor, class Reader, grouped_by Kind, class... Operations>
void run_grouped_tasks(const Executor& executor, const grouped<Reader, Kind>& groups, delivery how,
                       const task<Operations>&... tasks) {
  using T = value_of<Reader>;
  const input<Reader>& values = groups.of.values;
  const group_counts counts = check_grouping(groups.of.shape, groups.by);
  check_input(values);
  check_delivery(how, groups.by);
  (how.check(check_grouped_task(tasks, dtype_of<T>, groups.by, counts)), ...);
  Call call(executor, how);
  call.check_input(values);
  for_each_array_of(groups.by, [&](const void* address, size_t, const char* what) { call.check_array(address, what); });
  if (counts.groups > 0) (call.check_output(tasks.to), ...);
  enqueue_groups(call, kinds<Kind>{}, groups.of, groups.by, make_job<T>(dtype_of<T>, values.select.skip_nan, tasks...));
  call.finish();
}

/// What a call is on: an `input`, a `grouped`, a `listed`, or a type that says it is one.
template <class Values>
auto as_subject(const Values& values) {
  if constexpr (is_listed<Values> || requires { typename Values::is_subject; }) {
    return values;
  } else if constexpr (is_grouped<Values> || is_shaped<Values>) {
    return as_grouped(values);
  } else {
    return as_input(values);
  }
}

/// What the front end must know of a subject.
template <class Subject>
struct facts_about;

template <class Reader>
struct facts_about<input<Reader>> {
  using value = value_of<Reader>;
  static constexpr bool has_one_result = true;
  static int64_t results(const input<Reader>& /*values*/) { return 1; }

  template <class Operation>
  static constexpr void check() {
    check_pairing<Reader, Operation>();
  }
};

template <class Reader, grouped_by Kind>
struct facts_about<grouped<Reader, Kind>> : facts_about<input<Reader>> {
  static constexpr bool has_one_result = Kind == grouped_by::nothing;
  static constexpr bool is_by_runs = Kind == grouped_by::runs;
  static int64_t results(const grouped<Reader, Kind>& all) { return check_grouping(all.of.shape, all.by).groups; }
};

template <bool Together, class T>
struct facts_about<listed<Together, T>> {
  using value = T;
  static constexpr bool has_one_result = Together;
  static int64_t results(const listed<Together, T>& all) { return Together ? 1 : std::ssize(all.arrays.entries()); }

  template <class Operation>
  static constexpr void check() {
    static_assert(!folded<Operation>, "gridfold: a list takes only the built-in operations");
  }
};

template <class Route, class Executor, class Subject, class... Operations, class... Results>
void dispatch(const Executor& executor, const Subject& subject, delivery how,
              const bundle<typed_task<Operations, Results>...>& tasks) {
  (facts_about<Subject>::template check<Operations>(), ...);
  unbundle([&](const auto&... each) { Route::run(executor, subject, how, each.untyped...); }, tasks);
}

template <class Route, class Result, class Executor, class Values, class Operation>
auto reduce(const Executor& executor, const Values& values, const Operation& op) {
  const auto subject = as_subject(values);
  using facts = facts_about<std::remove_const_t<decltype(subject)>>;
  static_assert(!requires { requires facts::is_by_runs; }, "gridfold: over_runs needs reduce_into");
  using result = std::conditional_t<std::is_void_v<Result>, result_of<Operation, typename facts::value>, Result>;
  const auto write = [&](result* to) { dispatch<Route>(executor, subject, {true, nullptr}, tasks_of(op, to)); };
  if constexpr (facts::has_one_result) {
    uninitialised<result> answer;
    write(&answer.value);
    return result(answer.value);  // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): written through a void*
  } else if constexpr (std::default_initializable<result> && !std::same_as<result, bool>) {
    std::vector<result> answers(facts::results(subject));
    write(answers.data());
    return answers;
  } else {
    std::vector<uninitialised<result>> room(facts::results(subject));
    auto* const answers = reinterpret_cast<result*>(room.data());
    write(answers);
    return std::vector<result>(answers, answers + room.size());
  }
}

/// An output is a pointer, a wrapper of one, or a container with an element for each result.
template <class Output>
auto address_of_output(Output& to, int64_t results) {
  if constexpr (requires { to.data(); }) {
    if (static_cast<int64_t>(to.size()) != results) {
      refuse("the call has " + (results == 1 ? "one result" : std::to_string(results) + " results") +
             ", but the output holds " + std::to_string(to.size()));
    }
    return raw_pointer(to.data());
  } else {
    return raw_pointer(to);
  }
}

template <class Route, class Executor, class Values, class Operation, class... Outputs>
void reduce_into(const Executor& executor, const Values& values, const Operation& op, Outputs&... outputs) {
  const auto subject = as_subject(values);
  const int64_t results = facts_about<std::remove_const_t<decltype(subject)>>::results(subject);
  constexpr size_t last = sizeof...(Outputs) - 1;
  const auto address = [=]<class Output>(Output& to) {
    return address_of_output(to, std::same_as<decltype(address_of_output(to, 1)), status*> ? 1 : results);
  };
  const std::tuple addresses{address(outputs)...};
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
  dispatch<Route>(executor, subject, how, tasks);
}

}  // namespace gridfold::detail

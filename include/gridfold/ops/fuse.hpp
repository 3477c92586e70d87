// Several operations in one pass, and how any operation becomes a list of tasks.
#pragma once

#include <tuple>

#include "gridfold/core/bundle.hpp"
#include "gridfold/ops/describe.hpp"
#include "gridfold/ops/fold.hpp"

namespace gridfold {

template <class... Operations>
struct fused {
  detail::bundle<Operations...> operations;
};

/// The operations together, reading the values once and sharing what statistics they can. The result is a tuple.
template <class... Operations>
GRIDFOLD_INLINE fused<Operations...> fuse(Operations... operations) {
  static_assert(sizeof...(Operations) > 0, "gridfold: fuse needs an operation");
  return {detail::bundle_of(operations...)};
}

namespace detail {

template <class Operation>
inline constexpr bool is_fused = false;
template <class... Operations>
inline constexpr bool is_fused<fused<Operations...>> = true;

/// An operation with one result, and where that goes.
template <class Operation>
struct task {
  Operation op;
  output to;
  uint64_t when_empty = 0;  ///< The bits of the result for a group with no values.
};

template <class Operation>
GRIDFOLD_INLINE int result_bytes(const task<Operation>& task) {
  if constexpr (folded<Operation>) {
    return sizeof(typename Operation::total);
  } else {
    return size_of(task.to.type);
  }
}

template <class Operation, class T, template <class...> class Tuple>
struct result_type {
  using type = default_result<Operation::yields, T>;
};

/// What an operation gives for values of T, unless the caller names a type.
template <class Operation, class T, template <class...> class Tuple = std::tuple>
using result_of = typename result_type<Operation, T, Tuple>::type;

template <folded Operation, class T, template <class...> class Tuple>
struct result_type<Operation, T, Tuple> {
  using type = typename Operation::total;
};

template <class T, template <class...> class Tuple>
struct result_type<plus, T, Tuple> {
  using type = T;
};

template <class T, template <class...> class Tuple>
struct result_type<describe, T, Tuple> {
  using type = description<T>;
};

template <class... Operations, class T, template <class...> class Tuple>
struct result_type<fused<Operations...>, T, Tuple> {
  using type = Tuple<result_of<Operations, T, Tuple>...>;
};

/// A task that still knows its result's type, for checks at compile time.
template <class Operation, class Result>
struct typed_task {
  task<Operation> untyped;
};

template <class Operation, class Result>
GRIDFOLD_INLINE typed_task<Operation, Result> task_for(const Operation& op, Result* to, bool allow_empty = false) {
  if constexpr (folded<Operation>) {
    static_assert(std::same_as<Result, typename Operation::total>, "gridfold: a fold's result has its identity's type");
  } else {
    static_assert(element<Result>, "gridfold: a result must be a float, an integer or bool");
  }
  return {{op, {to, dtype_of<Result>, allow_empty}}};
}

/// For tasks whose outputs are members of one object, which in an array is `stride` bytes from the next.
template <class Tasks>
GRIDFOLD_INLINE Tasks as_members(Tasks tasks, int32_t stride) {
  if constexpr (!std::same_as<Tasks, bundle<>>) {
    tasks.first.untyped.to.stride = stride;
    tasks.rest = as_members(tasks.rest, stride);
  }
  return tasks;
}

/// The tasks that write an operation's result to `to`, which is not read.
template <class Operation, class Result>
GRIDFOLD_INLINE auto tasks_of(const Operation& op, Result* to) {
  return bundle_of(task_for(op, to));
}

template <class Result>
GRIDFOLD_INLINE auto tasks_of(plus op, Result* to) {
  return tasks_of(fold(op, Result{}), to);
}

template <class T, class Sum, class Real>
GRIDFOLD_INLINE auto tasks_of(describe op, description<T, Sum, Real>* to) {
  using all = description<T, Sum, Real>;
  const auto field = [to](auto part, auto member) {
    return task_for(part, to == nullptr ? nullptr : &(to->*member), true);
  };
  return as_members(bundle_of(field(count{}, &all::count), field(nans{}, &all::nans), field(infs{}, &all::infs),
                              field(sum{}, &all::sum), field(mean{}, &all::mean), field(var{op.correction}, &all::var),
                              field(stddev{op.correction}, &all::std), field(min{}, &all::min), field(max{}, &all::max),
                              field(argmin{}, &all::argmin), field(argmax{}, &all::argmax)),
                    sizeof(all));
}

template <class... Operations, template <class...> class Tuple, class... Results>
GRIDFOLD_INLINE auto tasks_of(const fused<Operations...>& op, Tuple<Results...>* to);

/// With an output for each operation.
template <class... Operations, class... Results>
GRIDFOLD_INLINE auto tasks_of_each(const fused<Operations...>& op, Results*... to) {
  static_assert(sizeof...(Operations) == sizeof...(Results), "gridfold: each fused operation needs one output");
  const auto each = [](const Operations&... parts, Results*... outputs) { return joined(tasks_of(parts, outputs)...); };
  return unbundle(each, joined(op.operations, bundle_of(to...)));
}

GRIDFOLD_EITHER_SIDE
template <class Fused, class Tuple, size_t... Indices>
GRIDFOLD_INLINE auto tasks_of_members(const Fused& op, Tuple* to, std::index_sequence<Indices...> /*indices*/) {
  return as_members(tasks_of_each(op, (to == nullptr ? nullptr : &get<Indices>(*to))...), sizeof(Tuple));
}

template <class... Operations, template <class...> class Tuple, class... Results>
GRIDFOLD_INLINE auto tasks_of(const fused<Operations...>& op, Tuple<Results...>* to) {
  return tasks_of_members(op, to, std::index_sequence_for<Results...>{});
}

}  // namespace detail
}  // namespace gridfold

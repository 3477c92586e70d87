// Several operations in one pass, and how any operation becomes a list of tasks.
#pragma once

#include <tuple>

#include "gridfold/ops/describe.hpp"
#include "gridfold/ops/fold.hpp"

namespace gridfold {

template <class... Operations>
struct fused {
  std::tuple<Operations...> operations;
};

/// The operations together, reading the values once and sharing what statistics they can. The result is a tuple.
template <class... Operations>
fused<Operations...> fuse(Operations... operations) {
  static_assert(sizeof...(Operations) > 0, "gridfold: fuse needs an operation");
  return {{operations...}};
}

namespace detail {

/// An operation with one result, and where that goes.
template <class Operation>
struct task {
  Operation op;
  output to;
};

template <class Operation, class T>
struct result_type {
  using type = default_result<Operation::yields, T>;
};

template <class Operation, class T>
using result_of = typename result_type<Operation, T>::type;

template <folded Operation, class T>
struct result_type<Operation, T> {
  using type = typename Operation::total;
};

template <class T>
struct result_type<plus, T> {
  using type = T;
};

template <class T>
struct result_type<describe, T> {
  using type = description<T>;
};

template <class... Operations, class T>
struct result_type<fused<Operations...>, T> {
  using type = std::tuple<result_of<Operations, T>...>;
};

/// The tasks that write an operation's result to `to`, which is not read.
template <class Operation, class Result>
auto tasks_of(const Operation& op, Result* to) {
  if constexpr (folded<Operation>) {
    static_assert(std::same_as<Result, typename Operation::total>, "gridfold: a fold's result has its identity's type");
  } else {
    static_assert(element<Result>, "gridfold: a result must be a float, an integer or bool");
  }
  return std::tuple{task<Operation>{op, {to, dtype_of<Result>}}};
}

template <class Result>
auto tasks_of(plus op, Result* to) {
  return tasks_of(fold(op, Result{}), to);
}

template <class T, class Sum, class Real>
auto tasks_of(describe op, description<T, Sum, Real>* to) {
  const auto field = [to]<class Operation, class Field>(Operation part, Field description<T, Sum, Real>::* member) {
    return task<Operation>{part, {to == nullptr ? nullptr : &(to->*member), dtype_of<Field>, true}};
  };
  using all = description<T, Sum, Real>;
  return std::tuple{field(count{}, &all::count),
                    field(nans{}, &all::nans),
                    field(infs{}, &all::infs),
                    field(sum{}, &all::sum),
                    field(mean{}, &all::mean),
                    field(var{op.correction}, &all::var),
                    field(stddev{op.correction}, &all::std),
                    field(min{}, &all::min),
                    field(max{}, &all::max),
                    field(argmin{}, &all::argmin),
                    field(argmax{}, &all::argmax)};
}

template <class... Operations, class... Results>
auto tasks_of(const fused<Operations...>& op, std::tuple<Results...>* to);

/// With an output for each operation.
template <class... Operations, class... Results>
auto tasks_of_each(const fused<Operations...>& op, Results*... to) {
  static_assert(sizeof...(Operations) == sizeof...(Results), "gridfold: each fused operation needs one output");
  return std::apply([&](const auto&... parts) { return std::tuple_cat(tasks_of(parts, to)...); }, op.operations);
}

template <class... Operations, class... Results>
auto tasks_of(const fused<Operations...>& op, std::tuple<Results...>* to) {
  return std::apply([&](auto&... results) { return tasks_of_each(op, &results...); }, *to);
}

}  // namespace detail
}  // namespace gridfold

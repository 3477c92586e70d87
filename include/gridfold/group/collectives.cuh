// reduce and all_reduce over any cooperative group.
#pragma once

#include <cuda/std/utility>

#include "gridfold/group/team_job.cuh"
#include "gridfold/group/team_of.cuh"

namespace gridfold {
namespace detail {

template <class Operation>
concept operation_type = requires { Operation::yields; } || folded<Operation> || is_fused<Operation> ||
                         std::same_as<Operation, plus> || std::same_as<Operation, describe>;

template <class Group>
concept group_type = requires { &Group::thread_rank; };

template <class T, class Value>
GRIDFOLD_HD constexpr bool holds_every() {
  if constexpr (!element<T> || !element<Value>) {
    return std::is_convertible_v<Value, T>;
  } else if constexpr (float_element<T>) {
    return dtype_of<T> == dtype_of<Value> || sizeof(T) > sizeof(Value);
  } else {
    return !float_element<Value> && highest_of(dtype_of<T>) >= highest_of(dtype_of<Value>) &&
           (std::is_signed_v<T> || !std::is_signed_v<Value>);
  }
}

struct collective;

}  // namespace detail

/// One thread's share of an operation over values of T: any number of them, none included. Unlike a running total of
/// one's own, it loses nothing. A fold takes a thread's values in the order of `add`, and threads in the order of rank.
template <class Operation, class T>
class partial {
  static_assert(detail::operation_type<Operation>, "gridfold: an operator needs an identity; wrap it in gf::fold");
  using jobs = detail::team_job<Operation, T, detail::result_in_kernel<Operation, T>, false>;
  using facts = typename jobs::facts;

 public:
  __device__ __forceinline__ partial() : partial(Operation{}) {}
  __device__ __forceinline__ explicit partial(const Operation& op)
      : op_(op), accumulators_(jobs::job_for(op, nullptr)) {}

  template <class Value = T>
  __device__ __forceinline__ void add(const Value& value) {
    static_assert(!facts::has_indices, "gridfold: argmin, argmax and describe need add(value, index)");
    static_assert(!facts::has_pairs, "gridfold: dot needs add(x, y)");
    add(value, 0);
  }

  /// A value and its index, or for dot two factors.
  template <class Value = T, class Second>
  __device__ __forceinline__ void add(const Value& value, const Second& second) {
    const T first = unchanged(value);
    if constexpr (facts::has_pairs) {
      accumulators_.add(jobs::job_for(op_, nullptr), {first, unchanged(second), 0});
    } else {
      static_assert(std::integral<Second>, "gridfold: add's second argument is an index, except for dot");
      accumulators_.add(jobs::job_for(op_, nullptr), {first, first, static_cast<int64_t>(second)});
    }
  }

 private:
  friend detail::collective;

  template <class Value>
  __device__ __forceinline__ static T unchanged(const Value& value) {
    static_assert(detail::holds_every<T, std::remove_cv_t<Value>>(),
                  "gridfold: this partial's type cannot hold every such value; widen it, or convert the value");
    const std::remove_cv_t<Value> copy = value;
    if constexpr (float_element<Value> && std::floating_point<T> && sizeof(T) > sizeof(Value)) {
      // A cast would flush subnormals under fast math.
      if constexpr (sizeof(T) == 8)
        return to_double(copy);
      else
        return detail::ieee::widen(copy);
    } else {
      return static_cast<T>(copy);
    }
  }

  Operation op_;
  typename jobs::accumulators accumulators_;
};

/// For an operation whose type is long to spell: `auto mine = gf::partial_of<float>(gf::fold(op, identity))`.
template <class T, class Operation>
__device__ __forceinline__ partial<Operation, T> partial_of(const Operation& op) {
  return partial<Operation, T>(op);
}

namespace detail {

template <class T>
inline constexpr bool is_partial = false;
template <class Operation, class T>
inline constexpr bool is_partial<partial<Operation, T>> = true;

struct collective {
  template <to Who, class Asked, class Group, class Operation, class T, class... Extras>
  __device__ __forceinline__ static auto run(const Group& group, bool ordered, const partial<Operation, T>& mine,
                                             Extras&&... rest) {
    const auto given = extras_of(address_in(rest)...);
    using jobs = team_job<Operation, T, result_or<Asked, Operation, T>, false>;
    return jobs::template run<Who>(team_of(group, given, ordered), mine.op_, mine.accumulators_, given.faults);
  }

  template <to Who, class Asked, class Group, class Value, class Operation, class... Extras>
    requires(!is_partial<Value>)
  __device__ __forceinline__ static auto run(const Group& group, bool ordered, const Value& value, const Operation& op,
                                             Extras&&... rest) {
    static_assert(operation_type<Operation>, "gridfold: an operator needs an identity; wrap it in gf::fold");
    const auto given = extras_of(address_in(rest)...);
    const auto team = team_of(group, given, ordered);
    const auto only = item_of(value, op, team.rank());
    using T = decltype(only.value);
    return team_job<Operation, T, result_or<Asked, Operation, T>, true>::template run<Who>(team, op, only,
                                                                                           given.faults);
  }

 private:
  template <class T, class Operation>
  __device__ __forceinline__ static item<std::remove_cv_t<T>> item_of(const T& value, const Operation& /*op*/,
                                                                      int64_t rank) {
    static_assert(!std::same_as<Operation, dot>, "gridfold: dot takes a cuda::std::pair of one type from each thread");
    const std::remove_cv_t<T> copy = value;
    return {copy, copy, rank};
  }

  template <class T>
  __device__ __forceinline__ static item<T> item_of(const ::cuda::std::pair<T, T>& factors, dot /*op*/, int64_t rank) {
    return {factors.first, factors.second, rank};
  }
};

}  // namespace detail

// Each of these takes
//   (group, value, op, scratch, status)   one value from each thread, whose index is its rank in the group; or
//   (group, partial, scratch, status)     what each thread has gathered.
// Every thread of the group must make the same call. A group within one warp needs no scratch; a wider tile, a block or
// a cluster takes a `block_scratch`; a grid, a `grid_scratch`. Scratch can be used again at once. The status is
// optional, but without it a fault fails the launch. `all_reduce<R>` rounds the result to an R.

/// Every thread gets the result, and sees what the group wrote before the call, as after a barrier.
template <class Result = void, detail::group_type Group, class... Arguments>
__device__ __forceinline__ auto all_reduce(const Group& group, Arguments&&... arguments) {
  return detail::collective::run<detail::to::all, Result>(group, true, arguments...);
}

/// Every thread gets the result, but no other memory is ordered. Over a grid that is quicker.
template <class Result = void, detail::group_type Group, class... Arguments>
__device__ __forceinline__ auto relaxed_all_reduce(const Group& group, Arguments&&... arguments) {
  return detail::collective::run<detail::to::all, Result>(group, false, arguments...);
}

/// The thread of rank 0 gets the result, and the others a value of no meaning. No other memory is ordered.
template <class Result = void, detail::group_type Group, class... Arguments>
__device__ __forceinline__ auto reduce(const Group& group, Arguments&&... arguments) {
  return detail::collective::run<detail::to::first, Result>(group, false, arguments...);
}

}  // namespace gridfold

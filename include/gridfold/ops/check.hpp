// The checks that every call passes before anything runs.
#pragma once

#include <string>

#include "gridfold/core/input.hpp"
#include "gridfold/ops/fuse.hpp"

namespace gridfold::detail {

inline void check_address(const void* address, size_t alignment, const char* what) {
  if (address == nullptr) refuse(std::string("a null pointer was given for ") + what);
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0) {
    refuse(std::string("the address of ") + what + " is not a multiple of " + std::to_string(alignment) +
           ", as its type needs");
  }
}

template <class Reader>
void check_input(const input<Reader>& values) {
  if (values.size < 0 || values.size > max_size) {
    refuse("a call takes 0 to 2^43 values, not " + std::to_string(values.size));
  }
  if (values.size == 0) return;
  for_each_array(values.reader,
                 [](const void* address, size_t alignment) { check_address(address, alignment, "the values"); });
}

template <class Reader, class Operation>
GRIDFOLD_HD constexpr void check_pairing() {
  using T = value_of<Reader>;
  static_assert(std::is_trivially_copyable_v<T> || element<T>, "gridfold: values must be trivially copyable");
  static_assert(is_zipped<Reader> == std::same_as<Operation, dot>,
                "gridfold: dot takes a zip of two arrays; any other operation needs a map over the zip");
  if constexpr (is_zipped<Reader>) {
    static_assert(dtype_of<T> == dtype_of<value_of<decltype(Reader::second)>>,
                  "gridfold: dot needs two arrays of one type");
  }
  if constexpr (folded<Operation>) {
    using value = typename Operation::total;
    if constexpr (element<T> && element<value> && !std::same_as<value, bool>) {
      static_assert(sizeof(value) >= sizeof(T) && (float_element<value> || !float_element<T>),
                    "gridfold: the identity's type is too narrow for these values; give it theirs");
    }
  } else {
    static_assert(element<T>, "gridfold: built-in operations take floats, integers and bool; use a map or a fold");
  }
}

template <class Operation>
GRIDFOLD_HD constexpr bool can_yield(dtype from, dtype to) {
  switch (Operation::yields) {
    case result_kind::index: return to == dtype::int64;
    case result_kind::truth: return to == dtype::boolean;
    case result_kind::real: return is_float(to);
    default:
      if (is_float(to)) return is_float(from) || Operation::id != operation::prod;
      return !is_float(from) && (is_integer(to) || (to == from && Operation::yields == result_kind::element));
  }
}

/// For device code, which cannot throw: the checks on a task that its types settle, and the one that they do not.
template <class Reader, class Operation, class Result>
GRIDFOLD_HD constexpr void check_types() {
  check_pairing<Reader, Operation>();
  if constexpr (!folded<Operation>) {
    static_assert(can_yield<Operation>(dtype_of<value_of<Reader>>, dtype_of<Result>),
                  "gridfold: the operation cannot give this type of result for these values");
  }
}

template <class Operation>
GRIDFOLD_INLINE bool is_valid([[maybe_unused]] const Operation& op) {
  if constexpr (requires { op.is_valid(); }) return op.is_valid();
  return true;
}

template <class Operation>
concept wants_values = Operation::needs_values;

template <class Operation>
bool can_overflow(dtype from, dtype to, int64_t size) {
  if constexpr (requires { Operation::bound(1, 1); }) {
    if (is_float(to) || (Operation::yields == result_kind::element && to == from)) return false;
    if (is_signed_integer(from) && !is_signed_integer(to)) return true;
    // Rounding can only turn "below" into "equal", so this errs on the safe side.
    const double largest = static_cast<double>(highest_of(from)) + (is_signed_integer(from) ? 1 : 0);
    return Operation::bound(largest, static_cast<double>(size)) >= static_cast<double>(highest_of(to));
  } else {
    return false;
  }
}

/// Throws if the task cannot be done on `size` values of `type`. Returns whether its result could overflow.
template <class Operation>
bool check_task(const task<Operation>& task, dtype type, int64_t size, bool has_results = true) {
  if constexpr (folded<Operation>) {
    if (has_results) check_address(task.to.address, alignof(typename Operation::total), "the output");
    return false;
  } else {
    const dtype to = task.to.type;
    if (!can_yield<Operation>(type, to)) {
      refuse(std::string(Operation::name) + " of " + name_of(type) + " cannot give " + name_of(to));
    }
    if (has_results) check_address(task.to.address, size_of(to), "the output");
    if constexpr (requires { task.op.check(); }) task.op.check();
    if constexpr (wants_values<Operation>) {
      if (size == 0 && !task.to.allow_empty)
        refuse(std::string(Operation::name) + " of an empty array or axis has no answer");
    }
    return can_overflow<Operation>(type, to, size);
  }
}

/// How a call hands over its results.
struct delivery {
  bool blocking;   ///< The outputs are on the host, and written when the call returns.
  status* faults;  ///< Null to have a fault thrown, which only a blocking call can do.

  void check(bool can_fault) const {
    if (can_fault && !blocking && faults == nullptr) {
      refuse("this integer result could overflow, so an asynchronous call needs a gf::status* after its outputs");
    }
  }
};

}  // namespace gridfold::detail

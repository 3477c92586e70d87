#include "families.hpp"

namespace gridfold::detail {
namespace {

template <class Use>
void with_operation(operation op, Use use) {
  if (op > operation::logsumexp) refuse("an operation is not one of the built-in ones");
  for_each_type(all_operations{}, [&]<class Operation>(Operation each) {
    if (Operation::id == op) use(each);
  });
}

void check_array(const dynamic::array& values, bool is_dot, bool is_aligned = true) {
  if (values.type >= dtype::other) refuse("the values' type is not one of the built-in ones");
  visit_encoding(is_aligned ? values.type : dtype::uint8, [&]<class T>(std::type_identity<T>) {
    if (is_dot) return check_input(input_of<T, true>(values));
    if (values.second != nullptr) refuse("only dot takes a second array");
    check_input(input_of<T, false>(values));
  });
}

/// With no requests, the values tell.
bool is_for_dot(std::span<const dynamic::request> requests, const dynamic::array& values) {
  const auto dots = std::ranges::count(requests, operation::dot, &dynamic::request::op);
  if (dots > 0 && dots < std::ssize(requests)) refuse("only dot takes a second array");
  return requests.empty() ? values.second != nullptr : dots > 0;
}

/// Calls `check(task)` for each request.
template <class Check>
void for_each_task(std::span<const dynamic::request> requests, Check check) {
  for (const dynamic::request& request : requests) {
    if (request.to.type >= dtype::other) refuse("an output's type is not one of the built-in ones");
    with_operation(request.op, [&]<class Operation>(Operation) { check(task_of<Operation>(request)); });
  }
}

}  // namespace

void check_requests(const dynamic::array& values, std::span<const dynamic::request> requests, delivery how) {
  check_array(values, is_for_dot(requests, values));
  for_each_task(requests, [&](const auto& task) { how.check(check_task(task, values.type, values.size)); });
}

void check_requests(const dynamic::groups& all, std::span<const dynamic::request> requests, delivery how) {
  const group_counts counts = check_grouping(all.shape, all.by);
  if (all.values.size != checked_size(all.shape)) {
    refuse(std::to_string(all.values.size) + " values do not have the shape " + text_of(all.shape));
  }
  check_delivery(how, all.by);
  const bool is_aligned = !all.stored.has_byte_strides;
  if (is_aligned && (all.stored.is_swapped || all.stored.is_second_swapped)) refuse("swapped values need byte strides");
  check_array(all.values, is_for_dot(requests, all.values), is_aligned);
  for_each_task(requests, [&](const auto& task) {
    how.check(check_grouped_task(task, all.values.type, all.by, counts));
    if (all.by.if_empty && takes_if_empty(task.op.id)) bits_of_fallback(*all.by.if_empty, task.to.type);
  });
}

void check_requests(const list_of_arrays& all, std::span<const dynamic::request> requests, delivery how) {
  const bool has_dot = is_for_dot(requests, {});
  int64_t total = 0;
  int64_t shortest = max_size;
  for (const list::entry& array : all.arrays.entries()) {
    if (!is_float(array.type)) refuse("a list holds only arrays of floats");
    const auto is_good = [&](const void* address) {
      return address != nullptr && (reinterpret_cast<uintptr_t>(address) & (size_of(array.type) - 1)) == 0;
    };
    // The full check is only for its message, as there may be thousands.
    if (array.size < 0 || array.size > max_size || !is_good(array.data) ||
        (has_dot ? !is_good(array.second) : array.second != nullptr)) {
      check_array({array.type, array.data, array.size, array.second}, has_dot);
    }
    shortest = least(shortest, array.size);
    total += array.size;
    if (total > max_size) refuse("a call takes at most 2^43 values");
  }
  if (all.are_together && all.if_empty) refuse("if_empty goes with each, not with together");
  const grouping by{.if_empty = all.if_empty};
  const group_counts counts =
      all.are_together ? group_counts{1, total} : group_counts{std::ssize(all.arrays.entries()), shortest};
  for_each_task(requests, [&](const auto& task) {
    how.check(check_grouped_task(task, dtype::float64, by, counts));
    if (all.if_empty && takes_if_empty(task.op.id)) bits_of_fallback(*all.if_empty, task.to.type);
  });
}

void check_requests(dtype values, group_counts counts, std::span<const dynamic::request> requests, delivery how) {
  for_each_task(requests, [&](const auto& task) { how.check(check_grouped_task(task, values, {}, counts)); });
}

std::optional<dynamic::array> as_plain_array(const dynamic::groups& all, std::span<const dynamic::request> requests) {
  const auto wants_index = [](const dynamic::request& request) {
    return request.op == operation::argmin || request.op == operation::argmax;
  };
  if (!all.stored.is_plain()) return std::nullopt;
  const operands_in_use used{all.values.second != nullptr, all.values.select.has_flag_per_value(),
                             std::ranges::any_of(requests, wants_index)};
  return is_flat(map_groups(all.shape, all.by, used), used, all.by) ? std::optional(all.values) : std::nullopt;
}

}  // namespace gridfold::detail

namespace gridfold {

dtype dynamic::usual_result(operation op, dtype values, bool in_description) {
  if (in_description && is_moment(op) && is_float(values)) values = std::max(values, dtype::float32);
  dtype result = dtype::other;
  detail::with_operation(op, [&]<class Operation>(Operation) {
    result = visit(
        values, []<class T>(std::type_identity<T>) { return dtype_of<detail::default_result<Operation::yields, T>>; });
  });
  return result;
}

bool dynamic::can_overflow(const request& wanted, dtype values, int64_t size) {
  bool can = false;
  detail::with_operation(wanted.op, [&]<class Operation>(Operation) {
    can = detail::can_overflow<Operation>(values, wanted.to.type, size);
  });
  return can;
}

}  // namespace gridfold

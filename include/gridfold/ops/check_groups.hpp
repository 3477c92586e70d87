// The checks that a grouped call passes before anything runs.
#pragma once

#include "gridfold/core/grouping.hpp"
#include "gridfold/ops/check.hpp"

namespace gridfold::detail {

inline const char* name_of_first(grouped_by kind) {
  return kind == grouped_by::offsets ? "the offsets" : kind == grouped_by::bounds ? "the begins" : "the keys";
}

/// Calls `visit(address, alignment, what)` for each array that a grouping reads or writes.
template <class Visit>
void for_each_array_of(const grouping& by, Visit visit) {
  if (!is_by_rows(by)) return;
  if (by.first.size > 0) visit(by.first.data, size_of(by.first.type), name_of_first(by.kind));
  if (by.kind == grouped_by::bounds && by.second.size > 0) visit(by.second.data, size_of(by.second.type), "the ends");
  if (by.kind != grouped_by::runs) return;
  if (by.count > 0) visit(by.run_keys, size_of(by.first.type), "run_keys");
  visit(by.run_count, sizeof(int64_t), "run_count");
}

inline void check_parts(const grouping& by, int64_t rows) {
  using enum grouped_by;
  using std::to_string;
  const auto is_index = [](const integers& array) { return is_integer(array.type) && size_of(array.type) >= 4; };
  if (!is_index(by.first) || !is_index(by.second)) refuse("offsets and keys must be integers of 32 or 64 bits");
  if (by.kind == offsets && (by.first.size < 1 || by.first.size - 1 != by.count)) {
    refuse("n segments need n + 1 offsets, but there are " + to_string(by.first.size));
  }
  if (by.kind == bounds && (by.first.size != by.count || by.second.size != by.count)) {
    refuse("there are " + to_string(by.first.size) + " begins but " + to_string(by.second.size) + " ends");
  }
  if (by.kind > bounds && by.first.size != rows) {
    refuse("there are " + to_string(by.first.size) + " keys for " + to_string(rows) + " rows");
  }
  if (by.count < 0 || by.count > max_size) refuse("there can be 0 to 2^43 groups, not " + to_string(by.count));
  if (by.kind == keys && (rows > INT32_MAX || by.count > INT32_MAX)) {
    refuse("unsorted keys allow under 2^31 rows and keys, not " + to_string(rows) + " and " + to_string(by.count));
  }
  for_each_array_of(by, check_address);
}

struct group_counts {
  int64_t groups;
  int64_t longest;  ///< The most values that one can have.
};

inline group_counts check_grouping(const layout& shape, const grouping& by) {
  checked_size(shape);
  if (by.kind > grouped_by::runs) refuse("the grouping is not one of the built-in ones");
  if (is_by_rows(by) && shape.rank == 0) refuse("segments and keys need values with a first axis");
  if (is_by_rows(by)) check_parts(by, shape.extent[0]);
  if (by.kind == grouped_by::axes && by.axes >> shape.rank != 0) {
    refuse("the shape " + text_of(shape) + " has no axis " + std::to_string(63 - leading_zeros(by.axes)));
  }
  group_counts counts{1, 1};
  for (int axis = 0; axis < shape.rank; ++axis) {
    (reduces(by, axis) ? counts.longest : counts.groups) *= shape.extent[axis];
  }
  if (!is_by_rows(by)) return counts;
  if (counts.groups > max_size / greatest<int64_t>(by.count, 1)) refuse("a call can have at most 2^43 results");
  return {counts.groups * by.count, counts.longest};
}

/// As `check_task`.
template <class Operation>
bool check_grouped_task(task<Operation> task, dtype type, const grouping& by, group_counts counts) {
  task.to.allow_empty |= is_by_rows(by) || by.if_empty;
  if (task.to.stride < 0) refuse("an output's stride cannot be negative");
  if constexpr (!folded<Operation>) {
    if (task.to.stride % size_of(task.to.type) != 0) refuse("an output's stride must be a multiple of its type's size");
  }
  return check_task(task, type, counts.longest, counts.groups > 0);
}

inline void check_delivery(delivery how, const grouping& by) {
  if (is_by_rows(by) && !how.blocking && how.faults == nullptr) {
    refuse("offsets or keys could be bad, so an asynchronous call needs a gf::status* after its outputs");
  }
}

}  // namespace gridfold::detail

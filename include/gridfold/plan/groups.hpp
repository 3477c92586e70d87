// From a checked call to the map of its groups.
#pragma once

#include "gridfold/ops/summary.hpp"
#include "gridfold/plan/group_map.hpp"

namespace gridfold::detail {

/// The groupings that a call may turn out to have.
template <grouped_by... Kinds>
struct kinds {
  static constexpr bool has(grouped_by kind) { return ((kind == Kinds) || ...); }
};

template <class Job>
inline constexpr bool is_ordered = []<class... Statistics>(type_list<Statistics...>) {
  return (ordered<Statistics> || ...);
}(typename Job::statistics{});

template <class Job>
bool needs_indices(const Job& job) {
  bool needs = false;
  job.for_each_task([&]<class Operation>(const task<Operation>& task) {
    needs |= wants_index<Operation> && task.to.address != nullptr;
  });
  return needs;
}

template <class Reader, class Job>
operands_in_use operands_of(const input<Reader>& values, const Job& job) {
  return {has_second<Reader>, values.select.has_flag_per_value(), is_ordered<Job> || needs_indices(job)};
}

/// Whether the call is one on a plain array after all.
inline bool is_flat(const group_map& map, operands_in_use used, const grouping& by) {
  const int64_t* stride = map.run.stride;
  const bool is_dense =
      stride[of_values] == 1 && (!used.second || stride[of_second] == 1) && (!used.mask || stride[of_mask] == 1);
  return !is_by_rows(by) && !by.if_empty && map.groups() == 1 && map.outer_reduced == 0 && is_dense;
}

}  // namespace gridfold::detail

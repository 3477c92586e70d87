// How warps share an accumulator's chunk that is not a plain array. Each piece of each group leaves a partial total.
#pragma once

#include "gridfold/plan/group_map.hpp"
#include "gridfold/plan/whole.hpp"

namespace gridfold::detail {

struct pieces_plan {
  bool lanes_are_alone;  ///< A lane has a group to itself. Otherwise a warp has.
  int64_t count;
  int64_t length;
  int64_t most_groups;  ///< In a launch, which bounds the scratch.

  /// The warps that take one piece of each.
  GRIDFOLD_INLINE int64_t teams_for(int64_t groups) const {
    return lanes_are_alone ? divide_up<int64_t>(groups, warp_size) : groups;
  }
};

/// Of groups that have values. `table_bytes` is a warp's shared memory.
inline pieces_plan plan_pieces(const group_map& map, int processors, int64_t table_bytes) {
  pieces_plan plan{};
  plan.lanes_are_alone = map.groups() >= 8 && (are_columns(map) || map.length < warp_size);
  plan.most_groups = least<int64_t>(map.groups(), 1 << 15);

  // Reading a table out costs about as much as adding 32 values to each of its columns.
  const int64_t shortest = plan.lanes_are_alone ? 32 : 32 * warp_size;
  const int64_t resident = processors * least<int64_t>((200 << 10) / (table_bytes + 1024), 16);
  const int64_t wanted = greatest<int64_t>(resident / plan.teams_for(plan.most_groups), 1);
  plan.length = least(divide_up(divide_up(map.length, wanted), shortest) * shortest, max_values_per_thread);
  plan.count = divide_up(map.length, plan.length);
  return plan;
}

}  // namespace gridfold::detail

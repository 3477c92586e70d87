// How groups are shared out on the CPU. A panel has a group in each column, so that vectors run across groups.
// Nothing here depends on the number of threads, so a fold's bits do not either.
#pragma once

#include "gridfold/plan/group_map.hpp"

namespace gridfold::detail {

/// A panel's rows pass through buffers of this many values.
inline constexpr int panel_values = 4096;

/// A group that has a panel's column to itself would waste the others, so long ones are reduced as whole arrays are.
inline constexpr int64_t longest_among_unequal = 256;

struct panel_plan {
  bool is_alone;    ///< Every group is reduced as a whole array is.
  bool is_regular;  ///< A panel's columns are neighbours in one part. Otherwise they are any consecutive groups.
  bool is_bundled;  ///< Its lines are so short that a regular panel has several, which lie along the next dimension.
  int64_t line;     ///< How many consecutive groups regular panels divide among them.
  int width;
  int folds;       ///< So many rows of a narrow array make one of the panel.
  int64_t panels;  ///< Or groups, if they are alone.
  int64_t panels_in_line;
  int pieces;  ///< Of the positions, if panels are too few for threads to share.
  int64_t panels_per_task;
};

/// The facts about a job that a plan depends on.
struct panel_needs {
  int64_t value_bytes;
  bool may_fold;
  bool has_long_totals;  ///< Such as those of exact sums of floats, which make a group slow to reduce alone.
};

inline panel_plan plan_panels(const group_map& map, int64_t parts, bool by_rows, panel_needs needs) {
  const auto [value_bytes, may_fold, has_long_totals] = needs;
  const int64_t groups = parts * map.features.value;
  const int64_t line = map.across.extent.value;
  const int64_t run_stride = map.run.stride[of_values];
  const bool are_columns = map.across.stride[of_values] == 1 && line > 1;
  const bool is_narrow = !by_rows && are_columns && line < 128 && run_stride == line && map.outer_kept == 0 &&
                         map.outer_reduced == 0 && map.length >= 1024;

  panel_plan plan{};
  plan.folds = is_narrow && may_fold ? static_cast<int>(512 / line >= 16 ? 512 / line / 16 * 16 : 8) : 1;
  plan.is_bundled = !by_rows && line < 32 && map.outer_kept > 0 && map.length <= longest_among_unequal;
  plan.line = plan.is_bundled ? line * map.outer[map.outer_reduced].extent.value : line;
  plan.is_regular = plan.line >= 8 || plan.folds > 1;
  const int64_t long_run_bytes = has_long_totals || map.outer_reduced > 0 ? 8192 : 1024;
  plan.is_alone = !by_rows && ((map.length > longest_among_unequal && !plan.is_regular) ||
                               (run_stride == 1 && map.run.extent.value * value_bytes >= long_run_bytes));
  plan.width = are_columns && plan.is_regular ? 1024 : map.length <= 16 * parts ? 256 : 64;
  if (plan.is_bundled) plan.width = static_cast<int>(256 / line * line);
  plan.panels_in_line = divide_up<int64_t>(plan.line, plan.width);
  plan.panels = plan.is_alone     ? groups
                : plan.is_regular ? groups / plan.line * plan.panels_in_line
                                  : divide_up<int64_t>(groups, plan.width);

  constexpr int64_t task_bytes = int64_t{512} << 10;
  const int64_t bytes = (map.length * map.features.value + groups) * value_bytes;
  const int64_t tasks = least<int64_t>(bytes / task_bytes + 1, 256);
  const bool may_split = !by_rows && !plan.is_alone && plan.is_regular;
  plan.pieces = static_cast<int>(may_split ? greatest<int64_t>(least<int64_t>(tasks, 32) / plan.panels, 1) : 1);
  plan.panels_per_task = divide_up(plan.panels, tasks);
  return plan;
}

}  // namespace gridfold::detail

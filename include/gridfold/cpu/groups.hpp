// The CPU's traversal of groups: how threads share the panels and the groups that are reduced alone.
#pragma once

#include <mutex>

#include "gridfold/cpu/call.hpp"
#include "gridfold/cpu/group_worker.hpp"
#include "gridfold/cpu/job_columns.hpp"
#include "gridfold/plan/groups.hpp"

namespace gridfold::detail {

template <class Reader>
void reduce_groups(cpu_call& call, const input<Reader>& values, const group_map& map, const grouping& by,
                   panel_needs needs, const std::function<std::unique_ptr<columns>()>& new_columns) {
  const cpu_parts parts(by, map, call.faults());
  if (parts.count() * map.features.value == 0) return;
  const cpu_source<Reader> source{values.reader, values.select.mask,     call.stored(),          map,
                                  parts,         values.select.skip_nan, by.if_empty.has_value()};
  const panel_plan plan = plan_panels(map, parts.count(), is_by_rows(by), needs);

  using worker = group_worker<Reader>;
  const auto hire = [&] { return std::make_unique<worker>(source, plan, new_columns(), call.executor().watcher); };
  std::vector<int64_t> large_groups;
  std::mutex mutex;
  const auto dismiss = [&](const worker& done) {
    const std::scoped_lock lock(mutex);
    if (done.faults().seen != fault::none) *call.faults() = done.faults();
    large_groups.insert(large_groups.end(), done.large_groups().begin(), done.large_groups().end());
  };

  if (plan.pieces == 1) {
    for_each_part(call.executor(), static_cast<int>(divide_up(plan.panels, plan.panels_per_task)), [&](int task) {
      const auto mine = hire();
      const int64_t first = task * plan.panels_per_task;
      for (int64_t i = first; i < least(first + plan.panels_per_task, plan.panels); ++i) mine->reduce_panel(i);
      dismiss(*mine);
    });
  } else {
    std::vector<std::unique_ptr<worker>> all(plan.panels * plan.pieces);
    for_each_part(call.executor(), static_cast<int>(all.size()),
                  [&](int i) { (all[i] = hire())->add_piece(i / plan.pieces, i % plan.pieces); });
    for (int64_t i = 0; i < plan.panels; ++i) {
      worker& first = *all[i * plan.pieces];
      for (int piece = 1; piece < plan.pieces; ++piece) first.merge_piece(i, *all[i * plan.pieces + piece]);
      first.conclude_regular(i);
      dismiss(first);
    }
  }
  if (large_groups.empty()) return;
  const auto last = hire();
  for (const int64_t group : large_groups) last->reduce_alone(call.executor(), group);
  dismiss(*last);
}

template <grouped_by... Kinds, class Reader, class Job>
void enqueue_groups(cpu_call& call, kinds<Kinds...> /*kinds*/, const shaped<Reader>& of, const grouping& by, Job job) {
  const operands_in_use used = operands_of(of.values, job);
  const group_map map = map_groups(of.shape, by, used);
  if constexpr (kinds<Kinds...>::has(grouped_by::nothing)) {
    if (is_flat(map, used, by)) return enqueue_whole(call, of.values, job);
  }
  job = ready_for_groups(job, by.if_empty);
  const panel_needs needs{sizeof(value_of<Reader>), !is_ordered<Job>, sizeof(typename Job::totals) > 128};
  reduce_groups(call, of.values, map, by, needs, [&] { return std::make_unique<job_columns<Job>>(job); });
}

}  // namespace gridfold::detail

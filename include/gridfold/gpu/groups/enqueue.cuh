// From a grouping to the traversal that serves it.
#pragma once

#include "gridfold/gpu/groups/axes.cuh"
#include "gridfold/gpu/groups/key_table.cuh"
#include "gridfold/gpu/groups/prepare.cuh"
#include "gridfold/gpu/groups/segments.cuh"
#include "gridfold/gpu/strategies/single_pass.cuh"
#include "gridfold/plan/groups.hpp"

namespace gridfold::detail {

/// Sorting is by row numbers, through which the values are then gathered. But a value that is no larger than its row's
/// number can take its place, unless something else needs that.
template <class Source, class Job>
void sort_by_keys(gpu_call& call, Source& source, const grouping& by, const Job& job, fault_sink sink) {
  using reader = decltype(source.reader);
  if constexpr (alignable<reader> && sizeof(value_of<reader>) == sizeof(uint32_t)) {
    if (source.map.features.value == 1 && source.map.run.stride[of_values] == 1 && !source.mask &&
        !needs_indices(job)) {
      const auto [offsets, values] =
          preparing<dependent<Job, void>>::from_keys(call, by, reinterpret_cast<const uint32_t*>(source.reader), sink);
      source.table.offsets = offsets;
      source.reader = reinterpret_cast<reader>(values);
      return;
    }
  }
  const auto [offsets, rows] = preparing<dependent<Job, void>>::from_keys(call, by, nullptr, sink);
  source.table.offsets = offsets;
  source.table.rows = rows;
}

template <class Kinds, class Source, class Job>
void make_table([[maybe_unused]] gpu_call& call, Source& source, const grouping& by, [[maybe_unused]] const Job& job,
                [[maybe_unused]] chunking& cuts, [[maybe_unused]] void* key_offsets) {
  using enum grouped_by;
  using prepare = preparing<dependent<Job, void>>;
  segment_table& table = source.table;
  table.offsets = by.first;
  if constexpr (Kinds::has(bounds)) {
    if (by.kind == bounds) {
      table = {prepare::from_bounds(call, by, cuts.highest, cuts.sink), by.first};
      cuts.highest = max_size;
      cuts.if_bad = fault::too_many_values;
    }
  }
  if constexpr (Kinds::has(keys)) {
    if (by.kind == keys) sort_by_keys(call, source, by, job, cuts.sink);
  }
  if constexpr (Kinds::has(sorted_keys)) {
    if (by.kind == sorted_keys) {
      table.offsets = prepare::from_sorted_keys(call, by.first, by.count, key_offsets, fault::unsorted_keys, cuts.sink);
    }
  }
  if constexpr (Kinds::has(runs)) {
    if (by.kind == runs) table.offsets = prepare::from_runs(call, by, cuts.sink);
  }
}

/// `by.kind` must be one of `Kinds`, for which alone kernels are compiled.
template <grouped_by... Kinds, class Reader, class Job>
void enqueue_groups(gpu_call& call, kinds<Kinds...> /*kinds*/, const shaped<Reader>& of, const grouping& by, Job job) {
  using enum grouped_by;
  using may_be = kinds<Kinds...>;
  const input<Reader>& values = of.values;
  const operands_in_use used = operands_of(values, job);
  const group_map map = map_groups(of.shape, by, used);
  if constexpr (may_be::has(nothing)) {
    if (is_flat(map, used, by)) return enqueue_whole(call, values, job);
  }
  job = ready_for_groups(job, by.if_empty);
  job.edit_tasks([&](auto& task) {
    if (task.to.address != nullptr) call.stage(task.to, result_bytes(task), map.groups());
  });
  job.faults = call.faults();
  call.expect_no_signal();
  if (map.features.value == 0 && !is_by_rows(by)) return;

  if constexpr (may_be::has(nothing) || may_be::has(axes)) {
    if (!is_by_rows(by)) return enqueue_axes(call, values, map, job);
  }
  if constexpr (may_be::has(keys)) {
    if (by.kind == keys && by.count > 0 && try_key_table(call, values, map, by, job)) return;
  }
  if constexpr (((Kinds > axes) || ...)) {
    void* key_offsets = nullptr;
    enqueue_segments(
        call, values, map, job, by.kind == offsets || by.kind == sorted_keys,
        [&](arena& from) {
          if (by.kind == sorted_keys) key_offsets = take_key_offsets(from, by);
        },
        [&](auto& source, chunking& cuts) { make_table<may_be>(call, source, by, job, cuts, key_offsets); });
  }
}

}  // namespace gridfold::detail

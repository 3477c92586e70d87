// Groups of one length: the host has chosen the teams, and warps take tiles of groups, and their pieces, in turn.
#pragma once

#include "gridfold/gpu/groups/group_pass.cuh"
#include "gridfold/gpu/groups/redo.cuh"
#include "gridfold/gpu/groups/short_groups.cuh"

namespace gridfold::detail {

template <class Pass>
struct axes_work {
  Pass pass;
  axes_plan plan;
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    axes_kernel(const __grid_constant__ axes_work<Pass> work) {
  const auto& [pass, plan] = work;
  const team_shape team = plan.team;
  const group_map& map = pass.source.map;
  const unsigned in_tile =
      (lane_index() >> (team.spacing + team.width) << team.spacing) | (lane_index() & ((1U << team.spacing) - 1));
  wait_for_previous_kernel();
#pragma unroll 1
  for (int64_t turn = blockIdx.x * Pass::warps + warp_index(); turn < plan.turns; turn += gridDim.x * Pass::warps) {
    int64_t tile = turn;
    piece mine{0, 0, 0, plan.pieces};
    share whole{0, 0, 0, static_cast<int>(plan.piece_length), 0, team.sharing, team.in_packs};
    if (plan.pieces > 1) {
      mine.index = static_cast<int>(turn / plan.tiles);
      tile -= mine.index * plan.tiles.value;
      whole.begin = mine.index * plan.piece_length;
      whole.count = static_cast<int>(least(plan.piece_length, map.length - whole.begin));
    }
    whole.feature = mine.feature = (tile << (log_warp_size - team.width)) + in_tile;
    if (whole.feature >= map.features.value) whole.count = mine.count = 0;
    pass.reduce(
        team, whole, [&] { return mine; },
        [&](const piece& of, int index) { return index * map.features.value + of.feature; });
  }
  pass.end();
}

template <class Reader, class Job>
void enqueue_axes(gpu_call& call, const input<Reader>& values, const group_map& map, const Job& job) {
  using pass = group_pass<Reader, Job, traversal::axes>;
  axes_work<pass> work{{{values.reader, values.select.mask, job.settings.type, map, {}}, job}};
  const auto source = work.pass.source;
  const auto enqueue = [&](int64_t places, const auto& launch) {
    auto scratch = work.pass.take_scratch(call, map, true, places, [](arena&) {}, [](arena&) {});
    enqueue_with_redo(call, work.pass, source, scratch, launch);
  };
  work.pass.runs = pass::runs_type::of(source);
  if constexpr (pass::has_runs) {
    if (has_short_groups(work.pass)) return enqueue(0, [&] { launch_short_groups(call, work.pass); });
  }

  const auto [longer, crossed] = lengthen_runs(map, sizeof(typename pass::T), operands_of(values, job).order,
                                               work.pass.runs.values != nullptr && !pass::in_order);
  work.pass.source.map = longer;
  work.pass.crossed = crossed;
  work.pass.runs = pass::runs_type::of(work.pass.source);
  const kernel_facts facts = call.facts_of(axes_kernel<pass>, pass::threads, 0);
  work.plan = plan_axes(longer, limits_of(work.pass, facts), lanes_for(crossed.extent));
  const auto blocks = least<int64_t>(facts.resident_blocks, divide_up<int64_t>(work.plan.turns, pass::warps));
  enqueue(work.plan.pieces > 1 ? work.plan.pieces * map.groups() : 0,
          [&] { call.launch(axes_kernel<pass>, blocks, pass::threads, 0, work); });
}

}  // namespace gridfold::detail

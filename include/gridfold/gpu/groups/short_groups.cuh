// Groups of one length that fit a batch. Each lane takes one at a time, and does as little else as it can: at this size
// the work for each group, not for each value, sets the speed.
#pragma once

#include "gridfold/gpu/groups/group_pass.cuh"

namespace gridfold::detail {

template <class Pass>
struct short_groups_work {
  Pass pass;
  bool is_aligned;  ///< Every group is whole, aligned packs.
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor * 4 / 3)
    short_groups_kernel(const __grid_constant__ short_groups_work<Pass> work) {
  using runs = typename Pass::runs_type;
  const Pass& pass = work.pass;
  const group_map& map = pass.source.map;
  const auto length = static_cast<int>(map.length);
  const int64_t spread = pass.runs.stride == 1 ? 0 : lane_index() % length * pass.runs.stride;
  wait_for_previous_kernel();
#pragma unroll 1
  for (int64_t group = blockIdx.x * Pass::threads + threadIdx.x; group < map.features.value;
       group += gridDim.x * Pass::threads) {
    const auto* from = pass.runs.values + map.feature_offset(of_values, group);
    typename Pass::gathering mine(pass);
    typename runs::batch_type values{};
    values.locate(0, runs::per_pack);
    const auto take_leading = [&]<int Count>(std::integral_constant<int, Count>) {
      pass.runs.template read_values<false, Count>(values, from, pass.runs.stride, length);
      pass.runs.prefetch(from, 0);
      mine.template add<Count>(values, 1);
    };
    if (runs::per_pack > 2 && length <= 2) {
      take_leading(std::integral_constant<int, least(2, +runs::per_pack)>{});
    } else if (runs::per_pack > 4 && length <= 4) {
      take_leading(std::integral_constant<int, least(4, +runs::per_pack)>{});
    } else {
      if (work.is_aligned) {
        values.keep = static_cast<decltype(values.keep)>(low_bits(length));
#pragma unroll
        for (int p = 0; p < runs::packs; ++p) {
          if (p == 0 || length > p * runs::per_pack) pass.runs.read_pack(values, p, from + p * runs::per_pack);
        }
      } else {
        pass.runs.template read_values<false>(values, from, pass.runs.stride, length);
      }
      pass.runs.prefetch(from + spread, 0);
      mine.add(values, 1);
    }
    pass.conclude_group(0, group, mine.summary_from(0));
  }
}

/// False, with nothing enqueued, if the groups are not such.
template <class Pass>
bool try_short_groups(gpu_call& call, Pass& pass) {
  if constexpr (Pass::has_runs) {
    using runs = typename Pass::runs_type;
    const group_map& map = pass.source.map;
    const bool is_aligned = pass.runs.can_pack && is_in_whole_packs(map, runs::per_pack) && skew_of(pass.runs.values, runs::per_pack) == 0;
    const bool suits = map.length > 0 && map.length <= runs::batch_type::size && map.outer_reduced == 0 &&
                       (is_aligned || pass.runs.stride != 1 || map.length <= GRIDFOLD_TUNE("SHORT", 16));
    if (pass.runs.values == nullptr || !suits) return false;

    const int resident = call.facts_of(short_groups_kernel<Pass>, Pass::threads, 0).resident_blocks;
    pass.runs.look_ahead(distance_between_turns(map, int64_t{resident} * Pass::threads));
    pass.take_scratch(call.scratch(), 0, [](arena&) {}, [](arena&) {});
    short_groups_work<Pass> work{pass, is_aligned};
    const auto blocks = least<int64_t>(resident, divide_up<int64_t>(map.groups(), Pass::threads));
    call.launch(short_groups_kernel<Pass>, blocks, Pass::threads, 0, work);
    return true;
  } else {
    return false;
  }
}

}  // namespace gridfold::detail

// Groups of one length that fit a batch. Each lane takes one at a time, and does as little else as it can: at this size
// the work for each group, not for each value, sets the speed.
#pragma once

#include "gridfold/gpu/groups/group_pass.cuh"

namespace gridfold::detail {

template <class Pass>
struct short_groups_work {
  Pass pass;
  int64_t ahead;    ///< From a group to the one that its lane takes next, or 0 if that is not known.
  bool is_aligned;  ///< Every group is whole, aligned packs.
};

/// Of a length up to `Most`.
template <int Most, class Pass>
__device__ __forceinline__ void read_short_group(const short_groups_work<Pass>& work, const typename Pass::T* from,
                                                 int64_t ahead, typename Pass::gathering& mine) {
  using runs = typename Pass::runs_type;
  const Pass& pass = work.pass;
  const auto length = static_cast<int>(pass.source.map.length);
  constexpr int count = least(Most, +runs::batch_type::size);
  typename runs::batch_type values;
  values.locate(0, runs::per_pack);
  if (count >= runs::per_pack && work.is_aligned) {
    runs::start(values, length);
#pragma unroll
    for (int p = 0; p < count / runs::per_pack; ++p) {
      if (p == 0 || length > p * runs::per_pack) pass.runs.read_pack(values, p, from + p * runs::per_pack);
    }
  } else {
    pass.runs.template read_values<false, count>(values, from, pass.runs.stride, length);
  }
  pass.runs.prefetch(from + ahead);
  mine.template add<(Most <= 8 ? count : 0)>(values, 1);
}

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor * 4 / 3)
    short_groups_kernel(const __grid_constant__ short_groups_work<Pass> work) {
  using runs = typename Pass::runs_type;
  const Pass& pass = work.pass;
  const group_map& map = pass.source.map;
  const auto length = static_cast<int>(map.length);
  const int64_t ahead = work.ahead + (pass.runs.stride <= 1 ? 0 : lane_index() % length * pass.runs.stride);
  wait_for_previous_kernel();
#pragma unroll 1
  for (int64_t group = blockIdx.x * Pass::threads + threadIdx.x; group < map.features.value;
       group += gridDim.x * Pass::threads) {
    const auto* from = pass.runs.values + map.feature_offset(of_values, group);
    typename Pass::gathering mine(pass);
    if (length <= 2) {
      read_short_group<2>(work, from, ahead, mine);
    } else if (runs::per_pack >= 4 && length <= 4) {
      read_short_group<4>(work, from, ahead, mine);
    } else if (runs::per_pack >= 8 && length <= 8) {
      read_short_group<8>(work, from, ahead, mine);
    } else {
      read_short_group<64>(work, from, ahead, mine);
    }
    pass.conclude_group(0, group, mine.summary_from(0));
  }
  pass.end();
}

template <class Pass>
bool has_aligned_groups(const Pass& pass) {
  constexpr int per_pack = Pass::runs_type::per_pack;
  return pass.runs.can_pack && is_in_whole_packs(pass.source.map, per_pack) && skew_of(pass.runs.values, per_pack) == 0;
}

template <class Pass>
bool has_short_groups(const Pass& pass) {
  const group_map& map = pass.source.map;
  return pass.runs.values != nullptr && map.length > 0 && map.length <= Pass::runs_type::batch_type::size &&
         map.outer_reduced == 0 && (pass.runs.stride != 1 || map.length <= 16 || has_aligned_groups(pass));
}

template <class Pass>
void launch_short_groups(const gpu_call& call, const Pass& pass) {
  const group_map& map = pass.source.map;
  const int resident = call.facts_of(short_groups_kernel<Pass>, Pass::threads, 0).resident_blocks;
  short_groups_work<Pass> work{pass, distance_between_turns(map, int64_t{resident} * Pass::threads),
                               has_aligned_groups(pass)};
  const auto blocks = least<int64_t>(resident, divide_up<int64_t>(map.groups(), Pass::threads));
  call.launch(short_groups_kernel<Pass>, blocks, Pass::threads, 0, work);
}

}  // namespace gridfold::detail

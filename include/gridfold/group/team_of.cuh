// From a collective's group, scratch and status to a team, or to a message that says what is missing.
#pragma once

#include "gridfold/core/error.hpp"
#include "gridfold/group/teams.cuh"

namespace gridfold::detail {

/// What may follow a collective's operation or accumulator: scratch, a status, or both in that order, each as itself or
/// its address.
template <class Scratch>
struct extras {
  Scratch* scratch;
  status* faults;
};

struct no_scratch {};

template <class T>
__device__ __forceinline__ auto address_in(T& pointer_or_object) {
  if constexpr (std::is_class_v<T>) {
    return &pointer_or_object;
  } else {
    return pointer_or_object;
  }
}

__device__ __forceinline__ extras<no_scratch> extras_of(status* faults = nullptr) { return {nullptr, faults}; }

template <class Scratch>
__device__ __forceinline__ extras<Scratch> extras_of(Scratch* scratch, status* faults = nullptr) {
  static_assert(
      std::same_as<Scratch, grid_scratch> || requires { Scratch::slots.of_warps; },
      "gridfold: only scratch and then a gf::status may follow the values and the operation");
  return {scratch, faults};
}

/// In any other memory, each thread would have slots of its own.
template <class Scratch>
__device__ __forceinline__ shared_slots& slots_of(Scratch* scratch) {
  if (!__isShared(scratch)) __trap();
  return scratch->slots;
}

template <class Scratch>
__device__ __forceinline__ block_team team_of(const cg::thread_group& /*group*/, extras<Scratch> /*given*/,
                                              bool /*ordered*/) {
  static_assert(sizeof(Scratch) == 0, "gridfold: a tile needs its size as a template argument: cg::tiled_partition<N>");
}

template <class Scratch>
__device__ __forceinline__ auto team_of(const cg::coalesced_group& group, extras<Scratch> /*given*/, bool ordered) {
  if (ordered) group.sync();
  return lane_team<scattered_lanes>{{group}, group.thread_rank()};
}

template <unsigned Size, class Parent, class Scratch>
__device__ __forceinline__ auto team_of(const cg::thread_block_tile<Size, Parent>& tile, extras<Scratch> given,
                                        bool ordered) {
  if constexpr (Size <= warp_size) {
    const unsigned mask = (whole_warp >> (warp_size - Size)) << (rank_in_block() % warp_size / Size * Size);
    if (ordered) __syncwarp(mask);
    return lane_team<aligned_lanes<Size>>{{mask}, rank_in_block() % Size};
  } else {
    static_assert(
        requires { Scratch::slots.of_warps; },
        "gridfold: a tile wider than a warp needs a __shared__ gf::block_scratch or gf::tile_scratch");
    using barriers = typename Scratch::template barriers<Size>;
    return wide_tile_team<Size, cg::thread_block_tile<Size, Parent>, barriers>{tile, slots_of(given.scratch)};
  }
}

template <class Scratch>
__device__ __forceinline__ block_team team_of(const cg::thread_block& /*block*/, extras<Scratch> given,
                                              bool /*ordered*/) {
  static_assert(
      requires { Scratch::slots.of_warps; }, "gridfold: a block or cluster needs a __shared__ gf::block_scratch");
  static_assert(
      !requires { requires Scratch::takes_block_barrier; },
      "gridfold: tiles on barrier 0 rule out a collective of the block");
  return whole_block(slots_of(given.scratch).of_warps);
}

#ifdef _CG_HAS_CLUSTER_GROUP
template <class Scratch>
__device__ __forceinline__ cluster_team team_of(const cg::cluster_group& /*cluster*/, extras<Scratch> given,
                                                bool ordered) {
  return {team_of(cg::this_thread_block(), given, ordered)};
}
#endif

template <class Scratch>
__device__ __forceinline__ grid_team team_of(const grid& group, extras<Scratch> given, bool ordered) {
  static_assert(std::same_as<Scratch, grid_scratch>, "gridfold: a grid needs a gf::grid_scratch in global memory");
  group.check();
  return {*given.scratch, ordered};
}

template <class Scratch>
__device__ __forceinline__ grid_team team_of(const cg::grid_group& /*group*/, extras<Scratch> given, bool ordered) {
  static_assert(sizeof(Scratch) == 0,
                "gridfold: give the kernel a gf::grid as its first parameter, and use gf::launch_cooperative");
  return team_of(grid::assume_cooperative(), given, ordered);
}

}  // namespace gridfold::detail

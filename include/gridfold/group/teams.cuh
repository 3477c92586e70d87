// A team for each kind of cooperative group. All of its threads call each of:
//   rank(), size()
//   merge<Who>(value, rule)   merges in rank order; an ordered team's first merge is also a barrier
#pragma once

#include "gridfold/group/block_scratch.cuh"
#include "gridfold/group/grid.cuh"
#include "gridfold/group/grid_exchange.cuh"

namespace gridfold::detail {

namespace cg = cooperative_groups;

/// A coalesced group's threads may be any lanes.
struct scattered_lanes {
  cg::coalesced_group group;

  __device__ __forceinline__ unsigned size() const { return group.num_threads(); }
  __device__ __forceinline__ bool reaches(unsigned distance) const { return group.thread_rank() + distance < size(); }
  __device__ __forceinline__ uint32_t up(uint32_t word, unsigned distance) const {
    return group.shfl_down(word, distance);
  }
  __device__ __forceinline__ uint32_t first(uint32_t word) const { return group.shfl(word, 0); }
};

/// Within one warp.
template <class Lanes>
struct lane_team {
  Lanes lanes;
  unsigned own_rank;

  __device__ __forceinline__ unsigned rank() const { return own_rank; }
  __device__ __forceinline__ unsigned size() const { return lanes.size(); }

  template <to Who, class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) const {
    return merge_lanes<Who>(lanes, value, rule);
  }
};

struct block_barrier {
  __device__ __forceinline__ void operator()() const { __syncthreads(); }
};

using block_team = warp_team<block_barrier>;

__device__ __forceinline__ block_team whole_block(warp_slots& slots) {
  return {slots, {}, 0, rank_in_block(), threads_in_block()};
}

template <int Size, class Tile, class Barriers>
struct wide_tile_team {
  Tile tile;
  shared_slots& slots;

  __device__ __forceinline__ unsigned rank() const { return rank_in_block() % Size; }
  __device__ __forceinline__ unsigned size() const { return Size; }

  template <to Who, class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) const {
    const unsigned index = rank_in_block() / Size;
    const Barriers barriers(index);
    if (__builtin_expect(!barriers.has_one(), 0)) return merge_by_polling<Size>(tile, slots.polled, value, rule);
    const warp_team team(slots.of_warps, barriers, index * (Size / warp_size), rank(), Size);
    if constexpr (Size == 2 * warp_size && sizeof(T) <= 8) {
      return team.merge_pair(value, rule);
    } else {
      return team.template merge<Who>(value, rule);
    }
  }
};

#ifdef _CG_HAS_CLUSTER_GROUP
/// Each block leaves its value in its own shared memory, where the others read it.
struct cluster_team {
  block_team block;

  __device__ __forceinline__ static unsigned rank() { return cg::cluster_group::thread_rank(); }
  __device__ __forceinline__ static unsigned size() { return cg::cluster_group::num_threads(); }

  template <to Who, class T, class Rule>
  __device__ __forceinline__ T merge(T value, const Rule& rule) const {
    __shared__ alignas(T) char bytes[sizeof(T)];
    T* const ours = reinterpret_cast<T*>(bytes);
    value = block.merge<to::first>(value, rule);
    if (block.rank() == 0) *ours = value;
    cg::cluster_group::sync();
    if (Who == to::all || rank() == 0) {
      value = *cg::cluster_group::map_shared_rank(ours, 0);
      for (int peer = 1; peer < static_cast<int>(cg::cluster_group::num_blocks()); ++peer) {
        value = rule.merge(value, *cg::cluster_group::map_shared_rank(ours, peer));
      }
    }
    cg::cluster_group::sync();  // No block may write again, or exit, while another reads it.
    return value;
  }
};
#endif

struct grid_team {
  grid_scratch& scratch;
  mutable bool must_order;

  __device__ __forceinline__ static int64_t rank() { return grid::thread_rank(); }
  __device__ __forceinline__ static int64_t size() { return grid::num_threads(); }

  /// Telling every block costs no more than telling one.
  template <to, class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) const {
    __shared__ alignas(T) char bytes[2][sizeof(T)];
    T& ours = *reinterpret_cast<T*>(bytes[0]);
    T& result = *reinterpret_cast<T*>(bytes[1]);
    const bool ordered = must_order;
    must_order = false;

    // One warp speaks for the block. A fence takes longer than the block's merge, so it is not the warp that merges.
    const block_team block = whole_block(slots());
    const bool speaks = block.warp() == (ordered && block.size() >= 2 * warp_size ? 1 : 0);
    grid_exchange<Rule> exchange(scratch, block.own_lanes(), speaks);
    const auto fence = [&] {
      if (ordered && speaks) release_to_grid();
    };
    T merged = block.gather<to::all>(value, rule, fence);
    if (ordered) {
      if (block.rank() == 0) ours = merged;
      __syncthreads();
      merged = ours;
    }
    if (speaks) {
      merged = exchange.merge(merged, rule);
      if (ordered) acquire_from_grid();
      if (block.own_lanes().lane == 0) result = merged;
    }
    __syncthreads();
    return result;
  }

 private:
  __device__ __forceinline__ static warp_slots& slots() {
    __shared__ warp_slots for_every_call;
    return for_every_call;
  }
};

}  // namespace gridfold::detail

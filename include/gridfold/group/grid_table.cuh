// A barrier for one warp of each block of a cooperative grid, and a merge of any value on top of it.
#pragma once

#include <cuda/atomic>

#include "gridfold/group/grid_scratch.cuh"
#include "gridfold/group/lanes.cuh"

namespace gridfold::detail {

__device__ __forceinline__ unsigned blocks_in_grid() { return gridDim.x * gridDim.y * gridDim.z; }
__device__ __forceinline__ unsigned block_in_grid() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// On its own, the acquiring half of a fence costs next to nothing.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
__device__ __forceinline__ void release_to_grid() { asm volatile("fence.release.gpu;" ::: "memory"); }
__device__ __forceinline__ void acquire_from_grid() { asm volatile("fence.acquire.gpu;" ::: "memory"); }
#else
__device__ __forceinline__ void release_to_grid() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
__device__ __forceinline__ void acquire_from_grid() { release_to_grid(); }
#endif

/// The gate is a barrier for one warp of each block. Their arrivals add up to 2^16, so its top half counts rounds,
/// and cannot move on before this block has arrived.
__device__ __forceinline__ unsigned round_at_gate(grid_scratch& scratch) {
  return ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device>(scratch.gate).load(::cuda::memory_order_relaxed) >>
         16;
}

__device__ __forceinline__ void pass_gate(grid_scratch& scratch, leading_lanes lanes, unsigned round) {
  __syncwarp(lanes.mask());
  if (lanes.lane == 0) {
    release_to_grid();
    ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device>(scratch.gate)
        .fetch_add(block_in_grid() == 0 ? (1U << 16) - (blocks_in_grid() - 1) : 1, ::cuda::memory_order_relaxed);
    while (round_at_gate(scratch) == round) {
    }
    acquire_from_grid();
  }
  __syncwarp(lanes.mask());
}

/// In as many turns as it takes for every block's value to have had a place.
template <class T, class Rule>
__device__ __forceinline__ T merge_by_table(grid_scratch& scratch, leading_lanes lanes, T value, Rule rule) {
  static_assert(sizeof(T) <= 16 << 10, "gridfold: a grid merges values of at most 16 KiB");
  constexpr unsigned places = grid_scratch::table_bytes / sizeof(T);
  T merged = rule.identity();
  for (unsigned first = 0; first < blocks_in_grid(); first += places) {
    const unsigned round = round_at_gate(scratch);
    T* table = reinterpret_cast<T*>(scratch.table[round % 2]);
    if (lanes.lane == 0 && block_in_grid() - first < places) table[block_in_grid() - first] = value;
    pass_gate(scratch, lanes, round);

    const unsigned count = least(places, blocks_in_grid() - first);
    const unsigned share = divide_up(count, lanes.count);
    T mine = rule.identity();
#pragma unroll 1
    for (unsigned i = lanes.lane * share; i < least((lanes.lane + 1) * share, count); ++i) {
      mine = rule.merge(mine, table[i]);
    }
    merged = rule.merge(merged, merge_own_warp<to::all>(lanes, mine, rule));
  }
  return merged;
}

}  // namespace gridfold::detail

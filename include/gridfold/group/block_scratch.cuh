// The shared memory and named barriers through which the warps of a tile, a block or a cluster meet.
#pragma once

#include <utility>

#include "gridfold/group/polled_tile.cuh"
#include "gridfold/group/warps.cuh"

namespace gridfold {
namespace detail {

struct shared_slots {
  shared_slots() = default;
  shared_slots(const shared_slots&) = delete;  // A copy would be in one thread's memory.
  shared_slots& operator=(const shared_slots&) = delete;

  warp_slots of_warps;
  inboxes polled;  ///< For tiles that have no named barrier.
};

// `barrier.sync`, unlike `bar.sync`, allows a warp's threads to arrive by different paths.
template <int Threads>
__device__ __forceinline__ void named_barrier(unsigned id) {
  asm volatile("barrier.sync %0, %1;" ::"r"(id), "n"(Threads) : "memory");
}

template <int Threads, int Id>
__device__ __forceinline__ void named_barrier_if(bool condition) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p barrier.sync %1, %2; }" ::"r"(unsigned{condition}), "n"(Id),
               "n"(Threads)
               : "memory");
}

}  // namespace detail

/// Declare it __shared__. It needs no setting up, serves a block or cluster and all of its tiles of every size, and is
/// free again when a call returns.
///
/// Blocks and clusters take no named barrier. Tiles wider than a warp take 1 to 14: where B is the block's size rounded
/// up to a power of two, tile i of size S has number B / S - 1 + i, so that no two tiles share one. That leaves none
/// for tiles of 64 in a block of over 512, which meet by cooperative groups' slower polling.
struct block_scratch {
  detail::shared_slots slots;

  template <int Size>
  struct barriers {
    unsigned id;

    __device__ __forceinline__ explicit barriers(unsigned tile)
        : id(detail::power_of_two_from(detail::threads_in_block()) / Size - 1 + tile) {}

    __device__ __forceinline__ bool has_one() const { return Size > 64 || id < 15; }
    __device__ __forceinline__ void operator()() const { detail::named_barrier<Size>(id); }
  };
};

/// For tiles of one size, on barriers of your choice: tile i takes `FirstBarrier + i`, and those past the first
/// `Barriers` poll. Nothing else may use those barriers meanwhile. With up to 8, the kernel reserves only what it
/// names; otherwise it reserves all 16, which on sm_90 leaves room for four blocks on a processor.
///
/// Barrier 0 is that of __syncthreads. Name it only if no thread can reach one while a tile is in a call.
template <int TileSize, int FirstBarrier, int Barriers = 16 - FirstBarrier>
struct tile_scratch {
  static_assert(FirstBarrier >= 0 && Barriers >= 0 && FirstBarrier + Barriers <= 16,
                "gridfold: named barriers run from 0 to 15");
  static constexpr bool takes_block_barrier = FirstBarrier == 0;

  detail::shared_slots slots;

  template <int Size>
  struct barriers {
    static_assert(Size == TileSize, "gridfold: this tile_scratch is for tiles of another size");
    static constexpr int count = detail::least(Barriers, 1024 / Size);
    unsigned tile;

    __device__ __forceinline__ explicit barriers(unsigned index) : tile(index) {}

    __device__ __forceinline__ bool has_one() const { return count == 1024 / Size || static_cast<int>(tile) < count; }
    __device__ __forceinline__ void operator()() const {
      if constexpr (count <= 8) {
        by_constants(std::make_integer_sequence<int, count>{});
      } else {
        detail::named_barrier<Size>(FirstBarrier + tile);
      }
    }

    template <int... Tiles>
    __device__ __forceinline__ void by_constants(std::integer_sequence<int, Tiles...> /*tiles*/) const {
      (detail::named_barrier_if<Size, FirstBarrier + Tiles>(tile == Tiles), ...);
    }
  };
};

}  // namespace gridfold

// How a whole array is shared out: over a GPU's warps, or over CPU threads.
#pragma once

#include "gridfold/core/executor.hpp"
#include "gridfold/core/vote.hpp"

namespace gridfold::detail {

/// Scratch starts with this many bytes that are zero between calls. The rest holds a partial result for each block.
inline constexpr size_t zeroed_scratch_bytes = 4096;

/// Limbs gain under 2^53 from a block, so they hold the sum of this many.
inline constexpr int max_blocks = 1024;

/// Keeps a table's tallies within 32 bits, and a lane's integer sums within 64.
inline constexpr int64_t max_values_per_thread = int64_t{1} << 25;

/// The facts about a kernel on a device that a plan depends on.
struct kernel_shape {
  int threads;
  int values_per_batch;
  int processors;
  int resident_blocks;
  size_t partial_bytes;
};

/// A tile is a batch for each thread of a warp. The first starts `skew` values before the array.
struct gpu_plan {
  int blocks;
  unsigned warps;  ///< How many of each block take tiles.
  int skew;
  int64_t tiles_per_warp;
};

/// Up to this many tiles for each of its warps, one block beats several, which must meet through memory.
/// H100, float32 sum of 64 KiB: 3.0 us in two rounds of one block, and 3.1 in many blocks.
inline constexpr int single_block_rounds = 2;

/// H100, float32 sum of 1 MiB: 3.2 us with four busy warps in a block, and 3.6 with sixteen.
inline constexpr int least_busy_warps = 4;

/// It has no blocks if the partial results of as many as it needs would not fit in scratch.
GRIDFOLD_INLINE gpu_plan plan_on_gpu(int64_t size, int skew, const kernel_shape& kernel) {
  const int64_t warps = kernel.threads / warp_size;
  const int64_t tiles = divide_up<int64_t>(size + skew, int64_t{warp_size} * kernel.values_per_batch);
  if (tiles <= warps * single_block_rounds) return {1, static_cast<unsigned>(warps), skew, divide_up(tiles, warps)};

  const int64_t room = least<int64_t>(max_blocks, (scratch_bytes - zeroed_scratch_bytes) / kernel.partial_bytes);
  const int64_t needed = divide_up(size, kernel.threads * max_values_per_thread);
  if (needed > room) return {};

  // A short array is spread over the processors before any block is filled.
  const int64_t most = greatest(least<int64_t>(kernel.resident_blocks, room), needed);
  const int64_t busy =
      least(greatest<int64_t>(divide_up(tiles, least<int64_t>(kernel.processors, most)), least_busy_warps), warps);
  const int64_t blocks = least(most, divide_up(tiles, busy));
  return {static_cast<int>(blocks), static_cast<unsigned>(busy), skew, divide_up(tiles, blocks * busy)};
}

/// Consecutive parts that threads take in any order. They depend on the input alone, so a fold's bits do too.
struct cpu_plan {
  int parts;
  int64_t part_size;
};

inline cpu_plan plan_on_cpu(int64_t size, size_t value_bytes) {
  // A second thread pays above about 512 KiB.
  constexpr int64_t least_part_bytes = int64_t{512} << 10;
  constexpr int64_t most_parts = 256;
  constexpr int64_t whole_blocks = 4096;
  const int64_t wanted =
      least(greatest<int64_t>(size * static_cast<int64_t>(value_bytes) / least_part_bytes, 1), most_parts);
  const int64_t part_size = divide_up(divide_up(greatest<int64_t>(size, 1), wanted), whole_blocks) * whole_blocks;
  return {static_cast<int>(greatest<int64_t>(divide_up(size, part_size), 1)), part_size};
}

}  // namespace gridfold::detail

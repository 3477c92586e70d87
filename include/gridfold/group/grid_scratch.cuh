// The global memory through which the blocks of a cooperative grid merge a value.
#pragma once

#include "gridfold/core/bits.hpp"

namespace gridfold {

/// Lives in global memory and starts as zero. It serves any sequence of calls and launches, of any grids, with no
/// reset; but grids that may overlap need one each. Its members are the library's.
///
/// A block can be at most one round ahead of another, so everything that blocks share is there twice.
struct alignas(128) grid_scratch {
  static constexpr unsigned quick_blocks = 1024;
  static constexpr int most_counters = 16;
  static constexpr size_t table_bytes = size_t{32} << 10;

  /// What one block remembers between calls.
  struct alignas(32) memory {
    uint64_t counter[most_counters][2];  ///< Counters only ever grow, so a round's sum is a difference.
    uint32_t counter_rounds;
    uint32_t slot_rounds;
  };

  unsigned blocks;  ///< Of the grid that the counters, slots and memories are set up for.
  alignas(128) unsigned gate;
  alignas(128) uint64_t counters[2][most_counters];
  uint64_t slots[2][quick_blocks][2];
  memory memories[quick_blocks];
  char table[2][table_bytes];
};

}  // namespace gridfold

// How one warp from each block of a cooperative grid merges a value, so that all get the result.
//
// The two quick ways need no barrier, because what says that a block has arrived is in the same word as its data:
//   counters  for sums: each block adds its share and 1 to a word, and polls until the low bits have counted all blocks
//   slots     for any value of up to 8 bytes: each block stores it with the round's number, and polls every block's
// Anything else goes through the table.
#pragma once

#include "gridfold/group/grid_table.cuh"
#include "gridfold/statistics/fold.hpp"

namespace gridfold::detail {

template <class Rule>
concept has_counters = Rule::counters > 0;

template <class Rule>
class grid_exchange {
 public:
  /// In the warp that `speaks` it starts to load what the block remembers, so make it before the block's own merge.
  __device__ __forceinline__ grid_exchange(grid_scratch& scratch, leading_lanes lanes, bool speaks)
      : scratch_(scratch), lanes_(lanes) {
    if (!speaks || !is_quick()) return;
    set_up_for_ = scratch.blocks;
    if constexpr (has_counters<Rule>) {
      rounds_ = memory().counter_rounds;
      seen_ = *reinterpret_cast<const ulonglong2*>(memory().counter[lanes.lane % Rule::counters]);
    } else {
      rounds_ = memory().slot_rounds;
    }
  }

  /// Every lane brings the block's value. With a release before it and an acquire after, it is a barrier.
  template <class T>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) {
    if constexpr (has_counters<Rule> || sizeof(T) <= 8) {
      if (__builtin_expect(set_up_for_ == blocks_in_grid() || set_up(), 1)) {
        if constexpr (has_counters<Rule>) {
          T sum;
          if (__builtin_expect(Rule::from_counters(by_counters(value), sum), 1)) return sum;
        } else {
          return by_slots(value, rule);
        }
      }
    }
    return merge_by_table(scratch_, lanes_, value, rule);
  }

 private:
  static constexpr int arrival_bits = 11;
  static_assert(grid_scratch::quick_blocks < 1U << arrival_bits);

  __device__ __forceinline__ static bool is_quick() {
    return threads_in_block() >= warp_size && blocks_in_grid() <= grid_scratch::quick_blocks;
  }
  __device__ __forceinline__ grid_scratch::memory& memory() const { return scratch_.memories[block_in_grid()]; }

  /// Polls that come too early only queue in front of the writes that they wait for. H100, 132 blocks: waiting takes a
  /// round by one counter from 0.81 us to 0.67, by slots from 1.20 to 0.97, and by 16 counters from 1.52 to 1.35.
  __device__ __forceinline__ static void let_writes_land(unsigned sent) {
    unsigned quarter_cycles_each = 8;
    if constexpr (has_counters<Rule>) quarter_cycles_each = Rule::counters <= 4 ? 6 : 16;
    while (static_cast<unsigned>(clock()) - sent < blocks_in_grid() * quarter_cycles_each / 4) {
    }
  }

  template <class T>
  __device__ __forceinline__ int64_t by_counters(const T& value) const {
    const unsigned counter = lanes_.lane % Rule::counters;
    const unsigned side = rounds_ % 2;
    const size_t address = __cvta_generic_to_global(&scratch_.counters[side][counter]);
    const uint64_t word = (static_cast<uint64_t>(Rule::to_counter(value, counter)) << arrival_bits) + 1;
    if (lanes_.lane < Rule::counters)
      asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
    const auto sent = static_cast<unsigned>(clock());
    if (lanes_.lane == 0) memory().counter_rounds = rounds_ + 1;
    const uint64_t before = side == 0 ? seen_.x : seen_.y;
    const auto complete = static_cast<uint32_t>(before) + blocks_in_grid();
    let_writes_land(sent);

    uint64_t now = 0;
    do {
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(now) : "l"(address) : "memory");
    } while (warp_any(((static_cast<uint32_t>(now) ^ complete) & ((1U << arrival_bits) - 1)) != 0));
    if (lanes_.lane < Rule::counters) memory().counter[counter][side] = now;
    return static_cast<int64_t>(now - before) >> arrival_bits;
  }

  /// A slot's two words may arrive apart, so each has half of the value and its own copy of the round.
  template <class T>
  __device__ __forceinline__ T by_slots(const T& value, const Rule& rule) const {
    const uint32_t round = rounds_ + 1;
    const auto slot = [&](unsigned block) { return __cvta_generic_to_global(scratch_.slots[round % 2][block]); };
    if (lanes_.lane == 0) {
      uint32_t half[2] = {};
      memcpy(half, &value, sizeof(T));
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(slot(block_in_grid())),
                   "l"(uint64_t{round} << 32 | half[0]), "l"(uint64_t{round} << 32 | half[1])
                   : "memory");
      memory().slot_rounds = round;
    }
    const auto sent = static_cast<unsigned>(clock());

    // Lanes take blocks in turn, so that loads coalesce, unless they must take runs of them.
    constexpr unsigned at_once = 5;
    const unsigned blocks = blocks_in_grid();
    const unsigned rows = divide_up<unsigned>(blocks, warp_size);
    const unsigned step = ordered<Rule> ? 1 : warp_size;
    const unsigned begin = ordered<Rule> ? lanes_.lane * rows : lanes_.lane;
    const unsigned end = ordered<Rule> ? least(begin + rows, blocks) : blocks;
    T merged = rule.identity();
#pragma unroll 1
    for (unsigned row = 0; row < rows; row += at_once) {
      const unsigned first = begin + row * step;
      size_t address[at_once];
#pragma unroll
      for (unsigned i = 0; i < at_once; ++i) address[i] = slot(least(first + i * step, blocks - 1));
      if (row == 0) let_writes_land(sent);
      slot_contents got[at_once];
      uint32_t lateness = 0;
      do {
#pragma unroll
        for (unsigned i = 0; i < at_once; ++i) got[i] = load_slot<T>(address[i]);
        __syncwarp();  // Or the compiler waits for some of the loads before it starts the rest.
        lateness = 0;
        for (const slot_contents& one : got) lateness |= (one.round[0] ^ round) | (one.round[1] ^ round);
      } while (warp_any(lateness != 0));
#pragma unroll
      for (unsigned i = 0; i < at_once; ++i) {
        if (first + i * step < end) merged = rule.merge(merged, from_bytes<T>(got[i].half));
      }
    }
    return merge_lanes<to::all>(aligned_lanes<warp_size>{whole_warp}, merged, rule);
  }

  struct slot_contents {
    uint32_t half[2];
    uint32_t round[2];
  };

  template <class T>
  __device__ __forceinline__ static slot_contents load_slot(size_t address) {
    uint64_t words[2];
    if constexpr (sizeof(T) <= 4) {
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(words[0]) : "l"(address) : "memory");
      words[1] = words[0];
    } else {
      asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(words[0]), "=l"(words[1])
                   : "l"(address)
                   : "memory");
    }
    slot_contents parts;
    for (int i = 0; i < 2; ++i)
      asm("mov.b64 {%0, %1}, %2;" : "=r"(parts.half[i]), "=r"(parts.round[i]) : "l"(words[i]));
    return parts;
  }

  /// Clears what a grid of another size left, or is false if this one cannot take the quick ways. Every block comes
  /// here in the same call, and the first gate keeps `blocks` as it was until all have read it.
  __device__ __forceinline__ bool set_up() {
    if (!is_quick()) return false;
    pass_gate(scratch_, lanes_, round_at_gate(scratch_));
    if (lanes_.lane < grid_scratch::most_counters)
      memory().counter[lanes_.lane][0] = memory().counter[lanes_.lane][1] = 0;
    if (lanes_.lane == 0) {
      memory().counter_rounds = memory().slot_rounds = 0;
      for (auto& side : scratch_.slots) side[block_in_grid()][0] = side[block_in_grid()][1] = 0;
    }
    if (block_in_grid() == 0) {
      scratch_.counters[lanes_.lane / grid_scratch::most_counters][lanes_.lane % grid_scratch::most_counters] = 0;
      if (lanes_.lane == 0) scratch_.blocks = blocks_in_grid();
    }
    pass_gate(scratch_, lanes_, round_at_gate(scratch_));
    rounds_ = 0;
    seen_ = {};
    return true;
  }

  grid_scratch& scratch_;
  leading_lanes lanes_;
  unsigned set_up_for_ = 0;
  uint32_t rounds_ = 0;
  ulonglong2 seen_{};
};

}  // namespace gridfold::detail

// How the first warps of a cooperative grid's blocks merge a value each, and all get the result.
//
// The two quick ways need no barrier, because what says that a block has arrived is in the same word as its data:
//   counters  for sums: each block adds its share and 1 to a word, and polls until the low bits have counted all blocks
//   slots     for any value of up to 12 bytes: each block stores it with the round's number, and polls every block's
// Anything else goes through a table, with a barrier between writing and reading.
#pragma once

#include <cuda/atomic>

#include "gridfold/group/grid_scratch.cuh"
#include "gridfold/group/lanes.cuh"

namespace gridfold::detail {

template <class Rule>
concept has_counters = Rule::counters > 0;

class grid_exchange {
 public:
  /// Starts to load what the block remembers, so make it before the block's own merge.
  __device__ __forceinline__ grid_exchange(grid_scratch& scratch, leading_lanes lanes, bool is_first_warp, int counters)
      : scratch_(scratch), lanes_(lanes), counter_(lanes.lane % greatest(counters, 1)) {
    if (!is_first_warp || !is_quick()) return;
    set_up_for_ = scratch.blocks;
    counter_rounds_ = memory().counter_rounds;
    slot_rounds_ = memory().slot_rounds;
    seen_ = *reinterpret_cast<const ulonglong2*>(memory().counter[counter_]);
  }

  /// Every lane brings the block's value. If `ordered`, it is also a barrier for what the block wrote before.
  template <class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule, bool ordered) {
    if constexpr (has_counters<Rule> || sizeof(T) <= slot_bytes) {
      if (__builtin_expect(is_quick(), 1)) {
        if (ordered) release();
        if (__builtin_expect(set_up_for_ != blocks(), 0)) set_up();
        T result = value;
        const bool done = by_quick_way(result, rule);
        if (ordered) acquire();
        if (__builtin_expect(done, 1)) return result;
      }
    }
    return by_table(scratch_, lanes_, value, rule);
  }

 private:
  static constexpr size_t slot_bytes = 12;
  static constexpr int arrival_bits = 11;
  static_assert(grid_scratch::quick_blocks < 1U << arrival_bits);

  template <class Word>
  using atomic = ::cuda::atomic_ref<Word, ::cuda::thread_scope_device>;

  __device__ __forceinline__ static unsigned blocks() { return gridDim.x * gridDim.y * gridDim.z; }
  __device__ __forceinline__ static unsigned block() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  __device__ __forceinline__ bool is_quick() const {
    return lanes_.count == warp_size && blocks() <= grid_scratch::quick_blocks;
  }
  __device__ __forceinline__ grid_scratch::memory& memory() const { return scratch_.memories[block()]; }

  // On its own, the acquiring half of a fence costs next to nothing.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  __device__ __forceinline__ static void release() { asm volatile("fence.release.gpu;" ::: "memory"); }
  __device__ __forceinline__ static void acquire() { asm volatile("fence.acquire.gpu;" ::: "memory"); }
#else
  __device__ __forceinline__ static void release() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
  __device__ __forceinline__ static void acquire() { release(); }
#endif

  /// Polls that come too early only queue in front of the writes that they wait for.
  /// H100, 132 blocks: this takes a round by slots from 0.97 us to 0.87, and by counters from 0.78 to 0.73.
  __device__ __forceinline__ static void let_writes_land() {
#ifndef GF_DELAY
#define GF_DELAY 450
#endif
    const auto start = static_cast<unsigned>(clock());
    while (static_cast<unsigned>(clock()) - start < GF_DELAY) {
    }
  }

  template <class T, class Rule>
  __device__ __forceinline__ bool by_quick_way(T& value, const Rule& rule) const {
    if constexpr (has_counters<Rule>) {
      return Rule::from_counters(add_to_counter(Rule::to_counter(value, counter_), Rule::counters), value);
    } else {
      value = by_slots(value, rule);
      return true;
    }
  }

  __device__ __forceinline__ int64_t add_to_counter(int64_t share, unsigned counters) const {
    const unsigned side = counter_rounds_ % 2;
    const uint64_t before = side == 0 ? seen_.x : seen_.y;
    const size_t address = __cvta_generic_to_global(&scratch_.counters[side][counter_]);
    const uint64_t word = (static_cast<uint64_t>(share) << arrival_bits) + 1;
    if (lanes_.lane < counters)
      asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
    let_writes_land();
    uint64_t now = 0;
    do {
      asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(now) : "l"(address) : "memory");
    } while (warp_any(((now - before) & low_bits(arrival_bits)) != blocks()));
    if (lanes_.lane < counters) memory().counter[counter_][side] = now;
    if (lanes_.lane == 0) memory().counter_rounds = counter_rounds_ + 1;
    return static_cast<int64_t>(now - before) >> arrival_bits;
  }

  /// A slot's two words may arrive apart, so each has six bytes of the value and its own copy of the round.
  template <class T, class Rule>
  __device__ __forceinline__ T by_slots(const T& value, const Rule& rule) const {
    const auto round = static_cast<uint16_t>(slot_rounds_ + 1);
    const auto slot = [&](unsigned row, unsigned lane) {
      return __cvta_generic_to_global(scratch_.slots[round % 2][row * warp_size + lane]);
    };
    // A lane takes `rows` consecutive blocks, and the slots are laid out so that the warp's loads coalesce.
    const unsigned rows = divide_up<unsigned>(blocks(), warp_size);
    if (lanes_.lane == 0) {
      uint32_t mine[3] = {};
      memcpy(mine, &value, sizeof(T));
      const auto word = [&](int i) {
        return uint64_t{round} << 48 | uint64_t{static_cast<uint16_t>(mine[2] >> 16 * i)} << 32 | mine[i];
      };
      asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(slot(block() % rows, block() / rows)),
                   "l"(word(0)), "l"(word(1))
                   : "memory");
      memory().slot_rounds = round;
    }
    let_writes_land();

    constexpr unsigned at_once = 5;
    const unsigned my_rows = least(blocks() - least(blocks(), lanes_.lane * rows), rows);
    T merged = rule.identity();
#pragma unroll 1
    for (unsigned first = 0; first < rows; first += at_once) {
      uint64_t got[at_once][2];
      for (auto& words : got) words[0] = words[1] = uint64_t{static_cast<uint16_t>(round - 1)} << 48;
      const auto is_late = [&](unsigned i) {
        return first + i < my_rows && (got[i][0] >> 48 != round || (sizeof(T) > 4 && got[i][1] >> 48 != round));
      };
      for (bool waiting = true; warp_any(waiting);) {
#pragma unroll
        for (unsigned i = 0; i < at_once; ++i) {
          if (!is_late(i)) continue;
          asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                       : "=l"(got[i][0]), "=l"(got[i][1])
                       : "l"(slot(first + i, lanes_.lane))
                       : "memory");
        }
        waiting = false;
#pragma unroll
        for (unsigned i = 0; i < at_once; ++i) waiting |= is_late(i);
      }
#pragma unroll
      for (unsigned i = 0; i < at_once; ++i) {
        const uint32_t theirs[] = {static_cast<uint32_t>(got[i][0]), static_cast<uint32_t>(got[i][1]),
                                   __byte_perm(got[i][0] >> 32, got[i][1] >> 32, 0x5410)};
        if (first + i < my_rows) merged = rule.merge(merged, from_bytes<T>(theirs));
      }
    }
    return merge_lanes<to::all>(aligned_lanes<warp_size>{whole_warp}, merged, rule);
  }

  /// In as many turns as it takes for every block's value to have had a place.
  template <class T, class Rule>
  __device__ __forceinline__ static T by_table(grid_scratch& scratch, leading_lanes lanes, T value, Rule rule) {
    static_assert(sizeof(T) <= grid_scratch::table_bytes, "gridfold: a grid merges values of at most 32 KiB");
    constexpr unsigned places = grid_scratch::table_bytes / sizeof(T);
    T merged = rule.identity();
    for (unsigned first = 0; first < blocks(); first += places) {
      const unsigned round = round_at_gate(scratch);
      T* table = reinterpret_cast<T*>(scratch.table[round % 2]);
      if (lanes.lane == 0 && block() - first < places) table[block() - first] = value;
      pass_gate(scratch, lanes, round);

      const unsigned count = least(places, blocks() - first);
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

  /// The gate is a barrier for the first warps alone. Their arrivals add up to 2^16, so its top half counts rounds,
  /// and cannot move on before this block has arrived.
  __device__ __forceinline__ static unsigned round_at_gate(grid_scratch& scratch) {
    return atomic<unsigned>(scratch.gate).load(::cuda::memory_order_relaxed) >> 16;
  }

  __device__ __forceinline__ static void pass_gate(grid_scratch& scratch, leading_lanes lanes, unsigned round) {
    __syncwarp(lanes.mask());
    if (lanes.lane == 0) {
      release();
      atomic<unsigned>(scratch.gate)
          .fetch_add(block() == 0 ? (1U << 16) - (blocks() - 1) : 1, ::cuda::memory_order_relaxed);
      while (round_at_gate(scratch) == round) {
      }
      acquire();
    }
    __syncwarp(lanes.mask());
  }

  __device__ __forceinline__ void set_up() {
    clear(scratch_, lanes_);
    counter_rounds_ = slot_rounds_ = 0;
    seen_ = {};
  }

  /// Every block comes here in the same call. The first gate keeps `blocks` as it was until all have read it.
  __device__ __forceinline__ static void clear(grid_scratch& scratch, leading_lanes lanes) {
    pass_gate(scratch, lanes, round_at_gate(scratch));
    if (lanes.lane == 0) scratch.memories[block()] = {};
    for (unsigned i = block() * warp_size + lanes.lane; i < grid_scratch::quick_blocks; i += blocks() * warp_size) {
      for (auto& side : scratch.slots) side[i][0] = side[i][1] = 0;
      if (i < grid_scratch::most_counters) scratch.counters[0][i] = scratch.counters[1][i] = 0;
      if (i == 0) scratch.blocks = blocks();
    }
    pass_gate(scratch, lanes, round_at_gate(scratch));
  }

  grid_scratch& scratch_;
  leading_lanes lanes_;
  unsigned counter_;
  unsigned set_up_for_ = 0;
  unsigned counter_rounds_ = 0;
  unsigned slot_rounds_ = 0;
  ulonglong2 seen_{};
};

}  // namespace gridfold::detail

// Merging one value per thread over consecutive warps of a block, through shared memory.
#pragma once

#include "gridfold/group/lanes.cuh"

namespace gridfold::detail {

/// A few words for each warp of a block. Larger values pass through in turns.
template <int Words>
struct alignas(16) warp_slots {
  static constexpr int words = Words;
  uint32_t word[Words][warp_size];
};

/// For threads that meet at a hardware barrier.
template <class Barrier>
struct plain_meeting {
  using slots = warp_slots<8>;
  slots& shared;
  Barrier sync;

  __device__ __forceinline__ void put(int word, unsigned warp, uint32_t bits) const { shared.word[word][warp] = bits; }
  __device__ __forceinline__ uint32_t get(int word, unsigned warp) const { return shared.word[word][warp]; }
};

/// Each warp leaves its value in its own slot; the first merges those, and puts the result in every slot. That takes
/// two barriers, after which a warp's slot is its own again: so any group may use the same slots at once, with no
/// state to set up.
template <class Meeting>
class warp_team {
 public:
  __device__ __forceinline__ warp_team(Meeting meeting, unsigned first_warp, unsigned rank, unsigned size)
      : meeting_(meeting), first_warp_(first_warp), rank_(rank), size_(size) {}

  __device__ __forceinline__ unsigned rank() const { return rank_; }
  __device__ __forceinline__ unsigned size() const { return size_; }

  template <to Who, class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) const {
    return merge<Who>(value, rule, [](const T& merged) { return merged; });
  }

  /// The first warp calls `then(merged)` before the rest get what it returns, which must be the same in every lane.
  template <to Who, class T, class Rule, class Then>
  __device__ __forceinline__ T merge(T value, const Rule& rule, Then then) const {
    value = merge_own_warp<to::first>(own_lanes(), value, rule);
    if constexpr (words_of<T>::count <= Meeting::slots::words) {
      if (lane() == 0) put(own_slot(), words_of<T>(value), 0);
      meeting_.sync();
      if (is_first_warp()) value = merge_slots<T>(rule);
      if (Who == to::first) meeting_.sync();
    } else {
      value = merge_in_turns(value, rule);
      if (Who == to::first) meeting_.sync();
    }
    if (is_first_warp()) value = then(value);
    return Who == to::first ? value : shared_out(value);
  }

  __device__ __forceinline__ bool is_first_warp() const { return rank_ < warp_size; }
  __device__ __forceinline__ leading_lanes own_lanes() const {
    return {size_ % warp_size == 0 || rank_ < size_ / warp_size * warp_size ? warp_size : size_ % warp_size, lane()};
  }

 private:
  static constexpr int turn = Meeting::slots::words;

  __device__ __forceinline__ unsigned lane() const { return rank_ % warp_size; }
  __device__ __forceinline__ unsigned warps() const { return divide_up<unsigned>(size_, warp_size); }
  __device__ __forceinline__ unsigned own_slot() const { return rank_ / warp_size; }

  template <class T>
  __device__ __forceinline__ void put(unsigned slot, const words_of<T>& from, int first) const {
#pragma unroll
    for (int i = 0; i < turn; ++i) {
      if (first + i < from.count) meeting_.put(i, first_warp_ + slot, from.word[first + i]);
    }
  }

  template <class T>
  __device__ __forceinline__ void get(unsigned slot, words_of<T>& into, int first) const {
#pragma unroll
    for (int i = 0; i < turn; ++i) {
      if (first + i < into.count) into.word[first + i] = meeting_.get(i, first_warp_ + slot);
    }
  }

  template <class T>
  __device__ __forceinline__ T value_in(unsigned slot) const {
    words_of<T> words;
    get(slot, words, 0);
    return words.value();
  }

  /// By the first warp, all of which gets the result.
  template <class T, class Rule>
  __device__ __forceinline__ T merge_slots(const Rule& rule) const {
    if constexpr (merges_warps<Rule>) {
      if (size_ <= warp_size) return value_in<T>(0);
      return Rule::merge_warp(lane() < warps() ? value_in<T>(lane()) : rule.identity());
    } else {
      // Eight small values merge in one thread in the time of one shuffle.
      constexpr unsigned run = sizeof(T) <= 8 ? 8 : 1;
      const unsigned width = power_of_two_from(divide_up(warps(), run));
      const unsigned first = lane() % width * run;
      T value = first < warps() ? value_in<T>(first) : rule.identity();
#pragma unroll
      for (unsigned i = 1; i < run; ++i) {
        if (first + i < warps()) value = rule.merge(value, value_in<T>(first + i));
      }
      return merge_crosswise(whole_warp, width, value, rule);
    }
  }

  template <class T, class Rule>
  __device__ __forceinline__ T merge_in_turns(const T& value, const Rule& rule) const {
    const unsigned width = power_of_two_from(warps());
    const words_of<T> mine(value);
    words_of<T> theirs(rule.identity());
    constexpr int unrolled = sizeof(T) <= 64 ? 8 : 1;
#pragma unroll unrolled
    for (int first = 0; first < mine.count; first += turn) {
      if (first > 0) meeting_.sync();
      if (lane() == 0) put(own_slot(), mine, first);
      meeting_.sync();
      if (is_first_warp() && lane() % width < warps()) get(lane() % width, theirs, first);
    }
    return is_first_warp() ? merge_crosswise(whole_warp, width, theirs.value(), rule) : value;
  }

  /// From the first warp to all.
  template <class T>
  __device__ __forceinline__ T shared_out(const T& value) const {
    words_of<T> words(value);
    if (is_first_warp()) __syncwarp(own_lanes().mask());  // Its other lanes may still be reading the slots.
    constexpr int unrolled = sizeof(T) <= 64 ? 8 : 1;
#pragma unroll unrolled
    for (int first = 0; first < words.count; first += turn) {
      if (first > 0) meeting_.sync();
      if (rank_ < warps()) put(rank_, words, first);
      meeting_.sync();
      get(own_slot(), words, first);
    }
    __syncwarp(own_lanes().mask());  // Before lane 0 can write the slot again.
    return words.value();
  }

  Meeting meeting_;
  unsigned first_warp_;
  unsigned rank_;
  unsigned size_;
};

}  // namespace gridfold::detail

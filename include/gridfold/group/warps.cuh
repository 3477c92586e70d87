// Merging one value per thread over consecutive warps of a block, through shared memory.
#pragma once

#include "gridfold/group/lanes.cuh"
#include "gridfold/statistics/fold.hpp"

namespace gridfold::detail {

/// A slot for each warp of a block.
struct alignas(32) warp_slots {
  static constexpr int slot_bytes = 128;
  static constexpr int slot_words = slot_bytes / sizeof(uint32_t);
  uint32_t word[warp_size][slot_words];
};

/// Each warp leaves values in its own slot; the first merges those, and may put the result in every slot. That takes
/// two barriers, after which a warp's slot is its own again. So any group can use the same slots next, with no state to
/// set up.
template <class Barrier>
class warp_team {
 public:
  __device__ __forceinline__ warp_team(warp_slots& slots, Barrier sync, unsigned first_warp, unsigned rank,
                                       unsigned size)
      : slots_(slots.word + first_warp), sync_(sync), rank_(rank), size_(size) {}

  __device__ __forceinline__ unsigned rank() const { return rank_; }
  __device__ __forceinline__ unsigned size() const { return size_; }
  __device__ __forceinline__ unsigned warp() const { return rank_ / warp_size; }
  __device__ __forceinline__ leading_lanes own_lanes() const {
    return {least<unsigned>(size_ - warp() * warp_size, warp_size), lane()};
  }

  template <to Who, class T, class Rule>
  __device__ __forceinline__ T merge(const T& value, const Rule& rule) const {
    const T merged = gather<Who>(value, rule, [] {});
    if constexpr (Who == to::all) return shared_out(merged);
    sync_();
    return merged;
  }

  /// For a team of two whole warps, each of which reads the other's slot.
  template <class T, class Rule>
  __device__ __forceinline__ T merge_pair(const T& value, const Rule& rule) const {
    const words_of<T> mine(merge_lanes<to::first>(aligned_lanes<warp_size>{whole_warp}, value, rule));
    words_of<T> both[2];
    if (lane() == 0) copy<T>(slots_[warp()], mine.word, 0);
    sync_();
    for (int i = 0; i < 2; ++i) copy<T>(both[i].word, slots_[i], 0);
    sync_();
    return rule.merge(both[0].value(), both[1].value());
  }

  /// Gives the result to `Who` of the first warp's lanes. Every thread calls `arrived()`, after a barrier. Another
  /// barrier must follow before the slots are free.
  template <to Who, class T, class Rule, class Arrived>
  __device__ __forceinline__ T gather(const T& value, const Rule& rule, Arrived arrived) const {
    constexpr bool rakes = !ordered<Rule> && sizeof(T) <= 32;
    if constexpr (rakes) {
      if (__builtin_expect(size_ % warp_size == 0, 1)) return by_raking<Who>(value, rule, arrived);
    }
    const T merged = rakes ? in_order_apart(*this, value, rule) : in_order(value, rule);
    arrived();
    return merged;
  }

 private:
  static constexpr int turn = warp_slots::slot_words;

  /// A value that a power of two of bytes holds, and as many of those as one load takes.
  template <class T>
  struct alignas(sizeof(T) <= 4    ? 4
                 : sizeof(T) <= 8  ? 8
                 : sizeof(T) <= 16 ? 16
                                   : 32) cell {
    T value;
  };
  template <class T>
  struct alignas(greatest<size_t>(sizeof(cell<T>), 16)) cells {
    static constexpr int count = greatest<int>(16 / sizeof(cell<T>), 1);
    cell<T> at[count];
  };

  __device__ __forceinline__ unsigned lane() const { return rank_ % warp_size; }
  __device__ __forceinline__ unsigned warps() const { return divide_up<unsigned>(size_, warp_size); }

  /// A store is far cheaper than five shuffles, so a warp merges only until its values fit its slot.
  template <to Who, class T, class Rule, class Arrived>
  __device__ __forceinline__ T by_raking(T value, const Rule& rule, Arrived arrived) const {
    constexpr unsigned kept = warp_slots::slot_bytes / sizeof(cell<T>);
#pragma unroll
    for (unsigned distance = warp_size / 2; distance >= kept; distance /= 2) {
      value = rule.merge(value,
                         shuffled(value, [=](uint32_t word) { return __shfl_down_sync(whole_warp, word, distance); }));
    }
    if (kept == warp_size || lane() < kept) reinterpret_cast<cell<T>*>(slots_)[warp() * kept + lane()].value = value;
    sync_();
    arrived();
    if (rank_ >= warp_size) return value;

    // All of the loads for a block of 256 threads are in flight at once.
    constexpr int first_rows = 1024 / (warp_size * sizeof(cells<T>));
    value = rake<T, 0, first_rows>(rule);
    if (size_ > 256) value = rule.merge(value, rake<T, first_rows, 4 * first_rows>(rule));
    return merge_lanes<Who>(aligned_lanes<warp_size>{whole_warp}, value, rule);
  }

  /// Merges this lane's cells in some rows, of which each takes the warp one load.
  template <class T, int First, int Last, class Rule>
  __device__ __forceinline__ T rake(const Rule& rule) const {
    if constexpr (Last - First > 1) {
      return rule.merge(rake<T, First, (First + Last) / 2>(rule), rake<T, (First + Last) / 2, Last>(rule));
    } else {
      const unsigned index = First * warp_size + lane();
      if (index >= size_ / (sizeof(cells<T>) * warp_size / warp_slots::slot_bytes)) return rule.identity();
      const cells<T> loaded = reinterpret_cast<const cells<T>*>(slots_)[index];
      const auto at = [&](int i) { return loaded.at[i % loaded.count].value; };
      if constexpr (loaded.count == 1) return at(0);
      if constexpr (loaded.count == 2) return rule.merge(at(0), at(1));
      return rule.merge(rule.merge(at(0), at(1)), rule.merge(at(2), at(3)));
    }
  }

  /// One value from each warp, which may be short. A value larger than a slot passes through in turns.
  template <class T, class Rule>
  __device__ __forceinline__ T in_order(const T& value, const Rule& rule) const {
    const words_of<T> mine(merge_own_warp<to::first>(own_lanes(), value, rule));
    words_of<T> theirs(rule.identity());
    const unsigned width = power_of_two_from(warps());
#pragma unroll 1
    for (int first = 0; first < mine.count; first += turn) {
      if (first > 0) sync_();
      if (lane() == 0) copy<T>(slots_[warp()], mine.word + first, first);
      sync_();
      if (rank_ < warp_size && lane() % width < warps()) copy<T>(theirs.word + first, slots_[lane() % width], first);
    }
    return rank_ < warp_size ? merge_crosswise(whole_warp, width, theirs.value(), rule) : value;
  }

  /// Keeps the rare way out of the usual way's code.
  template <class T, class Rule>
  __device__ __noinline__ static T in_order_apart(warp_team team, T value, Rule rule) {
    return team.in_order(value, rule);
  }

  /// From the first warp to all.
  template <class T>
  __device__ __forceinline__ T shared_out(const T& value) const {
    const unsigned mask = size_ % warp_size == 0 ? whole_warp : own_lanes().mask();
    // A single word goes to a different bank in each slot.
    const auto place = [&](unsigned slot) { return slots_[slot] + (sizeof(T) <= sizeof(uint32_t) ? slot : 0); };
    words_of<T> words(value);
    __syncwarp(mask);  // The first warp's other lanes may still be reading the slots.
#pragma unroll 1
    for (int first = 0; first < words.count; first += turn) {
      if (first > 0) sync_();
      if (rank_ < warps()) copy<T>(place(rank_), words.word + first, first);
      sync_();
      copy<T>(words.word + first, place(warp()), first);
    }
    __syncwarp(mask);  // Before the warp writes its slot again.
    return words.value();
  }

  /// One turn's words of a T, of which `done` have gone before.
  template <class T>
  __device__ __forceinline__ static void copy(uint32_t* into, const uint32_t* from, int done) {
#pragma unroll
    for (int i = 0; i < turn; ++i) {
      if (done + i < words_of<T>::count) into[i] = from[i];
    }
  }

  uint32_t (*slots_)[turn];
  Barrier sync_;
  unsigned rank_;
  unsigned size_;
};

}  // namespace gridfold::detail

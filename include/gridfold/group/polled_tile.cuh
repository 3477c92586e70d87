// Merging over a tile that is wider than a warp and has no named barrier.
#pragma once

#include "gridfold/group/lanes.cuh"

namespace gridfold::detail {

/// For each warp, two words of a value, each with a flag above it.
struct inboxes {
  static constexpr int words = 2;
  unsigned long long of_warp[warp_size][words];
};

/// Pairs of warps swap values, further apart each time. The tile's own sync polls shared memory, which is slow, and
/// which racecheck does not take for a barrier. So a swap has only one, to say that inboxes are empty, and the rest is
/// atomics.
template <int Size, class Tile, class T, class Rule>
__device__ __forceinline__ T merge_by_polling(const Tile& tile, inboxes& shared, T value, const Rule& rule) {
  constexpr unsigned long long is_full = 1ULL << 32;
  const unsigned warp = rank_in_block() / warp_size;
  const bool is_first_lane = rank_in_block() % warp_size == 0;
  value = merge_lanes<to::first>(aligned_lanes<warp_size>{whole_warp}, value, rule);
#pragma unroll 1
  for (unsigned distance = 1; distance < Size / warp_size; distance *= 2) {
    words_of<T> words(value);
    constexpr int unrolled = sizeof(T) <= 32 ? 4 : 1;
#pragma unroll unrolled
    for (int first = 0; first < words.count; first += inboxes::words) {
      const int count = is_first_lane ? least(words.count - first, +inboxes::words) : 0;
      for (int i = 0; i < count; ++i) atomicExch(&shared.of_warp[warp][i], 0);
      tile.sync();
      for (int i = 0; i < count; ++i) atomicExch(&shared.of_warp[warp ^ distance][i], is_full | words.word[first + i]);
      for (int i = 0; i < count; ++i) {
        unsigned long long letter = 0;
        while (letter == 0) letter = atomicExch(&shared.of_warp[warp][i], 0);
        words.word[first + i] = static_cast<uint32_t>(letter);
      }
    }
    const bool is_later = (warp & distance) != 0;
    value = rule.merge(is_later ? words.value() : value, is_later ? value : words.value());
  }
  return shuffled(value, [](uint32_t word) { return __shfl_sync(whole_warp, word, 0); });
}

}  // namespace gridfold::detail

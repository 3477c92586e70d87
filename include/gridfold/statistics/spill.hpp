// An exact sum of the few terms that a thread's registers cannot hold.
#pragma once

#include <utility>

#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// Bins of 256 bits that are 160 bits apart, which is room for 2^43 terms of 53 bits, and a last bin for the tallies.
/// None is touched before its first use.
///
/// The bins belong in local memory, and the object around them in registers. One index that is not a constant, or one
/// call that is given its address, would put all of it in memory, where every store writes through to L2. H100, a float
/// sum in a user's kernel: 13% of the floor. So `add` tests each bin in turn, and `find_total` is for a copy.
template <class Total>
class spill {
 public:
  /// What to add to one bin.
  struct change {
    unsigned bin;
    uint64_t word[4];
  };

  GRIDFOLD_INLINE spill() { keep_in_memory(std::make_integer_sequence<int, 4 * (bins + 1)>{}); }

  GRIDFOLD_INLINE static change no_tallies() { return {bins, {}}; }

  GRIDFOLD_INLINE static void count(change& tallies, tally which) {
    GRIDFOLD_UNROLL
    for (int i = 0; i < 4; ++i) tallies.word[i] += i == which ? 1 : 0;
  }

  GRIDFOLD_INLINE static change of(scaled_integer term) {
    term = term.at_least(finite_sum::lowest);
    const auto position = static_cast<unsigned>(term.exponent - finite_sum::lowest);
    const auto skipped = static_cast<int>(position % bin_bits / 64);
    const int128 shifted = int128{term.value} << (position % bin_bits % 64);
    change result{position / bin_bits, {}};
    GRIDFOLD_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int128 rest = i == skipped ? shifted : i == skipped + 1 ? shifted >> 64 : shifted >> 127;
      result.word[i] = i < skipped ? 0 : static_cast<uint64_t>(rest);
    }
    return result;
  }

  GRIDFOLD_INLINE void add(const change& next) { add(next, std::make_integer_sequence<unsigned, bins + 1>{}); }

  /// Leaves the limbs to be settled.
  GRIDFOLD_INLINE void find_total(Total& result) const {
    for (int i = 0; i < 4; ++i) result.tallies[i] = is_in_use(bins) ? word_[bins][i] : 0;
    result.tallies[zero_is_positive] = (in_use_ & low_bits(bins)) != 0 ? 1 : 0;
    GRIDFOLD_NO_UNROLL
    for (int64_t& limb : result.finite.limb) limb = 0;
    GRIDFOLD_NO_UNROLL
    for (uint32_t left = in_use_ & low_bits(bins); left != 0; left &= left - 1) {
      const int bin = trailing_zeros(left);
      const int first = bin * bin_bits / limb_bits;
      const int limbs = least(8, finite_sum::limbs - first);
      GRIDFOLD_NO_UNROLL
      for (int i = 0; i < limbs; ++i) {
        const auto digit = static_cast<uint32_t>(word_[bin][i / 2] >> (i % 2 * limb_bits));
        result.finite.limb[first + i] += i == limbs - 1 ? int64_t{static_cast<int32_t>(digit)} : int64_t{digit};
      }
    }
  }

 private:
  using finite_sum = typename Total::finite_sum;
  static constexpr int bin_bits = 160;
  static constexpr int bins = (finite_sum::highest - finite_sum::lowest) / bin_bits + 1;
  static_assert(bins < 32 && zero_is_positive == 4);

  GRIDFOLD_INLINE bool is_in_use(unsigned bin) const { return (in_use_ >> bin & 1) != 0; }

  template <unsigned... Bins>
  GRIDFOLD_INLINE void add(const change& next, std::integer_sequence<unsigned, Bins...> /*every_bin*/) {
    uint64_t sum[4] = {};
    if (is_in_use(next.bin)) (copy_if(next.bin == Bins, sum, word_[Bins]), ...);
    uint128 carry = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < 4; ++i) {
      carry = (carry >> 64) + sum[i] + next.word[i];
      sum[i] = static_cast<uint64_t>(carry);
    }
    (copy_if(next.bin == Bins, word_[Bins], sum), ...);
    in_use_ |= 1U << next.bin;
  }

  template <class Into, class From>
  GRIDFOLD_INLINE static void copy_if(bool condition, Into& into, const From& from) {
    if (!condition) return;
    into[0] = from[0];
    into[1] = from[1];
    into[2] = from[2];
    into[3] = from[3];
  }

  /// A word that a store might reach through a pointer cannot become a register. These stores never run, which only the
  /// assembler can see.
  template <int... Words>
  GRIDFOLD_INLINE void keep_in_memory(std::integer_sequence<int, Words...> /*every_word*/) {
#ifdef __CUDA_ARCH__
    uint64_t* elsewhere = nullptr;
    int which = -1;
    asm("" : "+l"(elsewhere), "+r"(which));
    if (which >= 0) ((*(which == Words ? const_cast<uint64_t*>(&word_[Words / 4][Words % 4]) : elsewhere) = 0), ...);
#endif
  }

  uint32_t in_use_ = 0;
  volatile uint64_t word_[bins + 1][4];  // Or the compiler would join the tests into an index.
};

}  // namespace gridfold::detail

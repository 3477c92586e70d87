// An exact sum of the few terms that a thread's registers cannot hold.
#pragma once

#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// Bins of 256 bits that are 160 bits apart, which is room for 2^43 terms of 53 bits, and a last bin for the tallies.
/// None is touched before its first use.
///
/// An index that is not a constant puts the whole object around it in local memory, where every store writes through to
/// L2. H100, a float sum in a user's kernel: 13% of the floor. The compiler keeps the other members in registers only
/// if it sees no access to the bins. So each is inline PTX, and claims to change `in_use_`, which keeps them in order.
template <class Total>
class spill {
 public:
  /// What to add to one bin.
  struct change {
    unsigned bin;
    uint64_t word[4];
  };

  GRIDFOLD_INLINE spill() {}  // NOLINT(modernize-use-equals-default): `spill{}` would clear the bins
  GRIDFOLD_INLINE spill(const spill& other) { *this = other; }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it is harmless
  GRIDFOLD_INLINE spill& operator=(const spill& other) {
    in_use_ = other.in_use_;
    GRIDFOLD_NO_UNROLL
    for (uint32_t left = in_use_; left != 0; left &= left - 1) {
      for (int i = 0; i < 4; ++i) store(trailing_zeros(left), i, other.load(trailing_zeros(left), i));
    }
    return *this;
  }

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

  GRIDFOLD_INLINE void add(const change& next) {
    uint128 carry = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < 4; ++i) {
      carry = (carry >> 64) + load(next.bin, i) + next.word[i];
      store(next.bin, i, static_cast<uint64_t>(carry));
    }
    in_use_ |= 1U << next.bin;
  }

  /// Leaves the limbs to be settled.
  GRIDFOLD_INLINE void find_total(Total& result) const {
    for (int i = 0; i < 4; ++i) result.tallies[i] = load(bins, i);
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
        const auto digit = static_cast<uint32_t>(load(bin, i / 2) >> (i % 2 * limb_bits));
        result.finite.limb[first + i] += i == limbs - 1 ? int64_t{static_cast<int32_t>(digit)} : int64_t{digit};
      }
    }
  }

 private:
  using finite_sum = typename Total::finite_sum;
  static constexpr int bin_bits = 160;
  static constexpr int bins = (finite_sum::highest - finite_sum::lowest) / bin_bits + 1;
  static_assert(bins < 32 && zero_is_positive == 4);

  GRIDFOLD_INLINE uint64_t load(unsigned bin, int i) const {
    if ((in_use_ >> bin & 1) == 0) return 0;
#ifdef __CUDA_ARCH__
    uint64_t word;
    asm("ld.u64 %0, [%2];" : "=l"(word), "+r"(in_use_) : "l"(&word_[bin][i]));
    return word;
#else
    return word_[bin][i];
#endif
  }

  GRIDFOLD_INLINE void store(unsigned bin, int i, uint64_t word) {
#ifdef __CUDA_ARCH__
    asm("st.u64 [%1], %2;" : "+r"(in_use_) : "l"(&word_[bin][i]), "l"(word));
#else
    word_[bin][i] = word;
#endif
  }

  mutable uint32_t in_use_ = 0;
  uint64_t word_[bins + 1][4];
};

}  // namespace gridfold::detail

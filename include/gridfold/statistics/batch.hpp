// What a thread hands to a statistic at a time, and the word-at-a-time arithmetic that narrow elements need.
#pragma once

#include "gridfold/core/float_format.hpp"

namespace gridfold::detail {

/// What a call chooses at run time, so that it costs no kernels.
struct settings {
  dtype type;  ///< Of the values. Statistics are compiled by width, and read signedness here.
  bool skip_nan;
  int term_precision = 0;      ///< For exponentials: 16, 24 or 53 bits.
  const void* peak = nullptr;  ///< For exponentials: the greatest value, from an earlier pass.
};

/// The register that holds T's bytes.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// Tests on every element of a word at once. Each answers in the top bit of each element: a word of "flags".
template <class T>
struct packed {
  using word = word_of<T>;
  static constexpr int bits = 8 * sizeof(T);
  static constexpr int count = sizeof(word) / sizeof(T);
  static constexpr word element_mask = static_cast<word>(low_bits(bits));
  static constexpr word ones = ~word{0} / element_mask;
  static constexpr word signs = ones << (bits - 1);

  /// Elements that, without their top bit, exceed `bound`.
  GRIDFOLD_INLINE static word above(word w, uint64_t bound) {
    return ((w & ~signs) + (~signs - ones * static_cast<word>(bound))) & signs;
  }

  GRIDFOLD_INLINE static word nonzero(word w) { return float_element<T> ? above(w, 0) : above(w, 0) | (w & signs); }
  GRIDFOLD_INLINE static word nonfinite(word w) { return above(w, format_of<T>().infinity() - 1); }
  GRIDFOLD_INLINE static word nan(word w) { return above(w, format_of<T>().infinity()); }

  /// Each flag as 0 or 1. Up to 255 / count of these can be added, and `sum_of` the result taken.
  GRIDFOLD_INLINE static word as_ones(word flags) { return flags >> (bits - 1); }
  GRIDFOLD_INLINE static int sum_of(word small) { return static_cast<int>(small * ones >> (bits * (count - 1))); }

  /// Each element filled with its top bit.
  GRIDFOLD_INLINE static word spread(word w) {
    if constexpr (count == 1) return static_cast<word>(static_cast<std::make_signed_t<word>>(w) >> (bits - 1));
#ifdef __CUDA_ARCH__
    if constexpr (count > 1) asm("prmt.b32 %0, %0, 0, %1;" : "+r"(w) : "n"(count == 2 ? 0xbb99 : 0xba98));
    return w;
#else
    return as_ones(w & signs) * element_mask;
#endif
  }

  /// Between flags and a bit per element. One multiplication moves them all, as no two partial products meet.
  GRIDFOLD_INLINE static uint32_t to_mask(word flags) {
    return static_cast<uint32_t>(flags * stagger >> (8 * sizeof(word) - count));
  }
  GRIDFOLD_INLINE static word from_mask(uint64_t mask) {
    return (static_cast<word>(mask & low_bits(count)) * stagger & ones) << (bits - 1);
  }

 private:
  static constexpr word stagger = count == 4 ? 0x204081 : count == 2 ? 0x8001 : 1;
};

/// `Count` consecutive values, as the words that were loaded.
template <class T, int Count>
struct pack {
  static constexpr int words = divide_up(Count * sizeof(T), sizeof(word_of<T>));
  word_of<T> word[words];

  GRIDFOLD_INLINE T operator[](int i) const {
    if constexpr (element<T>) {
      constexpr int per_word = packed<T>::count;
      return detail::bit_cast<T>(static_cast<bits_of<T>>(word[i / per_word] >> (i % per_word * packed<T>::bits)));
    } else {
      return from_bytes<T>(reinterpret_cast<const char*>(word) + i * sizeof(T));
    }
  }

  /// The value's place must hold zeros.
  GRIDFOLD_INLINE void put(int i, const T& value) {
    if constexpr (element<T>) {
      constexpr int per_word = packed<T>::count;
      word[i / per_word] |= word_of<T>{to_bits(value)} << (i % per_word * packed<T>::bits);
    } else {
      memcpy(reinterpret_cast<char*>(word) + i * sizeof(T), &value, sizeof(T));
    }
  }
};

/// As many values as make a 16-byte load.
template <class T>
inline constexpr int pack_size = 16 % sizeof(T) == 0 ? 16 / sizeof(T) : 1;

/// A few packs, evenly spaced in the input, of which some values may be left out.
template <class T, int Packs>
struct batch {
  static constexpr int per_pack = pack_size<T>;
  static constexpr int size = Packs * per_pack;
  static constexpr int pack_words = pack<T, per_pack>::words;
  static constexpr int words = Packs * pack_words;
  using mask = std::conditional_t<(size > 32), uint64_t, uint32_t>;
  static constexpr mask everything = static_cast<mask>(low_bits(size));

  pack<T, per_pack> packs[Packs];
  mask keep;        ///< A bit per value.
  int64_t first;    ///< The index of value 0.
  int pack_stride;  ///< In values.

  GRIDFOLD_INLINE T operator[](int i) const { return packs[i / per_pack][i % per_pack]; }
  GRIDFOLD_INLINE word_of<T>& word(int i) { return packs[i / pack_words].word[i % pack_words]; }
  GRIDFOLD_INLINE word_of<T> word(int i) const { return packs[i / pack_words].word[i % pack_words]; }
  GRIDFOLD_INLINE bool keeps(int i) const { return (keep >> i & 1) != 0; }
  GRIDFOLD_INLINE int64_t index_of(unsigned i) const { return first + (i / per_pack * pack_stride + i % per_pack); }

  /// All the bits of word i's kept elements.
  GRIDFOLD_INLINE word_of<T> kept_bits(int i) const {
    return packed<T>::spread(packed<T>::from_mask(keep >> (i * packed<T>::count)));
  }

  /// Overwrites the values that are left out, so that a loop over all of them needs no test.
  GRIDFOLD_INLINE void fill_gaps(uint64_t neutral) {
    if (keep == everything) return;
    GRIDFOLD_UNROLL
    for (int i = 0; i < words; ++i) {
      word(i) = (word(i) & kept_bits(i)) | (packed<T>::ones * static_cast<word_of<T>>(neutral) & ~kept_bits(i));
    }
  }

  /// Whether `test`, from a word to flags, raises any.
  template <class Test>
  GRIDFOLD_INLINE bool any(Test test) const {
    word_of<T> flags = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < words; ++i) flags |= test(word(i));
    return flags != 0;
  }

  template <class Test>
  GRIDFOLD_INLINE int count(Test test) const {
    word_of<T> counts = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < words; ++i) counts += packed<T>::as_ones(test(word(i)));
    return packed<T>::sum_of(counts);
  }

  /// The kept values that `test` flags.
  template <class Test>
  GRIDFOLD_INLINE mask which(Test test) const {
    mask found = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < words; ++i) found |= mask{packed<T>::to_mask(test(word(i)))} << (i * packed<T>::count);
    return found & keep;
  }

  /// Leaves out the NaNs, and returns which they were.
  GRIDFOLD_INLINE mask drop_nans() {
    mask nans = 0;
    if constexpr (float_element<T>) {
      const auto test = [](word_of<T> w) { return packed<T>::nan(w); };
      if (any(test)) nans = which(test);
      keep &= ~nans;
    }
    return nans;
  }
};

/// Pairs: a batch, and beside each of its values a second. The first batch's `keep` serves both.
template <class T, int Packs>
struct paired_batch : batch<T, Packs> {
  batch<T, Packs> second;
};

}  // namespace gridfold::detail

// What a thread hands to a statistic at a time, and the word-at-a-time arithmetic that narrow elements need.
#pragma once

#include "gridfold/core/float_format.hpp"
#include "gridfold/statistics/settings.hpp"

namespace gridfold::detail {

/// The register that holds T's bytes.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// Tests on every element of a word at once. Each answers in the top bit of each element: a word of "flags".
template <class T>
struct packed {
  using word = word_of<T>;
  static constexpr int bits = 8 * sizeof(T);
  static constexpr int count = 8 * sizeof(word) / bits;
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

  /// Says where the values came from, and keeps them all.
  GRIDFOLD_INLINE void locate(int64_t first_index, int stride) {
    keep = everything;
    first = first_index;
    pack_stride = stride;
  }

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
      const word_of<T> filling = packed<T>::ones * static_cast<word_of<T>>(neutral);
      word(i) =
          packed<T>::count == 1 ? (keeps(i) ? word(i) : filling) : (word(i) & kept_bits(i)) | (filling & ~kept_bits(i));
    }
  }

  /// Calls `use(batch<T, 1>&)` on each pack. The packs take turns in the first place, so that the loop need not be
  /// unrolled: long work on all of them at once would need more registers than a kernel has.
  template <class Use>
  GRIDFOLD_INLINE void for_each_pack(Use use) {
    GRIDFOLD_NO_UNROLL
    for (int turn = 0; turn < Packs; ++turn) {
      batch<T, 1> one{{packs[0]}, static_cast<uint32_t>(keep >> (turn * per_pack)) & batch<T, 1>::everything, 0, 0};
      use(one);
      shift_in(one.packs[0]);
    }
  }

  GRIDFOLD_INLINE void shift_in(pack<T, per_pack> last) {
    GRIDFOLD_UNROLL
    for (int i = 0; i < Packs - 1; ++i) packs[i] = packs[i + 1];
    packs[Packs - 1] = last;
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

  template <class Use>
  GRIDFOLD_INLINE void for_each_pack(Use use) {
    batch<T, Packs>::for_each_pack([&](batch<T, 1>& first) {
      const paired_batch<T, 1> one{first, {{second.packs[0]}, 0, 0, 0}};
      use(one);
      second.shift_in(second.packs[0]);
    });
  }
};

}  // namespace gridfold::detail

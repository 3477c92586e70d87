// The statistic behind min, max, argmin and argmax. It finds both ends, which costs no more memory traffic than one.
#pragma once

#include "gridfold/core/vote.hpp"
#include "gridfold/statistics/batch.hpp"

namespace gridfold::detail {

/// Keys are unsigned integers that order as the values do, with -0 below +0 and NaNs beyond the infinities.
template <class T>
struct ordering {
  using word = word_of<T>;
  word flip;  // The top bits if T is signed.

  GRIDFOLD_INLINE explicit ordering(dtype type)
      : flip(float_element<T> || is_signed_integer(type) ? packed<T>::signs : 0) {}

  /// Of every element of a word.
  GRIDFOLD_INLINE word keys(word values) const {
    return values ^ (float_element<T> ? packed<T>::spread(values) | flip : flip);
  }

  /// Of one element, in its own width, as a CPU's vector units want it.
  GRIDFOLD_INLINE bits_of<T> key(bits_of<T> value) const {
    const auto sign =
        static_cast<bits_of<T>>(static_cast<std::make_signed_t<bits_of<T>>>(value) >> (packed<T>::bits - 1));
    return value ^ static_cast<bits_of<T>>(float_element<T> ? sign | packed<T>::signs : flip);
  }

  GRIDFOLD_INLINE bits_of<T> value(word key) const {
    return static_cast<bits_of<T>>(key ^ (float_element<T> ? packed<T>::spread(~key) | flip : flip));
  }

  GRIDFOLD_INLINE bool is_nan(word key) const { return detail::is_nan(detail::bit_cast<T>(value(key))); }
};

template <class T>
struct extremes_statistic {
  using key = word_of<T>;
  static constexpr int64_t nowhere = INT64_MAX;

  /// The ends are those of the values other than NaN.
  struct total {
    int64_t lowest_index;
    int64_t highest_index;
    int64_t nan_index;
    key lowest;
    key highest;

    GRIDFOLD_INLINE bool is_empty() const { return lowest > highest; }
    GRIDFOLD_INLINE bool has_nan(bool skip_nan) const { return !skip_nan && nan_index != nowhere; }
  };

  GRIDFOLD_INLINE static total identity() { return {nowhere, nowhere, nowhere, ~key{0}, 0}; }

  GRIDFOLD_INLINE static total of(T value, int64_t index, dtype type) {
    if (is_nan(value)) return {nowhere, nowhere, index, ~key{0}, 0};
    const key its = ordering<T>(type).key(to_bits(value));
    return {index, index, nowhere, its, its};
  }

  GRIDFOLD_INLINE static total merge(total a, const total& b) {
    if (b.lowest < a.lowest || (b.lowest == a.lowest && b.lowest_index < a.lowest_index)) {
      a.lowest = b.lowest;
      a.lowest_index = b.lowest_index;
    }
    if (b.highest > a.highest || (b.highest == a.highest && b.highest_index < a.highest_index)) {
      a.highest = b.highest;
      a.highest_index = b.highest_index;
    }
    a.nan_index = least(a.nan_index, b.nan_index);
    return a;
  }

  /// What `merge` would make of a whole warp's totals, in far fewer steps.
  GRIDFOLD_INLINE static total merge_warp(const total& mine) {
    const auto earliest = [](int64_t index) {
      return static_cast<int64_t>(~warp_greatest(~static_cast<uint64_t>(index)));
    };
    const key lowest = ~warp_greatest(~mine.lowest);
    const key highest = warp_greatest(mine.highest);
    return {earliest(mine.lowest == lowest ? mine.lowest_index : nowhere),
            earliest(mine.highest == highest ? mine.highest_index : nowhere), earliest(mine.nan_index), lowest,
            highest};
  }

  /// The whole warp must call this or `add`, with batches further on in the input each time.
  /// It takes a batch with no gaps, unless the warp has a NaN.
  template <int Packs>
  GRIDFOLD_INLINE static bool try_add(total& so_far, const batch<T, Packs>& values, const settings& settings) {
    const ordering<T> order(settings.type);
    if constexpr (std::same_as<T, double>) {
      if (!top_halves_reach(values, order, so_far)) return true;
    }
    const key_range range = range_of<false>(values, order);
    if (!beats(range, so_far)) return true;
    if (warp_any(order.is_nan(range.lowest) || order.is_nan(range.highest))) return false;
    set_records(so_far, values, range, order);
    return true;
  }

  template <int Packs>
  GRIDFOLD_INLINE static void add(total& so_far, batch<T, Packs> values, const settings& settings) {
    const ordering<T> order(settings.type);
    const auto nans = values.drop_nans();
    if (nans != 0) so_far.nan_index = least(so_far.nan_index, values.index_of(trailing_zeros(nans)));
    const key_range range = range_of<true>(values, order);
    if (beats(range, so_far)) set_records(so_far, values, range, order);
  }

  struct key_range {
    key lowest;
    key highest;
  };

  /// Of no values, the identity's keys.
  template <bool Masked, class Batch>
  GRIDFOLD_INLINE static key_range range_of(const Batch& values, ordering<T> order) {
    key lowest = ~key{0};
    key highest = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::words; ++i) {
      const key keys = order.keys(values.word(i));
      if constexpr (Masked && packed<T>::count == 1) {
        lowest = least(lowest, values.keeps(i) ? keys : lowest);
        highest = greatest(highest, values.keeps(i) ? keys : highest);
      } else {
        const key kept = Masked ? values.kept_bits(i) : ~key{0};
        lowest = better<false>(lowest, keys | ~kept);
        highest = better<true>(highest, keys & kept);
      }
    }
    if (Masked && values.keep == 0) return {~key{0}, 0};
    if constexpr (sizeof(T) < 4) {
      return {least(lowest, lowest << 16) >> (32 - packed<T>::bits),
              greatest(highest, highest << 16) >> (32 - packed<T>::bits)};
    } else {
      return {lowest, highest};
    }
  }

  /// Which is the first kept value that has these bits, of which there must be one.
  template <class Batch>
  GRIDFOLD_INLINE static int first_match(const Batch& values, bits_of<T> wanted) {
    if constexpr (packed<T>::count == 1) {
      uint32_t found = 0;
      GRIDFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) {
        if (values.word(i) == wanted) found |= 1U << i;
      }
      return trailing_zeros(found & values.keep);
    } else {
      return trailing_zeros(matches(values, wanted));
    }
  }

 private:
  GRIDFOLD_INLINE static bool beats(key_range range, const total& so_far) {
    return warp_any(range.lowest < so_far.lowest || range.highest > so_far.highest);
  }

  /// Rules out most batches of doubles at a quarter of the cost of their whole keys.
  template <int Packs>
  GRIDFOLD_INLINE static bool top_halves_reach(const batch<T, Packs>& values, ordering<T> order, const total& so_far) {
    uint32_t lowest = ~0U;
    uint32_t highest = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < values.words; ++i) {
      const auto top = static_cast<uint32_t>(order.keys(values.word(i)) >> 32);
      lowest = least(lowest, top);
      highest = greatest(highest, top);
    }
    return warp_any(lowest <= so_far.lowest >> 32 || highest >= so_far.highest >> 32);
  }

  /// Every thread holds the warp's best keys, with an index only if it saw them itself. So this runs only when the
  /// whole warp's record falls, which in random order is a logarithmic number of times.
  template <int Packs>
  GRIDFOLD_INLINE static void set_records(total& so_far, const batch<T, Packs>& values, key_range range,
                                          ordering<T> order) {
    const bool first = so_far.is_empty();
    const key lowest = ~warp_greatest(~range.lowest);
    const key highest = warp_greatest(range.highest);
    if (first || lowest < so_far.lowest) {
      so_far.lowest = lowest;
      so_far.lowest_index = find(values, order.value(lowest));
    }
    if (first || highest > so_far.highest) {
      so_far.highest = highest;
      so_far.highest_index = find(values, order.value(highest));
    }
  }

  /// Narrow keys compete in each half of a word. There is no instruction for bytes, so those take turns at the top of
  /// a half, where what lies below them cannot change the winner.
  template <bool Highest>
  GRIDFOLD_INLINE static key better(key best, key keys) {
    if constexpr (sizeof(T) == 1) {
      return better_halves<Highest>(better_halves<Highest>(best, keys), keys << 8);
    } else if constexpr (sizeof(T) == 2) {
      return better_halves<Highest>(best, keys);
    } else {
      return Highest ? greatest(best, keys) : least(best, keys);
    }
  }

  template <bool Highest>
  GRIDFOLD_INLINE static uint32_t better_halves(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return Highest ? __vmaxu2(a, b) : __vminu2(a, b);
#else
    const auto pick = Highest ? greatest<uint32_t> : least<uint32_t>;
    return pick(a & 0xffffU, b & 0xffffU) | pick(a & 0xffff0000U, b & 0xffff0000U);
#endif
  }

  template <int Packs>
  GRIDFOLD_INLINE static auto matches(const batch<T, Packs>& values, bits_of<T> wanted) {
    using test = packed<bits_of<T>>;
    return values.which([=](key w) {
      if constexpr (test::count == 1) return w == wanted ? test::signs : 0;
      return test::nonzero(w ^ (test::ones * wanted)) ^ test::signs;
    });
  }

  template <int Packs>
  GRIDFOLD_INLINE static int64_t find(const batch<T, Packs>& values, bits_of<T> wanted) {
    const auto found = matches(values, wanted);
    return found == 0 ? nowhere : values.index_of(trailing_zeros(found));
  }
};

}  // namespace gridfold::detail

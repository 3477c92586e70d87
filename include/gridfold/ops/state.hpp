// A group's totals as an accumulator keeps, sends and saves them: 64-bit words, which are all zero for no values.
// They do not depend on the width of the values beyond what the sums' ranges do. docs/saved-accumulators.md lists them.
#pragma once

#include "gridfold/ops/fold.hpp"
#include "gridfold/ops/logsumexp.hpp"
#include "gridfold/statistics/counts.hpp"
#include "gridfold/statistics/products.hpp"
#include "gridfold/statistics/running_product.hpp"

namespace gridfold::detail {

/// The first word of each statistic that is kept.
struct state_layout {
  static constexpr int absent = -1;

  dtype type;
  bool skip_nan;
  bool has_pairs;
  bool has_indices;
  int sum;
  int products;
  int counts;
  int additive;  ///< The three above merge by adding, and have this many words.
  int extremes;
  int product;
  int exponentials;
  int words;
  int sum_words;
  int products_words;

  /// The type in which extremes are kept.
  GRIDFOLD_INLINE dtype wide_type() const {
    return is_float(type) ? dtype::float64 : is_signed_integer(type) ? dtype::int64 : dtype::uint64;
  }
};

/// Σ e^(x - peak) over the values other than the peak is kept times 2^this, so that no part that counts is subnormal.
inline constexpr int exponentials_scale = 256;

/// Where one group's totals go. Each overload writes those of a statistic, if the layout has it.
struct state_sink {
  int64_t* words;
  state_layout layout;

  /// `threads` may share the work.
  template <class Statistic>
  GRIDFOLD_INLINE void put(const typename Statistic::total& total, unsigned thread = 0, unsigned threads = 1) const {
    if constexpr (summed<Statistic>) {
      put_sum(offset_of(Statistic{}), total, thread, threads);
    } else if constexpr (!folded<Statistic>) {
      if (thread == 0) put_other(Statistic{}, total);
    }
  }

  /// From the settled total of logsumexp's second pass.
  template <class Total>
  GRIDFOLD_INLINE void put_exponentials(const Total& total) const {
    unrounded others = logsumexp::without_one(total.finite.view());
    others.exponent += exponentials_scale;
    words[layout.exponentials] = static_cast<int64_t>(to_bits(nearest_double(others)));
    words[layout.exponentials + 1] = 0;
  }

 private:
  template <class T>
  GRIDFOLD_INLINE int offset_of(sum_statistic<T> /*statistic*/) const {
    return layout.sum;
  }
  template <class T>
  GRIDFOLD_INLINE int offset_of(products_statistic<T> /*statistic*/) const {
    return layout.products;
  }
  template <class T>
  GRIDFOLD_INLINE static int offset_of(exponentials_statistic<T> /*statistic*/) {
    return state_layout::absent;
  }

  template <class Total>
  GRIDFOLD_INLINE void put_sum(int first, const Total& total, unsigned thread, unsigned threads) const {
    if (first == layout.absent) return;
    GRIDFOLD_NO_UNROLL
    for (unsigned i = thread; i < Total::words; i += threads) {
      words[first + i] = i < tally_count ? total.tallies[i] : total.finite.limb[i - tally_count];
    }
  }

  template <class T>
  GRIDFOLD_INLINE void put_other(counts_statistic<T> /*statistic*/,
                                 const typename counts_statistic<T>::total& total) const {
    if (layout.counts == layout.absent) return;
    words[layout.counts] = total.values;
    words[layout.counts + 1] = total.nonzero;
  }

  template <class T>
  GRIDFOLD_INLINE void put_other(extremes_statistic<T> statistic,
                                 const typename extremes_statistic<T>::total& total) const {
    if (layout.extremes == layout.absent) return;
    const auto place = [=](int64_t index) { return index == statistic.nowhere ? 0 : index + 1; };
    const bool is_empty = total.is_empty();
    int64_t* const to = words + layout.extremes;
    to[0] = is_empty ? 0 : place(total.lowest_index);
    to[1] = is_empty ? 0 : place(total.highest_index);
    to[2] = place(total.nan_index);
    to[3] = is_empty ? 0 : wide_key<T>(total.lowest);
    to[4] = is_empty ? 0 : wide_key<T>(total.highest);
  }

  template <class T>
  GRIDFOLD_INLINE int64_t wide_key(word_of<T> key) const {
    const bits_of<T> bits = ordering<T>(layout.type).value(key);
    if constexpr (float_element<T>) {
      return ordering<double>(dtype::float64).key(to_bits(to_double(detail::bit_cast<T>(bits))));
    } else {
      const unpacked value = unpack_integer(bits, layout.type);
      return ordering<uint64_t>(layout.type).key(value.negative ? -value.mantissa : value.mantissa);
    }
  }

  template <class T>
  GRIDFOLD_INLINE void put_other(running_product_statistic<T> /*statistic*/, float_product total) const {
    if (layout.product == layout.absent) return;
    const uint64_t bits = is_nan(total.mantissa) ? format_of<double>().quiet_nan() : to_bits(total.mantissa);
    words[layout.product] = static_cast<int64_t>(bits ^ to_bits(1.0));
    words[layout.product + 1] = is_finite(total.mantissa) && bits << 1 != 0 ? total.exponent : 0;
  }

  /// It keeps nothing that a result cannot show, as that would depend on the order of the values.
  template <class T>
  GRIDFOLD_INLINE void put_other(running_product_statistic<T> /*statistic*/, integer_product total) const {
    if (layout.product == layout.absent) return;
    words[layout.product] = total.has_zero || total.too_large ? 0 : static_cast<int64_t>(total.magnitude - 1);
    words[layout.product + 1] = total.has_zero ? 3 : total.too_large ? 2 : total.negative ? 1 : 0;
  }
};

}  // namespace gridfold::detail

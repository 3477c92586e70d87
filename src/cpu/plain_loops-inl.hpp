// The statistics whose loops the compiler can vectorise as they stand, once for each instruction set.
#if defined(GRIDFOLD_PLAIN_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PLAIN_LOOPS_INL
#undef GRIDFOLD_PLAIN_LOOPS_INL
#else
#define GRIDFOLD_PLAIN_LOOPS_INL
#endif

#include <hwy/highway.h>

#include "cpu/float_redo-inl.hpp"
#include "gridfold/statistics/counts.hpp"
#include "gridfold/statistics/exponentials.hpp"
#include "gridfold/statistics/extremes.hpp"
#include "gridfold/statistics/integer_lane.hpp"
#include "gridfold/statistics/running_product.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// Values that fit the first cache, so that several loops over them read memory once.
template <class T>
struct block {
  static constexpr int max_size = 4096;

  const T* values;
  const T* second;  ///< For squares, the values again.
  int size;
  int64_t first;
  const uint16_t* offsets;

  int64_t index_of(int i) const { return first + (offsets != nullptr ? offsets[i] : i); }
};

/// I is the values' type with its sign.
template <class I, int Factors, class U, class Total>
void add_integers(const block<U>& in, Total& total) {
  integer_sum<sizeof(I) * Factors> sum;
  // A block of short terms sums within 32 bits, which fill a vector twice as well.
  constexpr bool is_short = sizeof(I) * Factors <= 2;
  int32_t subtotal = 0;
  for (int i = 0; i < in.size; ++i) {
    const auto x = static_cast<I>(in.values[i]);
    const auto y = static_cast<I>(in.second[i]);
    if constexpr (is_short) {
      subtotal += Factors == 1 ? x : x * y;
    } else if constexpr (Factors == 1) {
      sum.add(x);
    } else {
      sum.add(wide_product(x, y));
    }
  }
  if constexpr (is_short) sum.add(subtotal);
  for (int i = 0; i < sum.parts; ++i) total.finite.add(sum.piece(i));
  total.tallies[terms] += in.size;
  total.tallies[zero_is_positive] = 1;
}

/// NaN tests in T's own width, which is what lets narrow loops vectorise well.
template <class T>
HWY_INLINE bool holds_nan(bits_of<T> bits) {
  if constexpr (float_element<T>) {
    return static_cast<bits_of<T>>(bits << 1) > static_cast<bits_of<T>>(format_of<T>().infinity() << 1);
  } else {
    return false;
  }
}

/// The position of the first value that passes `test`, of which there must be one.
template <class T, class Test>
HWY_INLINE int find_first(const block<T>& in, Test test) {
  int found = in.size;
  for (int i = 0; i < in.size; ++i) found = least(found, test(to_bits(in.values[i])) ? i : in.size);
  return found;
}

template <class T>
class extremes_loop {
  using bits = bits_of<T>;
  using statistic = extremes_statistic<T>;

 public:
  static void add(const block<T>& in, dtype type, typename statistic::total& total) {
    const ordering<T> order(type);
    key_range range = range_of<false>(in, order);
    if (order.is_nan(range.lowest) || order.is_nan(range.highest)) {
      if (total.nan_index == statistic::nowhere) {
        total.nan_index = in.index_of(find_first(in, [](bits value) { return holds_nan<T>(value); }));
      }
      range = range_of<true>(in, order);
      if (range.lowest > range.highest) return;
    }

    const auto index_of = [&](bits key) {
      return in.index_of(find_first(in, [wanted = order.value(key)](bits value) { return value == wanted; }));
    };
    const bool first = total.is_empty();
    if (first || range.lowest < total.lowest) {
      total.lowest = range.lowest;
      total.lowest_index = index_of(range.lowest);
    }
    if (first || range.highest > total.highest) {
      total.highest = range.highest;
      total.highest_index = index_of(range.highest);
    }
  }

 private:
  struct key_range {
    bits lowest;
    bits highest;
  };

  template <bool SkipNan>
  static key_range range_of(const block<T>& in, ordering<T> order) {
    constexpr auto ones = static_cast<bits>(~bits{0});
    bits lowest = ones;
    bits highest = 0;
    for (int i = 0; i < in.size; ++i) {
      const bits value = to_bits(in.values[i]);
      const bits key = order.key(value);
      const bits skipped = SkipNan && holds_nan<T>(value) ? ones : 0;
      lowest = least<bits>(lowest, key | skipped);
      highest = greatest<bits>(highest, key & ~skipped);
    }
    return {lowest, highest};
  }
};

template <class T>
void add_counts(const block<T>& in, const settings& settings, typename counts_statistic<T>::total& total) {
  using counter = std::conditional_t<sizeof(T) == 1, uint16_t, bits_of<T>>;
  counter nonzero = 0;
  counter nans = 0;
  for (int i = 0; i < in.size; ++i) {
    const bits_of<T> value = to_bits(in.values[i]);
    nonzero += static_cast<bits_of<T>>(float_element<T> ? value << 1 : value) != 0 ? 1 : 0;
    nans += holds_nan<T>(value) ? 1 : 0;
  }
  const int skipped = settings.skip_nan ? static_cast<int>(nans) : 0;
  total = counts_statistic<T>::merge(total, {in.size - skipped, static_cast<int>(nonzero) - skipped});
}

template <class T>
void add_running_product(const block<T>& in, const settings& settings,
                         typename running_product_statistic<T>::total& total) {
  using values = batch<T, 4>;
  values next{};
  int at = 0;
  for (next.keep = values::everything; at + values::size <= in.size; at += values::size) {
    memcpy(next.packs, in.values + at, sizeof next.packs);
    running_product_statistic<T>::add(total, next, settings);
  }
  if (at == in.size) return;
  next.keep = static_cast<typename values::mask>(low_bits(in.size - at));
  memcpy(next.packs, in.values + at, (in.size - at) * sizeof(T));
  running_product_statistic<T>::add(total, next, settings);
}

template <int Precision, class T>
void add_exponentials(const block<T>& in, const settings& settings, typename exponentials_statistic<T>::total& total) {
  constexpr int lift = 600;  // Keeps every term a normal double.
  const T reference = reference_of<T>(settings);
  const ordering<T> order(settings.type);
  for (int at = 0; at < in.size; at += redo_size) {
    const int size = least(in.size - at, redo_size);
    double terms[redo_size];
    for (int i = 0; i < size; ++i) {
      const exponential<Precision> term = term_of<Precision>(in.values[at + i], reference, order);
      const double mantissa = Precision == 15 ? static_cast<double>(term.whole_mantissa()) : term.mantissa;
      terms[i] = mantissa * power_of_two<double>(term.exponent + lift);
    }
    add_doubles(terms, size, total.finite, -lift);
  }
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

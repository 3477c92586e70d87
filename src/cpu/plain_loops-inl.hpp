// The statistics whose loops the compiler can vectorise as they stand, once for each instruction set.
#if defined(GRIDFOLD_PLAIN_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PLAIN_LOOPS_INL
#undef GRIDFOLD_PLAIN_LOOPS_INL
#else
#define GRIDFOLD_PLAIN_LOOPS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <optional>

#include "cpu/float_redo-inl.hpp"
#include "cpu/nan_test-inl.hpp"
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

/// The position of the first value that passes `test`, of which there must be one.
template <class T, class Test>
HWY_INLINE int find_first(const block<T>& in, Test test) {
  // Each stretch is tested whole, which vectorises, and only the one that holds it value by value.
  constexpr int stretch = 256 / sizeof(T);
  int at = 0;
  for (; at + stretch < in.size; at += stretch) {
    bits_of<T> found = 0;
    for (int i = at; i < at + stretch; ++i) found |= test(to_bits(in.values[i])) ? 1 : 0;
    if (found != 0) break;
  }
  while (!test(to_bits(in.values[at]))) ++at;
  return at;
}

/// Notes which blocks hold the ends, and searches only those two for the indices. They must stay readable until then.
template <class T>
class extremes_tracker {
  using bits = bits_of<T>;
  using statistic = extremes_statistic<T>;

 public:
  extremes_tracker(dtype type, typename statistic::total* total) : order_(type), total_(total) {}

  void add(const block<T>& in) {
    key_range range = range_of<false>(in, order_);
    if (order_.is_nan(range.lowest) || order_.is_nan(range.highest)) {
      if (total_->nan_index == statistic::nowhere) {
        total_->nan_index = in.index_of(find_first(in, [](bits value) { return holds_nan<T>(value); }));
      }
      range = range_of<true>(in, order_);
    }
    if (range.lowest <= range.highest) note(in, range);
  }

  /// For a block with no NaN, whose ends are known.
  void add(const block<T>& in, bits lowest, bits highest) { note(in, {order_.key(lowest), order_.key(highest)}); }

  void find_indices() {
    const auto index_in = [&](const block<T>& in, typename statistic::key key) {
      return in.index_of(find_first(in, [wanted = order_.value(key)](bits value) { return value == wanted; }));
    };
    if (with_lowest_) total_->lowest_index = index_in(*with_lowest_, total_->lowest);
    if (with_highest_) total_->highest_index = index_in(*with_highest_, total_->highest);
    with_lowest_ = with_highest_ = std::nullopt;
  }

 private:
  struct key_range {
    bits lowest;
    bits highest;
  };

  void note(const block<T>& in, key_range range) {
    const bool first = total_->is_empty();
    if (first || range.lowest < total_->lowest) {
      total_->lowest = range.lowest;
      with_lowest_ = in;
    }
    if (first || range.highest > total_->highest) {
      total_->highest = range.highest;
      with_highest_ = in;
    }
  }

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

  ordering<T> order_;
  typename statistic::total* total_;
  std::optional<block<T>> with_lowest_;
  std::optional<block<T>> with_highest_;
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
  using statistic = running_product_statistic<T>;
  int at = 0;
  if constexpr (float_element<T>) {
    // Whole rounds go to a fixed number of independent products, so the bits are the same on every target.
    constexpr int lanes = 32;
    double mantissas[lanes];
    int exponents[lanes] = {};
    std::fill_n(mantissas, lanes, 1.0);
    const auto skipped = static_cast<bits_of<T>>(settings.skip_nan ? ~uint64_t{0} : 0);
    const auto one = static_cast<bits_of<T>>(format_of<T>().one());
    for (int round = 1; at + lanes <= in.size; at += lanes, ++round) {
#pragma omp simd
      for (int i = 0; i < lanes; ++i) {
        const bits_of<T> value = to_bits(in.values[at + i]);
        mantissas[i] *= statistic::factor(
            bit_cast<T>(static_cast<bits_of<T>>(holds_nan<T>(value) ? (value & ~skipped) | (one & skipped) : value)),
            exponents[i]);
      }
      if (round % statistic::run != 0 && at + 2 * lanes <= in.size) continue;
#pragma omp simd
      for (int i = 0; i < lanes; ++i) mantissas[i] = statistic::take_exponent(mantissas[i], exponents[i]);
    }
    float_product all{1, 0};
    for (int i = 0; i < lanes; ++i) all = {all.mantissa * mantissas[i], all.exponent + exponents[i]};
    total = statistic::merge(total, all);
  }

  using values = batch<T, 4>;
  values next{};
  for (next.keep = values::everything; at + values::size <= in.size; at += values::size) {
    memcpy(next.packs, in.values + at, sizeof next.packs);
    statistic::add(total, next, settings);
  }
  if (at == in.size) return;
  next.keep = static_cast<typename values::mask>(low_bits(in.size - at));
  memcpy(next.packs, in.values + at, (in.size - at) * sizeof(T));
  statistic::add(total, next, settings);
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

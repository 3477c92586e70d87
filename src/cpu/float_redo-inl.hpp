// The way to sum floats exactly that takes any values. Its loops are plain, and vectorise for each instruction set.
#if defined(GRIDFOLD_FLOAT_REDO_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_FLOAT_REDO_INL
#undef GRIDFOLD_FLOAT_REDO_INL
#else
#define GRIDFOLD_FLOAT_REDO_INL
#endif

#include <hwy/highway.h>

#include "gridfold/statistics/sum_total.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// 2^10 integers of 52 bits sum within 64, and 8 KiB of doubles stay in the first cache.
inline constexpr int redo_size = 1024;

HWY_INLINE int64_t magnitude_bits(double value) {
  return static_cast<int64_t>(format_of<double>().magnitude(to_bits(value)));
}

/// Adds up to `redo_size` finite terms, each times 2^scale, and spoils them.
///
/// Each round takes the top 51 bits that any term still has: adding an anchor rounds a term to that grid and shows it
/// as an integer, and the exact rest stays for the next round. What a few rounds leave is added one term at a time.
template <class LongSum>
HWY_NOINLINE void add_doubles(double* HWY_RESTRICT terms, int size, LongSum& total, int scale = 0) {
  constexpr int max_rounds = 6;
  int64_t largest = 0;
  for (int i = 0; i < size; ++i) largest = greatest(largest, magnitude_bits(terms[i]));

  for (int round = 0; round < max_rounds && largest != 0; ++round) {
    const int top = static_cast<int>(largest >> 52) - 1022;
    if (top > 1020) break;
    const int grid = greatest(top - 51, -1074);
    const double anchor = 1.5 * power_of_two<double>(grid + 52);
    uint64_t units = 0;
    largest = 0;
    for (int i = 0; i < size; ++i) {
      const double sum = terms[i] + anchor;
      units += to_bits(sum);
      terms[i] -= sum - anchor;
      largest = greatest(largest, magnitude_bits(terms[i]));
    }
    total.add({static_cast<int64_t>(units - size * to_bits(anchor)), grid + scale});
  }

  for (int i = 0; i < size && largest != 0; ++i) {
    const scaled_integer term = as_scaled_integer(terms[i]);
    total.add({term.value, term.exponent + scale});
  }
}

template <class F>
HWY_INLINE F finite_or_zero(F value) {
  const bits_of<F> bits = to_bits(value);
  constexpr auto infinity = static_cast<bits_of<F>>(format_of<F>().infinity());
  return bit_cast<F>(bits & -bits_of<F>{(bits & infinity) != infinity});
}

template <class F, class Total>
void tally_nonfinite(const F* values, int size, Total& total) {
  using bits = bits_of<F>;
  constexpr auto infinity = static_cast<bits>(format_of<F>().infinity());
  constexpr auto sign = static_cast<bits>(format_of<F>().sign_bit());
  bits nans = 0;
  bits positive = 0;
  bits negative = 0;
  for (int i = 0; i < size; ++i) {
    const bits value = to_bits(values[i]);
    nans += bits{(value & ~sign) > infinity};
    positive += bits{value == infinity};
    negative += bits{value == (infinity | sign)};
  }
  total.tallies[nan_terms] += nans;
  total.tallies[positive_infinities] += positive;
  total.tallies[negative_infinities] += negative;
}

/// Of products. NaNs may be many, and are counted in vectors. Infinities seldom are.
template <class F, class Total>
void tally_nonfinite(const F* x, const F* y, int size, Total& total) {
  using bits = bits_of<F>;
  constexpr auto infinity = static_cast<bits>(format_of<F>().infinity());
  constexpr auto sign = static_cast<bits>(format_of<F>().sign_bit());
  const auto larger = [=](int i) { return greatest<bits>(to_bits(x[i]) & ~sign, to_bits(y[i]) & ~sign); };
  bits nans = 0;
  bits infinities = 0;
  for (int i = 0; i < size; ++i) {
    nans += bits{larger(i) > infinity};
    infinities += bits{larger(i) == infinity};
  }
  total.tallies[nan_terms] += nans;
  for (int i = 0; i < size && infinities != 0; ++i) {
    if (larger(i) == infinity) tally_nonfinite_product(x[i], y[i], [&](tally which) { ++total.tallies[which]; });
  }
}

/// Adds up to `redo_size` values, and tallies those that are not finite.
template <class F, class Total>
void redo_sum(const F* values, int size, Total& total) {
  tally_nonfinite(values, size, total);
  double terms[redo_size];
  for (int i = 0; i < size; ++i) terms[i] = finite_or_zero(values[i]);
  add_doubles(terms, size, total.finite);
}

/// Whether the product of any two such doubles is the sum of two doubles.
HWY_INLINE bool is_moderate(double value) {
  const int64_t magnitude = magnitude_bits(value);
  return (magnitude == 0) | ((magnitude >= magnitude_bits(0x1p-480)) & (magnitude < magnitude_bits(0x1p500)));
}

/// The same for products.
template <class F, class Total>
void redo_products(const F* x, const F* y, int size, Total& total) {
  tally_nonfinite(x, y, size, total);
  const auto factor = [](F value) -> double { return finite_or_zero(value); };
  double terms[redo_size];
  for (int i = 0; i < size; ++i) terms[i] = factor(x[i]) * factor(y[i]);
  if constexpr (sizeof(F) == 8) {
    int moderate = HWY_NATIVE_FMA;
    for (int i = 0; i < size; ++i) {
      moderate &= static_cast<int>(is_moderate(factor(x[i]))) & static_cast<int>(is_moderate(factor(y[i])));
    }
    if (moderate == 0) {
      for (int i = 0; i < size; ++i) {
        split_product(factor(x[i]), factor(y[i]), [&](scaled_integer piece) { total.finite.add(piece); });
      }
      return;
    }
    double errors[redo_size];
    for (int i = 0; i < size; ++i) errors[i] = __builtin_fma(factor(x[i]), factor(y[i]), -terms[i]);
    add_doubles(errors, size, total.finite);
  }
  add_doubles(terms, size, total.finite);
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

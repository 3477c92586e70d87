// The fast way to sum a block of floats exactly, for blocks whose magnitudes lie within some 20 binades.
// Highway compiles this file once for each instruction set.
#if defined(GRIDFOLD_FLOAT_SCAN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_FLOAT_SCAN_INL
#undef GRIDFOLD_FLOAT_SCAN_INL
#else
#define GRIDFOLD_FLOAT_SCAN_INL
#endif

#include <hwy/highway.h>

#include <limits>

#include "gridfold/core/ieee.hpp"
#include "gridfold/exact/long_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using doubles = hn::ScalableTag<double>;
using double_vector = hn::Vec<doubles>;
using integers = hn::RebindToSigned<doubles>;

/// Each lane of an accumulator takes at most 2^7 terms in a block.
inline constexpr int log2_terms = 7;

/// An exact sum of terms up to 2^top that are multiples of 2^finest(top), in `Chains` independent vectors.
///
/// With one level it is a plain sum, which has room for 53 - 7 bits. With two, a head starts at an anchor so large that
/// it never leaves its binade. Each addition then rounds the term to one fixed grid, and a subtraction recovers the
/// rest (Dekker's FastTwoSum), which the plain sum takes.
template <int Levels, int Chains>
class window_sum {
 public:
  HWY_INLINE explicit window_sum(int top) : top_(least(greatest(top, lowest_top), highest_top)) {
    for (int chain = 0; chain < Chains; ++chain) {
      head_[chain] = anchor();
      tail_[chain] = hn::Zero(doubles{});
    }
  }

  /// Whether a sum made for `top` takes terms whose lowest bit is 2^bottom.
  static bool holds(int top, int bottom) { return top >= lowest_top && top <= highest_top && bottom >= finest(top); }

  HWY_INLINE void add(int chain, double_vector term) {
    if constexpr (Levels == 2) {
      const double_vector sum = hn::Add(head_[chain], term);
      term = hn::Sub(term, hn::Sub(sum, head_[chain]));
      head_[chain] = sum;
    }
    tail_[chain] = hn::Add(tail_[chain], term);
  }

  /// The product must be a double, so it does not matter whether MulAdd is fused.
  HWY_INLINE void add_product(int chain, double_vector x, double_vector y) {
    const double_vector sum = hn::MulAdd(x, y, head_[chain]);
    tail_[chain] = hn::Add(tail_[chain], hn::MulAdd(x, y, hn::Sub(head_[chain], sum)));
    head_[chain] = sum;
  }

  template <class LongSum>
  HWY_INLINE void commit(LongSum& total) const {
    const double_vector to_units = hn::Set(doubles{}, power_of_two<double>(-finest(top_)));
    auto heads = hn::Zero(integers{});
    auto tails = hn::Zero(integers{});
    for (int chain = 0; chain < Chains; ++chain) {
      heads = hn::Add(heads, hn::Sub(hn::BitCast(integers{}, head_[chain]), hn::BitCast(integers{}, anchor())));
      tails = hn::Add(tails, hn::ConvertTo(integers{}, hn::Mul(tail_[chain], to_units)));
    }
    if constexpr (Levels == 2) total.add({hn::GetLane(hn::SumOfLanes(integers{}, heads)), grid(top_)});
    total.add({hn::GetLane(hn::SumOfLanes(integers{}, tails)), finest(top_)});
  }

 private:
  // Within these, every anchor and unit is a normal double.
  static constexpr int lowest_top = -920;
  static constexpr int highest_top = 1000;

  static constexpr int grid(int top) { return top + log2_terms - 51; }
  static constexpr int finest(int top) { return (Levels == 2 ? grid(top) - 1 : top) + log2_terms - 53; }
  HWY_INLINE double_vector anchor() const { return hn::Set(doubles{}, 1.5 * power_of_two<double>(grid(top_) + 52)); }

  int top_;
  double_vector head_[Chains];
  double_vector tail_[Chains];
};

/// Every value is under 2^top in magnitude and a multiple of 2^bottom.
struct magnitudes {
  int top;
  int bottom;
  bool finite;
  bool all_zero;
};

/// Watches the exponents of values of T, widened to F. They lie in the top 32 bits, which every target can compare.
template <class T, class F = ieee::wide_float<T>>
class magnitude_watch {
  using floats = hn::ScalableTag<F>;
  using wholes = hn::RebindToUnsigned<floats>;
  using words = hn::Repartition<std::conditional_t<HWY_TARGET == HWY_SCALAR, bits_of<F>, uint32_t>, floats>;

 public:
  HWY_INLINE magnitude_watch() : greatest_(hn::Zero(words{})), least_(hn::Not(greatest_)) {}

  HWY_INLINE void add(hn::Vec<floats> values) {
    const auto unsigned_bits = hn::Add(hn::BitCast(wholes{}, values), hn::BitCast(wholes{}, values));
    greatest_ = hn::Max(greatest_, hn::BitCast(words{}, unsigned_bits));
    // Taking 1 sends zeros to the far end.
    least_ = hn::Min(least_, hn::BitCast(words{}, hn::Sub(unsigned_bits, hn::Set(wholes{}, 1))));
  }

  HWY_INLINE magnitudes result() const {
    constexpr float_format format = format_of<F>();
    const auto highest = hn::GetLane(hn::MaxOfLanes(wholes{}, hn::BitCast(wholes{}, greatest_)));
    const auto lowest = hn::GetLane(hn::MinOfLanes(wholes{}, hn::BitCast(wholes{}, least_)));
    const int highest_field = static_cast<int>(highest >> format.precision);
    const int lowest_field = static_cast<int>(lowest >> format.precision);
    return {highest_field + 1 - format.bias(), greatest(lowest_field, 1) + 1 - format.bias() - format_of<T>().precision,
            highest_field <= 2 * format.bias(), highest == 0};
  }

 private:
  hn::Vec<words> greatest_;
  hn::Vec<words> least_;
};

/// Which sums a scan makes.
struct scan_kind {
  bool sum;
  bool products;
  bool paired = false;
  bool extremes = false;  ///< Also the least and greatest value.
};

/// The bounds that a scan's windows are set for. They are a guess, which the scan then checks.
struct scan_guess {
  int x_top = 0;
  int y_top = 0;
};

template <class F>
struct scan_report {
  magnitudes x;
  magnitudes y;
  bool committed;
  F lowest;  ///< These two mean nothing unless the values are finite.
  F highest;
};

template <class T, scan_kind Kind>
struct float_scan {
  using F = ieee::wide_float<T>;
  using floats = hn::ScalableTag<F>;
  static constexpr bool is_double = sizeof(F) == 8;

  /// As many as hide an addition's latency, without running out of AVX2's sixteen registers.
  static constexpr int chains = Kind.products ? 2 : 4;
  static constexpr int lanes = hn::MaxLanes(doubles{});
  static constexpr int step = chains * lanes;
  static constexpr int max_size = step << log2_terms;

  using value_sum = window_sum<is_double ? 2 : 1, chains>;
  using product_sum = window_sum<2, chains>;

  /// Whether windows set by `guess` hold these values without rounding.
  static bool fits(scan_guess guess, magnitudes x, magnitudes y) {
    if (!x.finite || !y.finite) return false;
    if (x.all_zero || y.all_zero) return true;
    if (x.top > guess.x_top || y.top > guess.y_top) return false;
    if (Kind.sum && !value_sum::holds(guess.x_top, x.bottom)) return false;
    if (!Kind.products) return true;
    const int top = guess.x_top + guess.y_top;
    const int bottom = x.bottom + y.bottom;
    if (!is_double) return product_sum::holds(top, bottom);
    // The rounded product of two normal doubles ends 52 or more bits above the exact one. Its error needs a true FMA.
    return HWY_NATIVE_FMA != 0 && least(x.bottom, y.bottom) > -1074 && product_sum::holds(top, bottom + 52) &&
           product_sum::holds(top - 54, bottom);
  }

  /// Adds up to `max_size` values, a multiple of `step`, to the sums; unless they do not fit, when it adds nothing.
  template <class Sum, class Products>
  HWY_NOINLINE static scan_report<F> run(const F* x, const F* y, int size, scan_guess guess, Sum* sum,
                                         Products* products) {
    value_sum values(guess.x_top);
    product_sum rounded(guess.x_top + guess.y_top);
    product_sum errors(guess.x_top + guess.y_top - 54);
    magnitude_watch<T> x_watch;
    magnitude_watch<T> y_watch;
    auto lowest = hn::Set(floats{}, std::numeric_limits<F>::max());
    auto highest = hn::Neg(lowest);

    for (int at = 0; at < size; at += step) {
#pragma GCC unroll 4
      for (int i = 0; i < step; i += hn::MaxLanes(floats{})) {
        if (i * sizeof(F) % 64 == 0) read_ahead(x + at + i);
        const auto loaded = hn::LoadU(floats{}, x + at + i);
        x_watch.add(loaded);
        if constexpr (Kind.paired) {
          if (i * sizeof(F) % 64 == 0) read_ahead(y + at + i);
          y_watch.add(hn::LoadU(floats{}, y + at + i));
        }
        if constexpr (Kind.extremes) {
          lowest = hn::Min(lowest, loaded);
          highest = hn::Max(highest, loaded);
        }
      }
#pragma GCC unroll 4
      for (int chain = 0; chain < chains; ++chain) {
        const double_vector a = load_doubles(x + at + chain * lanes);
        const double_vector b = Kind.paired ? load_doubles(y + at + chain * lanes) : a;
        if constexpr (Kind.sum) values.add(chain, a);
        if constexpr (Kind.products && is_double) {
          const double_vector product = hn::Mul(a, b);
          rounded.add(chain, product);
          errors.add(chain, hn::MulSub(a, b, product));
        } else if constexpr (Kind.products) {
          rounded.add_product(chain, a, b);
        }
      }
    }

    scan_report<F> report{x_watch.result(), {}, false, 0, 0};
    report.y = Kind.paired ? y_watch.result() : report.x;
    report.committed = fits(guess, report.x, report.y);
    if constexpr (Kind.extremes) {
      report.lowest = hn::GetLane(hn::MinOfLanes(floats{}, lowest));
      report.highest = hn::GetLane(hn::MaxOfLanes(floats{}, highest));
    }
    if (report.committed && !report.x.all_zero && !report.y.all_zero) {
      if constexpr (Kind.sum) values.commit(sum->finite);
      if constexpr (Kind.products) rounded.commit(products->finite);
      if constexpr (Kind.products && is_double) errors.commit(products->finite);
    }
    return report;
  }

 private:
  /// The loop is too long for the processor to reach ahead by itself. A prefetch past the end is harmless.
  HWY_INLINE static void read_ahead(const F* at) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + 4096));
  }

  HWY_INLINE static double_vector load_doubles(const F* at) {
    if constexpr (is_double) {
      return hn::LoadU(doubles{}, at);
    } else {
      return hn::PromoteTo(doubles{}, hn::LoadU(hn::Rebind<float, doubles>{}, at));
    }
  }
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

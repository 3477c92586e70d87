// The fast way to sum a block of floats: exact if its magnitudes lie within some 20 binades, and otherwise nearly so.
// Highway compiles this file once for each instruction set.
#if defined(GRIDFOLD_FLOAT_SCAN_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_FLOAT_SCAN_INL
#undef GRIDFOLD_FLOAT_SCAN_INL
#else
#define GRIDFOLD_FLOAT_SCAN_INL
#endif

#include <hwy/highway.h>

#include <limits>
#include <optional>

#include "gridfold/core/ieee.hpp"
#include "gridfold/exact/error_bound.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using doubles = hn::ScalableTag<double>;
using double_vector = hn::Vec<doubles>;
using integers = hn::RebindToSigned<doubles>;

/// A sum of terms up to 2^top, in `Chains` independent vectors whose lanes take 512 / Chains terms each.
/// It is exact if they are multiples of 2^finest(top).
///
/// With one level it is a plain sum, which has room for 46 bits or so. With two, a head starts at an anchor so large
/// that it never leaves its binade. Each addition then rounds the term to one fixed grid, and a subtraction recovers
/// the rest (Dekker's FastTwoSum), which the plain sum takes.
template <int Levels, int Chains>
class window_sum {
 public:
  HWY_INLINE explicit window_sum(int top) : top_(least(greatest(top, lowest_top), highest_top)) {
#pragma GCC unroll 4
    for (int chain = 0; chain < Chains; ++chain) {
      head_[chain] = anchor();
      tail_[chain] = hn::Zero(doubles{});
    }
  }

  static constexpr int log2_terms = Chains == 2 ? 8 : 7;

  static bool can_reach(int top) { return top >= lowest_top && top <= highest_top; }

  /// Whether a sum made for `top` takes terms whose lowest bit is 2^bottom without rounding.
  static bool holds(int top, int bottom) { return can_reach(top) && bottom >= finest(top); }

  /// If it does not, a term costs at most half of 2^finest in `add`, as much in a product, and one in `commit`.
  static int error_exponent(int top) { return finest(top) + 1; }

  HWY_INLINE void add(int chain, double_vector term) {
    if constexpr (Levels == 2) {
      const double_vector sum = hn::Add(head_[chain], term);
      term = hn::Sub(term, hn::Sub(sum, head_[chain]));
      head_[chain] = sum;
    }
    tail_[chain] = hn::Add(tail_[chain], term);
  }

  /// Needs a fused MulAdd, unless the product is a double.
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
#pragma GCC unroll 4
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
/// Without `Bottom` it assumes the worst of the lowest bits.
template <class T, bool Bottom, class F = ieee::wide_float<T>>
class magnitude_watch {
  using floats = hn::ScalableTag<F>;
  using wholes = hn::RebindToUnsigned<floats>;
  using words = hn::Repartition<std::conditional_t<HWY_TARGET == HWY_SCALAR, bits_of<F>, uint32_t>, floats>;

 public:
  HWY_INLINE magnitude_watch() : greatest_(hn::Zero(words{})), least_(Bottom ? hn::Not(greatest_) : greatest_) {}

  HWY_INLINE void add(hn::Vec<floats> values) {
    const auto unsigned_bits = hn::Add(hn::BitCast(wholes{}, values), hn::BitCast(wholes{}, values));
    greatest_ = hn::Max(greatest_, hn::BitCast(words{}, unsigned_bits));
    // Taking 1 sends zeros to the far end.
    if constexpr (Bottom) least_ = hn::Min(least_, hn::BitCast(words{}, hn::Sub(unsigned_bits, hn::Set(wholes{}, 1))));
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
  bool may_round = true;
  bool is_deep = false;  ///< Floats too are summed in two levels.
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
  std::optional<error_bound> loss;  ///< Nothing if the values were not added.
  F lowest;                         ///< These two mean nothing unless the values are finite.
  F highest;

  bool is_finite() const { return x.finite && y.finite; }
};

template <class T, scan_kind Kind>
struct float_scan {
  using F = ieee::wide_float<T>;
  using floats = hn::ScalableTag<F>;
  static constexpr bool is_double = sizeof(F) == 8;
  static constexpr bool is_deep = is_double || Kind.is_deep;

  /// As many as hide an addition's latency, without running out of registers: AVX-512 has twice as many.
  static constexpr int chains = Kind.products && HWY_MAX_BYTES < 64 ? 2 : 4;
  static constexpr int lanes = hn::MaxLanes(doubles{});
  static constexpr int step = chains * lanes;

  using value_sum = window_sum<is_deep ? 2 : 1, chains>;
  using product_sum = window_sum<2, chains>;
  static constexpr int max_size = step << product_sum::log2_terms;

  /// Keeping a product of doubles exact doubles the work, so a scan that may round does not try.
  static constexpr bool splits_products = Kind.products && is_double && !Kind.may_round;

  /// What windows set by `guess` lose of these values, or nothing if they must not take them.
  static std::optional<error_bound> loss(scan_guess guess, magnitudes x, magnitudes y) {
    if (!x.finite || !y.finite) return std::nullopt;
    if (x.all_zero || y.all_zero) return error_bound{};
    const int top = guess.x_top + guess.y_top;
    const int bottom = x.bottom + y.bottom;
    if (x.top > guess.x_top || y.top > guess.y_top || (Kind.sum && !value_sum::can_reach(guess.x_top)))
      return std::nullopt;
    if (Kind.products && (!product_sum::can_reach(top) || (is_double && HWY_NATIVE_FMA == 0))) return std::nullopt;

    // The rounded product of two normal doubles ends 52 or more bits above the exact one.
    const bool products_are_exact = splits_products
                                        ? least(x.bottom, y.bottom) > -1074 && product_sum::holds(top, bottom + 52) &&
                                              product_sum::holds(top - 54, bottom)
                                        : product_sum::holds(top, bottom);
    error_bound lost;
    if (Kind.sum && !value_sum::holds(guess.x_top, x.bottom))
      lost.sum_exponent = value_sum::error_exponent(guess.x_top);
    if (Kind.products && !products_are_exact) lost.products_exponent = product_sum::error_exponent(top);
    // One level would lose too much to decide a long sum.
    if (!is_deep && lost.sum_exponent != error_bound::none) return std::nullopt;
    // A guess that is far too high would lose more than need be.
    const bool is_close = guess.x_top - x.top <= 2 && guess.y_top - y.top <= 2;
    return lost.is_exact() || (Kind.may_round && is_close) ? std::optional(lost) : std::nullopt;
  }

  /// Adds up to `max_size` values, a multiple of `step`, to the sums; or adds nothing, if `loss` says so.
  template <class Sum, class Products>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): its branches are all taken at compile time
  HWY_NOINLINE static scan_report<F> run(const F* x, const F* y, int size, scan_guess guess, Sum* sum,
                                         Products* products) {
    // Two levels of doubles lose so little that it is not worth finding out whether they lost anything.
    value_sum values(guess.x_top);
    product_sum rounded(guess.x_top + guess.y_top);
    product_sum errors(guess.x_top + guess.y_top - 54);
    magnitude_watch<T, !(is_double && Kind.may_round)> x_watch;
    magnitude_watch<T, !(is_double && Kind.may_round)> y_watch;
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
        if constexpr (splits_products) {
          const double_vector product = hn::Mul(a, b);
          rounded.add(chain, product);
          errors.add(chain, hn::MulSub(a, b, product));
        } else if constexpr (Kind.products) {
          rounded.add_product(chain, a, b);
        }
      }
    }

    scan_report<F> report{x_watch.result(), {}, {}, 0, 0};
    report.y = Kind.paired ? y_watch.result() : report.x;
    report.loss = loss(guess, report.x, report.y);
    if constexpr (Kind.extremes) {
      report.lowest = hn::GetLane(hn::MinOfLanes(floats{}, lowest));
      report.highest = hn::GetLane(hn::MaxOfLanes(floats{}, highest));
    }
    if (report.loss && !report.x.all_zero && !report.y.all_zero) {
      if constexpr (Kind.sum) values.commit(sum->finite);
      if constexpr (Kind.products) rounded.commit(products->finite);
      if constexpr (splits_products) errors.commit(products->finite);
    }
    return report;
  }

 private:
  /// The loop is too long for the processor to reach ahead by itself. A prefetch past the end is harmless.
  /// EPYC (Zen 5), describe of 64 Mi floats: 8 KiB ahead is 8% faster than 4 KiB, and 17% faster than none.
  HWY_INLINE static void read_ahead(const F* at) { __builtin_prefetch(reinterpret_cast<const char*>(at) + 8192); }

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

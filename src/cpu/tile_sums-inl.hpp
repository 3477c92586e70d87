// A tile's sums, and sums of products. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_TILE_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_TILE_SUMS_INL
#undef GRIDFOLD_TILE_SUMS_INL
#else
#define GRIDFOLD_TILE_SUMS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "cpu/panel_sums-inl.hpp"
#include "cpu/panel_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

template <class T, int Width>
class tile_sums {
 public:
  HWY_INLINE explicit tile_sums(const tile<T, Width>& in) : in_(in) {}

  HWY_INLINE void add_to(panel_totals& totals, const settings& /*settings*/) const
    requires std::same_as<T, double>
  {
    const panel_totals::choice wanted = totals.wanted;
    if (wanted.sum && wanted.products && !totals.may_tie)
      return add_each({&totals.sum, &totals.products}, to_sum, to_products);
    if (wanted.sum && totals.may_tie) add_each({&totals.sum}, to_sum_carefully);
    if (wanted.sum && !totals.may_tie) add_each({&totals.sum}, to_sum);
    if (wanted.products) add_each({&totals.products}, to_products);
  }

  /// Narrow floats are first summed in plain doubles, and the range of their exponents tells whether that was exact.
  HWY_INLINE void add_to(panel_totals& totals, const settings& settings) const
    requires(float_element<T> && sizeof(T) < 8)
  {
    const panel_totals::choice wanted = totals.wanted;
    const int spare_bits = 53 - (32 - __builtin_clz(2 * in_.rows - 1) - 1);
    subtotals found;
    const bool wants_squares = wanted.products && in_.y == in_.x;
    const int bits = (wants_squares ? survey<true>(found) : survey<false>(found)) + format_of<T>().precision;
    if (wanted.sum && bits <= spare_bits) {
      add_subtotals(totals.sum, found.sums, 0);
    } else if (wanted.sum) {
      add_each({&totals.sum}, to_sum);
    }
    // Squares have one sign, so a subtotal of them that is not exact is at least near.
    if (wants_squares && (2 * bits <= spare_bits || !settings.has_wide_result)) {
      add_subtotals(totals.products, found.squares, 2 * bits <= spare_bits ? 0 : in_.rows * 0x1p-53);
    } else if (wanted.products) {
      add_each({&totals.products}, [](running_total& sum, double x, double y) { sum.add(x * y); });
    }
  }

  HWY_INLINE void add_to(panel_totals& totals, const settings& settings) const
    requires std::unsigned_integral<T>
  {
    is_signed_integer(settings.type) ? add_integers<std::make_signed_t<T>>(totals) : add_integers<T>(totals);
  }

 private:
  /// Columns whose totals fit the registers. Zen 3, var of columns of doubles: 8 are a fifth faster than 16.
  static constexpr int strip = least(Width, HWY_MAX_BYTES >= 64 ? 16 : 8);
  static constexpr auto to_sum = [](running_total& sum, double x, double /*y*/) { sum.add(x); };
  static constexpr auto to_sum_carefully = [](running_total& sum, double x, double /*y*/) { sum.add_carefully(x); };
  static constexpr auto to_products = [](running_total& sum, double x, double y) { sum.add_product(x, y); };

  struct subtotals {
    double sums[Width];
    double squares[Width];
  };

  /// Sums in plain doubles. Returns the binades from the least value that is not zero to the greatest.
  template <bool WithSquares>
  HWY_INLINE int survey(subtotals& HWY_RESTRICT found) const {
    using bits = bits_of<T>;
    bits highest[strip] = {};
    bits lowest[strip];
    std::fill_n(lowest, strip, ~bits{0});
    double sums[Width];
    double squares[Width];
    std::fill_n(sums, Width, -0.0);
    std::fill_n(squares, Width, 0);
    for (int row = 0; row < in_.rows; ++row) {
      in_.prefetch(row);
      const T* const line = in_.x + row * in_.stride;
#pragma GCC unroll 4
      for (int first = 0; first < Width; first += strip) {
#pragma GCC unroll 1
        for (int c = 0; c < strip; ++c) {
          const auto magnitude = static_cast<bits>(to_bits(line[first + c]) << 1);
          highest[c] = greatest(highest[c], magnitude);
          lowest[c] = least(lowest[c], static_cast<bits>(magnitude - 1));  // Taking 1 sends zeros to the far end.
        }
      }
      for (int c = 0; c < Width; ++c) {
        const double x = to_double(line[c]);
        sums[c] += x;
        if (WithSquares) squares[c] += x * x;
      }
    }
    std::copy_n(sums, Width, found.sums);
    if (WithSquares) std::copy_n(squares, Width, found.squares);
    bits top = 0;
    bits bottom = ~bits{0};
#pragma GCC unroll 1
    for (int c = 0; c < strip; ++c) {
      top = greatest(top, highest[c]);
      bottom = least(bottom, lowest[c]);
    }
    return (top >> format_of<T>().precision) - (bottom >> format_of<T>().precision);
  }

  HWY_INLINE void add_subtotals(panel_totals::sums& HWY_RESTRICT sums, const double* HWY_RESTRICT subtotal,
                                double relative_error) const {
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      running_total sum = running_total::in(sums, in_.column + c);
      sum.add(subtotal[c]);
      sum.doubt += relative_error != 0 ? subtotal[c] * relative_error : 0;
      sum.store(sums, in_.column + c);
    }
  }

  /// I is the values' type with its sign.
  template <class I>
  HWY_INLINE void add_integers(panel_totals& totals) const {
    if (totals.wanted.sum && !try_add_small<I, 1>(totals.sum)) add_each<I>({&totals.sum}, to_sum_carefully);
    if (totals.wanted.products && !try_add_small<I, 2>(totals.products)) add_each<I>({&totals.products}, to_products);
  }

  /// Sums in integers. False, with nothing added, unless each term has at most 48 bits: 16 of those fit a double.
  template <class I, int Factors>
  HWY_INLINE bool try_add_small(panel_totals::sums& HWY_RESTRICT sums) const {
    using wide = std::conditional_t<sizeof(T) * Factors <= 2, uint32_t, uint64_t>;
    constexpr int most_bits = 48 / Factors;
    wide subtotal[Width] = {};
    T spread[Width] = {};
    for (int row = 0; row < in_.rows; ++row) {
      in_.prefetch(row);
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const T x = in_.x[row * in_.stride + c];
        const T y = Factors == 2 ? in_.y[row * in_.stride + c] : 1;
        subtotal[c] += static_cast<wide>(static_cast<I>(x)) * static_cast<wide>(static_cast<I>(y));
        if constexpr (8 * sizeof(T) > most_bits) {
          constexpr T bias = std::is_signed_v<I> ? T{1} << (most_bits - 1) : 0;
          spread[c] |= (x + bias) | (y + bias);
        }
      }
    }
    if constexpr (8 * sizeof(T) > most_bits) {
      T all = 0;
      for (int c = 0; c < Width; ++c) all |= spread[c];
      if (all >> most_bits != 0) return false;
    }
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      running_total sum = running_total::in(sums, in_.column + c);
      sum.add_carefully(static_cast<double>(static_cast<std::make_signed_t<wide>>(subtotal[c])));
      sum.store(sums, in_.column + c);
    }
    return true;
  }

  /// An integer too long for a double becomes infinity, which leaves its group in doubt.
  template <class As>
  HWY_INLINE static double widened(T value) {
    if constexpr (float_element<T>) {
      return to_double(value);
    } else {
      const auto whole = static_cast<double>(static_cast<As>(value));
      return sizeof(T) < 8 || magnitude_of(whole) < 0x1p53 ? whole : __builtin_inf();
    }
  }

  /// Gives each value to each of the sums, in that sum's own way.
  template <class As = T, class... Add>
  HWY_INLINE void add_each(const std::array<panel_totals::sums*, sizeof...(Add)>& sums, Add... add) const {
    constexpr size_t count = sizeof...(Add);
    for (int first = 0; first < Width; first += strip) {
      struct {
        double head[strip];
        double tail[strip];
        double doubt[strip];
      } held[count];
      for (size_t i = 0; i < count; ++i) {
        for (int c = 0; c < strip; ++c) running_total::in(*sums[i], in_.column + first + c).store(held[i], c);
      }
      for (int row = 0; row < in_.rows; ++row) {
        in_.template prefetch<strip>(row, first);
        const auto add_row = [&](auto& to, auto add_one) {
#pragma GCC unroll 2
          for (int c = 0; c < strip; ++c) {
            running_total sum = running_total::in(to, c);
            add_one(sum, widened<As>(in_.x[row * in_.stride + first + c]),
                    widened<As>(in_.y[row * in_.stride + first + c]));
            sum.store(to, c);
          }
        };
        size_t next = 0;
        (add_row(held[next++], add), ...);
      }
      for (size_t i = 0; i < count; ++i) {
        for (int c = 0; c < strip; ++c) running_total::in(held[i], c).store(*sums[i], in_.column + first + c);
      }
    }
  }

  const tile<T, Width> in_;
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

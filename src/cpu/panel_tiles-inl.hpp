// The quick way down the columns of a panel, for one with no gaps: a tile at a time, whose sums and ends stay in
// registers. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_PANEL_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PANEL_TILES_INL
#undef GRIDFOLD_PANEL_TILES_INL
#else
#define GRIDFOLD_PANEL_TILES_INL
#endif

#include <hwy/highway.h>

#include "cpu/panel_sums-inl.hpp"
#include "gridfold/statistics/extremes.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// Up to 16 rows of `Width` columns of a panel.
template <class T, int Width>
class tile {
 public:
  static constexpr int max_rows = 16;

  HWY_INLINE tile(const panel& in, int row, int column)
      : x_(static_cast<const T*>(in.values) + row * in.stride + column),
        y_(in.second != nullptr ? static_cast<const T*>(in.second) + row * in.stride + column : x_),
        stride_(in.stride),
        rows_(least(in.rows - row, +max_rows)),
        column_(column),
        ahead_(in.ahead) {}

  /// Narrow floats are first summed in plain doubles, and the range of their exponents tells whether that was exact.
  HWY_INLINE void add_sums(panel_totals& totals, bool is_paired, bool has_wide_result) const {
    const panel_totals::choice wanted = totals.wanted;
    if constexpr (sizeof(T) == 8) {
      if (wanted.sum && totals.may_tie)
        add_each(totals.sum, [](running_total& sum, double x, double) { sum.add_carefully(x); });
      if (wanted.sum && !totals.may_tie) add_each(totals.sum, [](running_total& sum, double x, double) { sum.add(x); });
      if (wanted.products)
        add_each(totals.products, [](running_total& sum, double x, double y) { sum.add_product(x, y); });
    } else {
      const int spare_bits = 53 - (32 - __builtin_clz(2 * rows_ - 1) - 1);
      const int bits = binades() + format_of<T>().precision;
      if (wanted.sum && bits <= spare_bits) {
        add_subtotals<1>(totals.sum, 0);
      } else if (wanted.sum) {
        add_each(totals.sum, [](running_total& sum, double x, double) { sum.add(x); });
      }
      // Squares have one sign, so a subtotal of them that is not exact is at least near.
      if (wanted.products && !is_paired && (2 * bits <= spare_bits || !has_wide_result)) {
        add_subtotals<2>(totals.products, 2 * bits <= spare_bits ? 0 : rows_ * 0x1p-53);
      } else if (wanted.products) {
        add_each(totals.products, [](running_total& sum, double x, double y) { sum.add(x * y); });
      }
    }
  }

  /// False, with nothing added, if there is a NaN.
  HWY_INLINE bool try_add_extremes(panel_totals& HWY_RESTRICT totals, ordering<T> order, int64_t first_row) const {
    using key = bits_of<T>;
    key lowest[Width];
    key highest[Width];
    key lowest_row[Width] = {};
    key highest_row[Width] = {};
    for (int c = 0; c < Width; ++c) lowest[c] = highest[c] = order.key(to_bits(x_[c]));
    for (int row = 0; row < rows_; ++row) {
      prefetch(row);
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const key next = order.key(to_bits(x_[row * stride_ + c]));
        lowest_row[c] = next < lowest[c] ? static_cast<key>(row) : lowest_row[c];
        highest_row[c] = next > highest[c] ? static_cast<key>(row) : highest_row[c];
        lowest[c] = least(lowest[c], next);
        highest[c] = greatest(highest[c], next);
      }
    }
    if constexpr (float_element<T>) {
      const key top = order.key(format_of<T>().infinity());
      key has_nan = 0;
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) has_nan |= (highest[c] > top) | (lowest[c] < static_cast<key>(~top));
      if (has_nan != 0) return false;
    }
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      note_ends(totals, column_ + c, true, lowest[c], first_row + lowest_row[c], highest[c],
                first_row + highest_row[c]);
    }
    return true;
  }

 private:
  /// Loops over the rows call this for each, which spreads the requests out. A bad address is harmless.
  template <int Columns = Width>
  HWY_INLINE void prefetch(int row, int first = 0) const {
    for (size_t byte = 0; byte < Columns * sizeof(T); byte += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(x_ + row * stride_ + first) + byte + ahead_);
    }
  }

  /// From the least exponent of a value that is not zero to the greatest.
  HWY_INLINE int binades() const {
    using bits = bits_of<T>;
    bits highest[Width] = {};
    bits lowest[Width];
    std::fill_n(lowest, Width, ~bits{0});
    for (int row = 0; row < rows_; ++row) {
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const auto magnitude = static_cast<bits>(to_bits(x_[row * stride_ + c]) << 1);
        highest[c] = greatest(highest[c], magnitude);
        lowest[c] = least(lowest[c], static_cast<bits>(magnitude - 1));  // Taking 1 sends zeros to the far end.
      }
    }
    bits top = 0;
    bits bottom = ~bits{0};
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      top = greatest(top, highest[c]);
      bottom = least(bottom, lowest[c]);
    }
    return (top >> format_of<T>().precision) - (bottom >> format_of<T>().precision);
  }

  template <int Factors>
  HWY_INLINE void add_subtotals(panel_totals::sums& HWY_RESTRICT sums, double relative_error) const {
    double subtotal[Width];
    std::fill_n(subtotal, Width, -0.0);
    for (int row = 0; row < rows_; ++row) {
      prefetch(row);
      for (int c = 0; c < Width; ++c) {
        const double x = to_double(x_[row * stride_ + c]);
        subtotal[c] += Factors == 1 ? x : x * x;
      }
    }
#pragma GCC unroll 1
    for (int c = 0; c < Width; ++c) {
      running_total sum = running_total::in(sums, column_ + c);
      sum.add(subtotal[c]);
      if (Factors == 2) sum.doubt += subtotal[c] * relative_error;
      sum.store(sums, column_ + c);
    }
  }

  template <class Add>
  HWY_INLINE void add_each(panel_totals::sums& HWY_RESTRICT sums, Add add) const {
    constexpr int strip = 16;
    for (int first = 0; first < Width; first += strip) {
      struct {
        double head[strip];
        double tail[strip];
        double doubt[strip];
      } held;
      for (int c = 0; c < strip; ++c) running_total::in(sums, column_ + first + c).store(held, c);
      for (int row = 0; row < rows_; ++row) {
        prefetch<strip>(row, first);
#pragma GCC unroll 2
        for (int c = 0; c < strip; ++c) {
          running_total sum = running_total::in(held, c);
          add(sum, to_double(x_[row * stride_ + first + c]), to_double(y_[row * stride_ + first + c]));
          sum.store(held, c);
        }
      }
      for (int c = 0; c < strip; ++c) running_total::in(held, c).store(sums, column_ + first + c);
    }
  }

  const T* x_;
  const T* y_;
  int64_t stride_;
  int rows_;
  int column_;
  int64_t ahead_;
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

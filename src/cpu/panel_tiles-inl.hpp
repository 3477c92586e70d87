// The quick way down the columns of a panel, for one with no gaps: a tile at a time, whose sums and ends stay in
// registers. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_PANEL_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PANEL_TILES_INL
#undef GRIDFOLD_PANEL_TILES_INL
#else
#define GRIDFOLD_PANEL_TILES_INL
#endif

#include <hwy/highway.h>

#include <array>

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
        ahead_(start_of_share(in, row, column * rows_) + in.ahead) {}

  HWY_INLINE void add_sums(panel_totals& totals, bool /*is_paired*/, bool /*has_wide_result*/) const
    requires(sizeof(T) == 8)
  {
    const panel_totals::choice wanted = totals.wanted;
    const auto to_sum = [](running_total& sum, double x, double) { sum.add(x); };
    const auto to_products = [](running_total& sum, double x, double y) { sum.add_product(x, y); };
    if (wanted.sum && wanted.products && !totals.may_tie)
      return add_each({&totals.sum, &totals.products}, to_sum, to_products);
    if (wanted.sum && totals.may_tie)
      add_each({&totals.sum}, [](running_total& sum, double x, double) { sum.add_carefully(x); });
    if (wanted.sum && !totals.may_tie) add_each({&totals.sum}, to_sum);
    if (wanted.products) add_each({&totals.products}, to_products);
  }

  /// Narrow floats are first summed in plain doubles, and the range of their exponents tells whether that was exact.
  HWY_INLINE void add_sums(panel_totals& totals, bool is_paired, bool has_wide_result) const
    requires(sizeof(T) < 8)
  {
    const panel_totals::choice wanted = totals.wanted;
    const int spare_bits = 53 - (32 - __builtin_clz(2 * rows_ - 1) - 1);
    subtotals found;
    const bool wants_squares = wanted.products && !is_paired;
    const int bits = (wants_squares ? survey<true>(found) : survey<false>(found)) + format_of<T>().precision;
    if (wanted.sum && bits <= spare_bits) {
      add_subtotals(totals.sum, found.sums, 0);
    } else if (wanted.sum) {
      add_each({&totals.sum}, [](running_total& sum, double x, double) { sum.add(x); });
    }
    // Squares have one sign, so a subtotal of them that is not exact is at least near.
    if (wants_squares && (2 * bits <= spare_bits || !has_wide_result)) {
      add_subtotals(totals.products, found.squares, 2 * bits <= spare_bits ? 0 : rows_ * 0x1p-53);
    } else if (wanted.products) {
      add_each({&totals.products}, [](running_total& sum, double x, double y) { sum.add(x * y); });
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
  /// Memory is fastest as one stream. So the tiles of some rows fetch ahead not each for itself, but row by row.
  HWY_INLINE static const char* start_of_share(const panel& in, int row, unsigned before) {
    const unsigned whole_rows = before / in.width;
    return reinterpret_cast<const char*>(static_cast<const T*>(in.values) + (row + whole_rows) * in.stride +
                                         (before - whole_rows * in.width));
  }

  /// Loops over the rows call this for each, which spreads the requests out. A bad address is harmless.
  template <int Columns = Width>
  HWY_INLINE void prefetch(int row, int first = 0) const {
    for (size_t byte = 0; byte < Columns * sizeof(T); byte += 64) {
      __builtin_prefetch(ahead_ + (first * rows_ + row * Columns) * sizeof(T) + byte);
    }
  }

  static constexpr int strip = least(Width, 16);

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
    for (int row = 0; row < rows_; ++row) {
      prefetch(row);
      const T* const line = x_ + row * stride_;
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
      running_total sum = running_total::in(sums, column_ + c);
      sum.add(subtotal[c]);
      sum.doubt += relative_error != 0 ? subtotal[c] * relative_error : 0;
      sum.store(sums, column_ + c);
    }
  }

  /// Gives each value to each of the sums, in that sum's own way.
  template <class... Add>
  HWY_INLINE void add_each(const std::array<panel_totals::sums*, sizeof...(Add)>& sums, Add... add) const {
    constexpr size_t count = sizeof...(Add);
    for (int first = 0; first < Width; first += strip) {
      struct {
        double head[strip];
        double tail[strip];
        double doubt[strip];
      } held[count];
      for (size_t i = 0; i < count; ++i) {
        for (int c = 0; c < strip; ++c) running_total::in(*sums[i], column_ + first + c).store(held[i], c);
      }
      for (int row = 0; row < rows_; ++row) {
        prefetch<strip>(row, first);
        const auto add_row = [&](auto& to, auto add_one) {
#pragma GCC unroll 2
          for (int c = 0; c < strip; ++c) {
            running_total sum = running_total::in(to, c);
            add_one(sum, to_double(x_[row * stride_ + first + c]), to_double(y_[row * stride_ + first + c]));
            sum.store(to, c);
          }
        };
        size_t next = 0;
        (add_row(held[next++], add), ...);
      }
      for (size_t i = 0; i < count; ++i) {
        for (int c = 0; c < strip; ++c) running_total::in(held[i], c).store(*sums[i], column_ + first + c);
      }
    }
  }

  const T* x_;
  const T* y_;
  int64_t stride_;
  int rows_;
  int column_;
  const char* ahead_;
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

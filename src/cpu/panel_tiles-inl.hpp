// A panel is added a tile at a time, whose sums and ends stay in registers. Highway compiles this once for each
// instruction set.
#if defined(GRIDFOLD_PANEL_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PANEL_TILES_INL
#undef GRIDFOLD_PANEL_TILES_INL
#else
#define GRIDFOLD_PANEL_TILES_INL
#endif

#include <hwy/highway.h>

#include "cpu/nan_test-inl.hpp"
#include "gridfold/cpu/panel_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

inline constexpr int tile_rows = 16;
inline constexpr int64_t nowhere = INT64_MAX;

/// With no branch for the compiler to prefer to a vector's lanes.
template <class Bits>
HWY_INLINE Bits blend(Bits mask, Bits where_set, Bits elsewhere) {
  return static_cast<Bits>((where_set & mask) | (elsewhere & ~mask));
}

/// Up to 16 rows of `Width` columns of a panel.
template <class T, int Width>
struct tile {
  using bits = bits_of<T>;

  const T* x;
  const T* y;  ///< The other factors, or else the values again.
  int64_t stride;
  int rows;
  int column;
  const char* ahead;
  const bits* is_number = nullptr;  ///< If it has been cleaned: 1 for each value that takes part, and 0 for a gap.

  HWY_INLINE tile(const panel& in, int row, int first)
      : x(static_cast<const T*>(in.values) + row * in.stride + first),
        y(in.second != nullptr ? static_cast<const T*>(in.second) + row * in.stride + first : x),
        stride(in.stride),
        rows(least(in.rows - row, +tile_rows)),
        column(first),
        ahead(start_of_share(in, row, first * rows) + in.ahead) {}

  /// Loops over the rows call this for each, which spreads the requests out. A bad address is harmless.
  template <int Columns = Width>
  HWY_INLINE void prefetch(int row, int first = 0) const {
    for (size_t byte = 0; byte < Columns * sizeof(T); byte += 64) {
      __builtin_prefetch(ahead + (first * rows + row * Columns) * sizeof(T) + byte);
    }
  }

  /// Calls `use(present)`, where `present(row, c)` has all bits set, or for a gap none. It is a constant if it can be.
  template <class Use>
  HWY_INLINE auto with_gaps(Use use) const {
    if (is_number == nullptr) return use([](int /*row*/, int /*c*/) { return static_cast<bits>(~bits{0}); });
    return use([flags = is_number](int row, int c) { return static_cast<bits>(-flags[row * Width + c]); });
  }

 private:
  /// Memory is fastest as one stream. So the tiles of some rows fetch ahead not each for itself, but row by row.
  HWY_INLINE static const char* start_of_share(const panel& in, int row, unsigned before) {
    const unsigned whole_rows = before / in.width;
    return reinterpret_cast<const char*>(static_cast<const T*>(in.values) + (row + whole_rows) * in.stride +
                                         (before - whole_rows * in.width));
  }
};

/// Room for a tile whose NaNs and masked values are gaps, which add nothing to a sum, and whose bools are 0 or 1.
template <class T, int Width>
class tile_cleaner {
  using bits = bits_of<T>;

 public:
  /// It also takes the census. `keep` is the tile's first flag, or null.
  HWY_INLINE tile<T, Width> clean(tile<T, Width> in, const uint8_t* keep, dtype type, int64_t first_row,
                                  panel_totals& HWY_RESTRICT totals) {
    static constexpr uint8_t no_flags[Width] = {};
    const bool is_paired = in.y != in.x;
    const bits most = type == dtype::boolean ? 1 : ~bits{0};
    const uint8_t flip = keep == nullptr ? 1 : 0;
    bits numbers[Width] = {};
    bits nans[Width] = {};
    bits before_nan[Width] = {};
    for (int row = 0; row < in.rows; ++row) {
      in.prefetch(row);
      const T* HWY_RESTRICT const x = in.x + row * in.stride;
      const T* HWY_RESTRICT const y = in.y + row * in.stride;
      const uint8_t* HWY_RESTRICT const flags = keep != nullptr ? keep + row * in.stride : no_flags;
      bits is_kept[Width];
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) is_kept[c] = (flags[c] | flip) != 0 ? 1 : 0;
#pragma GCC unroll 1
      for (int c = 0; c < Width; ++c) {
        const bits is_nan = is_kept[c] & (bits{holds_nan<T>(to_bits(x[c]))} | bits{holds_nan<T>(to_bits(y[c]))});
        const bits counts = is_kept[c] ^ is_nan;
        is_number_[row * Width + c] = counts;
        x_[row * Width + c] = filled(x[c], counts, most, minus_zero);
        numbers[c] += counts;
        nans[c] += is_nan;
        before_nan[c] += nans[c] == 0 ? 1 : 0;
      }
#pragma GCC unroll 1
      for (int c = 0; is_paired && c < Width; ++c)
        y_[row * Width + c] = filled(y[c], is_number_[row * Width + c], most, 0);
    }
    add_census(totals, in.column, numbers, nans, before_nan, first_row);
    in.x = x_;
    in.y = is_paired ? y_ : x_;
    in.stride = Width;
    in.is_number = is_number_;
    return in;
  }

 private:
  static constexpr bits minus_zero = float_element<T> ? bits{1} << (8 * sizeof(T) - 1) : 0;

  HWY_INLINE static void add_census(panel_totals& HWY_RESTRICT totals, int column, const bits* numbers,
                                    const bits* nans, const bits* before_nan, int64_t first_row) {
    for (int c = 0; c < Width; ++c) totals.numbers[column + c] += static_cast<int>(numbers[c]);
    if constexpr (float_element<T>) {
      for (int c = 0; c < Width; ++c) totals.nans[column + c] += static_cast<int>(nans[c]);
      for (int c = 0; totals.wanted.extremes && c < Width; ++c) {
        int64_t& row = totals.nan_row[column + c];
        row = least<int64_t>(row, nans[c] != 0 ? first_row + before_nan[c] : nowhere);
      }
    }
  }

  HWY_INLINE static T filled(T value, bits counts, bits most, bits gap) {
    const bits plain = sizeof(T) == 1 ? least(to_bits(value), most) : to_bits(value);
    return bit_cast<T>(blend<bits>(-counts, plain, gap));
  }

  alignas(64) T x_[tile_rows * Width];
  alignas(64) T y_[tile_rows * Width];
  alignas(64) bits is_number_[tile_rows * Width];
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

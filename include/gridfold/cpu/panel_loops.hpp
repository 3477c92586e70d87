// What the CPU's traversal of groups takes from the compiled library: vector loops with a group in each lane.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/running_product.hpp"

namespace gridfold::detail {

/// Rows of values of the type that the settings name, in which each column is another group's.
struct panel {
  const void* values;
  const void* second;   ///< The other factors of a dot product, or null.
  const uint8_t* keep;  ///< Zero to leave a value out; or null.
  int64_t stride;       ///< Of all three, from row to row.
  int rows;
  int width;
  int64_t first_row;  ///< What extremes record for row 0.
  int64_t ahead = 0;  ///< In bytes, from each value to one that will soon be wanted.
};

/// The built-in statistics, for each column.
struct panel_totals {
  static constexpr int max_width = 1024;

  /// Padded, so that the arrays do not compete for the same sets of the cache.
  template <class T>
  using column = T[max_width + 8];

  /// An `estimate` for each.
  struct sums {
    column<double> head;
    column<double> tail;
    column<double> doubt;
  };

  struct choice {
    bool sum;
    bool products;
    bool exponentials;
    bool extremes;
    bool counts;
    bool product;
  } wanted;

  /// Otherwise the sums take floats as they come, which is faster, and a NaN spoils them.
  bool looks_for_nans;

  /// The groups are so short that sums of doubles often lie exactly between two results.
  bool may_tie;

  alignas(64) column<double> numbers;
  column<double> nans;
  sums sum;
  sums products;
  sums exponentials;
  column<uint64_t> lowest;
  column<uint64_t> highest;
  column<int64_t> lowest_row;
  column<int64_t> highest_row;
  column<int64_t> nan_row;

  // These leave out the NaNs that `nans` counts.
  column<double> nonzero;
  column<float_product> real_product;
  column<integer_product> whole_product;
};

/// The loops for one instruction set.
struct panel_loops {
  void (*clear)(panel_totals& totals, int width);
  void (*add)(panel_totals& totals, const panel& values, const settings& settings);

  /// Whether a NaN has been counted, or has spoilt a sum.
  bool (*has_nans)(const panel_totals& totals, int width);

  /// Adds column `from` of `later` to column `to`, but for the extremes.
  void (*merge)(panel_totals& totals, int to, const panel_totals& later, int from);

  /// Writes adjacent results of an operation that is on sums. Where one is in doubt, or the group has a NaN or no
  /// values, it sets that column's flag. Returns whether it set any.
  bool (*decide)(const panel_totals& totals, int width, operation op, double correction, dtype from, output to,
                 uint8_t* in_doubt);

  /// The same for logsumexp, of one column.
  bool (*decide_logsumexp)(const panel_totals& totals, int column, const settings& settings, output to);

  /// Makes each of `lines` runs of `length` values, `stride` apart, a column of `to`.
  void (*transpose)(int value_bytes, const void* from, int64_t stride, int lines, int length, void* to);
};

GRIDFOLD_API const panel_loops& best_panel_loops();

}  // namespace gridfold::detail

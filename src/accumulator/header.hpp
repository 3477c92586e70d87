// What an accumulator says of itself, first in its saved form and in its messages; and how those of several fit
// together.
#pragma once

#include "gridfold/dynamic_accumulator.hpp"

namespace gridfold::detail {

/// The variance's division needs fewer than 2^52 values.
inline constexpr int64_t most_accumulated = int64_t{1} << 50;
inline constexpr int64_t most_index = int64_t{1} << 61;

/// How many values each group was offered; and, if indices are kept, the least and one more than the greatest.
struct coverage {
  int64_t size;
  int64_t begin;
  int64_t end;

  /// What to add to the indices of values that come later. Only one value can have the index 0, so if both claim it,
  /// each has numbered its own.
  GRIDFOLD_INLINE int64_t shift_for(coverage later) const { return begin == 0 && later.begin == 0 ? end : 0; }

  /// False, with nothing changed, if that would pass a limit.
  GRIDFOLD_INLINE bool try_join(coverage later, int64_t shift) {
    if (later.size == 0) return true;
    if (size + later.size > most_accumulated || later.end + shift > most_index) return false;
    begin = size == 0 ? later.begin + shift : least(begin, later.begin + shift);
    end = greatest(end, later.end + shift);
    size += later.size;
    return true;
  }
};

struct header {
  static constexpr int64_t current_version = 1;
  static constexpr int64_t after_error = -1;  ///< In place of a version.
  static constexpr int64_t no_shape = -1;

  int64_t version;
  int64_t operations;
  int64_t values;
  int64_t by_columns;
  int64_t skip_nan;
  int64_t result;
  int64_t correction;  ///< The bits of a double.
  int64_t rank;        ///< Of the results; or `no_shape` until the first chunk by columns.
  int64_t extent[max_rank - 1];
  coverage seen;

  GRIDFOLD_INLINE int64_t groups() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= extent[axis];
    return count;
  }

  std::span<const int64_t> shape() const { return {extent, static_cast<size_t>(greatest<int64_t>(rank, 0))}; }

  GRIDFOLD_INLINE bool has_kind_of(const header& other) const {
    return version == other.version && operations == other.operations && values == other.values &&
           by_columns == other.by_columns && skip_nan == other.skip_nan && result == other.result &&
           correction == other.correction;
  }

  GRIDFOLD_INLINE bool allows_shape_of(const header& other) const {
    bool is_same = rank == other.rank;
    for (int axis = 0; axis < rank; ++axis) is_same &= extent[axis] == other.extent[axis];
    return is_same || rank == no_shape || other.rank == no_shape;
  }

  /// Takes in a later accumulator's, whose indices gain `shift`. After a fault it is unchanged.
  GRIDFOLD_INLINE fault join(const header& later, int64_t shift) {
    if (!has_kind_of(later) || !allows_shape_of(later)) return fault::accumulators_differ;
    if (!seen.try_join(later.seen, shift)) return fault::accumulator_full;
    for (int axis = 0; axis < later.rank; ++axis) extent[axis] = later.extent[axis];
    rank = greatest(rank, later.rank);
    return fault::none;
  }
};

inline constexpr int header_words = sizeof(header) / sizeof(int64_t);

/// Throws unless the kind is one that can exist.
header header_of(const dynamic::accumulator_kind& kind);
dynamic::accumulator_kind kind_of(const header& head);

/// `header::join`, with an error that names the cause. It calls the two what `first` and `later` say.
void join_or_refuse(header& head, const header& other, int64_t shift, const std::string& first,
                    const std::string& later);

/// The join of all the ranks' headers, which gives each its shift.
header join_ranks(std::span<const header> heads, std::vector<int64_t>& shifts);

}  // namespace gridfold::detail

// Where each group's values and result lie, with dimensions merged. Both back ends traverse this.
//
// A group is a part of the first axis (for axes, the only part), and a feature: an index into the kept dimensions. Its
// values have positions, which count through the reduced dimensions. The innermost of those is a run.
#pragma once

#include "gridfold/core/grouping.hpp"

namespace gridfold::detail {

/// Division of numbers from 0 to 2^63 - 1 by one that is known beforehand.
struct divisor {
  int64_t value;
  uint64_t reciprocal;

  GRIDFOLD_INLINE static divisor of(int64_t value) { return {value, ~uint64_t{0} / greatest<uint64_t>(value, 1)}; }

  GRIDFOLD_INLINE friend int64_t operator/(int64_t dividend, const divisor& by) {
    const auto guess = static_cast<int64_t>(uint128{static_cast<uint64_t>(dividend)} * by.reciprocal >> 64);
    return guess + (dividend - guess * by.value >= by.value ? 1 : 0);
  }
};

enum operand : uint8_t { of_values, of_second, of_mask, of_output, operand_count };

struct dimension {
  divisor extent;
  int64_t stride[operand_count];
};

struct group_map {
  dimension run;                  ///< The innermost reduced dimension.
  dimension across;               ///< The innermost kept one.
  dimension outer[max_rank - 1];  ///< The other reduced ones and then the other kept ones, each from the inside out.
  int outer_reduced;
  int outer_kept;
  int64_t length;    ///< The number of positions.
  divisor features;  ///< And of features.
  int64_t parts;
  int64_t lowest;  ///< The least and the greatest offset of a value. All between can be read.
  int64_t highest;

  GRIDFOLD_INLINE int64_t groups() const { return parts * features.value; }

  GRIDFOLD_INLINE int64_t feature_offset(operand which, int64_t feature) const {
    return offset(which, feature, across, outer_reduced, outer_kept);
  }

  GRIDFOLD_INLINE int64_t position_offset(operand which, int64_t position) const {
    return offset(which, position, run, 0, outer_reduced);
  }

  /// How many positions from this one on, and before `end`, lie in its run.
  GRIDFOLD_INLINE int64_t rest_of_run(int64_t position, int64_t end) const {
    return (outer_reduced == 0 ? end : least(end, (position / run.extent + 1) * run.extent.value)) - position;
  }

 private:
  GRIDFOLD_INLINE int64_t offset(operand which, int64_t index, const dimension& inner, int first, int count) const {
    if (count == 0) return index * inner.stride[which];
    int64_t rest = index / inner.extent;
    int64_t sum = (index - rest * inner.extent.value) * inner.stride[which];
    GRIDFOLD_NO_UNROLL
    for (int i = first; i < first + count - 1; ++i) {
      index = rest;
      rest = index / outer[i].extent;
      sum += (index - rest * outer[i].extent.value) * outer[i].stride[which];
    }
    return sum + rest * outer[first + count - 1].stride[which];
  }
};

/// What a call's planning depends on besides its shape.
struct operands_in_use {
  bool second;
  bool mask;
  bool order;  ///< Positions must be row-major, for indices or a fold.
};

/// Innermost first. Merges neighbours that every operand steps through as one, and leaves at least one.
inline std::vector<dimension> merged(std::vector<dimension> all, bool may_sort) {
  const auto reach = [](const dimension& of) {
    const int64_t stride = of.stride[of_values];
    return stride == 0 ? INT64_MAX : stride < 0 ? -stride : stride;
  };
  for (auto next = all.begin(); may_sort && next != all.end(); ++next) {
    std::rotate(std::ranges::upper_bound(all.begin(), next, reach(*next), {}, reach), next, next + 1);
  }
  std::vector<dimension> result;
  for (const dimension& next : all) {
    if (next.extent.value == 1) continue;
    bool follows = !result.empty();
    for (int which = 0; follows && which < operand_count; ++which) {
      follows = next.stride[which] == result.back().stride[which] * result.back().extent.value;
    }
    if (follows) {
      result.back().extent = divisor::of(result.back().extent.value * next.extent.value);
    } else {
      result.push_back(next);
    }
  }
  if (result.empty()) result.push_back({divisor::of(1), {}});
  return result;
}

/// Of a checked shape and grouping.
inline group_map map_groups(const layout& shape, const grouping& by, operands_in_use used) {
  group_map map{};
  map.length = 1;
  map.parts = is_by_rows(by) ? by.count : 1;
  int64_t features = 1;
  std::vector<dimension> reduced;
  std::vector<dimension> kept;
  for (int axis = shape.rank; axis-- > 0;) {
    const bool is_reduced = reduces(by, axis);
    const int64_t extent = shape.extent[axis];
    const int64_t stride = extent > 1 ? shape.stride[axis] : 0;
    (is_reduced ? reduced : kept)
        .push_back({divisor::of(extent),
                    {stride, used.second && extent > 1 ? shape.second_stride[axis] : 0,
                     used.mask && extent > 1 ? shape.mask_stride[axis] : 0, is_reduced ? 0 : features}});
    (is_reduced ? map.length : features) *= extent;
    (stride < 0 ? map.lowest : map.highest) += (extent - 1) * stride;
  }
  map.features = divisor::of(features);

  reduced = merged(reduced, !used.order);
  kept = merged(kept, true);
  map.run = reduced.front();
  map.across = kept.front();
  map.outer_reduced = static_cast<int>(reduced.size()) - 1;
  map.outer_kept = static_cast<int>(kept.size()) - 1;
  std::copy(kept.begin() + 1, kept.end(), std::copy(reduced.begin() + 1, reduced.end(), map.outer));
  return map;
}

/// Whether a value lies nearer to the next group's than to the next of its own.
inline bool are_columns(const group_map& map) {
  return map.groups() > 1 && std::abs(map.across.stride[of_values]) < std::abs(map.run.stride[of_values]);
}

/// Whether no stride is negative.
inline bool runs_forward(const group_map& map) { return map.lowest >= 0; }

}  // namespace gridfold::detail

// Groups whose run is a few bytes, with a longer reduced dimension outside it. A lane that read one such run at a time
// would have too little in flight, so lanes run along the longer dimension instead.
#pragma once

#include "gridfold/plan/teams.hpp"

namespace gridfold::detail {

/// A run that has been taken out of a map. Each of a team's lanes has one place in it, and the map's position p is
/// then the group's p · extent + place.
struct crossed_run {
  int extent = 1;
  int64_t stride = 0;
};

struct lengthened_map {
  group_map map;
  crossed_run crossed;
};

/// `needs_order` is for indices and folds. Only plain runs `may_cross`, and not for a fold.
inline lengthened_map lengthen_runs(group_map map, int value_bytes, bool needs_order, bool may_cross) {
  const int64_t extent = map.run.extent.value;
  if (map.outer_reduced == 0 || extent == 0 || map.outer[0].extent.value <= extent) return {map, {}};

  // Where neighbouring groups fill the sectors, the two dimensions can simply change places.
  const bool fills_sectors = are_columns(map) && map.across.extent.value * value_bytes >= 32;
  if (fills_sectors && !needs_order && extent * value_bytes < 64) {
    std::swap(map.run, map.outer[0]);
    return {map, {}};
  }
  if (!may_cross || extent * value_bytes >= 32 || extent >= 16) return {map, {}};
  const crossed_run crossed{static_cast<int>(extent), map.run.stride[of_values]};
  map.run = map.outer[0];
  std::shift_left(std::begin(map.outer), std::end(map.outer), 1);  // NOLINT(modernize-use-ranges): that is C++23
  --map.outer_reduced;
  map.length /= extent;
  return {map, crossed};
}

}  // namespace gridfold::detail

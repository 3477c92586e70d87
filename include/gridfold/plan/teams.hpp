// How groups are shared out on a GPU.
//
// A team of 1 to 32 lanes reads one piece of a group at a time. Its lanes lie `spacing` apart in their warp, so that
// the lanes between them can read neighbouring groups.
#pragma once

#include "gridfold/core/vote.hpp"
#include "gridfold/plan/group_map.hpp"

namespace gridfold::detail {

/// Positions within a piece have 32 bits.
inline constexpr int64_t longest_piece = int64_t{1} << 30;

/// The counts are logarithms to base 2.
struct team_shape {
  int width;
  int spacing;
  int sharing;    ///< Of lanes that take turns within a run. If fewer than the width, sets of them divide the piece.
  bool in_packs;  ///< Lanes take turns by 16 aligned bytes, rather than by single values.
  int crossing;   ///< Of lanes that have one place each in a crossed run. These count towards the width.
};

inline constexpr int log_warp_size = 5;

/// The logarithm of the least power of two that is not below `count`, up to a warp.
GRIDFOLD_INLINE int lanes_for(int64_t count) {
  return count <= 1 ? 0 : least(64 - leading_zeros(static_cast<uint64_t>(count - 1)), +log_warp_size);
}

/// The facts about a kernel, its device and its values that a plan depends on.
struct team_limits {
  int resident_warps;
  int value_bytes;
  bool can_pack;          ///< Runs are contiguous memory that wide loads can read.
  bool in_order;          ///< Lanes may not take turns.
  bool is_heavy = false;  ///< Merging a team costs far more than for one sum.
};

/// A lane reads about so many bytes of a run before its team grows. H100, float32 sums of rows of 50: 77% of the floor,
/// and 71% with half as many. Rows of 128: 85%, and 63% with twice as many.
inline constexpr int64_t bytes_per_lane = 256;

/// A small call is bound by latency, so its lanes read less, and it has more of them.
inline int64_t lane_bytes_for(const group_map& map, int value_bytes) {
  constexpr int64_t lanes = 256 * warp_size;
  return std::clamp<int64_t>(map.length * map.features.value / lanes * value_bytes, 32, bytes_per_lane);
}

struct axes_plan {
  team_shape team;
  divisor tiles;  ///< Each is a warp's worth of groups.
  int pieces;     ///< Of each group.
  int64_t piece_length;
  int64_t turns;  ///< A piece of a tile each.
};

/// `crossing` is that of the team, and the map is then one that has lost its crossed run.
inline axes_plan plan_axes(const group_map& map, const team_limits& limits, int crossing) {
  const int64_t groups = map.groups();
  const int64_t run_bytes = map.run.extent.value * limits.value_bytes;
  const int lanes = log_warp_size - crossing;

  // Teams grow while there are lanes to spare: within the warp, or for want of groups in the whole GPU.
  const int64_t lane_shares = map.length * limits.value_bytes / lane_bytes_for(map, limits.value_bytes);
  const int64_t spare_lanes = divide_up<int64_t>(int64_t{limits.resident_warps} << lanes, groups);
  team_shape team{};
  if (are_columns(map)) {
    int spacing = least(lanes_for(map.across.extent.value), lanes);
    if (spare_lanes > 64) spacing = least(spacing, lanes_for(divide_up(64 >> crossing, limits.value_bytes)));
    team.width = least(lanes - spacing, lanes_for(lane_shares));
    team.spacing = lanes - team.width;
    team.sharing = least(team.width, lanes_for(map.run.extent.value / 4));
  } else {
    const int for_run = run_bytes <= bytes_per_lane
                            ? 0
                            : greatest(lanes_for(divide_up(run_bytes, bytes_per_lane)) - (limits.is_heavy ? 2 : 0), 1);
    const int for_spare = lanes_for(least(spare_lanes, divide_up(map.length * limits.value_bytes, int64_t{16})));
    team.width = least(greatest(for_run, for_spare), lanes);
    team.sharing = least(team.width, lanes_for(divide_up<int64_t>(run_bytes, map.outer_reduced == 0 ? 16 : 64)));
    team.in_packs = limits.can_pack && (run_bytes >= 32 || run_bytes == 16);
  }
  if (limits.in_order) team.sharing = 0;

  // Groups are split until the last round of warps is nearly full, or pieces would be too short to pay for meeting.
  const int64_t most = greatest<int64_t>(lane_shares >> team.width, 1);
  team.crossing = crossing;
  team.width += crossing;
  const int64_t tiles = divide_up<int64_t>(groups, warp_size >> team.width);
  const int64_t warps = limits.resident_warps;
  int64_t pieces = 1;
  for (int64_t rounds = 1; rounds <= 4 && tiles < 6 * warps; ++rounds) {
    pieces = least(greatest<int64_t>(rounds * warps / tiles, 1), most);
    if (100 * tiles * pieces >= 85 * divide_up(tiles * pieces, warps) * warps) break;
  }
  pieces = greatest(pieces, divide_up(map.length, longest_piece / 2));
  if (pieces <= 1) return {team, divisor::of(tiles), 1, map.length, tiles};
  const int64_t length = least(divide_up<int64_t>(divide_up(map.length, pieces), 64) * 64, map.length);
  pieces = divide_up(map.length, length);
  return {team, divisor::of(tiles), static_cast<int>(pieces), length, tiles * pieces};
}

/// Whether every group's run is whole packs, at a multiple of a pack from the first.
inline bool is_in_whole_packs(const group_map& map, int per_pack) {
  const auto fits = [=](const dimension& of) { return of.stride[of_values] % per_pack == 0; };
  return map.run.extent.value % per_pack == 0 && fits(map.across) && std::ranges::all_of(map.outer, fits);
}

/// How many elements lie between a lane's groups, when the grid takes so many at a time. 0 if that is not known.
inline int64_t distance_between_turns(const group_map& map, int64_t groups) {
  const bool is_steady =
      map.outer_kept == 0 || groups % map.across.extent.value == 0 || groups < map.across.extent.value / 4;
  return runs_forward(map) && is_steady && groups < map.groups() ? map.feature_offset(of_values, groups) : 0;
}

/// Segments are dealt out in chunks of equal cost. A row costs 1, and a segment this much besides.
inline constexpr int64_t segment_cost = 24;

struct segments_plan {
  int spacing;    ///< As a logarithm: lanes across the features.
  divisor tiles;  ///< Each is that many features.
  int64_t chunks;
};

inline segments_plan plan_segments(const group_map& map, const team_limits& limits) {
  const int spacing = lanes_for(map.features.value);
  const int64_t tiles = greatest<int64_t>(divide_up(map.features.value, int64_t{1} << spacing), 1);
  const int64_t cost = map.length + segment_cost * map.parts;
  const int64_t least_bytes = least<int64_t>(warp_size * lane_bytes_for(map, limits.value_bytes), 4096);
  const int64_t least_cost = greatest((least_bytes / limits.value_bytes) >> spacing, least_bytes / 64);
  // H100, 8 equal segments of float32: 74% of the floor with a chunk for each warp, and 66% with four.
  const int64_t wanted = limits.resident_warps / tiles;
  return {spacing, divisor::of(tiles), greatest(least(wanted, cost / least_cost), 2 * cost / longest_piece + 1)};
}

/// Groups that enclosures left in doubt are summed again: one that is longer than `piece_length` by several warps,
/// which meet in a slot.
struct redo_plan {
  int64_t piece_length;
  int slots;
};

/// In a redo, a lane takes a group of up to this many values by itself.
inline constexpr int64_t longest_for_one_lane = 512;

inline redo_plan plan_redo(const group_map& map) {
  constexpr int64_t most_slots = 2048;
  const int64_t size = map.length * map.features.value;
  const int64_t length = least(greatest<int64_t>(divide_up(size, most_slots), 4096), int64_t{1} << 25);
  const int64_t slots = map.length <= length ? 0 : least(map.groups(), most_slots);
  return {length, static_cast<int>(slots)};
}

struct redo_shape {
  int64_t warps;
  int span;  ///< How many consecutive groups a lane looks at; or 0 if they are long, and must be spread over the warps.
};

inline redo_shape shape_redo(const group_map& map, int64_t resident_warps) {
  const int64_t size = map.length * map.features.value;
  if (size > longest_for_one_lane * map.groups()) return {least(resident_warps, map.groups() + size / 4096), 0};
  const int64_t rounds = map.groups() / (resident_warps * warp_size);
  return {least(resident_warps, map.groups() / warp_size + size / 4096 + 1), 1 << lanes_for(rounds / 8)};
}

}  // namespace gridfold::detail

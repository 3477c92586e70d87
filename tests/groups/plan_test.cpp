// Maps and plans of groups, at sizes that no test could allocate.
#include <gtest/gtest.h>

#include <random>

#include "gridfold/plan/key_table.hpp"
#include "gridfold/plan/panels.hpp"
#include "gridfold/plan/short_runs.hpp"

namespace {

using namespace gridfold;
using namespace gridfold::detail;

/// Up to 2^43 elements, most often in few dimensions.
layout draw_shape(std::mt19937_64& random) {
  std::vector<int64_t> extents(1 + random() % (random() % 4 == 0 ? 16 : 4));
  int64_t room = max_size;
  for (int64_t& extent : extents)
    room /= extent = 1 + static_cast<int64_t>(random() % std::min(room, int64_t{1} << random() % 44));
  std::ranges::shuffle(extents, random);
  layout shape = row_major(extents);
  for (int axis = 0; axis < shape.rank; ++axis)
    shape.stride[axis] *= random() % 4 == 0 ? static_cast<int>(random() % 5) - 2 : 1;
  return shape;
}

team_limits draw_limits(std::mt19937_64& random) {
  return {static_cast<int>(4 + random() % 9000), 1 << random() % (random() % 4 == 0 ? 8 : 4), random() % 2 == 0,
          random() % 8 == 0};
}

/// The offset of the element with this row-major index among the chosen axes.
int64_t offset_of(const layout& shape, uint32_t axes, int64_t index) {
  int64_t offset = 0;
  for (int axis = shape.rank; axis-- > 0;) {
    if ((axes >> axis & 1) == 0) continue;
    offset += index % shape.extent[axis] * shape.stride[axis];
    index /= shape.extent[axis];
  }
  return offset;
}

TEST(group_plan, a_divisor_divides) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1'000'000; ++round) {
    const auto by = static_cast<int64_t>(1 + (random() >> (2 + random() % 62)));
    const auto number = static_cast<int64_t>(random() >> (1 + random() % 63));
    for (const int64_t dividend : {number, number / by * by, std::max<int64_t>(number / by * by - 1, 0)}) {
      ASSERT_EQ(dividend / divisor::of(by), dividend / by) << dividend << " / " << by;
    }
  }
}

TEST(group_plan, a_map_finds_every_value_and_result) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 20'000; ++round) {
    const layout shape = draw_shape(random);
    const auto axes = static_cast<uint32_t>(random() % (1U << shape.rank));
    const group_map map = map_groups(shape, {grouped_by::axes, axes}, {false, false, true});
    ASSERT_EQ(map.length * map.groups(), checked_size(shape));
    const auto position = static_cast<int64_t>(random() % map.length);
    const auto feature = static_cast<int64_t>(random() % map.groups());
    const int64_t result = map.feature_offset(of_output, feature);
    const int64_t offset = map.feature_offset(of_values, feature) + map.position_offset(of_values, position);
    ASSERT_TRUE(0 <= result && result < map.groups());
    ASSERT_EQ(offset, offset_of(shape, ~axes, result) + offset_of(shape, axes, position));
    ASSERT_TRUE(map.lowest <= offset && offset <= map.highest);
  }
}

TEST(group_plan, contiguous_dimensions_merge) {
  const group_map map = map_groups(row_major({256, 64, 1, 56, 56}), {grouped_by::axes, 0b11001}, {});
  EXPECT_EQ(map.run.extent.value, 56 * 56);
  EXPECT_EQ(map.outer_reduced, 1);
  EXPECT_EQ(map.outer_kept, 0);
}

TEST(group_plan, a_crossed_run_keeps_each_position) {
  std::mt19937_64 random(5);
  int crossings = 0;
  for (int round = 0; round < 20'000; ++round) {
    const layout shape = draw_shape(random);
    const auto axes = static_cast<uint32_t>(random() % (1U << shape.rank));
    const group_map map = map_groups(shape, {grouped_by::axes, axes}, {false, false, true});
    const auto [longer, crossed] = lengthen_runs(map, 1 << random() % 4, true, true);
    crossings += crossed.extent > 1 ? 1 : 0;
    const auto position = static_cast<int64_t>(random() % map.length);
    const auto feature = static_cast<int64_t>(random() % map.groups());
    ASSERT_EQ(longer.length * crossed.extent, map.length);
    ASSERT_EQ(longer.position_offset(of_values, position / crossed.extent) + position % crossed.extent * crossed.stride,
              offset_of(shape, axes, position));
    ASSERT_EQ(longer.feature_offset(of_values, feature), map.feature_offset(of_values, feature));
  }
  EXPECT_GT(crossings, 100);
}

TEST(group_plan, teams_cover_the_axes_with_bounded_scratch) {
  std::mt19937_64 random(3);
  int with_many_results = 0;
  for (int round = 0; round < 50'000; ++round) {
    const layout shape = draw_shape(random);
    const group_map map =
        map_groups(shape, {grouped_by::axes, static_cast<uint32_t>(random() % (1U << shape.rank))}, {});
    const team_limits limits = draw_limits(random);
    const auto [longer, crossed] = lengthen_runs(map, limits.value_bytes, limits.in_order, !limits.in_order);
    const axes_plan plan = plan_axes(longer, limits, lanes_for(crossed.extent));
    with_many_results += map.groups() > int64_t{1} << 31 ? 1 : 0;
    ASSERT_LE(plan.team.width + plan.team.spacing, log_warp_size);
    ASSERT_LE(plan.team.sharing, limits.in_order ? 0 : plan.team.width - plan.team.crossing);
    ASSERT_GE(1 << plan.team.crossing, crossed.extent);
    ASSERT_GE(plan.tiles.value << (log_warp_size - plan.team.width), map.groups());
    ASSERT_TRUE(plan.piece_length * (plan.pieces - 1) < longer.length &&
                longer.length <= plan.piece_length * plan.pieces);
    ASSERT_LE(plan.piece_length, std::min(longer.length, longest_piece));
    ASSERT_EQ(plan.turns, plan.tiles.value * plan.pieces);
    ASSERT_LE(plan.pieces > 1 ? plan.pieces * map.groups() : 0, 4 * warp_size * limits.resident_warps + (1 << 15));

    const panel_plan panels = plan_panels(map, 1, false, {limits.value_bytes, true, random() % 2 == 0});
    ASSERT_GE(panels.panels * (panels.is_alone ? 1 : panels.width), map.groups());
    ASSERT_LE(divide_up(panels.panels, panels.panels_per_task), 256);
  }
  EXPECT_GT(with_many_results, 1000);
}

TEST(group_plan, chunks_are_short_and_few) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 50'000; ++round) {
    const layout shape = draw_shape(random);
    const int64_t features = checked_size(shape) / shape.extent[0];
    const auto count = static_cast<int64_t>(random() % (max_size / features) >> random() % 44);
    const group_map map = map_groups(shape, {.kind = grouped_by::offsets, .count = count}, {});
    const team_limits limits = draw_limits(random);
    const segments_plan plan = plan_segments(map, limits);
    ASSERT_LT((map.length + segment_cost * count) / plan.chunks, longest_piece);
    ASSERT_GE(plan.tiles.value << plan.spacing, features);
    ASSERT_LE(plan.chunks > 1 ? plan.chunks * features : 0, 8 * warp_size * limits.resident_warps + (1 << 19));
  }
}

TEST(group_plan, a_key_table_fits_and_holds_ordinary_values) {
  using sum = total_of_products<double, 1>::finite_sum;
  for (const int bytes : {64 << 10, 227 << 10}) {
    for (int64_t keys = 1; keys < 6000; keys += 1 + keys / 16) {
      const auto plan = plan_key_table<sum>(keys, 1 << 26, bytes);
      ASSERT_EQ(plan.has_value(), keys * 13 * 4 <= bytes);
      if (!plan) continue;
      EXPECT_LE(plan->cells() * 4, bytes);
      EXPECT_LE(sum::lowest + plan->first_digit * plan->digit_bits, -100);
      EXPECT_GE(sum::lowest + (plan->first_digit + plan->digits) * plan->digit_bits, 60);
    }
  }
}

}  // namespace

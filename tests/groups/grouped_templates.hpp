// Users' maps and folds over groups. The same tests run on each executor.
#pragma once

#include "template_tests.hpp"

namespace template_tests {

template <class Executor>
using grouped_templates = templates<Executor>;

TYPED_TEST_SUITE_P(grouped_templates);

inline constexpr affine no_change{1, 0};

inline std::vector<affine> affine_maps(int64_t size) {
  return tabulate<affine>(
      size, [](int64_t i) { return affine{static_cast<uint32_t>(i % 5 * 2 + 3), static_cast<uint32_t>(i)}; });
}

TYPED_TEST_P(grouped_templates, a_fold_keeps_order_along_any_axes) {
  const auto fold = gf::fold(compose{}, no_change);
  const std::array<int64_t, 3> shapes[] = {{3, 5, 7},    {1, 2, 70001}, {70001, 3, 1},
                                           {300, 40, 9}, {9, 2, 4099},  {2, 3000, 2}};
  for (const auto [outer, middle, inner] : shapes) {
    const auto maps = affine_maps(outer * middle * inner);
    const auto values = this->place(maps);
    std::vector<affine> expected(middle, no_change);
    std::vector<affine> transposed(middle, no_change);
    for (int64_t i = 0; i < std::ssize(maps); ++i) {
      expected[i / inner % middle] = compose{}(expected[i / inner % middle], maps[i]);
      affine& total = transposed[i / outer % middle];
      total = compose{}(total, maps[i % outer * middle * inner + i / outer % middle * inner + i / outer / middle]);
    }
    EXPECT_EQ(gf::reduce(TypeParam{}, gf::over_axes(gf::view(values, {outer, middle, inner}), {0, 2}), fold), expected)
        << outer;
    const auto turned = gf::view(values.data(), {inner, middle, outer}, {1, inner, middle * inner});
    EXPECT_EQ(gf::reduce(TypeParam{}, gf::over_axes(turned, {0, 2}), fold), transposed) << outer;
  }
}

TYPED_TEST_P(grouped_templates, a_fold_keeps_order_in_segments_and_keys) {
  std::mt19937 random(5);
  std::vector<int32_t> offsets{0};
  while (offsets.size() < 400)
    offsets.push_back(offsets.back() + static_cast<int32_t>(random() % (1U << random() % 16)));
  const auto keys = tabulate<int32_t>(offsets.back(), [&](int64_t) { return random() % 50; });
  const auto seeds = tabulate<uint32_t>(offsets.back(), [&](int64_t) { return random(); });
  std::vector<affine> by_segment(offsets.size() - 1, no_change);
  std::vector<affine> by_key(51, no_change);
  for (int32_t row = 0, segment = 0; row < offsets.back(); ++row) {
    while (row == offsets[segment + 1]) ++segment;
    by_segment[segment] = compose{}(by_segment[segment], as_affine{}(seeds[row]));
    by_key[keys[row]] = compose{}(by_key[keys[row]], as_affine{}(seeds[row]));
  }
  const auto values = this->place(seeds);
  const auto fold = gf::fold(compose{}, no_change);
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::over_segments(gf::map(values, as_affine{}), this->place(offsets)), fold),
            by_segment);
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::over_keys(gf::map(values, as_affine{}), this->place(keys), 51), fold), by_key);
}

TYPED_TEST_P(grouped_templates, a_fold_takes_a_struct_of_odd_size) {
  using value = matrix<uint8_t, 3>;
  const auto shears = support::shears<uint8_t, 3>(int64_t{3} * 9001);
  const auto values = this->place(shears);
  const auto got =
      gf::reduce(TypeParam{}, gf::over_axes(gf::view(values, {3, 9001}), {1}), gf::fold(std::multiplies<>{}, value(1)));
  for (int64_t row = 0; row < 3; ++row) {
    EXPECT_TRUE(got[row] ==
                std::accumulate(&shears[row * 9001], shears.data() + (row + 1) * 9001, value(1), std::multiplies<>{}));
  }

  // Columns with enough bytes to split, but too few values. The array goes on beyond them.
  const auto columns = gf::reduce(TypeParam{}, gf::over_axes(gf::view(values.data(), {60, 40}, {40, 1}), {0}),
                                  gf::fold(std::multiplies<>{}, value(1)));
  std::vector<value> expected(40, value(1));
  for (int i = 0; i < 60 * 40; ++i) expected[i % 40] = expected[i % 40] * shears[i];
  EXPECT_TRUE(columns == expected);
}

TYPED_TEST_P(grouped_templates, a_map_over_views_fuses_folds_with_built_in_operations) {
  const auto x = this->place(std::vector<int16_t>{10, 20, 30, 40, 50, 60});
  const auto y = this->place(std::vector<int64_t>{1, 2, 3});
  const auto differences = gf::map(gf::zip(gf::view(x, {2, 3}), gf::view(y.data() + 2, {2, 3}, {0, -1})), difference{});
  using results = std::vector<std::tuple<double, int64_t, int64_t>>;
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::over_axes(differences, {0}), gf::fuse(gf::mean{}, gf::argmax{}, gf::plus{})),
            (results{{22, 1, 44}, {33, 1, 66}, {44, 1, 88}}));
}

REGISTER_TYPED_TEST_SUITE_P(grouped_templates, a_fold_keeps_order_along_any_axes,
                            a_fold_keeps_order_in_segments_and_keys, a_fold_takes_a_struct_of_odd_size,
                            a_map_over_views_fuses_folds_with_built_in_operations);

}  // namespace template_tests

// Groups on the CPU executor: templates and threads.
#include "groups/grouped_templates.hpp"

namespace template_tests {

INSTANTIATE_TYPED_TEST_SUITE_P(cpu, grouped_templates, gf::cpu);

namespace {

TEST(cpu, grouped_results_do_not_depend_on_the_number_of_threads) {
  std::mt19937 random(2);
  const auto values =
      tabulate<float>(3'000'000, [&](int64_t) { return std::normal_distribution<float>(1, 0.01F)(random); });
  const auto ops = gf::fuse(gf::var{}, gf::argmax{}, gf::prod{}, gf::plus{});
  for (const int64_t width : {2, 30, 1000, 1'500'000}) {
    for (const int axis : {0, 1}) {
      const auto groups = gf::over_axes(gf::view(values, {3'000'000 / width, width}), {axis});
      EXPECT_TRUE(gf::reduce(gf::cpu{1}, groups, ops) == gf::reduce(gf::cpu{5}, groups, ops)) << width << ", " << axis;
    }
  }
}

// Some rows of a column are summed in integers, as long as their total is sure to fit a double.
TEST(cpu, columns_of_long_integers_lose_no_low_bits) {
  constexpr int64_t rows = 15;
  constexpr int64_t width = 16;
  for (int bits = 1; bits <= 59; ++bits) {
    const int64_t odd = (int64_t{1} << bits) - 1;
    const std::vector<int64_t> values(rows * width, odd);
    const auto table = gf::view(values, {rows, width});
    EXPECT_EQ(gf::reduce(gf::cpu{}, gf::over_axes(table, {0}), gf::sum{}), std::vector(width, rows * odd)) << bits;
    if (bits > 29) continue;
    EXPECT_EQ(gf::reduce(gf::cpu{}, gf::over_axes(gf::zip(table, table), {0}), gf::dot{}),
              std::vector(width, rows * odd * odd))
        << bits;
  }
}

}  // namespace
}  // namespace template_tests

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

}  // namespace
}  // namespace template_tests

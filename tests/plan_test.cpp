// Plans cover every value once, within the limits that kernels rely on.
#include <gtest/gtest.h>

#include <random>

#include "gridfold/core/input.hpp"
#include "gridfold/plan/whole.hpp"

namespace {

using namespace gridfold;
using namespace gridfold::detail;

static_assert(scratch_bytes < 1 << 20);

TEST(plan, a_gpu_plan_covers_the_array_within_scratch_and_flush_limits) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 100000; ++round) {
    const int64_t size = round == 0 ? max_size : static_cast<int64_t>(random() >> (20 + random() % 44));
    const kernel_shape kernel{512, 1 << (2 + random() % 5), 132, static_cast<int>(1 + random() % 2000),
                              1 + random() % 100};
    const int skew = static_cast<int>(random() % (kernel.values_per_batch / 4));
    const gpu_plan plan = plan_on_gpu(size, skew, kernel);
    SCOPED_TRACE(size);

    const int64_t per_block = plan.tiles_per_warp * plan.warps * warp_size * kernel.values_per_batch;
    ASSERT_GE(plan.blocks * per_block, size + skew);
    ASSERT_TRUE(plan.blocks == 1 ||
                int64_t{plan.blocks - 1} * plan.warps * warp_size * kernel.values_per_batch < size + skew);
    ASSERT_LE(plan.warps * warp_size, kernel.threads);
    ASSERT_LE(plan.blocks, max_blocks);
    ASSERT_LE(zeroed_scratch_bytes + plan.blocks * kernel.partial_bytes, scratch_bytes);
    // Up to 32 threads share a tally of 32 bits.
    ASSERT_LE(32 * plan.tiles_per_warp * kernel.values_per_batch, INT32_MAX);
  }
}

TEST(plan, large_partials_take_fewer_blocks) {
  const kernel_shape kernel{128, 1, 132, 2000, 4096};
  EXPECT_EQ(plan_on_gpu(1 << 24, 0, kernel).blocks, 31);
  EXPECT_EQ(plan_on_gpu(max_size, 0, kernel).blocks, 0);
}

TEST(plan, a_cpu_plan_covers_the_array_with_no_empty_part) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 100000; ++round) {
    const auto size = static_cast<int64_t>(random() >> (20 + random() % 44));
    const cpu_plan plan = plan_on_cpu(size, 1 + random() % 4096);
    ASSERT_GE(plan.parts * plan.part_size, size);
    ASSERT_LT((plan.parts - 1) * plan.part_size, std::max<int64_t>(size, 1));
    ASSERT_LE(plan.parts, 256);
  }
}

}  // namespace

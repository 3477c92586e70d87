// Every built-in operation on every element type, over a block; and over a grid, those that take other ways there.
#include "kernel/against_oracle.cuh"

namespace kernel_tests {
namespace {

template <class T>
using operations = in_scope<block_scope>;
using element_types =
    testing::Types<bool, uint8_t, int16_t, uint32_t, int64_t, uint64_t, gf::float16, gf::bfloat16, float, double>;
TYPED_TEST_SUITE(operations, element_types);

TYPED_TEST(operations, of_what_threads_gathered) {
  auto op = gf::fuse(gf::describe{}, gf::norm{}, gf::prod{}, gf::any{}, gf::all{}, gf::logsumexp{});
  check_against_oracle<block_scope>(reducing<decltype(op), TypeParam, false>{op});
}

TYPED_TEST(operations, of_one_value_each) {
  auto op = gf::fuse(gf::sum{}, gf::min{}, gf::max{});
  check_against_oracle<block_scope>(reducing<decltype(op), TypeParam, true>{op});
  check_against_oracle<block_scope>(reducing<gf::dot, TypeParam, true>{});
}

using more_operations = in_scope<grid_scope>;

TEST_F(more_operations, over_a_grid) {
  auto op = gf::fuse(gf::mean{}, gf::argmax{}, gf::prod{}, gf::logsumexp{});
  check_against_oracle<grid_scope>(reducing<decltype(op), double, true>{op});
  auto integers = gf::fuse(gf::sum{}, gf::max{});
  check_against_oracle<grid_scope>(reducing<decltype(integers), uint32_t, true>{integers});
}

TEST_F(more_operations, on_floats_that_intervals_settle) {
  auto op = gf::fuse(gf::sum{}, gf::mean{}, gf::norm{});
  check_against_oracle<grid_scope>(reducing<decltype(op), float, false>{op});
  check_against_oracle<grid_scope>(reducing<gf::dot, float, true>{});
  check_against_oracle<block_scope>(reducing<decltype(op), gf::bfloat16, false>{op});
}

TEST_F(more_operations, with_ends_of_nothing) {
  auto op = gf::fuse(gf::min{}, gf::max{});
  check_against_oracle<block_scope>(reducing<decltype(op), bool, false>{op});
  check_against_oracle<block_scope>(reducing<decltype(op), int8_t, false>{op});
  check_against_oracle<block_scope>(reducing<decltype(op), gf::float16, false>{op});
}

TEST_F(more_operations, round_to_the_type_that_is_asked_for) {
  auto op = gf::fuse(gf::sum{}, gf::stddev{}, gf::max{});
  using results = cuda::std::tuple<double, gf::bfloat16, gf::float16>;
  check_against_oracle<block_scope>(reducing<decltype(op), float, false, form::all_reduce, results>{op});
  check_against_oracle<block_scope>(reducing<gf::sum, int32_t, true, form::reduce, int16_t>{});
}

/// The values that matter are too small for registers.
__global__ void copy_and_go_on(double* sums) {
  gf::partial<gf::sum, double> first;
  for (const double value : {1e300, 1e100, 3e-200}) first.add(value * sums[0]);
  gf::partial<gf::sum, double> second = first;
  first.add(4e-200);
  for (auto* mine : {&first, &second}) {
    for (const double value : {-1e100, -1e300}) mine->add(value);
  }
  sums[1] = gf::reduce(cg::this_thread(), first);
  sums[2] = gf::reduce(cg::this_thread(), second);
  first = second;
  first.add(3e-200);
  sums[3] = gf::reduce(cg::this_thread(), first);
}

TEST_F(more_operations, may_copy_a_partial_and_add_to_it_after_a_call) {
  const auto sums = support::on_gpu(std::vector{1.0, 0.0, 0.0, 0.0});
  copy_and_go_on<<<1, 1>>>(sums.data());
  EXPECT_EQ(sums.read(), (std::vector{1.0, 3e-200 + 4e-200, 3e-200, 2 * 3e-200}));
}

TEST_F(more_operations, refuse_a_correction_that_is_not_exact) {
  const auto values = support::on_gpu(std::vector{1.F, 2.F});
  const reducing<gf::var, float, true> body{{0.3}, values.data(), nullptr, 2};
  EXPECT_EQ(run_in<block_scope>({2, 1}, body).seen, gf::fault::bad_correction);
}

}  // namespace
}  // namespace kernel_tests

// Exact operations in every scope.
#include "kernel/against_oracle.cuh"

namespace kernel_tests {
namespace {

template <class Scope>
using exact = in_scope<Scope>;
TYPED_TEST_SUITE(exact, every_scope);

TYPED_TEST(exact, describes_what_threads_gathered) {
  check_against_oracle<TypeParam>(reducing<gf::describe, float, false>{{1}});
}

TYPED_TEST(exact, takes_a_dot_product_of_doubles) {
  check_against_oracle<TypeParam>(reducing<gf::dot, double, false>{});
}

TYPED_TEST(exact, gives_rank_0_a_sum_of_one_value_each) {
  auto op = gf::fuse(gf::sum{}, gf::max{});
  check_against_oracle<TypeParam>(reducing<decltype(op), double, true, form::reduce>{op});
}

TYPED_TEST(exact, fuses_operations_on_one_integer_each) {
  auto op = gf::fuse(gf::sum{}, gf::min{}, gf::count_nonzero{});
  check_against_oracle<TypeParam>(reducing<decltype(op), int32_t, true>{op});
}

}  // namespace
}  // namespace kernel_tests

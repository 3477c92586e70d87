// Users' operators in every scope, against a plain loop.
#include <numeric>

#include "kernel/scopes.cuh"
#include "support/operators.hpp"

namespace kernel_tests {
namespace {

using support::affine, support::compose, support::matrix, support::tabulate;

template <class Scope>
using folds = in_scope<Scope>;
TYPED_TEST_SUITE(folds, every_scope);

template <class Scope, bool OneEach, form Form, class Operation, class T, class Combine, class Make>
void check_fold(Operation op, Combine combine, T identity, Make make) {
  for (const shape& launch : Scope::shapes()) {
    const int64_t size = Scope::size(launch);
    for (const int64_t count : OneEach ? std::vector{size} : std::vector<int64_t>{0, size / 2, 3 * size + 1}) {
      const std::vector<T> values = make(count * Scope::groups(launch));
      const auto placed = support::on_gpu(values);
      const auto got = run_in<Scope>(launch, reducing<Operation, T, OneEach, Form>{op, placed.data(), nullptr, count});
      for (int64_t group = 0; group < Scope::groups(launch); ++group) {
        const T expected =
            std::accumulate(values.begin() + group * count, values.begin() + (group + 1) * count, identity, combine);
        for (int64_t rank = 0; rank < (Form == form::all_reduce ? size : 1); ++rank) {
          ASSERT_TRUE(got.of_thread[group * size + rank].value == expected)
              << launch << ", " << count << " values, group " << group << ", rank " << rank;
        }
      }
    }
  }
}

template <class Scope, bool OneEach, form Form, class Entry, int N>
void check_matrices() {
  const matrix<Entry, N> identity(1);
  check_fold<Scope, OneEach, Form>(gf::fold(std::multiplies<>{}, identity), std::multiplies<>{}, identity,
                                   support::shears<Entry, N>);
}

template <class Scope, form Form, class T>
void check_plus() {
  check_fold<Scope, true, Form>(gf::plus{}, std::plus<>{}, T{}, [](int64_t size) {
    // Floats get whole numbers, whose sums do not round; integers get some that wrap.
    return tabulate<T>(size, [](uint64_t i) { return std::is_integral_v<T> ? i * 0x9e3779b97f4a7c15 : i * i % 61; });
  });
}

TYPED_TEST(folds, keep_the_order_of_ranks) {
  const auto maps = [](int64_t size) {
    return tabulate<affine>(size, [](uint32_t i) { return affine{i % 5 * 2 + 3, i}; });
  };
  check_fold<TypeParam, false, form::all_reduce>(gf::fold(compose{}, affine{1, 0}), compose{}, affine{1, 0}, maps);
  check_fold<TypeParam, true, form::reduce>(gf::fold(compose{}, affine{1, 0}), compose{}, affine{1, 0}, maps);
}

TYPED_TEST(folds, take_types_of_any_size) {
  check_matrices<TypeParam, true, form::all_reduce, uint8_t, 3>();
  check_matrices<TypeParam, true, form::all_reduce, uint32_t, 5>();
  check_matrices<TypeParam, false, form::reduce, uint32_t, 3>();
}

TYPED_TEST(folds, add_plainly) {
  check_plus<TypeParam, form::all_reduce, float>();
  check_plus<TypeParam, form::reduce, double>();
  check_plus<TypeParam, form::all_reduce, uint32_t>();
  check_plus<TypeParam, form::all_reduce, uint64_t>();
}

}  // namespace
}  // namespace kernel_tests

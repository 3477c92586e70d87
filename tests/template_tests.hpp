// What users write with the templates: adaptors, fusing and folds. The same tests run on each executor.
#pragma once

#include <array>
#include <numeric>
#include <random>

#include "gridfold/gridfold.hpp"
#include "support/memory.hpp"
#include "support/operators.hpp"

namespace template_tests {

namespace gf = gridfold;

using support::affine, support::compose, support::matrix, support::tabulate;

struct point {
  float x, y, z;
};

struct squared_length {
  GRIDFOLD_HD float operator()(point p) const { return p.x * p.x + p.y * p.y + p.z * p.z; }
};

struct longer {
  GRIDFOLD_HD float operator()(float a, float b) const { return a > b ? a : b; }
};

struct above {
  float threshold;
  GRIDFOLD_HD bool operator()(float value) const { return value > threshold; }
};

struct difference {
  GRIDFOLD_HD int64_t operator()(int16_t a, int64_t b) const { return a - b; }
};

struct as_affine {
  GRIDFOLD_HD affine operator()(uint32_t value) const { return {2 * value + 3, value}; }
};

struct later {
  GRIDFOLD_HD int operator()(int a, int b) const { return b == 0 ? a : b; }
};

/// 0, 1, 2, ... with no memory behind them.
struct counter {
  int64_t at;
  GRIDFOLD_HD int64_t operator[](int64_t i) const { return at + i; }
  int64_t operator-(counter other) const { return at - other.at; }
};

inline constexpr int64_t sizes[] = {0, 1, 2, 31, 33, 127, 128, 129, 2049, 5003, 70001, 1200007};

template <class Executor>
class templates : public testing::Test {
 protected:
  static constexpr bool on_gpu = std::same_as<Executor, gf::gpu>;

  void SetUp() override {
    if (on_gpu) REQUIRE_GPU();
  }

  template <class T>
  static support::buffer<T> place(const std::vector<T>& values) {
    return {on_gpu, values};
  }

  template <class Entry, int N>
  void multiplies_matrices(int64_t size) {
    using value = matrix<Entry, N>;
    const auto values = support::shears<Entry, N>(size);
    const value expected = std::accumulate(values.begin(), values.end(), value(1), std::multiplies<>{});
    EXPECT_TRUE(gf::reduce(Executor{}, place(values), gf::fold(std::multiplies<>{}, value(1))) == expected)
        << N << ", " << size;
  }
};

TYPED_TEST_SUITE_P(templates);

TYPED_TEST_P(templates, a_fold_keeps_element_order) {
  const auto maps = tabulate<affine>(5003, [](uint32_t i) { return affine{i % 5 * 2 + 3, i}; });
  EXPECT_EQ(gf::reduce(TypeParam{}, this->place(maps), gf::fold(compose{}, affine{1, 0})),
            (affine{825985225, 1423709781}));

  for (const int64_t size : sizes) {
    const auto values = tabulate<uint32_t>(size + 1, [](int64_t i) { return i * i; });
    const auto flags = tabulate<uint8_t>(size, [](int64_t i) { return i % 7 != 3; });
    affine all{1, 0};
    affine some{1, 0};
    for (int64_t i = 0; i < size; ++i) {
      all = compose{}(all, as_affine{}(values[i + 1]));
      if (flags[i] != 0) some = compose{}(some, as_affine{}(values[i + 1]));
    }
    const auto placed = this->place(values);
    const auto mapped = gf::map(gf::range(placed.data() + 1, placed.data() + size + 1), as_affine{});
    EXPECT_EQ(gf::reduce(TypeParam{}, mapped, gf::fold(compose{}, affine{1, 0})), all) << size;
    EXPECT_EQ(gf::reduce(TypeParam{}, gf::where(mapped, this->place(flags)), gf::fold(compose{}, affine{1, 0})), some)
        << size;
  }
}

TYPED_TEST_P(templates, a_fold_takes_odd_and_large_structs) {
  for (const int64_t size : {0, 1, 200, 30011}) {
    this->template multiplies_matrices<uint8_t, 3>(size);
    this->template multiplies_matrices<uint32_t, 2>(size);
    this->template multiplies_matrices<uint64_t, 11>(size);
  }
}

TYPED_TEST_P(templates, a_map_applies_on_load) {
  for (const int64_t size : sizes) {
    const auto points =
        this->place(tabulate<point>(size, [](int64_t i) { return point{static_cast<float>(i % 100), 1, 2}; }));
    const auto lengths = gf::map(points, squared_length{});
    int64_t total = 0;
    int64_t long_ones = 0;
    for (int64_t i = 0; i < size; ++i) {
      total += i % 100 * (i % 100) + 5;
      long_ones += i % 100 > 10 ? 1 : 0;
    }
    const int64_t last = std::min<int64_t>(size - 1, 99);
    EXPECT_EQ(gf::reduce<double>(TypeParam{}, lengths, gf::sum{}), total);
    EXPECT_EQ(gf::reduce(TypeParam{}, lengths, gf::fold(gf::commutative(longer{}), 0.F)),
              size == 0 ? 0 : last * last + 5);
    EXPECT_EQ(gf::reduce(TypeParam{}, gf::map(lengths, above{105}), gf::count_nonzero{}), long_ones);
  }
}

TYPED_TEST_P(templates, a_map_over_a_zip_takes_two_types) {
  constexpr int64_t size = 70001;
  const auto x = this->place(tabulate<int16_t>(size, [](int64_t i) { return i % 1000; }));
  const auto y = this->place(tabulate<int64_t>(size, [](int64_t i) { return i % 1000 + (i == 54321 ? 7 : -1); }));
  const auto [total, worst] =
      gf::reduce(TypeParam{}, gf::map(gf::zip(x, y), difference{}), gf::fuse(gf::sum{}, gf::argmin{}));
  EXPECT_EQ(total, size - 8);
  EXPECT_EQ(worst, 54321);
}

TYPED_TEST_P(templates, iterators_need_no_memory) {
  for (const int64_t size : sizes) {
    const auto values = gf::range(counter{0}, counter{size});
    EXPECT_EQ(gf::reduce(TypeParam{}, values, gf::sum{}), size * (size - 1) / 2);
    EXPECT_EQ(gf::reduce(TypeParam{}, gf::zip(values, values), gf::dot{}), size * (size - 1) / 2 * (2 * size - 1) / 3);
  }
}

TYPED_TEST_P(templates, folds_fuse_with_built_in_operations) {
  constexpr int size = 300000;
  const auto values = this->place(tabulate<int>(size, [](int64_t i) { return i < 299000 ? i % 1001 - 500 : 0; }));
  const auto [last, plain, exact, first_peak] =
      gf::reduce(TypeParam{}, values, gf::fuse(gf::fold(later{}, 0), gf::plus{}, gf::sum{}, gf::argmax{}));
  EXPECT_EQ(last, 298999 % 1001 - 500);
  EXPECT_EQ(exact, 702 * 701 / 2 - 702 * 500);
  EXPECT_EQ(plain, exact);
  EXPECT_EQ(first_peak, 1000);
}

TYPED_TEST_P(templates, everything_fuses_at_once) {
  const auto values = this->place(std::vector<double>{3, NAN, -4, 0, 12});
  const auto [summary, length, nonzero, product, smooth_max, plain] =
      gf::reduce(TypeParam{}, gf::skip_nan(values),
                 gf::fuse(gf::describe{.correction = 1}, gf::norm{}, gf::count_nonzero{}, gf::prod{}, gf::logsumexp{},
                          gf::plus{}));
  EXPECT_EQ(std::tuple(summary.count, summary.nans, summary.infs, summary.argmin, summary.argmax),
            std::tuple(4, 1, 0, 2, 4));
  EXPECT_EQ(std::tuple(summary.sum, summary.mean, summary.var, summary.min, summary.max),
            std::tuple(11, 2.75, 46.25, -4, 12));
  EXPECT_EQ(summary.std, std::sqrt(46.25));
  EXPECT_EQ(std::tuple(length, nonzero, product, plain), std::tuple(13, 3, 0, 11));
  EXPECT_NEAR(smooth_max, 12 + std::log1p(std::exp(-9) + std::exp(-16) + std::exp(-12)), 1e-14);
}

TYPED_TEST_P(templates, a_scalar_mask_is_broadcast) {
  const auto values = this->place(std::vector<int>(100, 2));
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::where(values, this->place(std::vector<uint8_t>{1})), gf::sum{}), 200);
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::where(values, this->place(std::vector<uint8_t>{0})), gf::sum{}), 0);
}

TYPED_TEST_P(templates, a_fault_goes_to_the_status_and_stays) {
  const auto too_much = this->place(std::vector<int64_t>{INT64_MAX, 1});
  const auto enough = this->place(std::vector<int64_t>{5, 1});
  const auto result = this->place(std::vector<int64_t>{-1});
  const auto status = this->place(std::vector<gf::status>(1));
  EXPECT_THROW(gf::reduce(TypeParam{}, too_much, gf::sum{}), std::overflow_error);

  gf::reduce_into(TypeParam{}, enough, gf::sum{}, result, status);
  EXPECT_NO_THROW(status[0].check());
  gf::reduce_into(TypeParam{}, too_much, gf::sum{}, result, status);
  EXPECT_EQ(result[0], 0);
  gf::reduce_into(TypeParam{}, enough, gf::sum{}, result.data(), status.data());
  EXPECT_EQ(result[0], 6);
  EXPECT_THROW(status[0].check(), std::overflow_error);
}

TYPED_TEST_P(templates, rounded_folds_repeat) {
  std::mt19937 random(1);
  const auto values = this->place(
      tabulate<float>(3000001, [&](int64_t) { return std::normal_distribution<float>(1, 0.001F)(random); }));
  const auto first = gf::reduce(TypeParam{}, values, gf::fuse(gf::plus{}, gf::prod{}));
  EXPECT_NEAR(std::get<0>(first), 3000001, 1000);
  for (int run = 0; run < 20; ++run)
    EXPECT_EQ(gf::reduce(TypeParam{}, values, gf::fuse(gf::plus{}, gf::prod{})), first);
}

REGISTER_TYPED_TEST_SUITE_P(templates, a_fold_keeps_element_order, a_fold_takes_odd_and_large_structs,
                            a_map_applies_on_load, a_map_over_a_zip_takes_two_types, iterators_need_no_memory,
                            folds_fuse_with_built_in_operations, everything_fuses_at_once, a_scalar_mask_is_broadcast,
                            a_fault_goes_to_the_status_and_stays, rounded_folds_repeat);

}  // namespace template_tests

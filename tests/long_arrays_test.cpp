// Lengths at which 32-bit counts, indices and totals break, through the compiled library on each executor.
#include "gridfold/gridfold.hpp"
#include "support/contract.hpp"
#include "support/patterns.hpp"

namespace {

namespace gf = gridfold;

template <class Executor>
class long_arrays : public testing::Test {
 protected:
  static constexpr bool on_gpu = std::same_as<Executor, gf::gpu>;

  void SetUp() override {
    if (on_gpu) REQUIRE_GPU();
  }

  template <class T>
  T* zeros(int64_t size) {
    memory_ = support::zeros_on(on_gpu, size * sizeof(T));
    return static_cast<T*>(memory_.get());
  }

  template <class T>
  static void set(T* at, T value) {
    support::copy_bytes(on_gpu, at, &value, sizeof value);
  }

  template <class T>
  T* full(int64_t size, T value) {
    T* values = zeros<T>(size);
    set(values, value);
    for (int64_t done = 1; done < size; done *= 2) {
      support::copy_bytes(on_gpu, values + done, values, std::min(done, size - done) * sizeof(T));
    }
    return values;
  }

 private:
  std::shared_ptr<void> memory_;
};

using executors = testing::Types<gf::cpu, gf::gpu>;
TYPED_TEST_SUITE(long_arrays, executors);

TYPED_TEST(long_arrays, indices_pass_2_to_the_32) {
  constexpr int64_t size = (int64_t{1} << 32) + 11;
  auto* values = this->template zeros<int8_t>(size);
  this->set(values + size - 6, int8_t{9});
  const auto summary = gf::reduce(TypeParam{}, gf::range(values, values + size), gf::describe{});
  EXPECT_EQ(std::tuple(summary.count, summary.argmax, summary.argmin), std::tuple(size, 4294967301, 0));
  EXPECT_EQ(std::tuple(summary.sum, summary.max, summary.mean), std::tuple(9, 9, 9.0 / size));
}

TYPED_TEST(long_arrays, counts_pass_2_to_the_32) {
  constexpr int64_t size = (int64_t{1} << 32) + 3;
  const uint8_t* values = this->full(size, uint8_t{255});
  const auto all = gf::range(values, values + size);
  EXPECT_EQ(gf::reduce(TypeParam{}, all, gf::count_nonzero{}), size);
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::zip(all, all), gf::dot{}), size * 255 * 255);
}

TYPED_TEST(long_arrays, lengths_around_int32_max) {
  const gf::bfloat16* halves = this->full(int64_t{INT32_MAX} + 1, gf::bfloat16{0x3f00});
  for (const int64_t size : {INT32_MAX - 1L, INT32_MAX + 0L, INT32_MAX + 1L}) {
    EXPECT_EQ(gf::reduce<double>(TypeParam{}, gf::range(halves, halves + size), gf::sum{}),
              static_cast<double>(size) / 2);
  }
}

TYPED_TEST(long_arrays, a_float_total_does_not_stall) {
  const float* quarters = this->full(3 << 23, 0.25F);
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::range(quarters, quarters + (3 << 23)), gf::fuse(gf::mean{}, gf::sum{})),
            std::tuple(0.25F, 6291456.F));

  std::vector<float> cycle((1 << 24) + 1);
  for (size_t i = 0; i < cycle.size(); ++i) cycle[i] = static_cast<float>(i % 7);
  EXPECT_EQ(gf::reduce(TypeParam{}, support::buffer(this->on_gpu, cycle), gf::fuse(gf::sum{}, gf::var{})),
            std::tuple(0x1.8p25F, 0x1.000002p2F));
}

// Enough for several rounds of a full grid, and for many of the CPU's parts.
TYPED_TEST(long_arrays, millions_of_values_match_the_oracle) {
  const support::backend where{
      "", this->on_gpu, [](const auto& values, auto requests) { gf::dynamic::reduce(TypeParam{}, values, requests); }};
  using enum support::pattern;
  std::mt19937_64 random(5);
  for (const auto& [name, kind] :
       {std::pair{"float64", normal}, {"float32", cancelling}, {"bfloat16", nans}, {"int64", any_bits}}) {
    const oracle::number_type& type = oracle::type_named(name);
    SCOPED_TRACE(name);
    support::check_against_oracle(where, {type, support::generate(type, kind, 5000011, random), {}, {}, true}, 1,
                                  random());
  }
}

}  // namespace

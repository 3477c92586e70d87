// Result types, and the errors for bad arguments.
#include <gmock/gmock.h>

#include "gridfold/gridfold.hpp"
#include "support/memory.hpp"

namespace {

namespace gf = gridfold;

template <class T, class Operation>
using result = decltype(gf::reduce(gf::cpu{}, std::vector<T>{}, Operation{}));

static_assert(std::same_as<result<gf::float16, gf::sum>, gf::float16>);
static_assert(std::same_as<result<float, gf::var>, float>);
static_assert(std::same_as<result<int8_t, gf::sum>, int64_t>);
static_assert(std::same_as<result<uint16_t, gf::prod>, uint64_t>);
static_assert(std::same_as<result<bool, gf::sum>, int64_t>);
static_assert(std::same_as<result<int, gf::mean>, double>);
static_assert(std::same_as<result<int16_t, gf::min>, int16_t>);
static_assert(std::same_as<result<float, gf::argmax>, int64_t>);
static_assert(std::same_as<result<float, gf::any>, bool>);
static_assert(std::same_as<decltype(result<gf::bfloat16, gf::describe>::var), float>);
static_assert(std::same_as<decltype(result<gf::bfloat16, gf::describe>::max), gf::bfloat16>);

auto is_refused(const std::string& cause) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause));
}

class arguments : public testing::Test {
 protected:
  gf::cpu cpu;
  std::vector<float> none;
  std::vector<float> three{1, 2, 3};
  std::vector<int> integers{1, 2, 3};
};

TEST_F(arguments, an_empty_array_has_no_extremes_but_can_be_described) {
  EXPECT_THAT([&] { gf::reduce(cpu, none, gf::min{}); }, is_refused("min of an empty array"));
  EXPECT_THAT([&] { gf::reduce(cpu, none, gf::argmax{}); }, is_refused("argmax of an empty array"));
  const auto summary = gf::reduce(cpu, none, gf::describe{});
  EXPECT_EQ(summary.count, 0);
  EXPECT_EQ(summary.argmin, -1);
  EXPECT_TRUE(std::isnan(summary.max));
}

TEST_F(arguments, lengths_must_agree) {
  EXPECT_THAT([&] { gf::zip(three, none); }, is_refused("equal lengths, not 3 and 0"));
  EXPECT_THAT([&] { gf::where(three, std::vector<uint8_t>(2)); }, is_refused("2 flags does not fit 3 values"));
  EXPECT_THAT([&] { gf::reduce_into(cpu, three, gf::sum{}, three); }, is_refused("the output holds 3"));
}

TEST_F(arguments, skip_nan_cannot_come_before_a_map_or_zip) {
  EXPECT_THAT([&] { gf::map(gf::skip_nan(three), [](float x) { return x > 0; }); },
              is_refused("apply it after the map"));
  EXPECT_THAT([&] { gf::zip(gf::skip_nan(three), three); }, is_refused("to the zip"));
}

TEST_F(arguments, a_result_type_must_suit_the_operation) {
  EXPECT_THAT([&] { gf::reduce<int>(cpu, three, gf::sum{}); }, is_refused("sum of float32 cannot give int32"));
  EXPECT_THAT([&] { gf::reduce<int64_t>(cpu, integers, gf::mean{}); }, is_refused("mean of int32 cannot give int64"));
  EXPECT_THAT([&] { gf::reduce<int>(cpu, three, gf::argmin{}); }, is_refused("argmin of float32 cannot give int32"));
  EXPECT_THAT([&] { gf::reduce<double>(cpu, integers, gf::prod{}); }, is_refused("prod of int32 cannot give float64"));
}

TEST_F(arguments, a_correction_must_be_exact) {
  for (const double correction : {0.1, 1e300, double{NAN}}) {
    EXPECT_THAT([&] { gf::reduce(cpu, three, gf::var{correction}); }, is_refused("multiple of 1/1024"));
  }
}

TEST_F(arguments, pointers_and_sizes_are_checked_before_anything_is_written) {
  float first = 7;
  const auto* odd = reinterpret_cast<const float*>(reinterpret_cast<const char*>(three.data()) + 1);
  const auto sum_of = [&](const float* data, int64_t size) {
    gf::reduce(cpu, gf::input<const float*>{data, size, {}}, gf::sum{});
  };
  EXPECT_THAT([&] { sum_of(nullptr, 3); }, is_refused("null pointer was given for the values"));
  EXPECT_THAT([&] { sum_of(odd, 1); }, is_refused("not a multiple of 4"));
  EXPECT_THAT([&] { sum_of(three.data(), -1); }, is_refused("0 to 2^43 values"));
  EXPECT_THAT([&] { sum_of(three.data(), gf::max_size + 1); }, is_refused("0 to 2^43 values"));
  EXPECT_THAT(
      [&] { gf::reduce_into(cpu, three, gf::fuse(gf::sum{}, gf::prod{}), &first, static_cast<float*>(nullptr)); },
      is_refused("null pointer was given for the output"));
  EXPECT_EQ(first, 7);
}

TEST_F(arguments, only_a_result_that_could_overflow_needs_a_status) {
  using namespace gf::detail;
  int64_t out = 0;
  const auto could_overflow = [&](auto op, gf::dtype type, int64_t size, gf::dtype to = gf::dtype::int64) {
    return check_task(task<decltype(op)>{op, {&out, to}}, type, size);
  };
  EXPECT_FALSE(could_overflow(gf::sum{}, gf::dtype::int32, (int64_t{1} << 32) - 1));
  EXPECT_TRUE(could_overflow(gf::sum{}, gf::dtype::int32, (int64_t{1} << 32) + 1));
  EXPECT_TRUE(could_overflow(gf::sum{}, gf::dtype::int8, 1, gf::dtype::uint64));
  EXPECT_FALSE(could_overflow(gf::sum{}, gf::dtype::int64, 100, gf::dtype::float64));
  EXPECT_TRUE(could_overflow(gf::dot{}, gf::dtype::int32, 2));
  EXPECT_FALSE(could_overflow(gf::prod{}, gf::dtype::boolean, 1000));
  EXPECT_TRUE(could_overflow(gf::prod{}, gf::dtype::int8, 10));
  EXPECT_FALSE(could_overflow(gf::max{}, gf::dtype::int64, 10));
  EXPECT_TRUE(could_overflow(gf::max{}, gf::dtype::uint64, 10));
}

TEST_F(arguments, a_gpu_call_on_host_memory_or_with_no_gpu_is_an_error) {
  const auto call = [&] { gf::reduce(gf::gpu{}, three, gf::sum{}); };
  if (support::why_no_gpu().empty()) {
    EXPECT_THAT(call, is_refused("pageable host memory for the values"));
  } else {
    EXPECT_THROW(call(), gf::gpu_error);
  }
}

}  // namespace

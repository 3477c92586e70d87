// The typed accumulator, its limits, and its saved form when that has been tampered with.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "accumulator/stream.hpp"
#include "gridfold/accumulator.hpp"

namespace support {
namespace {

namespace gf = gridfold;

auto refused(const char* cause) { return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause)); }

template <class Accumulator, class Values>
void add(bool on_gpu, Accumulator& to, const Values& chunk, std::optional<int64_t> start = {}) {
  on_gpu ? to.add(gf::gpu{}, chunk, start) : to.add(gf::cpu{}, chunk, start);
}

TEST_P(accumulators, a_result_does_not_end_the_accumulation) {
  const buffer<float> first(GetParam(), {1e20F, 1});
  const buffer<float> second(GetParam(), {-1e20F, 2, 1e20F, -1e20F});
  gf::accumulator<gf::describe, float> totals(gf::describe{.correction = 1});
  EXPECT_EQ(totals.result().argmax, -1);
  add(GetParam(), totals, first);
  EXPECT_EQ(totals.result().sum, 1e20F);
  add(GetParam(), totals, second);
  const gf::description<float> found = totals.result();
  EXPECT_EQ(std::tuple(found.count, found.sum, found.mean, found.argmin, found.argmax), std::tuple(6, 3.F, 0.5F, 2, 0));
  totals.reset();
  add(GetParam(), totals, second);
  EXPECT_EQ(totals.result().argmax, 2);
}

TEST_P(accumulators, fused_operations_by_columns_into_memory) {
  const bool on_gpu = GetParam();
  const buffer<int16_t> batch(on_gpu, {1, -5, 3, 7});
  gf::column_accumulator<gf::fused<gf::mean, gf::argmin>, int16_t> totals;
  add(on_gpu, totals, gf::view(batch, {2, 2}), 10);
  add(on_gpu, totals, gf::view(batch.data() + 1, {1, 2}, {0, 1}));
  const buffer<float> means(on_gpu, {0, 0});
  const buffer<int64_t> indices(on_gpu, {0, 0});
  on_gpu ? totals.result_into(gf::gpu{}, means, indices) : totals.result_into(gf::cpu{}, means, indices);
  EXPECT_THAT(means.read(), testing::ElementsAre(-1 / 3.F, 5 / 3.F));
  EXPECT_THAT(indices.read(), testing::ElementsAre(12, 10));
  EXPECT_EQ(totals.result()[1], std::tuple(5 / 3.0, 10));
}

TEST_P(accumulators, more_columns_than_a_launch_takes) {
  std::vector<int32_t> values(3 * 70'001);
  std::iota(values.begin(), values.end(), -9);
  const buffer placed(GetParam(), values);
  gf::column_accumulator<gf::dot, int32_t> totals;
  const auto pairs = [](const auto& of) { return gf::zip(gf::view(of, {3, 70'001}), gf::view(of, {3, 70'001})); };
  add(GetParam(), totals, pairs(placed));
  EXPECT_TRUE(totals.result() == gf::reduce(gf::cpu{}, gf::over_axes(pairs(values), {0}), gf::dot{}));
}

TEST_P(accumulators, long_chunks_in_every_layout) {
  std::mt19937_64 random(3);
  std::vector<double> values(6'000'000);
  for (double& value : values)
    value = std::ldexp(std::normal_distribution<>()(random), static_cast<int>(random() % 99));
  const buffer placed(GetParam(), values);
  for (const int64_t width : {1, 3, 16, 1000}) {
    const int64_t rows = std::ssize(values) / width;
    const auto ops = gf::fuse(gf::sum{}, gf::var{}, gf::argmin{});
    gf::column_accumulator<std::remove_const_t<decltype(ops)>, double> totals;
    add(GetParam(), totals, gf::view(placed, {rows, width}));
    EXPECT_TRUE(totals.result() == gf::reduce(gf::cpu{}, gf::over_axes(gf::view(values, {rows, width}), {0}), ops))
        << width;
  }
}

// Each chunk raises the peak, and so rescales all before it.
TEST_P(accumulators, logsumexp_does_not_drift) {
  std::vector<double> rising(20'000);
  for (size_t i = 0; i < rising.size(); ++i) rising[i] = -9.9 + 1e-7 * static_cast<double>(i);
  const buffer placed(GetParam(), rising);
  gf::accumulator<gf::logsumexp, double> totals;
  oracle::problem all{oracle::type_named("float64"), {}};
  for (size_t i = 0; i < rising.size(); ++i) {
    add(GetParam(), totals, std::span(placed.data() + i, 1));
    all.x.push_back(gf::detail::to_bits(rising[i]));
  }
  EXPECT_LE(oracle::solution(all).logsumexp_error(all.type, gf::detail::to_bits(totals.result())), 1);
}

TEST(accumulator, doubling_stays_exact_up_to_the_limit) {
  const double largest = std::numeric_limits<double>::max();
  gf::accumulator<gf::describe, double> totals;
  totals.add(gf::cpu{}, std::array{-largest, -largest / 2});
  for (int i = 0; i < 49; ++i) totals.merge(totals);
  EXPECT_THAT([&] { totals.merge(totals); }, refused("at most 2^50 values"));
  EXPECT_THAT([&] { totals.add(gf::cpu{}, std::array{1.0}); }, refused("at most 2^50 values"));
  totals.load(totals.to_bytes());
  const auto found = totals.result();
  EXPECT_EQ(std::tuple(found.count, found.mean, found.std, found.argmax),
            std::tuple(int64_t{1} << 50, -largest / 4 * 3, largest / 4, 1));
}

TEST(accumulator, an_integer_may_leave_64_bits_and_come_back) {
  gf::accumulator<gf::sum, int64_t> totals;
  totals.add(gf::cpu{}, std::array{INT64_MAX, INT64_MAX});
  EXPECT_THROW(totals.result(), std::overflow_error);
  EXPECT_EQ(totals.result<double>(), 0x1p64);
  totals.add(gf::cpu{}, std::array{-INT64_MAX});
  EXPECT_EQ(totals.result(), INT64_MAX);
}

TEST(accumulator, what_is_refused_changes_nothing) {
  const std::vector<float> six(6, 1);
  gf::column_accumulator<gf::max, float> totals;
  EXPECT_THAT([&] { totals.result(); }, refused("empty array"));
  totals.add(gf::cpu{}, gf::view(six, {2, 3}));
  const std::vector<std::byte> before = totals.to_bytes();
  EXPECT_THAT([&] { totals.add(gf::cpu{}, gf::view(six, {3, 2})); },
              refused("rows of shape (3), but the chunk has rows of shape (2)"));
  EXPECT_THAT([&] { totals.add(gf::cpu{}, gf::view(six, {2, 3}), -1); }, refused("start must be"));
  EXPECT_THAT([&] { totals.add(gf::cpu{}, gf::skip_nan(gf::view(six, {2, 3}))); },
              refused("option of the accumulator"));
  EXPECT_THAT([&] { totals.feed(gf::gpu{}, gf::view(six.data(), {2, 3}, {1, 2})); }, refused("contiguous"));
  EXPECT_THAT(([&] { totals.load(gf::column_accumulator<gf::min, float>().to_bytes()); }),
              refused("the operation max, but the saved one is for the operation min"));
  EXPECT_THAT([&] { totals.merge(decltype(totals)({}, {.skip_nan = true})); },
              refused("propagates NaNs, but the other skips NaNs"));
  for (size_t size = 0; size < before.size(); ++size) {
    EXPECT_THAT([&] { totals.load(std::span(before).first(size)); }, refused("cut short"));
    std::vector<std::byte> altered = before;
    altered[size] ^= std::byte{4};
    EXPECT_THAT([&] { totals.load(altered); }, refused(size < 8 ? "not a saved" : size < 16 ? "newer" : "altered"));
  }
  EXPECT_TRUE(totals.to_bytes() == before);
}

}  // namespace
}  // namespace support

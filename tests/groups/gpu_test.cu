// Groups on the GPU executor: templates, graphs, streams and scratch.
#include <thread>

#include "gridfold/gridfold.cuh"
#include "groups/grouped_templates.hpp"
#include "support/streams.cuh"

namespace template_tests {

INSTANTIATE_TYPED_TEST_SUITE_P(gpu, grouped_templates, gf::gpu);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(templates);

namespace {

using support::must;
using support::on_gpu;

/// 600 groups of 500 ones, grouped in every way.
class every_grouping {
 public:
  static constexpr int64_t count = 600;
  static constexpr int64_t length = 500;

  void enqueue(const gf::gpu& gpu) {
    const auto into = [&](const auto& groups, int way) {
      gf::reduce_into(gpu, groups, gf::sum{}, sums_.data() + way * count, faults_.data());
    };
    const std::span<const float> all(values_.data(), values_.size());
    const auto arrays =
        tabulate<std::span<const float>>(count, [&](int64_t i) { return all.subspan(i * length, length); });
    into(gf::over_axes(gf::view(values_, {length, count}), {0}), 0);
    into(gf::over_segments(values_, offsets_), 1);
    into(gf::over_keys(values_, keys_, count), 2);
    into(gf::over_keys(gf::view(values_.data(), {count * length, 2}, {1, 0}), half_keys_, count / 2), 3);
    into(gf::each(arrays), 4);
    gf::reduce_into(gpu, gf::together(arrays), gf::sum{}, total_.data());
  }

  void expect_right() const {
    const std::vector<float> sums = sums_.read();
    for (int64_t i = 0; i < std::ssize(sums); ++i) ASSERT_EQ(sums[i], i / count == 3 ? 2 * length : length) << i;
    EXPECT_EQ(total_[0], count * length);
    EXPECT_EQ(faults_[0].seen, gf::fault::none);
  }

 private:
  support::buffer<float> values_ = on_gpu(std::vector<float>(count * length, 1));
  support::buffer<int32_t> offsets_ = on_gpu(tabulate<int32_t>(count + 1, [](int64_t i) { return i * length; }));
  support::buffer<int32_t> keys_ = on_gpu(tabulate<int32_t>(count * length, [](int64_t i) { return i % count; }));
  support::buffer<int32_t> half_keys_ =
      on_gpu(tabulate<int32_t>(count * length, [](int64_t i) { return i % (count / 2); }));
  support::buffer<float> sums_ = on_gpu(std::vector<float>(5 * count));
  support::buffer<float> total_ = on_gpu(std::vector<float>(1));
  support::buffer<gf::status> faults_ = on_gpu(std::vector<gf::status>(1));
};

/// Hands out memory full of rubbish.
class dirty_allocator : public gf::allocator {
 public:
  void* allocate(size_t bytes, cudaStream_t stream) override {
    if (bytes > limit) throw std::bad_alloc();
    void* address = nullptr;
    must(cudaMallocAsync(&address, bytes, stream));
    must(cudaMemsetAsync(address, 0x7b, bytes, stream));
    peak = std::max(peak, held += bytes);
    return address;
  }

  void deallocate(void* address, size_t bytes, cudaStream_t stream) noexcept override {
    cudaFreeAsync(address, stream);
    held -= bytes;
  }

  size_t limit = SIZE_MAX;
  size_t held = 0;
  size_t peak = 0;
};

TEST(grouped_scratch, every_grouping_replays_from_a_graph_after_its_list_is_gone) {
  REQUIRE_GPU();
  every_grouping calls;
  const support::stream stream;
  support::replay(*stream, 3, [&] { calls.enqueue({*stream}); });
  calls.expect_right();
}

TEST(grouped_scratch, threads_share_a_stream_or_have_their_own) {
  REQUIRE_GPU();
  const support::stream shared;
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&, i] {
      every_grouping calls;
      auto* const stream = i % 2 == 0 ? *shared : cudaStreamPerThread;
      for (int round = 0; round < 30; ++round) calls.enqueue({stream});
      must(cudaStreamSynchronize(stream));
      calls.expect_right();
    });
  }
}

// A whole array's blocks add to the very words in which small grouped calls count arrivals and doubts.
TEST(grouped_scratch, a_small_call_borrows_the_streams_own_and_leaves_it_zero) {
  REQUIRE_GPU();
  constexpr int64_t size = 6 << 15;
  constexpr float undecided[] = {0x1p100F, 1, 0x1p-100F, -0x1p100F, -1, 0};
  const auto values = on_gpu(tabulate<float>(size, [&](int64_t i) { return undecided[i % 6]; }));
  const auto offsets = on_gpu(std::vector<int32_t>{0, 6, size});
  const auto keys = on_gpu(tabulate<int32_t>(size, [](int64_t i) { return i < 6 ? 0 : 1; }));
  const auto results = on_gpu(std::vector<float>(size / 48));
  const auto faults = on_gpu(std::vector<gf::status>(1));
  dirty_allocator source;
  const gf::gpu gpu{nullptr, nullptr, &source};
  const auto check = [&](const auto& groups, float first) {
    gf::reduce_into(gpu, groups, gf::sum{}, results.data(), faults.data());
    EXPECT_EQ(results[0], first);
    EXPECT_EQ(gf::reduce(gpu, values, gf::sum{}), 0x1p-85F);
    // No redo follows this one, so the traversal itself tidies.
    gf::reduce_into(gpu, groups, gf::max{}, results.data(), faults.data());
    EXPECT_EQ(results[0], 0x1p100F);
    EXPECT_EQ(gf::reduce(gpu, values, gf::sum{}), 0x1p-85F);
  };
  check(gf::over_axes(gf::view(values, {size / 48, 48}), {1}), 0x1p-97F);
  check(gf::over_axes(gf::view(values, {2, size / 2}), {1}), 0x1p-86F);
  check(gf::over_segments(values, offsets), 0x1p-100F);
  check(gf::over_sorted_keys(values, keys, 2), 0x1p-100F);
  EXPECT_EQ(source.peak, 0);
}

TEST(grouped_scratch, a_callers_allocator_and_scratch_get_everything_back) {
  REQUIRE_GPU();
  every_grouping calls;
  dirty_allocator source;
  const auto scratch = support::zeros_on(true, gf::scratch_bytes);
  source.limit = 200'000;
  EXPECT_THROW(calls.enqueue({nullptr, scratch.get(), &source}), std::bad_alloc);
  source.limit = SIZE_MAX;
  calls.enqueue({nullptr, scratch.get(), &source});
  calls.enqueue({nullptr, nullptr, &source});
  calls.expect_right();
  EXPECT_EQ(source.held, 0);
}

TEST(grouped_scratch, a_long_list_does_not_lie_where_blocks_meet) {
  REQUIRE_GPU();
  const auto scratch = support::zeros_on(true, gf::scratch_bytes);
  const auto values = on_gpu(tabulate<float>(4096, [](int64_t i) { return 1000 - i; }));
  const auto arrays = gf::together(std::vector(5200, std::span<const float>(values.data(), values.size())));
  const auto ops = gf::fuse(gf::argmin{}, gf::logsumexp{});
  EXPECT_EQ(gf::reduce(gf::gpu{nullptr, scratch.get()}, arrays, ops), gf::reduce(gf::gpu{}, arrays, ops));
}

TEST(grouped_scratch, is_never_a_long_sum_for_each_result) {
  REQUIRE_GPU();
  constexpr int64_t rows = 1 << 20;
  const auto one = on_gpu(std::vector<double>{1});
  const auto keys = on_gpu(tabulate<int32_t>(rows, [](int64_t i) { return i * 7919 % rows; }));
  const auto sums = support::zeros_on(true, rows * 128 * sizeof(double));
  const auto faults = on_gpu(std::vector<gf::status>(1));
  dirty_allocator source;
  gf::reduce_into(gf::gpu{nullptr, nullptr, &source},
                  gf::over_keys(gf::view(one.data(), {rows, 128}, {0, 0}), keys, rows), gf::sum{},
                  static_cast<double*>(sums.get()), faults.data());
  EXPECT_EQ(gf::reduce(gf::gpu{}, std::span(static_cast<double*>(sums.get()), rows * 128), gf::sum{}), rows * 128);
  EXPECT_LT(source.peak, rows * 128);
}

}  // namespace
}  // namespace template_tests

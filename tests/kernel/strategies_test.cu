// Every strategy gives what the oracle does.
#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "gridfold/nested.cuh"
#include "kernel/against_oracle.cuh"
#include "support/operators.hpp"

namespace kernel_tests {
namespace {

using support::affine, support::compose, support::tabulate;

template <class Strategy>
using strategies = in_scope<block_scope>;
using every_strategy = testing::Types<gf::single_pass, gf::multi_pass, gf::cooperative, gf::recursive>;
TYPED_TEST_SUITE(strategies, every_strategy);

TYPED_TEST(strategies, match_the_oracle) {
  const oracle::number_type& type = oracle::type_named("float32");
  const auto op = gf::fuse(gf::describe{}, gf::logsumexp{});
  std::mt19937_64 random(support::first_seed());
  for (int kind = 0; kind < support::pattern_count; kind += is_brief() ? 6 : 1) {
    for (const int64_t size : {1, 1001, 200'003}) {
      SCOPED_TRACE(testing::Message() << "pattern " << kind << ", " << size << " values");
      const oracle::problem given{type, generate(type, static_cast<support::pattern>(kind), size, random)};
      const auto values = support::upload<float>(given.x);
      const auto all = gf::range(values.get(), values.get() + size);
      const auto result = gf::reduce(TypeParam{}, all, op);
      expect_right(op, result, given);
      EXPECT_EQ(bits_in(op, result), bits_in(op, gf::reduce(gf::single_pass{}, all, op)));
    }
  }
}

TYPED_TEST(strategies, keep_the_order_of_a_fold) {
  for (const int64_t size : {0, 5003, 1'200'007}) {
    const auto maps = tabulate<affine>(size, [](uint32_t i) { return affine{i % 5 * 2 + 3, i}; });
    EXPECT_EQ(gf::reduce(TypeParam{}, support::on_gpu(maps), gf::fold(compose{}, affine{1, 0})),
              std::accumulate(maps.begin(), maps.end(), affine{1, 0}, compose{}));
  }
}

TYPED_TEST(strategies, report_overflow_and_replay_from_a_graph_or_refuse_to) {
  const auto values = support::on_gpu(std::vector<int64_t>(300'000, int64_t{1} << 45));
  EXPECT_THROW(gf::reduce(TypeParam{}, values, gf::sum{}), std::overflow_error);

  const support::stream on;
  const gf::stream_local<int64_t> sum(*on);
  const gf::stream_local<gf::status> faults(*on);
  const auto enqueue = [&] {
    gf::reduce_into(TypeParam{{*on}}, gf::range(values.data(), values.data() + 100'000), gf::sum{}, sum.get(),
                    faults.get());
  };
  support::replay(*on, 3, [&] {
    if constexpr (std::same_as<TypeParam, gf::recursive>) {
      EXPECT_THAT(enqueue, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("cannot be captured")));
    } else {
      enqueue();
    }
  });
  if (std::same_as<TypeParam, gf::recursive>) enqueue();
  EXPECT_EQ(sum.read(), int64_t{100'000} << 45);
  EXPECT_EQ(faults.read().seen, gf::fault::none);
}

TYPED_TEST(strategies, share_a_stream_with_another_threads_calls) {
  const auto sums = [](auto on, int64_t value) {
    const auto values = support::on_gpu(std::vector<int64_t>(300'000, value));
    for (int i = 0; i < 500; ++i) ASSERT_EQ(gf::reduce(on, values, gf::sum{}), 300'000 * value);
  };
  const std::jthread other(sums, gf::gpu{}, 3);
  sums(TypeParam{}, 5);
}

__global__ void wait_for(const volatile int* go) {
  while (*go == 0) __nanosleep(10'000);
}

/// Fills CUDA's queue of pending launches, and keeps it full until told to go.
__global__ void hog_launches(const volatile int* go, volatile int* is_full) {
  for (int i = 0; i < 100'000 && cudaGetLastError() == cudaSuccess; ++i)
    wait_for<<<1, 1, 0, cudaStreamTailLaunch>>>(go);
  *is_full = 1;
}

using recursive_strategy = in_scope<block_scope>;

TEST_F(recursive_strategy, finishes_though_no_more_launches_can_be_pending) {
  const auto values = support::on_gpu(std::vector<int64_t>(300'000, 7));
  const support::stream hog;
  const support::stream ours;
  const auto sum = [&] { return gf::reduce(gf::recursive{{*ours}}, values, gf::sum{}); };
  ASSERT_EQ(sum(), 2'100'000);  // Loading a kernel would wait for the hog.
  int* flags = nullptr;
  must(cudaMallocHost(&flags, 2 * sizeof(int)));
  flags[0] = flags[1] = 0;
  hog_launches<<<1, 1, 0, *hog>>>(flags, flags + 1);
  must(cudaGetLastError());
  while (std::atomic_ref(flags[1]).load() == 0) std::this_thread::yield();
  EXPECT_EQ(sum(), 2'100'000);
  std::atomic_ref(flags[0]).store(1);
  must(cudaStreamSynchronize(*hog));
  EXPECT_EQ(sum(), 2'100'000);
  must(cudaFreeHost(flags));
}

}  // namespace
}  // namespace kernel_tests

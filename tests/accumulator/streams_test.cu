// Accumulators on CUDA streams.
#include <gmock/gmock.h>

#include <numeric>

#include "gridfold/accumulator.hpp"
#include "support/memory.hpp"
#include "support/streams.cuh"

#ifdef GRIDFOLD_TEST_NCCL
#include "gridfold/ranks/nccl.hpp"
#endif

namespace support {
namespace {

namespace gf = gridfold;

__global__ void wait_for(const volatile int* gate) {
  while (*gate == 0) {
  }
}

/// Holds a stream up for a scope, so that a call that waited for it would never return.
class held_stream {
 public:
  explicit held_stream(cudaStream_t stream) : stream_(stream) {
    must(cudaMallocHost(&gate_, sizeof(int)));
    *gate_ = 0;
    wait_for<<<1, 1, 0, stream>>>(gate_);
  }

  ~held_stream() {
    __atomic_store_n(gate_, 1, __ATOMIC_RELEASE);
    cudaStreamSynchronize(stream_);
    cudaFreeHost(gate_);
  }

  held_stream(const held_stream&) = delete;
  held_stream& operator=(const held_stream&) = delete;

 private:
  cudaStream_t stream_;
  int* gate_ = nullptr;
};

TEST(accumulator_streams, calls_do_not_wait_and_keep_their_order_across_streams) {
  REQUIRE_GPU();
  const auto ones = on_gpu(std::vector<float>(1 << 20, 1));
  const auto total = on_gpu(std::vector<float>(1));
  const stream first;
  const stream second;
  const auto calls = [&] {
    gf::accumulator<gf::sum, float> totals;
    totals.add(gf::gpu{*first}, ones);
    {
      const stream brief;
      totals.add(gf::gpu{*brief}, gf::view(ones.data(), {1 << 19}, {2}));
    }
    totals.add(gf::cpu{}, std::array{0.5F});
    totals.result_into(gf::gpu{*second}, total);
  };
  calls();  // CUDA waits for the GPU when it first loads a kernel.
  must(cudaDeviceSynchronize());
  must(cudaMemset(total.data(), 0, sizeof(float)));
  {
    const held_stream held(*first);
    calls();
    EXPECT_EQ(cudaStreamQuery(*second), cudaErrorNotReady);
  }
  must(cudaStreamSynchronize(*second));
  EXPECT_EQ(total[0], 3 * (1 << 19) + 0.5F);
}

TEST(accumulator_streams, capture_and_host_memory_are_refused) {
  REQUIRE_GPU();
  const auto values = on_gpu(std::vector<float>{1, 2});
  const stream on;
  gf::accumulator<gf::sum, float> totals;
  totals.add(gf::gpu{*on}, values);
  replay(*on, 1, [&] { EXPECT_THROW(totals.add(gf::gpu{*on}, values), std::invalid_argument); });
  EXPECT_THROW(totals.add(gf::gpu{*on}, std::vector<float>(9)), std::invalid_argument);
  EXPECT_THROW(totals.add(gf::cpu{}, values), std::invalid_argument);
  EXPECT_THROW(totals.feed(gf::gpu{*on}, values), std::invalid_argument);
  EXPECT_EQ(totals.result(), 3);
}

TEST(accumulator_streams, feed_gives_the_bytes_of_add_and_is_done_with_the_memory) {
  REQUIRE_GPU();
  constexpr int64_t rows = 5'000'003;
  constexpr int64_t size = rows * 7;
  int32_t* pinned = nullptr;
  must(cudaMallocHost(&pinned, size * sizeof(int32_t)));
  std::vector<int32_t> pageable(size);
  const stream on;
  const auto check = [&]<class Accumulator>(Accumulator fed, int32_t* values, const auto& chunk) {
    std::iota(values, values + size, -1000);
    Accumulator added;
    added.add(gf::cpu{}, chunk, 5);
    fed.feed(gf::gpu{*on}, chunk, 5);
    std::fill_n(std::reverse_iterator(values + size), size, 0);
    EXPECT_TRUE(fed.to_bytes() == added.to_bytes());
  };
  for (int32_t* values : {pinned, pageable.data()}) {
    const std::span all(values, size);
    check(gf::accumulator<gf::describe, int32_t>(), values, all);
    check(gf::column_accumulator<gf::describe, int32_t>(), values, gf::view(all, {rows, 7}));
    check(gf::accumulator<gf::dot, int32_t>(), values, gf::zip(all.first(size - 1), all.last(size - 1)));
  }
  must(cudaFreeHost(pinned));
}

#ifdef GRIDFOLD_TEST_NCCL
// NCCL allows one rank to a GPU. More are tested with threads as the engine.
TEST(accumulator_streams, nccl_stays_on_the_stream) {
  REQUIRE_GPU();
  ncclComm_t ranks = nullptr;
  const int device = 0;
  ASSERT_EQ(ncclCommInitAll(&ranks, 1, &device), ncclSuccess);
  const auto values = on_gpu(std::vector<double>(3000, 2));
  const auto found = on_gpu(std::vector<gf::description<double>>(1));
  const auto faults = on_gpu(std::vector<gf::status>(1));
  const stream on;
  const gf::gpu gpu{*on};
  gf::accumulator<gf::describe, double> totals;
  const auto calls = [&](int chunks) {
    totals.reset();
    for (int i = 0; i < chunks; ++i) totals.add(gpu, values);
    gf::all_reduce(totals, ranks, gpu);
    totals.result_into(gpu, found, faults.data());
  };
  calls(1);
  must(cudaStreamSynchronize(*on));
  {
    const held_stream held(*on);
    calls(2);
    EXPECT_THROW(totals.result_into(gpu, found), std::invalid_argument);
  }
  EXPECT_EQ(std::tuple(found[0].count, found[0].sum, faults[0].seen), std::tuple(6000, 12000, gf::fault::none));

  const auto by_columns = [&](auto columns) {
    columns.add(gpu, gf::view(values, {3, 1000}));
    const std::vector<std::byte> before = columns.to_bytes();
    gf::all_reduce(columns, ranks, gpu);
    EXPECT_TRUE(columns.to_bytes() == before);
  };
  by_columns(gf::column_accumulator<gf::var, double>());
  by_columns(gf::column_accumulator<gf::describe, double>());
  ncclCommDestroy(ranks);
}
#endif

}  // namespace
}  // namespace support

// Scratch is safe across threads, streams, graphs and contexts, and costs nothing in the steady state.
#include <gmock/gmock.h>

#include <thread>

#include "gridfold/gridfold.cuh"
#include "support/memory.hpp"
#include "support/streams.cuh"

namespace {

namespace gf = gridfold;
using support::free_memory;
using support::must;
using support::on_gpu;
using support::stream;

/// 2^20 + k copies of k + 1: many blocks' worth, with a sum that names the array.
class constant_array {
 public:
  explicit constant_array(int k)
      : value_(k + 1), values_(on_gpu(std::vector((1 << 20) + k, static_cast<float>(k + 1)))) {}

  const support::buffer<float>& values() const { return values_; }
  float sum() const { return static_cast<float>(values_.size() * value_); }
  float logsumexp() const { return static_cast<float>(value_ + std::log(static_cast<double>(values_.size()))); }

 private:
  int value_;
  support::buffer<float> values_;
};

/// Every call gets an output of its own, so that no wrong result can be overwritten.
class outputs {
 public:
  explicit outputs(int count) : slots_(on_gpu(std::vector<float>(count, -1))) {}

  float* operator[](int i) const { return slots_.data() + i; }

  std::vector<float> read() const {
    std::vector<float> values(slots_.size());
    must(cudaDeviceSynchronize());
    support::copy_bytes(true, values.data(), slots_.data(), values.size() * sizeof(float));
    return values;
  }

 private:
  support::buffer<float> slots_;
};

template <class Record>
cudaGraph_t capture(const stream& on, Record record) {
  cudaGraph_t graph = nullptr;
  must(cudaStreamBeginCapture(*on, cudaStreamCaptureModeGlobal));
  record();
  must(cudaStreamEndCapture(*on, &graph));
  return graph;
}

/// Calls `after(run)` after each launch, and destroys the graph.
template <class After>
void replay(cudaGraph_t graph, const stream& on, int runs, After after) {
  cudaGraphExec_t executable = nullptr;
  must(cudaGraphInstantiate(&executable, graph));
  for (int run = 0; run < runs; ++run) {
    must(cudaGraphLaunch(executable, *on));
    after(run);
  }
  must(cudaStreamSynchronize(*on));
  must(cudaGraphExecDestroy(executable));
  must(cudaGraphDestroy(graph));
}

__global__ void fill(float* values, int size, float value) {
  for (int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < size;
       i += static_cast<int>(gridDim.x * blockDim.x))
    values[i] = value;
}

__global__ void wait_for(const volatile int* flag) {
  while (*flag == 0) {
  }
}

class scratch : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_GPU(); }
};

TEST_F(scratch, threads_may_have_their_own_streams_or_share_one) {
  const stream shared;
  constexpr int runs = 200;
  std::vector<std::jthread> threads;
  threads.reserve(9);
  for (int k = 0; k < 9; ++k) {
    threads.emplace_back([&shared, k] {
      const stream own;
      const gf::gpu gpu{k % 3 == 0 ? *own : k % 3 == 1 ? *shared : cudaStreamPerThread};
      const constant_array array(k);
      const outputs sums(runs);
      const outputs smooth_maxima(runs);
      for (int run = 0; run < runs; ++run) {
        gf::reduce_into(gpu, array.values(), gf::sum{}, sums[run]);
        gf::reduce_into(gpu, array.values(), gf::logsumexp{}, smooth_maxima[run]);
        if (run % 10 == 0) EXPECT_EQ(gf::reduce(gpu, array.values(), gf::sum{}), array.sum());
      }
      EXPECT_THAT(sums.read(), testing::Each(array.sum()));
      EXPECT_THAT(smooth_maxima.read(), testing::Each(testing::FloatEq(array.logsumexp())));
    });
  }
}

TEST_F(scratch, a_call_sees_what_the_kernel_before_it_wrote) {
  const stream on;
  constexpr int size = 1 << 18;
  constexpr int runs = 300;
  const auto values = on_gpu(std::vector<float>(size));
  const outputs sums(runs);
  const outputs copies(runs);
  for (int run = 0; run < runs; ++run) {
    fill<<<8, 128, 0, *on>>>(values.data(), size, static_cast<float>(run));
    gf::reduce_into(gf::gpu{*on}, values, gf::sum{}, sums[run]);
    gf::reduce_into(gf::gpu{*on}, gf::range(sums[run], sums[run + 1]), gf::sum{}, copies[run]);
  }
  const std::vector<float> got = copies.read();
  for (int run = 0; run < runs; ++run) ASSERT_EQ(got[run], static_cast<float>(run * size));
}

TEST_F(scratch, streams_come_and_go_with_work_in_flight_and_memory_stays_bounded) {
  const constant_array array(1);
  constexpr int count = 10 * gf::detail::scratch_pool::capacity;
  const outputs sums(count);
  const auto use_many_streams = [&] {
    for (int i = 0; i < count; ++i) gf::reduce_into(gf::gpu{*stream()}, array.values(), gf::sum{}, sums[i]);
    EXPECT_THAT(sums.read(), testing::Each(array.sum()));
  };
  use_many_streams();
  const int64_t before = free_memory();
  use_many_streams();
  EXPECT_GE(free_memory(), before);

  // Kernels have counted themselves out, so a new stream soon gets a slot of its own.
  const stream newcomer;
  auto& pool = gf::detail::context_state::with_id(gf::detail::context_scope(*newcomer).id()).scratch();
  pool.take(*newcomer, 0);
  must(cudaStreamSynchronize(*newcomer));
  EXPECT_NE(pool.take(*newcomer, 0), nullptr);
}

TEST_F(scratch, a_slot_changes_hands_only_after_its_kernels_finish) {
  using gf::detail::scratch_pool;
  scratch_pool pool;
  const std::vector<stream> streams(scratch_pool::capacity);
  const stream newcomer;
  std::vector<scratch_pool::slot*> slots;
  slots.reserve(streams.size());
  for (const stream& on : streams) slots.push_back(pool.take(*on, 1));
  EXPECT_EQ(pool.take(*newcomer, 1), nullptr);
  must(cudaStreamSynchronize(*newcomer));
  EXPECT_EQ(pool.take(*newcomer, 1), nullptr);

  const uint64_t one = 1;
  support::copy_bytes(true, &pool.space_of(*slots[7])->kernels_finished, &one, sizeof one);
  pool.take(*newcomer, 0);
  must(cudaStreamSynchronize(*newcomer));
  EXPECT_EQ(pool.take(*newcomer, 1), slots[7]);
}

TEST_F(scratch, the_steady_state_neither_allocates_nor_waits) {
  const stream on;
  const constant_array array(2);
  const outputs sums(100);
  int* flag = nullptr;
  must(cudaMallocHost(&flag, sizeof(int)));
  *flag = 1;
  wait_for<<<1, 1, 0, *on>>>(flag);
  for (int warm_up = 0; warm_up < 3; ++warm_up) gf::reduce(gf::gpu{*on}, array.values(), gf::sum{});
  const int64_t before = free_memory();
  cudaMemPool_t pool = nullptr;
  uint64_t most_in_use = 0;
  must(cudaDeviceGetDefaultMemPool(&pool, 0));
  must(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most_in_use));

  // The stream is stuck until the last call has returned, so any that waited would hang.
  *flag = 0;
  wait_for<<<1, 1, 0, *on>>>(flag);
  for (int run = 0; run < 100; ++run) gf::reduce_into(gf::gpu{*on}, array.values(), gf::sum{}, sums[run]);
  *static_cast<volatile int*>(flag) = 1;

  EXPECT_THAT(sums.read(), testing::Each(array.sum()));
  must(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most_in_use));
  EXPECT_EQ(most_in_use, 0);
  EXPECT_GE(free_memory(), before);
  must(cudaFreeHost(flag));
}

TEST_F(scratch, a_graph_replays_beside_calls_on_the_stream_that_captured_it) {
  const stream first;
  const stream second;
  const constant_array in_graph(3);
  const constant_array beside(4);
  constexpr int runs = 100;
  const outputs latest(2);
  const outputs graph_sums(runs);
  const outputs sums(runs);
  cudaGraph_t graph = capture(first, [&] {
    gf::reduce_into(gf::gpu{*first}, in_graph.values(), gf::sum{}, latest[0]);
    gf::reduce_into(gf::gpu{*first}, in_graph.values(), gf::logsumexp{}, latest[1]);
    EXPECT_THROW(gf::reduce(gf::gpu{*first}, in_graph.values(), gf::sum{}), std::invalid_argument);
    // Another thread's first calls on another stream must not spoil the capture.
    std::jthread([&] { EXPECT_EQ(gf::reduce(gf::gpu{*second}, beside.values(), gf::argmax{}), 0); }).join();
  });
  replay(graph, second, runs, [&](int run) {
    must(cudaMemcpyAsync(graph_sums[run], latest[0], sizeof(float), cudaMemcpyDeviceToDevice, *second));
    gf::reduce_into(gf::gpu{*first}, beside.values(), gf::sum{}, sums[run]);
  });
  EXPECT_THAT(graph_sums.read(), testing::Each(in_graph.sum()));
  EXPECT_THAT(sums.read(), testing::Each(beside.sum()));
  EXPECT_FLOAT_EQ(latest.read()[1], in_graph.logsumexp());
}

TEST_F(scratch, a_graph_may_own_the_values_and_the_output) {
  const stream on;
  constexpr int size = 1 << 18;
  const outputs sum(1);
  cudaGraph_t graph = capture(on, [&] {
    float* values = nullptr;
    must(cudaMallocAsync(&values, (size + 1) * sizeof(float), *on));
    fill<<<8, 128, 0, *on>>>(values, size, 3);
    EXPECT_THROW(gf::reduce_into(gf::gpu{*on}, std::vector<float>(9), gf::sum{}, values), std::invalid_argument);
    gf::reduce_into(gf::gpu{*on}, gf::range(values, values + size), gf::sum{}, values + size);
    must(cudaMemcpyAsync(sum[0], values + size, sizeof(float), cudaMemcpyDeviceToDevice, *on));
    must(cudaFreeAsync(values, *on));
  });
  replay(graph, on, 2, [](int /*run*/) {});
  EXPECT_EQ(sum.read()[0], 3 * size);
}

TEST_F(scratch, with_the_callers_scratch_a_graph_is_one_kernel) {
  const stream on;
  const constant_array array(5);
  const auto own = on_gpu(std::vector<char>(gf::scratch_bytes));
  const outputs sum(1);
  cudaGraph_t graph =
      capture(on, [&] { gf::reduce_into(gf::gpu{*on, own.data()}, array.values(), gf::sum{}, sum[0]); });
  size_t nodes = 0;
  must(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 1);
  replay(graph, on, 3, [](int /*run*/) {});
  EXPECT_EQ(sum.read()[0], array.sum());
}

TEST_F(scratch, calls_work_after_a_device_reset) {
  for (int life = 0; life < 2; ++life) {
    {
      const constant_array array(life);
      EXPECT_EQ(gf::reduce(gf::gpu{}, array.values(), gf::sum{}), array.sum());
    }
    must(cudaDeviceReset());
    EXPECT_EQ(gf::reduce(gf::gpu{}, std::span<const float>{}, gf::sum{}), 0);
  }
}

TEST_F(scratch, a_call_runs_on_its_streams_device) {
  const int last = static_cast<int>(gf::find_gpus().gpus.size()) - 1;
  if (last == 0) GTEST_SKIP() << "this needs two GPUs";
  must(cudaSetDevice(last));
  const stream there;
  const constant_array array(6);
  must(cudaSetDevice(0));
  EXPECT_EQ(gf::reduce(gf::gpu{*there}, array.values(), gf::sum{}), array.sum());
  int current = -1;
  must(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);
}

TEST_F(scratch, a_call_runs_in_its_streams_context) {
  const stream on;
  const constant_array array(7);
  // A new thread has no current context, and is left with none.
  std::jthread([&] {
    EXPECT_EQ(gf::reduce(gf::gpu{*on}, array.values(), gf::sum{}), array.sum());
    CUcontext current = nullptr;
    gf::detail::driver::get().current_context(&current);
    EXPECT_EQ(current, nullptr);
  }).join();
}

}  // namespace

// The grid barrier, cooperative launches and the ticket.
#include <gmock/gmock.h>

#include <thread>

#include "kernel/scopes.cuh"
#include "support/operators.hpp"

namespace kernel_tests {

extern __shared__ int large[];

namespace {

using support::stream;
using testing::HasSubstr;
using synchronisation = in_scope<grid_scope>;

auto refused(const char* cause) { return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)); }

/// Each round moves every value one place on, through a second array.
__global__ void rotate(gf::grid grid, int* values, int* others, int n, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (const int64_t i : gf::grid_stride(n)) others[(i + 1) % n] = values[i];
    grid.sync();
    for (const int64_t i : gf::grid_stride(n)) values[i] = others[i];
    grid.sync();
  }
}

__global__ void sum_and_variance(gf::grid grid, const float* values, int64_t n, gf::grid_scratch* scratch,
                                 float* results) {
  auto mine = gf::partial_of<float>(gf::fuse(gf::sum{}, gf::var{}));
  for (const int64_t i : gf::grid_stride(n)) mine.add(values[i]);
  const auto [sum, variance] = gf::reduce(grid, mine, scratch);
  if (grid.thread_rank() != 0) return;
  results[0] += sum;
  results[1] = variance;
}

__global__ void __launch_bounds__(128) touch_shared(gf::grid /*grid*/, int* blocks) {
  large[15'000] = 1;
  if (threadIdx.x == 0) atomicAdd(blocks, 1);
}

TEST_F(synchronisation, a_barrier_shows_every_write) {
  const int n = is_brief() ? 1000 : 300'001;
  const int rounds = is_brief() ? 3 : 1001;
  const auto values = support::on_gpu(support::tabulate<int>(n, [](int64_t i) { return i; }));
  const gf::stream_local<int> others(nullptr, n);
  gf::launch_cooperative(rotate, {.threads = {7, 5, 3}, .blocks = is_brief() ? 3 : 0}, values.data(), others.get(), n,
                         rounds);
  must(cudaDeviceSynchronize());
  EXPECT_EQ(values.read(), support::tabulate<int>(n, [&](int64_t i) { return (i + n - rounds) % n; }));
}

__global__ void overflow_with_no_status(int64_t* sum) {
  *sum = gf::all_reduce(cg::tiled_partition<2>(cg::this_thread_block()), INT64_MAX, gf::sum{});
}

__global__ void expect_64_threads() { gf::this_block<64>().sync(); }

__global__ void forget_shared(int64_t* sum) {
  gf::block_scratch scratch;
  *sum = gf::all_reduce(cg::this_thread_block(), 1, gf::sum{}, scratch);
}

/// After a cooperative kernel, when cooperative groups would take this one for another.
void launch_the_wrong_way() {
  gf::launch_cooperative(rotate, {}, nullptr, nullptr, 0, 1);
  int64_t zero = 0;
  int one = 1;
  void* arguments[] = {&zero, &zero, &zero, &zero, &one};
  cudaLaunchKernel(rotate, 100'000, 256, arguments);
}

TEST_F(synchronisation, a_fault_that_has_nowhere_to_go_fails_the_launch) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] { std::_Exit(cudaDeviceSynchronize() == cudaErrorLaunchFailure ? 7 : 0); };
  const gf::stream_local<int64_t> sum;
  EXPECT_EXIT((overflow_with_no_status<<<1, 2>>>(sum.get()), leave()), testing::ExitedWithCode(7), "");
  EXPECT_EXIT((expect_64_threads<<<1, 128>>>(), leave()), testing::ExitedWithCode(7), "");
  EXPECT_EXIT((forget_shared<<<1, 64>>>(sum.get()), leave()), testing::ExitedWithCode(7), "");
  EXPECT_EXIT((launch_the_wrong_way(), leave()), testing::ExitedWithCode(7), "");
}

TEST_F(synchronisation, a_launch_fills_the_gpu_and_refuses_what_cannot_be_resident) {
  const gf::stream_local<int> blocks;
  constexpr size_t bytes = 60'004;
  const int most = gf::launch_cooperative(touch_shared, {.threads = 1, .shared_bytes = bytes}, blocks.get());
  EXPECT_EQ(blocks.read(), most);
  EXPECT_EQ(gf::launch_cooperative(touch_shared, {.threads = 1, .blocks_per_processor = 1, .shared_bytes = bytes},
                                   blocks.get()),
            gf::detail::count_processors());

  const auto launching = [&](gf::launch_options options) {
    return [&, options] { gf::launch_cooperative(touch_shared, options, blocks.get()); };
  };
  EXPECT_THAT(launching({.threads = 1, .blocks = most + 1, .shared_bytes = bytes}), refused("can have 1 to"));
  EXPECT_THAT(launching({.threads = 1, .blocks = {1 << 30, 1 << 15, 1 << 15}}), refused("can have 1 to"));
  EXPECT_THAT(launching({.threads = 0}), refused("1 to 1,024 threads"));
  EXPECT_THAT(launching({.threads = 256}), refused("allow 128 threads"));
  EXPECT_THAT(launching({.threads = 1, .shared_bytes = 1 << 30}), testing::Throws<gf::gpu_error>());
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

__global__ void fill_the_gpu() { __nanosleep(200'000); }

TEST_F(synchronisation, full_grids_on_two_streams_finish_from_graphs_while_a_third_fills_the_gpu) {
  const auto values = support::on_gpu(support::tabulate<float>((1 << 24) + 1, [](int64_t i) { return i % 7; }));
  const stream busy;
  const auto work = [&] {
    const stream own;
    const gf::stream_local<float> results(*own, 2);
    support::replay(*own, 8, [&] {
      const gf::stream_local<gf::grid_scratch> scratch(*own);
      gf::launch_cooperative(sum_and_variance, {.stream = *own}, values.data(), std::ssize(values), scratch.get(),
                             results.get());
    });
    EXPECT_EQ(results.read(0), 8 * 50331648.F);
    EXPECT_EQ(results.read(1), 0x1.000002p+2F);
  };
  fill_the_gpu<<<100'000, 1024, 0, *busy>>>();
  const std::jthread other(work);
  work();
}

/// The last block finds every block's number for this round.
__global__ void take_tickets(int* numbers, int round, gf::ticket* ticket, int* right) {
  const auto grid = cg::this_grid();
  const auto block = cg::this_thread_block();
  if (block.thread_rank() == (grid.block_rank() + round) % block.num_threads()) {
    __nanosleep((grid.block_rank() * 7919 + round * 104729) % 3000);
    numbers[grid.block_rank()] = round;
  }
  if (!gf::last_block(*ticket)) return;
  bool all = true;
  for (const int64_t i : gf::stride(block, grid.num_blocks())) all &= numbers[i] == round;
  if (__syncthreads_and(all) != 0 && block.thread_rank() == 0) ++*right;
}

TEST_F(synchronisation, tickets_reset_themselves_on_streams_that_overlap) {
  struct lane {
    stream on;
    gf::stream_local<int> numbers{*on, 5000};
    gf::stream_local<gf::ticket> ticket{*on};
    gf::stream_local<int> right{*on};
  } lanes[3];
  const int rounds = is_brief() ? 4 : 34'000;
  for (int round = 1; round <= rounds; ++round) {
    const dim3 blocks = round % 1000 == 0 ? dim3(5000) : dim3(1 + round % 7, 1 + round % 5, 1 + round % 3);
    for (lane& each : lanes)
      take_tickets<<<blocks, dim3(7, 5, 3), 0, *each.on>>>(each.numbers.get(), round, each.ticket.get(),
                                                           each.right.get());
  }
  for (const lane& each : lanes) EXPECT_EQ(each.right.read(), rounds);
}

}  // namespace
}  // namespace kernel_tests

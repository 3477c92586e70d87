// Calls back to back on one scratch, with threads and blocks delayed at random, beside a second busy stream.
#include <atomic>
#include <thread>

#include "kernel/scopes.cuh"

namespace kernel_tests {
namespace {

int calls() { return is_brief() ? 20 : 100'000; }

__device__ uint32_t mix(uint32_t a, uint32_t b) {
  a = (a * 0x9e3779b9 + b) * 0x85ebca6b;
  return (a ^ a >> 15) * 0xc2b2ae35 >> 8;
}

/// Now and then a thread, a warp or a block falls behind.
__device__ void dawdle(int round) {
  const auto thread = static_cast<uint32_t>(cg::this_grid().thread_rank());
  if (mix(thread, round) % 4096 == 0 || mix(thread / 32, ~round) % 256 == 0 || mix(blockIdx.x, round * 3) % 512 == 0) {
    __nanosleep(mix(round, thread / 32) % 2000);
  }
}

/// Makes a call of the round's kind, and returns whether its result is what the round and the group's size imply.
template <class Group, class Scratch>
__device__ bool one_call(const Group& group, int round, Scratch&& scratch) {
  const auto rank = static_cast<int64_t>(group.thread_rank());
  const auto size = static_cast<int64_t>(group.num_threads());
  const int64_t ranks = size * (size - 1) / 2;
  const bool is_chosen = rank == mix(round, 1) % size;
  dawdle(round);
  switch (mix(round, 2) % 6) {
    case 0:
      return gf::relaxed_all_reduce(group, static_cast<int>(rank) - round, gf::sum{}, scratch) == ranks - size * round;
    case 1:
      return gf::relaxed_all_reduce(group, is_chosen ? -0.5F * round : -1e9F, gf::max{}, scratch) == -0.5F * round;
    case 2: return gf::all_reduce(group, rank + 0.25 * round, gf::sum{}, scratch) == ranks + 0.25 * round * size;
    case 3:
      return gf::reduce(group, static_cast<unsigned>(round), gf::plus{}, scratch) ==
                 static_cast<unsigned>(size * round) ||
             rank != 0;
    case 4:
      return gf::relaxed_all_reduce(group, is_chosen ? round + 1 : 0, gf::argmax{}, scratch) == mix(round, 1) % size;
    default: {
      // Just above a tie, by less than an enclosure can tell.
      gf::partial<gf::sum, double> mine;
      for (int i = 0; i < (is_chosen ? 3 : 0); ++i) mine.add(i == 0 ? 1.0 : i == 1 ? 0x1p-53 : 0x1p-200);
      return gf::all_reduce(group, mine, scratch) == 1 + 0x1p-52;
    }
  }
}

struct back_to_back {
  using result = int;
  int rounds;

  template <class Group, class Scratch>
  __device__ int operator()(const Group& group, int64_t /*index*/, Scratch&& scratch, gf::status* /*faults*/) const {
    int right = 0;
    for (int round = 0; round < rounds; ++round) right += one_call(group, round, scratch) ? 1 : 0;
    return right;
  }
};

/// Each thread writes a note, and after an all_reduce reads that of a thread far away.
struct passing_notes {
  using result = int;
  int rounds;
  int* notes;

  template <class Group, class Scratch>
  __device__ int operator()(const Group& group, int64_t index, Scratch&& scratch, gf::status* /*faults*/) const {
    const auto size = static_cast<int64_t>(group.num_threads());
    int right = 0;
    for (int round = 0; round < rounds; ++round) {
      int* const ours = notes + (2 * index + round % 2) * size;
      dawdle(round);
      ours[group.thread_rank()] = round + 1;
      if (round % 3 == 0) gf::all_reduce(group, 1, gf::plus{}, scratch);
      if (round % 3 == 1) gf::all_reduce(group, 1.F, gf::plus{}, scratch);
      if (round % 3 == 2) gf::all_reduce(group, 1, gf::argmin{}, scratch);
      right += ours[(group.thread_rank() + size / 2 + round % 7) % size] == round + 1 ? 1 : 0;
    }
    return right;
  }
};

__global__ void churn(float* values, int count) {
  for (int round = 0; round < 200; ++round) {
    for (const int64_t i : gf::grid_stride(count)) values[i] = values[i] * 0.5F + 1;
  }
}

/// Keeps another stream busy while it lives.
class neighbour {
 public:
  neighbour() = default;
  ~neighbour() {
    stop_ = true;
    thread_.join();
  }
  neighbour(const neighbour&) = delete;
  neighbour& operator=(const neighbour&) = delete;

 private:
  void work() {
    constexpr int count = 1 << 20;
    const support::stream own;
    const gf::stream_local<float> values(*own, count);
    while (!stop_ && !is_brief()) {
      churn<<<64, 128, 0, *own>>>(values.get(), count);
      cudaStreamSynchronize(*own);
    }
  }

  std::atomic<bool> stop_ = false;
  std::thread thread_{[this] { work(); }};
};

template <class Result>
void expect_all(const outcome<Result>& got, int expected) {
  for (const auto& thread : got.of_thread) ASSERT_EQ(thread.value, expected);
}

template <class Scope>
shape stressful_shape() {
  if (std::same_as<Scope, grid_scope>)
    return {100, is_brief() ? 5U : static_cast<unsigned>(gf::detail::count_processors())};
  if (std::same_as<Scope, cluster_scope>) return {100, 8, 4};
  return {std::same_as<Scope, block_scope> ? 1000U : 1024U, 2};
}

template <class Scope>
using stress = in_scope<Scope>;
using stressed_scopes = testing::Types<tile_scope<8>, tile_scope<64>, tile_scope<64, gf::tile_scratch<64, 1>>,
                                       tile_scope<64, gf::tile_scratch<64, 0>>, tile_scope<256>, coalesced_scope,
                                       block_scope, cluster_scope, grid_scope>;
TYPED_TEST_SUITE(stress, stressed_scopes);

TYPED_TEST(stress, calls_of_every_kind_follow_one_another) {
  const neighbour busy;
  expect_all(run_in<TypeParam>(stressful_shape<TypeParam>(), back_to_back{calls()}), calls());
}

TYPED_TEST(stress, all_reduce_orders_earlier_writes) {
  const neighbour busy;
  const shape launch = stressful_shape<TypeParam>();
  const gf::stream_local<int> notes(nullptr, 2 * launch.block_size() * launch.block_count());
  expect_all(run_in<TypeParam>(launch, passing_notes{calls(), notes.get()}), calls());
}

constexpr unsigned every_size = ~0U;

/// Tiles of some of four sizes, or of all and the block, with no barrier between them, and some tiles sitting out.
__global__ void __launch_bounds__(1024) mixed_tiles(int rounds, unsigned sizes, int* wrong) {
  __shared__ cg::block_tile_memory<1024> memory;
  __shared__ gf::block_scratch scratch;
  const auto block = cg::this_thread_block(memory);
  const auto of_16 = cg::tiled_partition<16>(block);
  const auto of_64 = cg::tiled_partition<64>(block);
  const auto of_128 = cg::tiled_partition<128>(block);
  const auto of_256 = cg::tiled_partition<256>(block);
  for (int round = 0; round < rounds; ++round) {
    const auto call = [&](const auto& group) {
      const auto size = static_cast<int>(group.num_threads());
      const int index = static_cast<int>(threadIdx.x) / size;
      if ((sizes & size) == 0) return;
      const bool only_one = round % 8 == 7;
      if (only_one ? index != round / 8 % (blockDim.x / size) : mix(round, index + size) % 4 == 0) return;
      dawdle(round + size);
      if (gf::all_reduce(group, index + round, gf::plus{}, scratch) != size * (index + round)) atomicAdd(wrong, 1);
    };
    call(of_64);
    call(of_256);
    call(of_16);
    call(of_128);
    call(of_64);
    if (sizes == every_size) call(block);
    if (round % 5 == 0) __syncthreads();
  }
}

using tiles = in_scope<block_scope>;

int wrong_results(unsigned sizes, int rounds) {
  const neighbour busy;
  const gf::stream_local<int> wrong;
  for (const int threads : {256, 512, 768, 1024}) mixed_tiles<<<2, threads>>>(rounds, sizes, wrong.get());
  must(cudaGetLastError());
  return wrong.read();
}

TEST_F(tiles, of_one_size_are_right_whether_one_some_or_all_take_part) {
  for (const unsigned size : {64, 128, 256}) EXPECT_EQ(wrong_results(size, calls() / 20 + 16), 0) << size;
}

TEST_F(tiles, of_all_sizes_share_one_scratch) { EXPECT_EQ(wrong_results(every_size, calls() / 4 + 12), 0); }

}  // namespace
}  // namespace kernel_tests

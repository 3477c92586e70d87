// Many threads, streams and graphs at once on a GPU that is nearly full.
#include <malloc.h>

#include <random>
#include <thread>

#include "stress/ballast.cuh"
#include "stress/menu.hpp"
#include "support/streams.cuh"

namespace support {
namespace {

namespace gf = gridfold;

/// One thread's calls. It makes them in batches, each on a stream of a random kind, and looks at every result.
class caller {
 public:
  static constexpr int batch = 25;

  caller(const std::vector<menu_call>& menu, cudaStream_t shared, int seed)
      : menu_(menu), shared_(shared), random_(seed) {
    must(cudaMallocHost(&on_host_, bytes));
    must(cudaEventCreateWithFlags(&is_done_, cudaEventDisableTiming));
    capture();
  }

  ~caller() {
    cudaGraphExecDestroy(graph_);
    cudaEventDestroy(is_done_);
    cudaFreeHost(on_host_);
  }

  caller(const caller&) = delete;
  caller& operator=(const caller&) = delete;

  void run_batch() {
    std::optional<stream> brief;
    const cudaStream_t kinds[] = {shared_, *own_, cudaStreamPerThread, cudaStreamLegacy};
    const size_t kind = random_() % 5;
    cudaStream_t on = kind < 4 ? kinds[kind] : *brief.emplace();
    if (random_() % 200 == 0) capture();
    const bool is_replay = random_() % 6 == 0;
    const std::vector<const menu_call*> calls = is_replay ? captured_ : draw(false);

    must(cudaMemsetAsync(results_.data(), 0xee, bytes, on));
    is_replay ? must(cudaGraphLaunch(graph_, on)) : enqueue(calls, on);
    must(cudaMemcpyAsync(on_host_, results_.data(), bytes, cudaMemcpyDeviceToHost, on));
    must(cudaEventRecord(is_done_, on));
    if (random_() % 2 == 0) {
      std::vector<char> results(menu_call::room);
      const menu_call& blocking = menu_[random_() % menu_.size()];
      blocking.make({on}, results.data(), nullptr);
      EXPECT_TRUE(blocking.is_right(results.data())) << blocking.name << ", blocking";
    }
    brief.reset();  // With work in flight.
    must(cudaEventSynchronize(is_done_));
    for (int i = 0; i < batch; ++i) {
      EXPECT_TRUE(calls[i]->is_right(on_host_ + i * menu_call::room))
          << calls[i]->name << ", stream of kind " << kind << (is_replay ? ", replayed" : "");
    }
  }

  gf::fault fault() const { return faults_[0].seen; }

 private:
  static constexpr int64_t bytes = batch * menu_call::room;

  std::vector<const menu_call*> draw(bool for_graph) {
    std::vector<const menu_call*> calls;
    while (calls.size() < batch) {
      const menu_call& next = menu_[random_() % menu_.size()];
      if (next.can_be_captured || !for_graph) calls.push_back(&next);
    }
    return calls;
  }

  void enqueue(const std::vector<const menu_call*>& calls, cudaStream_t on) const {
    for (int i = 0; i < batch; ++i) calls[i]->make({on}, results_.data() + i * menu_call::room, faults_.data());
  }

  void capture() {
    if (graph_ != nullptr) must(cudaGraphExecDestroy(std::exchange(graph_, nullptr)));
    captured_ = draw(true);
    graph_ = instantiate(*own_, [this] { enqueue(captured_, *own_); });
  }

  const std::vector<menu_call>& menu_;
  cudaStream_t shared_;
  stream own_;
  std::mt19937 random_;
  buffer<char> results_ = on_gpu(std::vector<char>(bytes));
  buffer<gf::status> faults_ = on_gpu(std::vector<gf::status>(1));
  char* on_host_ = nullptr;
  cudaEvent_t is_done_ = nullptr;
  cudaGraphExec_t graph_ = nullptr;
  std::vector<const menu_call*> captured_;
};

struct memory_in_use {
  int64_t on_gpu;
  int64_t on_host;
};

memory_in_use after_calls(const std::vector<menu_call>& menu, int calls) {
  constexpr int thread_count = 16;
  {
    const stream shared;
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int number = 0; number < thread_count; ++number) {
      threads.emplace_back([&, number] {
        EXPECT_NO_THROW({
          caller mine(menu, *shared, calls + number);
          for (int made = 0; made < calls && !testing::Test::HasFailure(); made += thread_count * caller::batch) {
            mine.run_batch();
          }
          EXPECT_EQ(mine.fault(), gf::fault::none);
        });
      });
    }
  }
  must(cudaDeviceSynchronize());
  must(cudaDeviceGraphMemTrim(0));
  return {-free_memory(), static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd)};
}

TEST(crowd, a_million_mixed_calls_are_right_and_memory_does_not_grow) {
  REQUIRE_GPU();
  const std::vector<menu_call> menu = make_menu();
  const ballast all_but(int64_t{2} << 30);
  const memory_in_use warm = after_calls(menu, 100'000);
  const memory_in_use end = after_calls(menu, 900'000);
  RecordProperty("gpu_growth", std::to_string(end.on_gpu - warm.on_gpu));
  RecordProperty("host_growth", std::to_string(end.on_host - warm.on_host));
  // Pools keep the most that was ever in use at once. The least leak of each call would be several times these.
  EXPECT_LE(end.on_gpu - warm.on_gpu, 128 << 20);
  EXPECT_LE(end.on_host - warm.on_host, 8 << 20);
}

}  // namespace
}  // namespace support

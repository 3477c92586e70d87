// Running one collective in every group of a launch, for each kind of group, and bringing home what each thread got.
#pragma once

#include "gridfold/gridfold.cuh"
#include "support/memory.hpp"
#include "support/streams.cuh"

namespace kernel_tests {

namespace cg = cooperative_groups;
namespace gf = gridfold;
using support::must;

struct shape {
  dim3 threads;
  dim3 blocks;
  unsigned cluster = 0;

  int64_t block_size() const { return int64_t{threads.x} * threads.y * threads.z; }
  int64_t block_count() const { return int64_t{blocks.x} * blocks.y * blocks.z; }
};

inline std::ostream& operator<<(std::ostream& out, const shape& launch) {
  return out << launch.block_count() << " blocks of " << launch.threads.x << "x" << launch.threads.y << "x"
             << launch.threads.z;
}

/// Set by scripts/sanitize, whose tools are too slow for the largest launches.
inline bool is_brief() { return std::getenv("GRIDFOLD_BRIEF") != nullptr; }

// A scope lists its launches, says how many threads a group has, and calls `use(group, index, scratch)` in each group.

template <int Size, class Scratch = gf::block_scratch>
struct tile_scope {
  static std::vector<shape> shapes() {
    if (Size > 256) return {{1024, 2}};
    return {{256, 2}, {{16, 8, 8}, 1}, {Size * 3, 1}};
  }
  static int64_t size(const shape& /*launch*/) { return Size; }
  static int64_t groups(const shape& launch) { return launch.block_count() * launch.block_size() / Size; }

  template <class Use>
  __device__ static void run(gf::grid_scratch* /*global*/, Use use) {
    __shared__ cg::block_tile_memory<1024> memory;
    __shared__ Scratch scratch;
    use(cg::tiled_partition<Size>(cg::this_thread_block(memory)), cg::this_grid().thread_rank() / Size, scratch);
  }
};

/// The eleven lanes that are multiples of 3.
struct coalesced_scope {
  static std::vector<shape> shapes() { return {{64, 2}}; }
  static int64_t size(const shape& /*launch*/) { return 11; }
  static int64_t groups(const shape& launch) { return launch.block_count() * launch.block_size() / 32; }

  template <class Use>
  __device__ static void run(gf::grid_scratch* global, Use use) {
    const bool is_in = threadIdx.x % 32 % 3 == 0;
    const cg::coalesced_group group = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), is_in);
    if (is_in) use(group, cg::this_grid().thread_rank() / 32, global);
  }
};

struct block_scope {
  static std::vector<shape> shapes() {
    return {{1, 2},   {5, 1},  {32, 1},       {33, 2},   {{7, 5, 3}, 2}, {256, 1},
            {300, 1}, {96, 2}, {{16, 18}, 2}, {1000, 2}, {1024, 1}};
  }
  static int64_t size(const shape& launch) { return launch.block_size(); }
  static int64_t groups(const shape& launch) { return launch.block_count(); }

  template <class Use>
  __device__ static void run(gf::grid_scratch* /*global*/, Use use) {
    __shared__ gf::block_scratch scratch;
    use(cg::this_thread_block(), cg::this_grid().block_rank(), scratch);
  }
};

template <unsigned Threads>
struct known_block_scope : block_scope {
  static std::vector<shape> shapes() { return {{Threads, 2}}; }

  template <class Use>
  __device__ static void run(gf::grid_scratch* /*global*/, Use use) {
    __shared__ gf::block_scratch scratch;
    use(gf::this_block<Threads>(), blockIdx.x, scratch);
  }
};

struct cluster_scope {
  static std::vector<shape> shapes() { return {{3, 8, 8}, {{7, 5, 3}, 6, 3}, {1000, 4, 2}, {64, 2, 1}}; }
  static int64_t size(const shape& launch) { return launch.block_size() * launch.cluster; }
  static int64_t groups(const shape& launch) { return launch.block_count() / launch.cluster; }

  template <class Use>
  __device__ static void run(gf::grid_scratch* /*global*/, [[maybe_unused]] Use use) {
#if __CUDA_ARCH__ >= 900
    __shared__ gf::block_scratch scratch;
    use(cg::this_cluster(), blockIdx.x / cg::this_cluster().num_blocks(), scratch);
#endif
  }
};

struct grid_scope {
  /// Short warps, more blocks than one poll takes, and as many as the quick ways take and more.
  static std::vector<shape> shapes() {
    const auto processors = static_cast<unsigned>(gf::detail::count_processors());
    std::vector<shape> all{{1, 1}, {4, 2}, {33, 37}, {{7, 5, 3}, {2, 3, 2}}, {1000, 3}};
    if (!is_brief())
      all.insert(all.end(), {{256, processors}, {32, std::min(1024U, 8 * processors)}, {32, 9 * processors}});
    return all;
  }
  static int64_t size(const shape& launch) { return launch.block_size() * launch.block_count(); }
  static int64_t groups(const shape& /*launch*/) { return 1; }

  template <class Use>
  __device__ static void run(gf::grid_scratch* global, Use use) {
    use(gf::grid::assume_cooperative(), 0, global);
  }
};

using every_scope = testing::Types<tile_scope<1>, tile_scope<8>, tile_scope<32>, tile_scope<64>,
                                   tile_scope<128, gf::tile_scratch<128, 9, 2>>, tile_scope<1024>, coalesced_scope,
                                   block_scope, known_block_scope<352>, cluster_scope, grid_scope>;

/// Only `grid_scope` needs the grid.
template <class Scope, class Body>
__global__ void __launch_bounds__(1024) in_each_group(gf::grid /*proof*/, Body body, gf::grid_scratch* global,
                                                      typename Body::result* results, gf::status* faults) {
  Scope::run(global, [&](const auto& group, int64_t index, auto&& scratch) {
    results[index * group.num_threads() + group.thread_rank()] = body(group, index, scratch, faults);
  });
}

template <int = 0>
__global__ void empty_kernel() {}

/// Whether the code that runs was built for them.
inline bool has_clusters() {
  cudaFuncAttributes attributes{};
  must(cudaFuncGetAttributes(&attributes, empty_kernel<>));
  return attributes.ptxVersion >= 90;
}

template <class Scope>
class in_scope : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_GPU();
    if (std::same_as<Scope, cluster_scope> && !has_clusters()) GTEST_SKIP() << "clusters need sm_90";
  }
};

/// What every thread of a launch got.
template <class Result>
struct outcome {
  std::vector<gf::detail::uninitialised<Result>> of_thread;
  gf::fault seen;
};

/// All launches share one grid scratch, as a program's may.
template <class Scope, class Body>
outcome<typename Body::result> run_in(const shape& launch, const Body& body) {
  using result = typename Body::result;
  static const auto& global = *new gf::stream_local<gf::grid_scratch>;
  const int64_t threads = Scope::groups(launch) * Scope::size(launch);
  const gf::stream_local<result> results(nullptr, threads);
  const gf::stream_local<gf::status> faults;
  const auto kernel = in_each_group<Scope, Body>;
  if constexpr (std::same_as<Scope, grid_scope>) {
    gf::launch_cooperative(kernel, {.threads = launch.threads, .blocks = launch.blocks}, body, global.get(),
                           results.get(), faults.get());
  } else {
    cudaLaunchAttribute clustered{};
    clustered.id = cudaLaunchAttributeClusterDimension;
    clustered.val.clusterDim = {launch.cluster, 1, 1};
    const cudaLaunchConfig_t config{launch.blocks, launch.threads, 0,
                                    nullptr,       &clustered,     launch.cluster > 0 ? 1U : 0U};
    must(cudaLaunchKernelEx(&config, kernel, gf::grid::assume_cooperative(), body, global.get(), results.get(),
                            faults.get()));
  }
  outcome<result> got{decltype(got.of_thread)(threads), faults.read().seen};
  support::copy_bytes(true, got.of_thread.data(), results.get(), threads * sizeof(result));
  return got;
}

enum class form : uint8_t { all_reduce, reduce };

template <form Form, class Result, class... Arguments>
__device__ __forceinline__ Result collective(Arguments&&... arguments) {
  if constexpr (Form == form::reduce) {
    return gf::reduce<Result>(arguments...);
  } else {
    return gf::all_reduce<Result>(arguments...);
  }
}

/// Each group takes the next `count` values. Either they are one for each thread, or each gathers a run of them.
template <class Operation, class T, bool OneEach, form Form = form::all_reduce,
          class Result = gf::detail::result_in_kernel<Operation, T>>
struct reducing {
  using value = T;
  using result = Result;
  static constexpr bool one_each = OneEach;
  static constexpr bool all_get_it = Form == form::all_reduce;
  static constexpr bool is_paired = std::same_as<Operation, gf::dot>;

  Operation op;
  const T* x = nullptr;
  const T* y = nullptr;
  int64_t count = 0;

  template <class Group, class Scratch>
  __device__ __forceinline__ Result operator()(const Group& group, int64_t index, Scratch&& scratch,
                                               gf::status* faults) const {
    const auto rank = static_cast<int64_t>(group.thread_rank());
    const int64_t first = index * count;
    if constexpr (OneEach && is_paired) {
      return collective<Form, Result>(group, cuda::std::pair(x[first + rank], y[first + rank]), op, scratch, faults);
    } else if constexpr (OneEach) {
      return collective<Form, Result>(group, x[first + rank], op, scratch, faults);
    } else {
      auto mine = gf::partial_of<T>(op);
      const int64_t share = gf::detail::divide_up<int64_t>(count, group.num_threads());
      for (int64_t i = rank * share; i < (rank + 1) * share && i < count; ++i) {
        if constexpr (is_paired) {
          mine.add(x[first + i], y[first + i]);
        } else {
          mine.add(x[first + i], i);
        }
      }
      return collective<Form, Result>(group, mine, scratch, faults);
    }
  }
};

}  // namespace kernel_tests

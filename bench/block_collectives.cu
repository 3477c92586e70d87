// The rows of the group "kernel" for warps, tiles and blocks, beside cooperative groups and CUB.
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "rounds.cuh"

namespace bench {
namespace {

/// Each library's own spelling of an operation, which it may have a quick way for.
struct adding {
  static constexpr const char* name = "plus";
  static constexpr expecting what = expecting::sum;
  using ours = gf::plus;
  using cubs = cuda::std::plus<>;
  template <class T>
  using cgs = cg::plus<T>;
};

struct maximising {
  static constexpr const char* name = "max";
  static constexpr expecting what = expecting::max;
  using ours = gf::max;
  using cubs = cuda::maximum<>;
  template <class T>
  using cgs = cg::greater<T>;
};

/// The peers have no exact sum, so theirs is the plain one.
struct summing : adding {
  static constexpr const char* name = "exact sum";
  using ours = gf::sum;
};

template <int Size>
struct of_size {
  static constexpr int threads = Size;
  __device__ static constexpr unsigned size() { return Size; }
};

template <int Size>
__device__ auto this_tile() {
  __shared__ cg::block_tile_memory<1024> memory;
  return cg::tiled_partition<Size>(cg::this_thread_block(memory));
}

template <class T, class Op, int Size, class Scratch = gf::block_scratch>
struct our_tile : of_size<Size> {
  __device__ static auto start() {
    return [tile = this_tile<Size>()](T x, int /*side*/) {
      __shared__ Scratch scratch;
      if constexpr (Size == 32)
        return gf::reduce(tile, x, typename Op::ours{});
      else
        return gf::all_reduce(tile, x, typename Op::ours{}, scratch);
    };
  }
};

template <class T, class Op, int Size>
struct cg_tile : of_size<Size> {
  __device__ static auto start() {
    return
        [tile = this_tile<Size>()](T x, int /*side*/) { return cg::reduce(tile, x, typename Op::template cgs<T>{}); };
  }
};

template <class T, class Op>
struct cub_warp : of_size<32> {
  __device__ static auto start() {
    return [](T x, int /*side*/) {
      __shared__ typename cub::WarpReduce<T>::TempStorage storage[32];
      return cub::WarpReduce<T>(storage[threadIdx.x / 32]).Reduce(x, typename Op::cubs{});
    };
  }
};

/// The peers always know the block's size when they are compiled.
template <class T, class Op, int Size, bool KnowsSize>
struct our_block : of_size<Size> {
  __device__ static auto start() {
    return [block = KnowsSize ? gf::this_block<Size>() : cg::this_thread_block()](T x, int /*side*/) {
      __shared__ gf::block_scratch scratch;
      return gf::reduce(block, x, typename Op::ours{}, scratch);
    };
  }
};

/// CUB's storage needs a barrier before its next use; or, which is quicker, two of them used in turn.
template <class T, class Op, int Size, cub::BlockReduceAlgorithm Algorithm>
struct cub_block : of_size<Size> {
  __device__ static auto start() {
    return [](T x, int side) {
      using reducer = cub::BlockReduce<T, Size, Algorithm>;
      __shared__ typename reducer::TempStorage storage[2];
      return reducer(storage[side]).Reduce(x, typename Op::cubs{});
    };
  }
};

template <class T, class Op, int Size>
struct cub_block_with_barrier : of_size<Size> {
  __device__ static auto start() {
    return [](T x, int /*side*/) {
      x = cub_block<T, Op, Size, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>::start()(x, 0);
      __syncthreads();
      return x;
    };
  }
};

template <class Collective>
struct peer {
  const char* name;
};

/// With one block on each processor, which shows latency, and with 2,048 threads, which shows throughput.
template <class T, class Op, int Threads, class Ours, class... Peers>
void compare(const report& out, const std::string& scope, std::optional<double> target, peer<Peers>... peers) {
  for (const int blocks : {1, 2048 / Threads}) {
    const std::string name = scope + ", " + name_of(gf::dtype_of<T>) + " " + Op::name + ", " + std::to_string(blocks) +
                             " x " + std::to_string(Threads);
    if (!out.wants("kernel", name)) continue;
    const auto time = [&](auto collective) { return round_us<T, Threads>(collective, blocks, Op::what, name); };
    const auto [theirs, fastest] = std::min({std::pair{time(Peers{}), peers.name}...});
    out.add({"kernel", name, time(Ours{}), fastest, theirs, target, 0});
  }
}

template <class T, class Op, int Size, bool KnowsSize>
void block_rows(const report& out, std::optional<double> target) {
  compare<T, Op, Size, our_block<T, Op, Size, KnowsSize>>(
      out, KnowsSize ? "block reduce" : "block reduce, any size", target,
      peer<cub_block<T, Op, Size, cub::BLOCK_REDUCE_WARP_REDUCTIONS>>{"CUB"},
      peer<cub_block<T, Op, Size, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>>{"CUB raking"},
      peer<cg_tile<T, Op, Size>>{"cg::reduce"});
}

template <class T, class Op>
void warp_and_block_rows(const report& out, std::optional<double> target) {
  compare<T, Op, 256, our_tile<T, Op, 32>>(out, "warp reduce", target, peer<cub_warp<T, Op>>{"CUB"},
                                           peer<cg_tile<T, Op, 32>>{"cg::reduce"});
  block_rows<T, Op, 256, true>(out, target);
  block_rows<T, Op, 1024, true>(out, target);
  block_rows<T, Op, 256, false>(out, target);
  block_rows<T, Op, 1024, false>(out, target);
}

template <class T, class Op, int Size, int Threads, class Scratch = gf::block_scratch>
void tile_rows(const report& out, const std::string& note = "") {
  compare<T, Op, Threads, our_tile<T, Op, Size, Scratch>>(out, "all-reduce, tile " + std::to_string(Size) + note, 2,
                                                          peer<cg_tile<T, Op, Size>>{"cg::reduce"});
}

template <class T, class Op>
void all_tile_rows(const report& out) {
  tile_rows<T, Op, 64, 256>(out);
  tile_rows<T, Op, 64, 512>(out);
  tile_rows<T, Op, 128, 512>(out);
  tile_rows<T, Op, 256, 512>(out);
  tile_rows<T, Op, 512, 1024>(out);
  tile_rows<T, Op, 64, 1024>(out);
  tile_rows<T, Op, 64, 1024, gf::tile_scratch<64, 1>>(out, ", barriers 1-15");
  tile_rows<T, Op, 64, 1024, gf::tile_scratch<64, 0>>(out, ", barriers 0-15");
}

}  // namespace

void run_block_collectives(const report& out) {
  warp_and_block_rows<float, adding>(out, 0.95);
  warp_and_block_rows<float, maximising>(out, 0.95);
  warp_and_block_rows<int, adding>(out, 0.95);
  warp_and_block_rows<int, maximising>(out, 0.95);
  warp_and_block_rows<double, adding>(out, 0.95);
  warp_and_block_rows<double, maximising>(out, 0.95);
  warp_and_block_rows<float, summing>(out, {});
  compare<int, adding, 256, our_block<int, adding, 256, true>>(
      out, "block reduce, one buffer", {}, peer<cub_block_with_barrier<int, adding, 256>>{"CUB raking"});
  all_tile_rows<float, adding>(out);
  all_tile_rows<float, maximising>(out);
}

}  // namespace bench

// The rows of the group "kernel" for a whole grid, beside the usual way: block reduce, grid.sync(), block reduce.
#include <cub/block/block_reduce.cuh>

#include "rounds.cuh"

namespace bench {
namespace {

constexpr int block_size = 256;

struct whole_grid {
  static constexpr int threads = 0;
  __device__ static unsigned size() { return gridDim.x * block_size; }
};

template <class T, class Op, bool Ordered>
struct ours : whole_grid {
  gf::grid_scratch* scratch;

  __device__ auto start() const {
    return [scratch = scratch](T x, int /*side*/) {
      if constexpr (Ordered)
        return gf::all_reduce(gf::grid::assume_cooperative(), x, Op{}, scratch);
      else
        return gf::relaxed_all_reduce(gf::grid::assume_cooperative(), x, Op{}, scratch);
    };
  }
};

/// With two of each buffer, so that it has no barrier but those it cannot do without.
template <class T, class Op>
struct usual : whole_grid {
  T* partials;

  __device__ auto start() const {
    return [partials = partials](T x, int side) {
      using reducer = cub::BlockReduce<T, block_size>;
      __shared__ typename reducer::TempStorage storage[2];
      __shared__ T result;
      T* const mine = partials + side * gridDim.x;
      x = reducer(storage[0]).Reduce(x, Op{});
      if (threadIdx.x == 0) mine[blockIdx.x] = x;
      cg::this_grid().sync();
      x = 0;
      for (unsigned block = threadIdx.x; block < gridDim.x; block += block_size) x = Op{}(x, mine[block]);
      x = reducer(storage[1]).Reduce(x, Op{});
      if (threadIdx.x == 0) result = x;
      __syncthreads();
      return result;
    };
  }
};

template <bool Ours>
__global__ void barriers(gf::grid grid, int* counters) {
  for (int round = 0; round < rounds; ++round) {
    if (Ours) {
      grid.sync();
    } else {
      cg::this_grid().sync();
    }
  }
  // One use that shows: every block must find what the next one wrote.
  if (threadIdx.x == 0) counters[blockIdx.x] += 1;
  Ours ? grid.sync() : cg::this_grid().sync();
  if (threadIdx.x == 0 && counters[(blockIdx.x + 1) % gridDim.x] != counters[blockIdx.x]) counters[gridDim.x] = 1;
}

std::string shape_name(int blocks) { return ", " + std::to_string(blocks) + " x " + std::to_string(block_size); }

template <class T, class Op>
void compare(const report& out, const std::string& op, std::optional<double> relaxed_target,
             std::optional<double> ordered_target) {
  constexpr bool is_max = std::same_as<Op, gf::max>;
  const gf::stream_local<gf::grid_scratch> scratch;
  const gf::stream_local<T> partials(nullptr, 8 * gf::detail::count_processors());
  for (const int blocks : {1, 2, 4}) {
    const std::string what = name_of(gf::dtype_of<T>) + (" " + op) + shape_name(blocks);
    const auto row = [&](const char* form, auto collective, std::optional<double> target) {
      const std::string name = form + what;
      if (!out.wants("kernel", name)) return;
      const auto time = [&](auto one) {
        return round_us<T, block_size>(one, blocks, is_max ? expecting::max : expecting::sum, name);
      };
      using theirs = usual<T, std::conditional_t<is_max, cuda::maximum<>, cuda::std::plus<>>>;
      out.add({"kernel", name, time(collective), "the usual way", time(theirs{{}, partials.get()}),
               blocks == 1 ? target : std::nullopt, 0});
    };
    row("grid relaxed all-reduce, ", ours<T, Op, false>{{}, scratch.get()}, relaxed_target);
    row("grid all-reduce, ", ours<T, Op, true>{{}, scratch.get()}, ordered_target);
  }
}

void barrier_rows(const report& out) {
  for (const int each : {1, 2, 4}) {
    const std::string name = "grid barrier" + shape_name(each);
    if (!out.wants("kernel", name)) continue;
    const int blocks = each * gf::detail::count_processors();
    const gf::stream_local<int> counters(nullptr, blocks + 1);
    const auto time = [&](auto kernel) {
      return stream_us(
                 nullptr, 2,
                 [&] { gf::launch_cooperative(kernel, {.threads = block_size, .blocks = blocks}, counters.get()); }) /
             (rounds + 1);
    };
    const row measured{"kernel", name, time(barriers<true>), "grid.sync()", time(barriers<false>), 0.95, 0};
    require_right(counters.read(0) > 0 && counters.read(blocks) == 0, name);
    out.add(measured);
  }
}

}  // namespace

void run_grid_collectives(const report& out) {
  compare<int, gf::plus>(out, "plus", 2, {});
  compare<int, gf::sum>(out, "sum", 2, {});
  compare<float, gf::plus>(out, "plus", 1.3, 1.3);
  compare<float, gf::max>(out, "max", 1.3, 1.3);
  compare<float, gf::sum>(out, "exact sum", 1, 1);
  compare<double, gf::plus>(out, "plus", 1.3, 1.3);
  compare<double, gf::sum>(out, "exact sum", 1, 1);
  barrier_rows(out);
}

}  // namespace bench

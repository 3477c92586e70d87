// The rows of the group "kernel" for whole-array strategies, and for arrays that a user's kernel reduces.
#include <bit>

#include "gpu_data.cuh"
#include "gpu_timing.cuh"
#include "gridfold/nested.cuh"
#include "own_kernel.cuh"
#include "peers.cuh"

namespace bench {
namespace {

namespace cg = cooperative_groups;
namespace gf = gridfold;

constexpr size_t gib = size_t{1} << 30;

__global__ void sum_by_tail(gf::nested nested, const float* values, int64_t size, float* sum) {
  gf::tail_reduce(cg::this_grid(), nested, gf::range(values, values + size), gf::sum{},
                  [=](float result) { *sum = result; });
}

__global__ void sum_slices_by_tail(gf::nested nested, const float* values, int64_t length, float* sums) {
  const float* first = values + blockIdx.x * length;
  float* to = sums + blockIdx.x;
  gf::tail_reduce(cg::this_thread_block(), nested, gf::range(first, first + length), gf::sum{},
                  [=](float result) { *to = result; });
}

class strategy_rows {
 public:
  explicit strategy_rows(const report& out) : out_(out) {
    data_.hold(gf::dtype::float32, pattern::normal, gib);
    const peers cub(stream_);
    floor_us_per_byte_ =
        stream_us(stream_, 10, [&] { cub.cub_sum(gf::dtype::float32, values(), gib / 4, sums_.get()); }) / gib;
  }

  void of_size(size_t bytes) {
    const auto size = static_cast<int64_t>(bytes / sizeof(float));
    const auto target = bytes == gib ? std::optional(0.9) : std::nullopt;
    const auto strategy = [&](const char* name, auto on) {
      measure(name, size, 1, target,
              [&] { gf::reduce_into(on, gf::range(values(), values() + size), gf::sum{}, sums_.get()); });
    };
    const gf::gpu gpu{stream_};
    strategy("single_pass", gf::single_pass{gpu});
    strategy("multi_pass", gf::multi_pass{gpu});
    strategy("cooperative", gf::cooperative{gpu});
    strategy("recursive", gf::recursive{gpu});
    measure("tail_reduce", size, 1, target,
            [&] { sum_by_tail<<<1, 1, 0, stream_>>>(workspace_, values(), size, sums_.get()); });
    for (const int slices : {16, 100, most_slices}) {
      measure("tail_reduce of " + std::to_string(slices) + " slices", size / slices, slices, {},
              [&] { sum_slices_by_tail<<<slices, 1, 0, stream_>>>(workspace_, values(), size / slices, sums_.get()); });
    }
    for (const int width : {1, 4}) {
      measure("own kernel, " + std::to_string(width) + " to a load", size, 1, {},
              [&] { sum_in_own_kernel(stream_, values(), size, width, scratch_.get(), sums_.get()); });
    }
  }

 private:
  static constexpr int most_slices = 16384;

  const float* values() const { return reinterpret_cast<const float*>(data_.device()); }

  void measure(const std::string& how, int64_t length, int slices, std::optional<double> target, const gpu_work& call) {
    const auto bytes = static_cast<double>(length * slices * sizeof(float));
    const std::string name = "float32 sum, " + size_name(std::bit_ceil(static_cast<size_t>(bytes))) + ", " + how;
    if (!out_.wants("kernel", name)) return;
    must(cudaMemsetAsync(sums_.get(), 0, slices * sizeof(float), stream_));
    const double time = stream_us(stream_, 8, call);
    workspace_.check();
    for (int slice = 0; slice < slices; ++slice) {
      const float* first = reinterpret_cast<const float*>(data_.host()) + slice * length;
      require_right(sums_.read(slice) == gf::reduce(gf::cpu{}, gf::range(first, first + length), gf::sum{}), name);
    }
    out_.add({"kernel", name, time, "floor", floor_us_per_byte_ * bytes, target, bytes});
  }

  const report& out_;
  cudaStream_t stream_ = new_stream();
  gpu_data data_;
  gf::stream_local<float> sums_{stream_, most_slices};
  gf::stream_local<gf::grid_scratch> scratch_{stream_};
  gf::nested_workspace workspace_{stream_, most_slices};
  double floor_us_per_byte_ = 0;
};

}  // namespace

void run_strategies(const report& out) {
  strategy_rows rows(out);
  rows.of_size(size_t{1} << 20);
  rows.of_size(gib);
}

}  // namespace bench

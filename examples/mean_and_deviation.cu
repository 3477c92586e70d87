// mean_and_deviation [N [BLOCKS [THREADS]]]: of 1 to N, in one cooperative kernel. BLOCKS of 0 fills the GPU.
#include <thrust/sequence.h>

#include <gridfold/gridfold.cuh>
#include <iomanip>

#include "example.cuh"

namespace gf = gridfold;

namespace {

__global__ void __launch_bounds__(1024)
    mean_and_deviation(gf::grid grid, const float* values, int64_t n, gf::grid_scratch* scratch, float* results) {
  auto mine = gf::partial_of<float>(gf::fuse(gf::mean{}, gf::stddev{}));
  for (const int64_t i : gf::grid_stride(n)) mine.add(values[i]);
  const auto [mean, deviation] = gf::all_reduce(grid, mine, scratch);
  if (grid.thread_rank() == 0) {
    results[0] = mean;
    results[1] = deviation;
  }
}

void program(const example::arguments& given) {
  const int64_t n = given.number(0, 14, 0);
  const auto blocks = static_cast<unsigned>(given.number(1, 2, 0));
  const auto threads = static_cast<unsigned>(given.number(2, 4));
  thrust::device_vector<float> values(n);
  thrust::device_vector<float> results(2);
  thrust::sequence(values.begin(), values.end(), 1);

  const gf::stream_local<gf::grid_scratch> scratch;
  gf::launch_cooperative(mean_and_deviation, {.threads = threads, .blocks = blocks}, example::raw(values), n,
                         scratch.get(), example::raw(results));
  std::cout << std::setprecision(9) << results[0] << ' ' << results[1] << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

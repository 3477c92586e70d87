#include "own_kernel.cuh"

#include "gridfold/gridfold.cuh"

namespace bench {
namespace {

namespace gf = gridfold;

template <int Width>
struct alignas(Width * sizeof(float)) load {
  float value[Width];
};

template <int Width>
__global__ void __launch_bounds__(1024)
    sum_by_partial(gf::grid grid, const float* values, int64_t size, gf::grid_scratch* scratch, float* sum) {
  gf::partial<gf::sum, float> mine;
  for (const int64_t i : gf::grid_stride(size / Width)) {
    const load<Width> loaded = reinterpret_cast<const load<Width>*>(values)[i];
#pragma unroll
    for (const float value : loaded.value) mine.add(value);
  }
  const float result = gf::reduce(grid, mine, scratch);
  if (grid.thread_rank() == 0) *sum = result;
}

}  // namespace

void sum_in_own_kernel(cudaStream_t stream, const float* values, int64_t size, int width, gf::grid_scratch* scratch,
                       float* sum) {
  gf::launch_cooperative(width == 1 ? sum_by_partial<1> : sum_by_partial<4>, {.threads = 512, .stream = stream}, values,
                         size, scratch, sum);
}

}  // namespace bench

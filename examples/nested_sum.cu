// nested_sum [N]: a kernel writes N ones, and sums them by launching more kernels.
#include <gridfold/nested.cuh>

#include "example.cuh"

namespace cg = cooperative_groups;
namespace gf = gridfold;

namespace {

__global__ void fill_and_sum(gf::nested nested, int* ones, int64_t n, int64_t* total) {
  for (const int64_t i : gf::grid_stride(n)) ones[i] = 1;
  gf::tail_reduce(cg::this_grid(), nested, gf::range(ones, ones + n), gf::sum{}, [=](int64_t sum) { *total = sum; });
}

void program(const example::arguments& given) {
  const int64_t n = given.number(0, (1 << 28) + 37);
  thrust::device_vector<int> ones(n);
  thrust::device_vector<int64_t> total(1);

  const gf::nested_workspace workspace;
  fill_and_sum<<<1024, 256>>>(workspace, example::raw(ones), n, example::raw(total));
  example::check_launch();
  workspace.check();
  std::cout << total[0] << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

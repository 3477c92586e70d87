// nested_slices [N [LENGTH]]: each block sums its own slice of 1 to N through a nested launch.
#include <thrust/sequence.h>

#include <gridfold/nested.cuh>

#include "example.cuh"

namespace cg = cooperative_groups;
namespace gf = gridfold;

namespace {

__global__ void sum_slices(gf::nested nested, const int64_t* values, int64_t n, int64_t length, int64_t* sums) {
  const auto mine = gf::slice(gf::range(values, values + n), blockIdx.x * length, length);
  int64_t* const to = sums + blockIdx.x;
  gf::tail_reduce(cg::this_thread_block(), nested, mine, gf::sum{}, [=](int64_t sum) { *to = sum; });
}

void program(const example::arguments& given) {
  const int64_t n = given.number(0, 20);
  const int64_t length = given.number(1, 7);
  const int64_t blocks = (n + length - 1) / length;
  thrust::device_vector<int64_t> values(n);
  thrust::device_vector<int64_t> sums(blocks);
  thrust::sequence(values.begin(), values.end(), 1);

  const gf::nested_workspace workspace(nullptr, blocks);
  sum_slices<<<blocks, 32>>>(workspace, example::raw(values), n, length, example::raw(sums));
  example::check_launch();
  workspace.check();
  for (const int64_t sum : example::on_host(sums)) std::cout << sum << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

// halving_sum [N]: sums 1 to N in place, by folding the array in half with a grid barrier between rounds.
#include <gridfold/gridfold.cuh>

#include "example.cuh"

namespace gf = gridfold;

namespace {

__global__ void halving_sum(gf::grid grid, int64_t* values, int64_t n) {
  for (const int64_t i : gf::grid_stride(n)) values[i] = i + 1;
  for (int64_t length = n; length > 1; length -= length / 2) {
    grid.sync();
    // Of an odd length, the middle value waits for the next round.
    for (const int64_t i : gf::grid_stride(length / 2)) values[i] += values[length - 1 - i];
  }
}

void program(const example::arguments& given) {
  const int64_t n = given.number(0, 1'000'003);
  thrust::device_vector<int64_t> values(n);
  gf::launch_cooperative(halving_sum, {}, example::raw(values), n);
  std::cout << values[0] << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

// last_block [BLOCKS]: every block writes a number, and the last to finish sums them. The launch is an ordinary one.
#include <gridfold/gridfold.cuh>

#include "example.cuh"

namespace cg = cooperative_groups;
namespace gf = gridfold;

namespace {

__global__ void write_and_sum(int* numbers, gf::ticket* ticket, int64_t* total) {
  __shared__ gf::block_scratch scratch;
  const auto block = cg::this_thread_block();
  if (threadIdx.x == blockIdx.x % blockDim.x) numbers[blockIdx.x] = static_cast<int>(blockIdx.x) + 1;
  if (!gf::last_block(*ticket)) return;

  gf::partial<gf::sum, int> mine;
  for (const int64_t i : gf::stride(block, gridDim.x)) mine.add(numbers[i]);
  const int64_t sum = gf::reduce(block, mine, scratch);
  if (threadIdx.x == 0) *total = sum;
}

void program(const example::arguments& given) {
  const int64_t blocks = given.number(0, 100'000);
  thrust::device_vector<int> numbers(blocks);
  const gf::stream_local<int64_t> total;
  const gf::stream_local<gf::ticket> ticket;
  write_and_sum<<<blocks, 128>>>(example::raw(numbers), ticket.get(), total.get());
  example::check_launch();
  std::cout << total.read() << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

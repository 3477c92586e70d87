// The maximum of 1,024 floats, by tiles of 64 threads in a block of 128.
#include <gridfold/gridfold.cuh>

#include "example.cuh"

namespace cg = cooperative_groups;
namespace gf = gridfold;

namespace {

__global__ void maximum(const float* values, int n, float* of_tiles, float* of_all) {
  __shared__ gf::tile_scratch<64, 1, 2> scratch;      // on named barriers 1 and 2
  __shared__ cg::block_tile_memory<128> tile_memory;  // which cooperative groups need on sm_75
  const auto block = cg::this_thread_block(tile_memory);
  const auto tile = cg::tiled_partition<64>(block);

  gf::partial<gf::max, float> mine;
  for (const int64_t i : gf::stride(block, n)) mine.add(values[i]);
  const float peak = gf::all_reduce(tile, mine, scratch);
  if (tile.thread_rank() == 0) of_tiles[tile.meta_group_rank()] = peak;

  const float highest = gf::reduce(block, peak, gf::max{}, scratch);
  if (block.thread_rank() == 0) *of_all = highest;
}

void show(const std::vector<float>& on_host) {
  thrust::device_vector<float> values(on_host);
  thrust::device_vector<float> peaks(3);
  maximum<<<1, 128>>>(example::raw(values), static_cast<int>(values.size()), example::raw(peaks),
                      example::raw(peaks) + 2);
  example::check_launch();
  std::cout << "tiles " << peaks[0] << ' ' << peaks[1] << ", all " << peaks[2] << '\n';
}

void program(const example::arguments& /*given*/) {
  std::vector<float> values(1024);
  for (int i = 0; i < 1024; ++i) values[i] = static_cast<float>(i * 37 % 1024);
  show(values);
  for (float& value : values) value -= 2000;
  show(values);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

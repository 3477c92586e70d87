// rms_norm [WIDTH]: RMSNorm, whose rows have the same bits for any block size and in any batch.
#include <cmath>
#include <gridfold/gridfold.cuh>
#include <iomanip>

#include "example.cuh"

namespace cg = cooperative_groups;
namespace gf = gridfold;

namespace {

/// A block for each row.
__global__ void __launch_bounds__(1024)
    rms_norm(const float* rows, const float* weights, int64_t width, float epsilon, float* results) {
  __shared__ gf::block_scratch scratch;
  const auto block = cg::this_thread_block();
  const float* row = rows + blockIdx.x * width;

  gf::partial<gf::dot, float> squares;
  for (const int64_t i : gf::stride(block, width)) squares.add(row[i], row[i]);
  const float sum = gf::all_reduce(block, squares, scratch);

  const float scale = 1 / sqrtf(sum / static_cast<float>(width) + epsilon);
  for (const int64_t i : gf::stride(block, width)) results[blockIdx.x * width + i] = row[i] * scale * weights[i];
}

void program(const example::arguments& given) {
  const int64_t width = given.number(0, 4099);
  constexpr int batch = 300;
  std::vector<float> on_host(batch * width);
  for (size_t i = 0; i < on_host.size(); ++i) on_host[i] = static_cast<float>(i * i % 10007) / 7 - 700;
  thrust::device_vector<float> rows(on_host);
  thrust::device_vector<float> weights(width, 0.5F);
  thrust::device_vector<float> results(rows.size());

  // The last row of the batch, and the same row alone.
  for (const int threads : {32, 100, 1024}) {
    for (const int count : {batch, 1}) {
      rms_norm<<<count, threads>>>(example::raw(rows) + (batch - count) * width, example::raw(weights), width, 1e-6F,
                                   example::raw(results));
      example::check_launch();
      const auto all = example::on_host(results);
      const float* last = all.data() + (count - 1) * width;
      std::cout << count << " rows, " << threads << " threads: first " << std::setprecision(9) << last[0]
                << ", fingerprint " << example::fingerprint(last, width) << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }

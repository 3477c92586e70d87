// The templates, with a map and an operator of one's own.
#include <thrust/device_vector.h>

#include <gridfold/gridfold.cuh>
#include <iostream>

namespace gf = gridfold;

namespace {

struct length {
  __host__ __device__ float operator()(float3 p) const { return sqrtf(p.x * p.x + p.y * p.y + p.z * p.z); }
};

struct longer {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

}  // namespace

int main() try {
  const thrust::device_vector<float3> points(std::vector<float3>{{0, 3, 0}, {0, 0, 5}, {1, 0, 0}});
  thrust::device_vector<float> mean(1);
  const gf::gpu gpu{cudaStreamPerThread};

  const auto lengths = gf::map(points, length{});
  gf::reduce_into(gpu, lengths, gf::mean{}, mean);  // asynchronous
  const float longest = gf::reduce(gpu, lengths, gf::fold(gf::commutative(longer{}), 0.0F));

  std::cout << mean[0] << ' ' << longest << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// The norm of all of a model's gradients, for clipping, and that of each. They have mixed lengths and types.
#include <cuda_bf16.h>

#include <gridfold/gridfold.hpp>

#include "example.cuh"

namespace gf = gridfold;

int main(int count, char** words) {
  return example::run(count, words, [](const example::arguments& arguments) {
    std::vector<thrust::device_vector<__nv_bfloat16>> weights;
    std::vector<thrust::device_vector<float>> biases;
    for (int64_t layer = 1; layer <= arguments.number(0, 100); ++layer) {
      weights.emplace_back(layer * layer * 64, __nv_bfloat16(0.25F));
      biases.emplace_back(layer, -3.0F);
    }

    gf::list gradients(weights);
    for (const auto& bias : biases) gradients.add(bias);
    const float total = gf::reduce<float>(gf::gpu{}, gf::together(gradients), gf::norm{});
    const std::vector<float> norms = gf::reduce<float>(gf::gpu{}, gf::each(gradients), gf::norm{});

    std::cout.precision(9);
    std::cout << total << ' ' << norms.front() << ' ' << norms.back() << '\n';
  });
}

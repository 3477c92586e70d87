// The statistics of batch normalisation: a mean and a variance for each channel of NCHW images, in one pass.
#include <gridfold/gridfold.hpp>

#include "example.cuh"

namespace gf = gridfold;

int main(int count, char** words) {
  return example::run(count, words, [](const example::arguments& arguments) {
    const int64_t batch = arguments.number(0, 32);
    const int64_t channels = 3;
    const int64_t side = 56;
    std::vector<float> drawn(batch * channels * side * side);
    for (size_t i = 0; i < drawn.size(); ++i)
      drawn[i] = static_cast<float>(i * i % 251 + i / (side * side) % channels * 1000);
    const thrust::device_vector<float> pixels(drawn);

    thrust::device_vector<float> means(channels);
    thrust::device_vector<float> variances(channels);
    const auto images = gf::view(pixels, {batch, channels, side, side});
    gf::reduce_into(gf::gpu{}, gf::over_axes(images, {0, 2, 3}), gf::fuse(gf::mean{}, gf::var{}), means, variances);

    std::cout.precision(9);
    for (int64_t channel = 0; channel < channels; ++channel)
      std::cout << means[channel] << ' ' << variances[channel] << '\n';
  });
}

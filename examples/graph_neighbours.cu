// The mean and the maximum of each node's neighbours' features, on a graph whose degrees follow a power law.
// A map looks the features up, so that no row is ever stored for each edge.
#include <thrust/iterator/counting_iterator.h>

#include <gridfold/gridfold.cuh>

#include "example.cuh"

namespace gf = gridfold;

namespace {

constexpr int64_t width = 16;

struct neighbours_feature {
  const int32_t* neighbours;
  const float* features;

  __host__ __device__ float operator()(int64_t i) const { return features[neighbours[i / width] * width + i % width]; }
};

void aggregate(const example::arguments& arguments) {
  // Node i has nodes / 2 / (i + 1) neighbours, so half have none.
  const int64_t nodes = arguments.number(0, 100'000, 4);
  std::vector<int64_t> starts{0};
  std::vector<int32_t> ends;
  for (int64_t node = 0; node < nodes; ++node) {
    for (int64_t k = 0; k < nodes / 2 / (node + 1); ++k)
      ends.push_back(static_cast<int32_t>((node + k * k + 1) % nodes));
    starts.push_back(std::ssize(ends));
  }
  std::vector<float> drawn(nodes * width);
  for (size_t i = 0; i < drawn.size(); ++i) drawn[i] = static_cast<float>(i * i % 1009) / 8;
  const thrust::device_vector<int64_t> offsets(starts);
  thrust::device_vector<int32_t> neighbours(ends);
  thrust::device_vector<float> features(drawn);
  const int64_t edges = std::ssize(ends);

  const thrust::counting_iterator<int64_t> zero(0);
  const auto looked_up = gf::map(gf::range(zero, zero + edges * width),
                                 neighbours_feature{example::raw(neighbours), example::raw(features)});
  const auto messages = gf::view(looked_up, {edges, width});

  thrust::device_vector<float> means(nodes * width);
  thrust::device_vector<float> peaks(nodes * width);
  thrust::device_vector<gf::status> faults(1);
  const auto by_node = gf::if_empty(gf::over_segments(messages, offsets), 0);
  gf::reduce_into(gf::gpu{}, by_node, gf::fuse(gf::mean{}, gf::max{}), means, peaks, faults);
  gf::status(faults[0]).check();

  std::cout.precision(9);
  for (const int64_t node : {int64_t{0}, nodes / 4, nodes - 1})
    std::cout << means[node * width + 5] << ' ' << peaks[node * width + 5] << '\n';
}

}  // namespace

int main(int count, char** words) { return example::run(count, words, aggregate); }

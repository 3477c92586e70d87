// Timing a grouped call on the GPU beside the floor, and checking its results against the CPU back end.
#pragma once

#include <memory>

#include "gpu_data.cuh"
#include "gpu_timing.cuh"
#include "peers.cuh"
#include "questions.hpp"

namespace bench {

using target = std::optional<double>;

inline constexpr int64_t mib = int64_t{1} << 20;
inline constexpr gridfold::dtype timed_types[] = {gridfold::dtype::float32, gridfold::dtype::bfloat16,
                                                  gridfold::dtype::float64};
inline constexpr const char* timed_operations[] = {"sum", "var", "argmax", "describe"};

template <class T>
std::shared_ptr<T> device_array(int64_t count) {
  T* array = nullptr;
  must(cudaMalloc(&array, count * sizeof(T)));
  return {array, cudaFree};
}

template <class T>
std::shared_ptr<T> device_copy(const std::vector<T>& values) {
  auto copy = device_array<T>(std::ssize(values));
  must(cudaMemcpy(copy.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

class group_bench {
 public:
  using requests = std::span<const gridfold::dynamic::request>;

  /// How many results are checked: the last so many, of a call that has more.
  static constexpr int64_t most_checked = int64_t{1} << 20;

  struct call {
    std::string op;
    gridfold::dtype type;
    int64_t groups;
    double bytes_read;
    std::function<void(const gridfold::gpu&, requests, gridfold::status*)> on_gpu;

    /// Reduces at least the last `most_checked` groups, and at most twice that. Returns how many.
    std::function<int64_t(requests)> on_cpu;
  };

  struct timing {
    double us;
    double floor_us;
    double bytes;
    size_t scratch_bytes;
  };

  explicit group_bench(const report& to);

  timing time(const std::string& name, const call& what);

  timing beside_floor(const std::string& group, const std::string& name, const call& what, target wanted);

  double floor_us(double bytes) const { return bytes * floor_us_per_byte_; }

  /// For a peer's results, once ours have been checked.
  float* spare_results() const { return reinterpret_cast<float*>(results_.get()); }

  const report& out;
  cudaStream_t stream = new_stream();
  gpu_data data;
  peers peer{stream};

 private:
  static constexpr int64_t result_bytes = int64_t{5} << 30;
  std::shared_ptr<char> results_ = device_array<char>(result_bytes);
  std::shared_ptr<gridfold::status> status_ = device_copy(std::vector<gridfold::status>(1));
  double floor_us_per_byte_;
};

void run_axes(group_bench& bench);
void run_segments(group_bench& bench);
void run_keys(group_bench& bench);
void run_lists(group_bench& bench);
void run_streams(group_bench& bench);
void run_sweep(group_bench& bench, uint64_t seed);

}  // namespace bench

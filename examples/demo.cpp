// A plain sum beside the exact one, on data that cancels, with the bandwidth that each reaches.
#include <chrono>
#include <cstdio>
#include <gridfold/gridfold.hpp>
#include <numeric>
#include <random>

#include "device_copy.hpp"

namespace gf = gridfold;

namespace {

template <class Sum>
float show(const std::string& how, size_t bytes, Sum sum) {
  float result = 0;
  std::chrono::duration<double> best{1e9};
  for (int run = 0; run < 5; ++run) {
    const auto begin = std::chrono::steady_clock::now();
    result = sum();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - begin);
  }
  std::printf("  %-36s %14.9g %9.1f GB/s\n", how.c_str(), result, static_cast<double>(bytes) / best.count() / 1e9);
  return result;
}

}  // namespace

int main() try {
  // Payments, then their refunds in another order, and one fee.
  constexpr size_t half = size_t{1} << 25;
  constexpr float fee = 0.25F;
  std::vector<float> values(2 * half, 0);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> amount(1, 1000);
  for (size_t i = 0; i < half; ++i) values[i] = amount(random);
  for (size_t i = 0; i < half; ++i) values[half + i] = -values[half - 1 - i];
  values.push_back(fee);

  const size_t bytes = values.size() * sizeof(float);
  std::printf("%zu floats that cancel, but for %g:\n", values.size(), fee);
  show("plain, in order", bytes, [&] { return std::accumulate(values.begin(), values.end(), 0.0F); });
  show("plain, in reverse", bytes, [&] { return std::accumulate(values.rbegin(), values.rend(), 0.0F); });
  bool right = show("exact, CPU (" + gf::cpu_targets().front() + ")", bytes,
                    [&] { return gf::reduce(gf::cpu{}, values, gf::sum{}); }) == fee;

  const gf::gpu_survey survey = gf::find_gpus();
  if (survey.gpus.empty()) {
    std::printf("No GPU: %s.\n", survey.why_none.c_str());
  } else {
    const auto copy = example::device_copy(values.data(), bytes);
    const std::span on_gpu(static_cast<const float*>(copy.get()), values.size());
    right &= show("exact, " + survey.gpus.front().name, bytes,
                  [&] { return gf::reduce(gf::gpu{}, on_gpu, gf::sum{}); }) == fee;
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

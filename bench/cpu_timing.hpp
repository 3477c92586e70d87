// Timing a call on the CPU beside a loop that only reads and adds.
#pragma once

#include <chrono>

#include "report.hpp"

namespace bench {

/// Of a multiple of 256 bytes, aligned to 64.
float plain_sum(const float* values, size_t size);
double plain_sum(const double* values, size_t size);

/// Medians of rounds that alternate between the two, so that both meet the same noise.
template <class Ours, class Theirs>
std::pair<double, double> time_both(int calls, Ours ours, Theirs theirs, int rounds = 15) {
  const auto once = [&](auto call) {
    const auto begin = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count() / calls;
  };
  std::vector<double> our_times;
  std::vector<double> their_times;
  for (int round = 0; round < rounds; ++round) {
    our_times.push_back(once(ours));
    their_times.push_back(once(theirs));
  }
  return {median(our_times), median(their_times)};
}

}  // namespace bench

// What the compiled library is, and what it finds on this machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gridfold/core/config.hpp"

namespace gridfold {

GRIDFOLD_API std::string version();

/// The instruction sets that the library has loops for and this CPU can run, best first.
GRIDFOLD_API std::vector<std::string> cpu_targets();

/// Makes later calls use one of `cpu_targets()`, for tests and benchmarks. No other call may be running.
GRIDFOLD_API void use_cpu_target(const std::string& name);

/// How many threads `gf::cpu{}` may use.
GRIDFOLD_API int cpu_threads();

struct gpu_description {
  std::string name;
  int compute_capability;  ///< 90 for sm_90.
  int64_t memory_bytes;
};

struct gpu_survey {
  std::vector<gpu_description> gpus;  ///< By CUDA's device number.
  std::string why_none;
};

/// Starts CUDA's driver, if the library was built with CUDA.
GRIDFOLD_API gpu_survey find_gpus();

}  // namespace gridfold

// Where a call runs.
#pragma once

#include <cstddef>

struct CUstream_st;

namespace gridfold {

struct cpu {
  /// The most threads to use, or 0 for OpenMP's default. Results do not depend on it.
  int threads = 0;
};

/// Enough scratch for any whole-array call.
inline constexpr std::size_t scratch_bytes = std::size_t{128} << 10;

struct gpu {
  /// A cudaStream_t. The call runs on that stream's device.
  CUstream_st* stream = nullptr;

  /// Null for the library's own scratch. Or `scratch_bytes` of device memory, aligned to 256 bytes and zeroed once:
  /// calls leave it ready for the next, but two that may run at the same time must not share it.
  void* scratch = nullptr;
};

}  // namespace gridfold

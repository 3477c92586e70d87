// Where a call runs.
#pragma once

#include <cstddef>

#include "gridfold/core/config.hpp"

struct CUstream_st;

namespace gridfold {

/// Lets a program stop a long call on the CPU.
class GRIDFOLD_API watcher {
 public:
  virtual ~watcher() = default;

  /// Every thread of a call comes here after at most a few million values. If it throws, the call stops and throws the
  /// same, with its outputs partly written.
  virtual void poll() = 0;
};

struct cpu {
  /// The most threads to use, or 0 for OpenMP's default. Results do not depend on it.
  int threads = 0;

  gridfold::watcher* watcher = nullptr;
};

/// Enough scratch for any whole-array call.
inline constexpr std::size_t scratch_bytes = std::size_t{128} << 10;

/// A source of device memory in stream order, for the scratch of grouped calls. A call gives back all that it took
/// before it returns, while its kernels may not yet have run.
class GRIDFOLD_API allocator {
 public:
  virtual ~allocator() = default;

  /// Aligned to 256 bytes. It throws if it cannot.
  virtual void* allocate(std::size_t bytes, CUstream_st* stream) = 0;
  virtual void deallocate(void* address, std::size_t bytes, CUstream_st* stream) noexcept = 0;
};

struct gpu {
  /// A cudaStream_t. The call runs on that stream's device.
  CUstream_st* stream = nullptr;

  /// Null for the library's own scratch. Or `scratch_bytes` of device memory, aligned to 256 bytes and zeroed once:
  /// calls leave it ready for the next, but two that may run at the same time must not share it.
  void* scratch = nullptr;

  /// For what a grouped call needs beyond `scratch`. Null for the library's own pool.
  gridfold::allocator* allocator = nullptr;
};

}  // namespace gridfold

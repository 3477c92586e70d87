// The benchmark's inputs, made on the GPU and mirrored on the host for checking.
#pragma once

#include <cuda_runtime.h>

#include <optional>

#include "patterns.hpp"

namespace bench {

class gpu_data {
 public:
  static constexpr size_t capacity = size_t{4} << 30;
  static constexpr size_t usual_bytes = size_t{1} << 30;

  gpu_data();
  ~gpu_data();
  gpu_data(const gpu_data&) = delete;
  gpu_data& operator=(const gpu_data&) = delete;

  /// Makes the first `bytes`, or 1 GiB if that is more, hold such values.
  void hold(gridfold::dtype type, pattern kind, size_t bytes);

  /// The same for just the first `bytes`.
  void fill(gridfold::dtype type, pattern kind, size_t bytes);

  char* device() const { return device_; }
  const char* host() const { return host_; }

 private:
  struct contents {
    gridfold::dtype type;
    pattern kind;
    size_t bytes;
    bool operator==(const contents&) const = default;
  };

  char* device_ = nullptr;
  char* host_ = nullptr;
  std::optional<contents> held_;
};

}  // namespace bench

// The benchmark's inputs, made on the GPU and mirrored on the host for checking.
#pragma once

#include <cuda_runtime.h>

#include <optional>
#include <string>

#include "gridfold/core/dtype.hpp"

namespace bench {

enum class pattern : uint8_t {
  normal,      ///< Standard normal; for integers, uniform on 200 values.
  near_one,    ///< For products: within 0.1% of 1, or for integers ±1.
  wide,        ///< Normal, scaled by up to 60 binades.
  cancelling,  ///< Any finite bits, each followed half the array later by its negative.
  sorted,
  all_nan,
  some_nan,   ///< One in a hundred.
  undecided,  ///< Each eight are pairs over 200 binades that cancel, so that no enclosure settles their sum.
  offset,     ///< Normal about 10^4.
};

std::string name_of(pattern kind);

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

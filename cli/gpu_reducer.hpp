// Reduces sequences on the GPU, one at a time.
#pragma once

#include <memory>

#include "gridfold/dynamic.hpp"

namespace gridfold::cli {

class gpu_reducer {
 public:
  /// Throws gpu_error if there is no GPU.
  gpu_reducer();

  /// It needs room for all the values on the GPU, but little on the host.
  void reduce(const dynamic::sequence& values, std::span<const dynamic::request> requests);

 private:
  void upload(const dynamic::sequence& values);

  std::shared_ptr<void> on_host_;
  std::shared_ptr<void> on_device_;
  int64_t device_bytes_ = 0;
};

}  // namespace gridfold::cli

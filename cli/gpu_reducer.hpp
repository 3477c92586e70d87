// Describes sequences on the GPU, one at a time and a few megabytes at once.
#pragma once

#include <vector>

#include "gridfold/dynamic.hpp"

namespace gridfold::cli {

class gpu_reducer {
 public:
  /// Throws gpu_error if there is no GPU.
  gpu_reducer();

  void describe(const dynamic::sequence& values, std::span<const dynamic::request> requests);

 private:
  std::vector<std::byte> buffer_;
};

}  // namespace gridfold::cli

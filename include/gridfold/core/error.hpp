// How calls fail. Bad arguments throw std::invalid_argument, and integer overflow std::overflow_error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "gridfold/core/config.hpp"

namespace gridfold {

/// CUDA refused a call, or there is no GPU to take it.
class GRIDFOLD_API gpu_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class fault : uint8_t { none, overflow };

/// Where an asynchronous call records a fault that only the device can see. The caller owns it, in memory that the
/// executor can write, and starts it as zero. Calls set it and never clear it, so one status can serve many.
struct status {
  fault seen = fault::none;

  /// Throws what a blocking call would have thrown. Call it once the work has completed.
  void check() const {
    if (seen == fault::overflow) throw std::overflow_error("gridfold: an integer result does not fit its type");
  }
};

namespace detail {

[[noreturn]] inline void refuse(const std::string& cause) { throw std::invalid_argument("gridfold: " + cause); }

}  // namespace detail
}  // namespace gridfold

// How device code reports a fault.
#pragma once

#include "gridfold/core/error.hpp"

namespace gridfold::detail {

/// With nowhere to record it, the launch fails: a wrong value must not pass for a result.
__device__ __forceinline__ void report(status* faults, fault what) {
  if (faults == nullptr) __trap();
  faults->seen = what;
}

}  // namespace gridfold::detail

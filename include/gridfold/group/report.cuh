// How device code reports a fault.
#pragma once

#include "gridfold/core/error.hpp"

namespace gridfold::detail {

/// With nowhere to record it, the launch fails: a wrong value must not pass for a result.
__device__ __forceinline__ void report(status* faults, fault what) {
  if (faults == nullptr) __trap();
  if (faults->seen == fault::none) faults->seen = what;  // A later fault may be only the first one's consequence.
}

}  // namespace gridfold::detail

// A back end that runs the GPU's lanes and tables on the host, one simulated thread after another.
#pragma once

#include "support/contract.hpp"

namespace support {

/// With one thread, a lane sees every batch, and so reaches its limits soonest.
backend host_lanes(int threads);

}  // namespace support

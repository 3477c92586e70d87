// Bringing a table to the GPU as kernel arguments, which never waits for the stream and which a graph keeps a copy of.
#pragma once

#include <span>

#include "gridfold/gpu/call.cuh"

namespace gridfold::detail {

/// In the call's scratch. It takes a launch for each 32 KB.
const int64_t* upload(gpu_call& call, std::span<const int64_t> words);

}  // namespace gridfold::detail

// The compiled families on the GPU. kernels.cu is built once for each encoding, so that a build can use many cores.
#pragma once

#include "families.hpp"
#include "gridfold/gpu/call.cuh"

namespace gridfold::detail {

template <class T>
void run_requests_on_gpu(gpu_call& call, const dynamic::array& values, std::span<const dynamic::request> requests);

}  // namespace gridfold::detail

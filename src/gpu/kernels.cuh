// The compiled families on the GPU. Their files are built once for each encoding, so that a build can use many cores.
#pragma once

#include "families.hpp"
#include "gridfold/gpu/call.cuh"

namespace gridfold::detail {

template <class T>
void run_requests_on_gpu(gpu_call& call, const dynamic::array& values, std::span<const dynamic::request> requests);

template <class T>
void run_requests_on_gpu(gpu_call& call, const dynamic::groups& all, std::span<const dynamic::request> requests);

/// For the list's arrays of type T. The outputs are on the GPU.
template <class T>
void reduce_each_on_gpu(gpu_call& call, const list_of_arrays& all, std::span<const dynamic::request> requests);

/// W is float or double.
template <class W>
void reduce_together_on_gpu(gpu_call& call, const list_of_arrays& all, std::span<const dynamic::request> requests);

}  // namespace gridfold::detail

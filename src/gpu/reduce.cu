// The GPU entry points of a build with CUDA.
#include "gpu/kernels.cuh"
#include "gridfold/system.hpp"

namespace gridfold {
namespace {

void run(const gpu& executor, const dynamic::array& values, std::span<const dynamic::request> requests,
         detail::delivery how) {
  using namespace detail;
  check_requests(values, requests, how);
  gpu_call call(executor, how);
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) { run_requests_on_gpu<T>(call, values, requests); });
}

}  // namespace

void dynamic::reduce(const gpu& executor, const array& values, std::span<const request> requests) {
  run(executor, values, requests, {true, nullptr});
}

void dynamic::reduce_into(const gpu& executor, const array& values, std::span<const request> requests, status* faults) {
  run(executor, values, requests, {false, faults});
}

gpu_survey find_gpus() {
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess) {
    cudaGetLastError();
    int driver_version = 0;
    cudaDriverGetVersion(&driver_version);
    return {{}, driver_version == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(result)};
  }
  gpu_survey survey;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    detail::check_cuda(cudaGetDeviceProperties(&properties, device), "query the GPU");
    survey.gpus.push_back(
        {properties.name, 10 * properties.major + properties.minor, static_cast<int64_t>(properties.totalGlobalMem)});
  }
  return survey;
}

}  // namespace gridfold

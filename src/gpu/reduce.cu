// The GPU entry points of a build with CUDA.
#include "gpu/kernels.cuh"
#include "gridfold/system.hpp"

namespace gridfold {
namespace {

using namespace detail;
using request_list = std::span<const dynamic::request>;

void run(const gpu& executor, const dynamic::array& values, request_list requests, delivery how) {
  check_requests(values, requests, how);
  gpu_call call(executor, how);
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) { run_requests_on_gpu<T>(call, values, requests); });
}

void run(const gpu& executor, const dynamic::groups& all, request_list requests, delivery how) {
  check_requests(all, requests, how);
  check_is_for_gpu(all.stored);
  if (how.blocking && all.by.kind == grouped_by::runs) refuse("on a GPU, runs need reduce_into");
  if (const auto plain = as_plain_array(all, requests)) return run(executor, *plain, requests, how);
  gpu_call call(executor, how);
  visit_encoding(all.values.type, [&]<class T>(std::type_identity<T>) { run_requests_on_gpu<T>(call, all, requests); });
}

void run(const gpu& executor, const list_of_arrays& all, request_list requests, delivery how) {
  check_requests(all, requests, how);
  gpu_call call(executor, how);
  check_memory(call, all, requests);
  if (all.are_together) {
    has_doubles(all) ? reduce_together_on_gpu<double>(call, all, requests)
                     : reduce_together_on_gpu<float>(call, all, requests);
  } else if (!requests.empty()) {
    call.expect_no_signal();
    std::vector<dynamic::request> on_gpu(requests.begin(), requests.end());
    for (dynamic::request& request : on_gpu)
      call.stage(request.to, size_of(request.to.type), std::ssize(all.arrays.entries()));
    for_each_type(type_list<float16, bfloat16, float, double>{},
                  [&]<class T>(T) { reduce_each_on_gpu<T>(call, all, on_gpu); });
  }
  call.finish();
}

}  // namespace

void dynamic::reduce(const gpu& executor, const array& values, request_list requests) {
  run(executor, values, requests, {true, nullptr});
}

void dynamic::reduce_into(const gpu& executor, const array& values, request_list requests, status* faults) {
  run(executor, values, requests, {false, faults});
}

void dynamic::reduce(const gpu& executor, const groups& values, request_list requests) {
  run(executor, values, requests, {true, nullptr});
}

void dynamic::reduce_into(const gpu& executor, const groups& values, request_list requests, status* faults) {
  run(executor, values, requests, {false, faults});
}

void dynamic::reduce(const gpu& executor, const list_of_arrays& values, request_list requests) {
  run(executor, values, requests, {true, nullptr});
}

void dynamic::reduce_into(const gpu& executor, const list_of_arrays& values, request_list requests, status* faults) {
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

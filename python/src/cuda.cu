#include "cuda.hpp"

#include <new>

#include "gridfold/gpu/runtime.cuh"

namespace gridfold::python::cuda {

using detail::check_cuda;
using detail::driver;

device_scope::device_scope(int device) {
  int current = 0;
  check_cuda(cudaGetDevice(&current), "find a GPU");
  driver::get().current_context(&previous_);
  if (previous_ != nullptr && current == device) return;
  check_cuda(cudaSetDevice(device), "select the array's GPU");
  switched_by_ = &driver::get();
}

// Through the driver, as cudaSetDevice would start a context on a GPU that the thread may never have used.
device_scope::~device_scope() {
  if (switched_by_ != nullptr) switched_by_->set_context(previous_);
}

bool is_capturing(cudaStream_t stream) { return detail::is_capturing(stream); }

void wait_for_stream(cudaStream_t stream) {
  const detail::relaxed_capture_scope relaxed;
  check_cuda(cudaStreamSynchronize(stream), "complete the reduction");
}

void wait_for_device() { check_cuda(cudaDeviceSynchronize(), "wait for the GPU"); }

status* new_status() {
  const detail::relaxed_capture_scope relaxed;
  void* memory = nullptr;
  check_cuda(cudaHostAlloc(&memory, sizeof(status), cudaHostAllocPortable | cudaHostAllocMapped),
             "allocate pinned memory");
  return new (memory) status;
}

}  // namespace gridfold::python::cuda

#include "support/memory.hpp"

#ifdef GRIDFOLD_TEST_CUDA
#include <cuda_runtime.h>
#endif

namespace support {
namespace {

#ifdef GRIDFOLD_TEST_CUDA
void must(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}
#endif

std::shared_ptr<void> allocate([[maybe_unused]] bool gpu, size_t bytes) {
#ifdef GRIDFOLD_TEST_CUDA
  if (gpu) {
    void* memory = nullptr;
    must(cudaMalloc(&memory, std::max<size_t>(bytes, 1)));
    return {memory, cudaFree};
  }
#endif
  return {std::calloc(std::max<size_t>(bytes, 1), 1), std::free};
}

}  // namespace

const std::string& why_no_gpu() {
  static const std::string why = gridfold::find_gpus().why_none;
  return why;
}

bool gpu_is_required() {
  const char* setting = std::getenv("GRIDFOLD_REQUIRE_GPU");
  return setting != nullptr && std::string(setting) == "1";
}

void copy_bytes([[maybe_unused]] bool gpu, void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
#ifdef GRIDFOLD_TEST_CUDA
  if (gpu) {
    must(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    return must(cudaStreamSynchronize(nullptr));
  }
#endif
  std::memcpy(to, from, bytes);
}

std::shared_ptr<void> copy_to(bool gpu, const void* from, size_t bytes, size_t offset) {
  std::shared_ptr<void> memory = allocate(gpu, offset + bytes);
  void* start = static_cast<char*>(memory.get()) + offset;
  copy_bytes(gpu, start, from, bytes);
  return {memory, start};
}

std::shared_ptr<void> zeros_on(bool gpu, size_t bytes) {
  std::shared_ptr<void> memory = allocate(gpu, bytes);
#ifdef GRIDFOLD_TEST_CUDA
  if (gpu) must(cudaMemset(memory.get(), 0, bytes));
#endif
  return memory;
}

}  // namespace support

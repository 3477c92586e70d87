#include "gpu_data.cuh"
#include "gpu_timing.cuh"

namespace bench {
namespace {

using namespace gridfold;
using namespace gridfold::detail;

template <class Bits>
__global__ void write_values(Bits* to, size_t size, dtype type, pattern kind) {
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += size_t{gridDim.x} * blockDim.x) {
    to[i] = static_cast<Bits>(value_at(type, kind, i, size));
  }
}

}  // namespace

gpu_data::gpu_data() {
  must(cudaMalloc(&device_, capacity));
  must(cudaMallocHost(&host_, capacity));
}

gpu_data::~gpu_data() {
  cudaFree(device_);
  cudaFreeHost(host_);
}

void gpu_data::hold(dtype type, pattern kind, size_t bytes) {
  const contents wanted{type, kind, std::max(bytes, usual_bytes)};
  if (held_ != wanted) fill(type, kind, wanted.bytes);
}

void gpu_data::fill(dtype type, pattern kind, size_t bytes) {
  held_ = {type, kind, bytes};
  visit(type, [&]<class T>(std::type_identity<T>) {
    write_values<<<4096, 256>>>(reinterpret_cast<bits_of<T>*>(device_), bytes / sizeof(T), type, kind);
  });
  must(cudaMemcpy(host_, device_, bytes, cudaMemcpyDeviceToHost));
}

}  // namespace bench

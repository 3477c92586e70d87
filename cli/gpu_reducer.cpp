#include "gpu_reducer.hpp"

#include "gridfold/cpu/loops.hpp"
#include "gridfold/system.hpp"

#ifdef GRIDFOLD_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace gridfold::cli {

gpu_reducer::gpu_reducer() {
  const gpu_survey survey = find_gpus();
  if (survey.gpus.empty()) throw gpu_error("gridfold: --device gpu: " + survey.why_none);
}

void gpu_reducer::reduce(const dynamic::sequence& values, std::span<const dynamic::request> requests) {
  upload(values);
  const dynamic::array uploaded{values.type, on_device_.get(), values.size, nullptr, {.skip_nan = values.skip_nan}};
  dynamic::reduce(gpu{}, uploaded, requests);
}

void gpu_reducer::upload([[maybe_unused]] const dynamic::sequence& values) {
#ifdef GRIDFOLD_WITH_CUDA
  const int64_t width = size_of(values.type);
  const int64_t bytes = values.size * width;
  const auto check = [=](cudaError_t result) {
    if (result == cudaSuccess) return;
    throw gpu_error("could not copy " + std::to_string(bytes) + " bytes to the GPU: " + cudaGetErrorString(result));
  };

  constexpr int64_t host_bytes = int64_t{16} << 20;
  void* memory = nullptr;
  if (!on_host_) {
    check(cudaMallocHost(&memory, host_bytes));
    on_host_.reset(memory, cudaFreeHost);
  }
  if (bytes > device_bytes_) {
    on_device_.reset();
    device_bytes_ = 0;
    check(cudaMalloc(&memory, bytes));
    on_device_.reset(memory, cudaFree);
    device_bytes_ = bytes;
  }

  constexpr int64_t piece_bytes = dynamic::sequence::most_bytes;
  char* const host = static_cast<char*>(on_host_.get());
  for (int64_t done = 0; done < bytes; done += host_bytes) {
    const int64_t filled = std::min(host_bytes, bytes - done);
    detail::for_each_part(cpu{}, static_cast<int>(detail::divide_up(filled, piece_bytes)), [&](int piece) {
      const int64_t at = piece * piece_bytes;
      values.read((done + at) / width, std::min(piece_bytes, filled - at) / width, host + at);
    });
    check(cudaMemcpy(static_cast<char*>(on_device_.get()) + done, host, filled, cudaMemcpyHostToDevice));
  }
#endif
}

}  // namespace gridfold::cli

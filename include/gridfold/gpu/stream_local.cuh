// The owner of a ticket, a grid's scratch, or anything else that kernels need to start as zero.
#pragma once

#include <memory>

#include "gridfold/core/bits.hpp"
#include "gridfold/gpu/runtime.cuh"

namespace gridfold {
namespace detail {

template <class T>
T read_in_order(const T* from, cudaStream_t stream) {
  char bytes[sizeof(T)];
  check_cuda(cudaMemcpyAsync(bytes, from, sizeof(T), cudaMemcpyDeviceToHost, stream), "read device memory");
  check_cuda(cudaStreamSynchronize(stream), "complete the stream's work");
  return from_bytes<T>(bytes);
}

}  // namespace detail

/// `count` zeroed Ts in device memory, for the kernels of one stream. They are allocated, cleared and freed in the
/// stream's order, so the owner may go out of scope while kernels still run; the stream must outlive it. It can be
/// captured in a graph, if both its construction and its destruction are.
template <class T>
class stream_local {
 public:
  explicit stream_local(cudaStream_t stream = nullptr, size_t count = 1) : memory_(nullptr, {stream}) {
    const detail::context_scope context(stream);
    const detail::relaxed_capture_scope relaxed;
    T* memory = nullptr;
    if (count > SIZE_MAX / sizeof(T)) detail::refuse("no memory can hold " + std::to_string(count) + " such values");
    detail::check_cuda(cudaMallocAsync(&memory, count * sizeof(T), stream), "allocate device memory");
    memory_.reset(memory);
    detail::check_cuda(cudaMemsetAsync(memory, 0, count * sizeof(T), stream), "clear device memory");
  }

  T* get() const { return memory_.get(); }

  /// Waits for the stream, and copies one of them to the host.
  T read(size_t index = 0) const { return detail::read_in_order(get() + index, memory_.get_deleter().stream); }

 private:
  struct free_in_order {
    cudaStream_t stream;

    void operator()(T* memory) const {
      const detail::relaxed_capture_scope relaxed;
      cudaFreeAsync(memory, stream);
    }
  };

  std::unique_ptr<T, free_in_order> memory_;
};

}  // namespace gridfold

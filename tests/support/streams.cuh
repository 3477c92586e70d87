// Streams and graphs for the GPU tests.
#pragma once

#include "gridfold/gpu/runtime.cuh"

namespace support {

inline void must(cudaError_t result) { gridfold::detail::check_cuda(result, "run the test"); }

class stream {
 public:
  stream() { must(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking)); }
  ~stream() { cudaStreamDestroy(handle_); }
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;
  cudaStream_t operator*() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

/// A graph of what `enqueue()` puts on a stream.
template <class Enqueue>
cudaGraphExec_t instantiate(cudaStream_t on, Enqueue enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  must(cudaStreamBeginCapture(on, cudaStreamCaptureModeThreadLocal));
  enqueue();
  must(cudaStreamEndCapture(on, &graph));
  must(cudaGraphInstantiate(&executable, graph));
  must(cudaGraphDestroy(graph));
  return executable;
}

/// Captures `enqueue()` on a stream, and replays it `times` times.
template <class Enqueue>
void replay(cudaStream_t on, int times, Enqueue enqueue) {
  cudaGraphExec_t executable = instantiate(on, enqueue);
  for (int i = 0; i < times; ++i) must(cudaGraphLaunch(executable, on));
  must(cudaStreamSynchronize(on));
  must(cudaGraphExecDestroy(executable));
}

/// Once all work has completed.
inline int64_t free_memory() {
  size_t free = 0;
  size_t total = 0;
  must(cudaDeviceSynchronize());
  must(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(free);
}

}  // namespace support

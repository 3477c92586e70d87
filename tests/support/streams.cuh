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

/// Captures `enqueue()` on a stream, and replays it `times` times.
template <class Enqueue>
void replay(cudaStream_t on, int times, Enqueue enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  must(cudaStreamBeginCapture(on, cudaStreamCaptureModeThreadLocal));
  enqueue();
  must(cudaStreamEndCapture(on, &graph));
  must(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < times; ++i) must(cudaGraphLaunch(executable, on));
  must(cudaStreamSynchronize(on));
  must(cudaGraphExecDestroy(executable));
  must(cudaGraphDestroy(graph));
}

}  // namespace support

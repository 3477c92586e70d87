// Microseconds for a call on the GPU, three ways. Each is a median, after a warm-up.
#pragma once

#include <chrono>
#include <functional>

#include "gridfold/gpu/runtime.cuh"
#include "report.hpp"

namespace bench {

inline void must(cudaError_t result) { gridfold::detail::check_cuda(result, "run the benchmark"); }

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreate(&stream));
  return stream;
}

using gpu_work = std::function<void()>;

/// With `calls` of them back to back on the stream.
inline double stream_us(cudaStream_t stream, int calls, const gpu_work& call) {
  cudaEvent_t begin = nullptr;
  cudaEvent_t end = nullptr;
  must(cudaEventCreate(&begin));
  must(cudaEventCreate(&end));
  call();
  std::vector<double> times;
  for (int round = 0; round < 7; ++round) {
    // The stream is already busy when the clock starts.
    call();
    must(cudaEventRecord(begin, stream));
    for (int i = 0; i < calls; ++i) call();
    must(cudaEventRecord(end, stream));
    must(cudaEventSynchronize(end));
    float milliseconds = 0;
    must(cudaEventElapsedTime(&milliseconds, begin, end));
    times.push_back(milliseconds * 1e3 / calls);
  }
  must(cudaEventDestroy(begin));
  must(cudaEventDestroy(end));
  return median(times);
}

/// With `calls` of them replayed from a graph, which leaves out the host's work.
inline double graph_us(cudaStream_t stream, int calls, const gpu_work& call) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  call();
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < calls; ++i) call();
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphInstantiate(&executable, graph));
  const double time = stream_us(stream, 2, [&] { must(cudaGraphLaunch(executable, stream)); }) / calls;
  must(cudaGraphExecDestroy(executable));
  must(cudaGraphDestroy(graph));
  return time;
}

/// By the host's clock, for a call that blocks.
inline double wall_us(int calls, const gpu_work& call) {
  call();
  std::vector<double> times;
  for (int i = 0; i < calls; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    call();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begin).count());
  }
  return median(times);
}

}  // namespace bench

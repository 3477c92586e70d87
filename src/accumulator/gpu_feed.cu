// Host memory through the GPU: while the caller's stream reduces one buffer, a second stream fills the other.
#include "accumulator/gpu_totals.cuh"

namespace gridfold::detail {
namespace {

/// A copy of this much takes about 0.6 ms over PCIe 5, beside which a piece's launches and events do not show.
constexpr int64_t piece_bytes = int64_t{32} << 20;

using event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

event new_event() {
  cudaEvent_t made = nullptr;
  check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "create an event");
  return {made, cudaEventDestroy};
}

/// However the call ends, the host memory and the buffers must outlive the copies.
void drain_and_destroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
}

void mark(const event& point, cudaStream_t stream) { check_cuda(cudaEventRecord(point.get(), stream), "order a copy"); }
void await(const event& point, cudaStream_t stream) {
  check_cuda(cudaStreamWaitEvent(stream, point.get()), "order a copy");
}

}  // namespace

void feed_to_gpu(const gpu& executor, const dynamic::array& on_host, int64_t row_size,
                 const std::function<void(const dynamic::array&, int64_t)>& add) {
  gpu_call call(executor, {false, nullptr});
  check_not_captured(call);
  const relaxed_capture_scope relaxed;
  const int64_t width = size_of(on_host.type);
  const int64_t most = least(greatest<int64_t>(piece_bytes / width / row_size, 1) * row_size, on_host.size);
  const int arrays = on_host.second != nullptr ? 2 : 1;
  call.scratch().leave_callers_scratch();
  char* buffers[2][2] = {};
  call.scratch().carve([&](arena& from) {
    for (int turn = 0; turn < (most < on_host.size ? 2 : 1); ++turn) {
      for (int array = 0; array < arrays; ++array) buffers[turn][array] = from.take<char>(most * width);
    }
  });

  const event is_full = new_event();
  const event is_free[2] = {new_event(), new_event()};
  for (const event& each : is_free) mark(each, executor.stream);
  cudaStream_t copies = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&copies, cudaStreamNonBlocking), "create a stream");
  const std::unique_ptr<CUstream_st, decltype(&drain_and_destroy)> owner(copies, drain_and_destroy);

  for (int64_t first = 0, turn = 0; first < on_host.size; first += most, turn ^= 1) {
    const int64_t count = least(most, on_host.size - first);
    await(is_free[turn], copies);
    for (int array = 0; array < arrays; ++array) {
      const char* const from = static_cast<const char*>(array == 0 ? on_host.data : on_host.second) + first * width;
      check_cuda(cudaMemcpyAsync(buffers[turn][array], from, count * width, cudaMemcpyHostToDevice, copies),
                 "copy to the GPU");
    }
    mark(is_full, copies);
    await(is_full, executor.stream);
    add({on_host.type, buffers[turn][0], count, buffers[turn][1]}, first / row_size);
    mark(is_free[turn], executor.stream);
  }
  check_cuda(cudaStreamSynchronize(copies), "copy to the GPU");
}

}  // namespace gridfold::detail

#include "accumulator/gpu_totals.cuh"
#include "families.hpp"

namespace gridfold::detail {

/// For work outside any call, when the caller's streams may be gone. It follows the last turn.
class gpu_totals::own_stream {
 public:
  explicit own_stream(const gpu_totals& totals) {
    unsigned long long id = 0;
    if (driver_.context_id(totals.context_, &id) != CUDA_SUCCESS || id != totals.context_id_) {
      throw gpu_error("gridfold: the accumulator's totals were in a CUDA context that is gone");
    }
    driver_.current_context(&previous_);
    driver_.set_context(totals.context_);
    result = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (result == cudaSuccess) result = cudaStreamWaitEvent(stream, totals.last_turn_);
  }

  ~own_stream() {
    if (stream != nullptr) cudaStreamDestroy(stream);
    driver_.set_context(previous_);
  }

  own_stream(const own_stream&) = delete;
  own_stream& operator=(const own_stream&) = delete;

  cudaStream_t stream = nullptr;
  cudaError_t result = cudaSuccess;

 private:
  const driver& driver_ = driver::get();
  relaxed_capture_scope relaxed_;
  CUcontext previous_ = nullptr;
};

gpu_totals::gpu_totals(const gpu_call& call, const state_layout& its_layout, int64_t its_groups)
    : layout(its_layout), groups(its_groups), context_id_(call.context_id()), pool_(call.pool()) {
  driver::get().current_context(&context_);
  check_cuda(cudaStreamGetId(call.stream(), &last_stream_id_), "identify the stream");
  words =
      static_cast<int64_t*>(pool_.allocate((size() + layout.words) * sizeof(int64_t) + sizeof(verdict), call.stream()));
  spare = words + size();
  last_verdict = reinterpret_cast<verdict*>(spare + layout.words);
  const cudaError_t created = cudaEventCreateWithFlags(&last_turn_, cudaEventDisableTiming);
  if (created != cudaSuccess) pool_.deallocate(words, 0, call.stream());
  check_cuda(created, "create an event");
}

gpu_totals::~gpu_totals() try {
  const own_stream after(*this);
  if (after.result == cudaSuccess) pool_.deallocate(words, 0, after.stream);
  cudaEventDestroy(last_turn_);
} catch (const gpu_error&) {
  return;  // Its context has gone first.
}

void gpu_totals::copy_to_host(void* to, const void* from, size_t bytes) const {
  const own_stream after(*this);
  check_cuda(after.result, "wait for the accumulator");
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, after.stream), "copy the totals");
  check_cuda(cudaStreamSynchronize(after.stream), "copy the totals");
}

gpu_totals::turn::turn(accumulation& state, gpu_call& call, int64_t groups) : call_(call) {
  check_not_captured(call);
  if (state.on_gpu && (state.on_gpu->context_id_ != call.context_id() || state.on_gpu->groups != groups)) {
    state.check();
    if (state.head.seen.size > 0) state.bring_home();
    state.on_gpu.reset();
  }
  if (!state.on_gpu) state.on_gpu = std::make_shared<gpu_totals>(call, state.layout, groups);
  totals_ = state.on_gpu;
  unsigned long long stream_id = 0;
  check_cuda(cudaStreamGetId(call.stream(), &stream_id), "identify the stream");
  if (stream_id != totals_->last_stream_id_) {
    check_cuda(cudaStreamWaitEvent(call.stream(), totals_->last_turn_), "order the accumulator's calls");
  }
  totals_->last_stream_id_ = stream_id;
}

gpu_totals::turn::~turn() { cudaEventRecord(totals_->last_turn_, call_.stream()); }

void gpu_totals::turn::merge(const partial_totals& partials, bool replaces) const {
  enqueue_merge(call_, totals_->layout, partials, totals_->words, replaces || !totals_->has_words);
}

void gpu_totals::turn::take_all(accumulation& state) const {
  const int64_t size = totals_->size();
  if (state.head.seen.size > 0 && !state.on_host.empty()) {
    state.on_host.resize(size);
    auto* const uploaded = call_.scratch().take<int64_t>(size);
    // From pageable memory, which CUDA has read by the time it returns.
    check_cuda(
        cudaMemcpyAsync(uploaded, state.on_host.data(), size * sizeof(int64_t), cudaMemcpyHostToDevice, call_.stream()),
        "copy the totals");
    merge({uploaded, 1, size, totals_->groups}, false);
  } else if (!totals_->has_words) {
    merge({nullptr, 0, 0, totals_->groups}, true);
  }
  state.on_host.clear();
  totals_->has_words = true;
}

void add_on_gpu(accumulation& state, const gpu& executor, const dynamic::groups& chunk, int64_t groups, int64_t start) {
  check_is_for_gpu(chunk.stored);
  gpu_call call(executor, {false, nullptr});
  const gpu_totals::turn totals(state, call, groups);
  visit_encoding(state.layout.type, [&]<class T>(std::type_identity<T>) {
    enqueue_chunk<T>(call, state.layout, chunk, totals->spare, [&](partial_totals partials) {
      partials.shift = start;
      totals.merge(partials, false);
    });
  });
  totals->has_words = true;
}

std::vector<int64_t> fetch_words(const gpu_totals& totals) {
  std::vector<int64_t> words(totals.has_words ? totals.size() : 0);
  if (!words.empty()) totals.copy_to_host(words.data(), totals.words, words.size() * sizeof(int64_t));
  return words;
}

std::pair<fault, coverage> fetch_verdict(const gpu_totals& totals) {
  verdict copy{};
  totals.copy_to_host(&copy, totals.last_verdict, sizeof copy);
  return {copy.found, copy.seen};
}

void forget(gpu_totals& totals) { totals.has_words = false; }

}  // namespace gridfold::detail

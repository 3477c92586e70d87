// One call on a stream: it checks the caller's memory, launches kernels, and if it blocks brings their results home.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "gridfold/gpu/context.cuh"
#include "gridfold/ops/check.hpp"
#include "gridfold/ops/state.hpp"

namespace gridfold::detail {

/// What a kernel writes, last of all, to tell a blocking call that its results are there.
struct completion {
  uint32_t* flag = nullptr;
  uint32_t value = 0;
};

class gpu_call {
 public:
  gpu_call(const gpu& executor, delivery how)
      : executor_(executor),
        scope_(executor.stream),
        state_(context_state::with_id(scope_.id())),
        faults_(how.faults),
        scratch_(executor, state_.pool()) {
    capturing_ = is_capturing(executor.stream);
    if (executor.scratch != nullptr) {
      check_address(executor.scratch, 256, "the scratch");
      check_reachable(executor.scratch, "the scratch");
    }
    if (how.blocking) {
      if (capturing_) refuse("a blocking call cannot be captured in a graph; use reduce_into");
      box_ = state_.borrow_mailbox();
    } else if (faults_ != nullptr) {
      check_reachable(faults_, "the status");
    }
  }

  ~gpu_call() {
    if (box_ == nullptr) return;
    if (is_in_flight_ || !is_done()) {
      // An exception is leaving kernels behind, and they will still write to the mailbox.
      const relaxed_capture_scope relaxed;
      cudaStreamSynchronize(executor_.stream);
    }
    state_.return_mailbox(box_);
  }

  gpu_call(const gpu_call&) = delete;
  gpu_call& operator=(const gpu_call&) = delete;

  template <class Reader>
  void check_input(const input<Reader>& values) {
    if (values.size == 0) return;
    for_each_array(values.reader, [this](const void* address, size_t) { check_array(address, "the values"); });
    if (values.select.mask != nullptr) check_array(values.select.mask, "the mask");
  }

  void check_output(const output& to) {
    if (box_ == nullptr) check_array(to.address, "the output");
  }

  /// Arrays in the same allocation as the last that passed are not asked about again, as a list may have thousands.
  void check_array(const void* address, const char* what) {
    if (reinterpret_cast<CUdeviceptr>(address) - known_start_ < known_bytes_) return;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    CUdeviceptr on_device = 0;
    void* answers[] = {&known_start_, &known_bytes_, &on_device};
    const CUresult result = driver::get().pointer_attributes(3, asked, answers, reinterpret_cast<CUdeviceptr>(address));
    if (result == CUDA_SUCCESS && on_device != 0) return;
    known_bytes_ = 0;
    check_reachable(address, what);
  }

  /// Points a job's outputs and faults at memory that the GPU can write. The result is for the job's last kernel.
  template <class Job>
  completion address(Job& job) {
    job.faults = faults();
    if (box_ == nullptr) return {};
    bool needs_signal = Job::has_second_pass;  // The result may come from the first, while the second still runs.
    job.edit_tasks([&]<class Operation>(task<Operation>& task) {
      if constexpr (folded<Operation>) {
        redirect(task.to, sizeof(typename Operation::total), alignof(typename Operation::total), false);
        needs_signal = true;
      } else if (task.to.address != nullptr) {
        redirect(task.to, size_of(task.to.type), size_of(task.to.type), is_float(task.to.type));
        needs_signal |= !is_float(task.to.type);
      }
    });
    return needs_signal ? completion{&box_->kernels_done, ++signals_} : completion{};
  }

  /// The same for an output with `count` results. If the call blocks, they wait on the GPU for `finish`.
  void stage(output& to, int bytes, int64_t count) {
    if (box_ == nullptr) return;
    if (to.stride == 0) to.stride = bytes;
    parcels_.push_back({to, scratch_.take<char>(count * bytes + 1), bytes, count});
    to.address = parcels_.back().from;
    to.stride = bytes;
  }

  /// For a call whose kernels give no signal, and which so must wait for the stream if it blocks.
  void expect_no_signal() { is_in_flight_ = true; }

  /// Where a pass over a whole array leaves its totals for an accumulator, if anywhere.
  state_sink& sink() { return sink_; }

  bool is_captured() const { return capturing_; }
  unsigned long long context_id() const { return scope_.id(); }
  allocator& pool() const { return state_.pool(); }
  status* faults() const { return box_ != nullptr ? &box_->faults : faults_; }
  cudaStream_t stream() const { return executor_.stream; }
  workspace& scratch() { return scratch_; }
  bool may_borrow_scratch() const { return !capturing_ && executor_.scratch == nullptr; }
  scratch_lease lease_scratch(int kernels) const { return {state_.scratch(), executor_, capturing_, kernels}; }

  /// The first call for a kernel must name the most shared memory that it will have.
  template <class Argument>
  kernel_facts facts_of(void (*kernel)(Argument), int threads, size_t shared_bytes) const {
    return state_.facts_of(reinterpret_cast<const void*>(kernel), threads, static_cast<int>(shared_bytes));
  }

  /// Unless its kind is named, the kernel must call `wait_for_previous_kernel`.
  template <class Argument>
  void launch(void (*kernel)(Argument), int64_t blocks, int threads, size_t shared_bytes, Argument& argument,
              std::optional<launch_kind> kind = {}) const {
    void* address = &argument;
    check_cuda(
        launch_kernel(reinterpret_cast<const void*>(kernel), static_cast<unsigned>(blocks), threads, shared_bytes,
                      executor_.stream, kind ? *kind : facts_of(kernel, threads, shared_bytes).quickest, &address),
        "launch a kernel");
  }

  /// If the call blocks: waits, fills in the caller's outputs, and throws a fault.
  void finish() {
    if (box_ == nullptr) return;
    if (is_in_flight_) fetch_parcels();
    // Polling sees a result some microseconds before the runtime would. A long wait is left to the runtime, which
    // reports errors and follows the program's choice of spinning or sleeping.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (!is_done() && std::chrono::steady_clock::now() < patience) {
    }
    if (!is_done()) {
      const relaxed_capture_scope relaxed;
      check_cuda(cudaStreamSynchronize(executor_.stream), "complete the reduction");
    }
    for (const letter& result : letters_) memcpy(result.to, result.from, result.bytes);
    box_->faults.check();
  }

 private:
  struct letter {
    void* to;
    const void* from;
    size_t bytes;

    /// A built-in float is its own signal, which saves the kernel a system-wide fence. It arrives in one store, cannot
    /// fault, and is never the NaN with every bit set that holds its place.
    bool is_own_signal;

    bool is_awaited() const {
      const auto* word = static_cast<const uint64_t*>(from);
      return is_own_signal && __atomic_load_n(word, __ATOMIC_ACQUIRE) == ~uint64_t{0};
    }
  };

  /// The results of one task for all groups.
  struct parcel {
    output to;
    char* from;
    int bytes;
    int64_t count;
  };

  void fetch_parcels() {
    const relaxed_capture_scope relaxed;
    const auto wait = [this] { check_cuda(cudaStreamSynchronize(stream()), "complete the reduction"); };
    wait();
    is_in_flight_ = false;
    for (const auto& [to, from, bytes, count] : parcels_) {
      const bool is_dense = to.stride == bytes;
      std::vector<char> dense(is_dense ? 0 : count * bytes);
      check_cuda(
          cudaMemcpyAsync(is_dense ? to.address : dense.data(), from, count * bytes, cudaMemcpyDeviceToHost, stream()),
          "copy the results");
      wait();
      for (int64_t i = 0; !is_dense && i < count; ++i) {
        memcpy(static_cast<char*>(to.address) + i * to.stride, &dense[i * bytes], bytes);
      }
    }
  }

  /// By a system call, which fails where a load would crash.
  static bool host_can_read(const void* address) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{const_cast<void*>(address), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
  }

  void check_reachable(const void* address, const char* what) const {
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, address), "inspect a pointer");
    if (attributes.type == cudaMemoryTypeUnregistered) {
      // What a graph will allocate is so far only a reserved address, which CUDA does not recognise.
      if (capturing_ && !host_can_read(address)) return;
      refuse(std::string("gf::gpu was given pageable host memory for ") + what +
             "; use device, managed or pinned memory, or gf::cpu");
    }
    if (attributes.devicePointer == nullptr) refuse(std::string("the stream's GPU cannot reach the memory of ") + what);
  }

  void redirect(output& to, size_t bytes, size_t alignment, bool is_own_signal) {
    alignment = greatest(alignment, sizeof(uint64_t));
    const size_t start = divide_up(used_, alignment) * alignment;
    used_ = start + bytes;
    if (used_ > mailbox::capacity) refuse("a blocking call returns at most 16 KiB");
    letters_.push_back({to.address, box_->results + start, bytes, is_own_signal});
    to.address = memset(box_->results + start, 0xff, sizeof(uint64_t));
  }

  bool is_done() const {
    return __atomic_load_n(&box_->kernels_done, __ATOMIC_ACQUIRE) == signals_ &&
           std::ranges::none_of(letters_, &letter::is_awaited);
  }

  gpu executor_;
  context_scope scope_;
  context_state& state_;
  status* faults_;
  workspace scratch_;
  state_sink sink_{};
  bool capturing_ = false;
  bool is_in_flight_ = false;  ///< Grouped kernels, which give no signal, may be running.
  CUdeviceptr known_start_ = 0;
  size_t known_bytes_ = 0;
  mailbox* box_ = nullptr;
  uint32_t signals_ = 0;
  size_t used_ = 0;
  std::vector<letter> letters_;
  std::vector<parcel> parcels_;
};

}  // namespace gridfold::detail

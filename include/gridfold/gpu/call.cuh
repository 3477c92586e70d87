// One call on a stream: it checks the caller's memory, launches kernels, and if it blocks brings their results home.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "gridfold/gpu/context.cuh"
#include "gridfold/ops/check.hpp"

namespace gridfold::detail {

/// What a kernel writes, last of all, to tell a blocking call that its results are there.
struct completion {
  uint32_t* flag = nullptr;
  uint32_t value = 0;
};

class gpu_call {
 public:
  gpu_call(const gpu& executor, delivery how)
      : executor_(executor), scope_(executor.stream), state_(context_state::with_id(scope_.id())), faults_(how.faults) {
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
    if (!is_done()) {
      // An exception is leaving kernels behind, and they will still write to the mailbox.
      const relaxed_capture_scope relaxed;
      cudaStreamSynchronize(executor_.stream);
    }
    state_.return_mailbox(box_);
  }

  gpu_call(const gpu_call&) = delete;
  gpu_call& operator=(const gpu_call&) = delete;

  template <class Reader>
  void check_input(const input<Reader>& values) const {
    if (values.size == 0) return;
    for_each_array(values.reader, [this](const void* address, size_t) { check_reachable(address, "the values"); });
    if (values.select.mask != nullptr) check_reachable(values.select.mask, "the mask");
  }

  void check_output(const output& to) const {
    if (box_ == nullptr) check_reachable(to.address, "the output");
  }

  /// Points a job's outputs and faults at memory that the GPU can write. The result is for the job's last kernel.
  template <class Job>
  completion address(Job& job) {
    job.faults = box_ != nullptr ? &box_->faults : faults_;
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

  context_state& state() const { return state_; }
  scratch_lease lease_scratch(int kernels) const { return {state_.scratch(), executor_, capturing_, kernels}; }

  void launch(const void* kernel, int blocks, int threads, size_t shared_bytes, launch_kind kind,
              void* argument) const {
    check_cuda(launch_kernel(kernel, blocks, threads, shared_bytes, executor_.stream, kind, &argument),
               "launch a kernel");
  }

  /// If the call blocks: waits, fills in the caller's outputs, and throws a fault.
  void finish() const {
    if (box_ == nullptr) return;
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
  bool capturing_ = false;
  mailbox* box_ = nullptr;
  uint32_t signals_ = 0;
  size_t used_ = 0;
  std::vector<letter> letters_;
};

}  // namespace gridfold::detail

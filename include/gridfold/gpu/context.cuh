// What the library keeps for each CUDA context.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "gridfold/gpu/workspace.cuh"

namespace gridfold::detail {

/// Host memory that kernels write to directly, which spares a blocking call a copy and a synchronisation.
struct mailbox {
  static constexpr size_t capacity = size_t{16} << 10;

  uint32_t kernels_done;
  status faults;
  alignas(256) char results[capacity];
};

struct kernel_facts {
  int processors;
  int resident_blocks;
  launch_kind quickest;  ///< Overlapping, if it was compiled with the wait that allows that.
};

class context_state {
 public:
  /// Never freed: a dead context has taken its memory with it, and at exit the runtime may be gone first.
  static context_state& with_id(unsigned long long id) {
    static std::mutex mutex;
    static auto& states = *new std::unordered_map<unsigned long long, context_state>;
    const std::scoped_lock lock(mutex);
    return states[id];
  }

  scratch_pool& scratch() { return scratch_; }
  allocator& pool() { return pool_; }

  kernel_facts facts_of(const void* kernel, int threads, int shared_bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = kernels_.find(kernel); known != kernels_.end()) return known->second;

    const relaxed_capture_scope relaxed;
    cudaFuncAttributes attributes{};
    const int processors = count_processors();
    int blocks = 0;
    check_cuda(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
               "reserve shared memory");
    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes), "query the GPU");
    return kernels_[kernel] = {processors, processors * blocks,
                               attributes.ptxVersion >= 90 ? launch_kind::overlapping : launch_kind::plain};
  }

  /// There are as many mailboxes as blocking calls have ever run at once.
  mailbox* borrow_mailbox() {
    const std::scoped_lock lock(mutex_);
    mailbox* box = nullptr;
    if (mailboxes_.empty()) {
      const relaxed_capture_scope relaxed;
      check_cuda(cudaHostAlloc(&box, sizeof(mailbox), cudaHostAllocMapped), "allocate pinned memory");
    } else {
      box = mailboxes_.back();
      mailboxes_.pop_back();
    }
    box->kernels_done = 0;
    box->faults = {};
    return box;
  }

  void return_mailbox(mailbox* box) {
    const std::scoped_lock lock(mutex_);
    mailboxes_.push_back(box);
  }

 private:
  scratch_pool scratch_;
  pooled_allocator pool_;
  std::mutex mutex_;
  std::unordered_map<const void*, kernel_facts> kernels_;
  std::vector<mailbox*> mailboxes_;
};

}  // namespace gridfold::detail

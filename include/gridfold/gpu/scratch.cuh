// Where blocks meet. Kernels leave scratch as they found it, so a stream can reuse its own with no work between calls.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>

#include "gridfold/gpu/runtime.cuh"
#include "gridfold/group/ticket.cuh"
#include "gridfold/plan/whole.hpp"
#include "gridfold/statistics/settings.hpp"

namespace gridfold::detail {

struct scratch_space {
  uint64_t kernels_finished;  ///< Lets the pool see that a stream is done with it.
  second_pass handover;
  gridfold::ticket ticket;
  bool has_tail;  ///< Whether a recursive kernel could launch the one that finishes.
  alignas(128) char sums[zeroed_scratch_bytes - 128];
  char partials[scratch_bytes - zeroed_scratch_bytes];
};
static_assert(sizeof(scratch_space) == scratch_bytes);

/// A context's scratch: one space for each of the streams that used it last.
///
/// Nothing tells a library that a stream is gone, and its work may outlive it. So a space changes hands only once the
/// count of kernels that finished in it, copied back from the device, equals the count that were given it.
class scratch_pool {
 public:
  static constexpr int capacity = 64;

  struct slot {
    unsigned long long stream_id = 0;
    uint64_t kernels_issued = 0;
    uint64_t last_use = 0;
    std::mutex sequence;  ///< Keeps the kernels of one call together when threads share the stream.
  };

  /// The stream's slot, charged with `kernels`; or null if every one may be busy.
  slot* take(cudaStream_t stream, int kernels) {
    unsigned long long id = 0;
    check_cuda(cudaStreamGetId(stream, &id), "identify the stream");
    const std::scoped_lock lock(mutex_);
    if (spaces_ == nullptr) allocate();
    slot* const end = slots_.data() + capacity;
    slot* found = std::find_if(slots_.data(), end, [=](const slot& s) { return s.last_use != 0 && s.stream_id == id; });
    if (found == end) found = longest_idle();
    if (found == nullptr) {
      request_counts(stream);
      return nullptr;
    }
    found->stream_id = id;
    found->kernels_issued += kernels;
    found->last_use = ++clock_;
    return found;
  }

  /// For kernels that were charged but never launched.
  void refund(slot& charged, int kernels) {
    const std::scoped_lock lock(mutex_);
    charged.kernels_issued -= kernels;
  }

  scratch_space* space_of(const slot& taken) const { return spaces_ + (&taken - slots_.data()); }

 private:
  void allocate() {
    const relaxed_capture_scope relaxed;
    if (counts_seen_ == nullptr) {
      check_cuda(cudaMallocHost(&counts_seen_, capacity * sizeof(uint64_t)), "allocate pinned memory");
      std::fill_n(counts_seen_, capacity, 0);
    }
    if (setup_ == nullptr) check_cuda(cudaStreamCreateWithFlags(&setup_, cudaStreamNonBlocking), "create a stream");
    scratch_space* spaces = nullptr;
    check_cuda(cudaMalloc(&spaces, capacity * sizeof(scratch_space)), "allocate scratch");
    // On a stream of its own, so that this waits for none of the caller's work.
    check_cuda(cudaMemset2DAsync(spaces, sizeof(scratch_space), 0, zeroed_scratch_bytes, capacity, setup_),
               "clear scratch");
    check_cuda(cudaStreamSynchronize(setup_), "clear scratch");
    spaces_ = spaces;
  }

  slot* longest_idle() {
    slot* best = nullptr;
    for (int i = 0; i < capacity; ++i) {
      const bool idle = __atomic_load_n(&counts_seen_[i], __ATOMIC_ACQUIRE) == slots_[i].kernels_issued;
      if (idle && (best == nullptr || slots_[i].last_use < best->last_use)) best = &slots_[i];
    }
    return best;
  }

  /// Nobody waits for the copy: a later call finds it. An old count is too low, which is safe.
  void request_counts(cudaStream_t stream) {
    check_cuda(cudaMemcpy2DAsync(counts_seen_, sizeof(uint64_t), &spaces_->kernels_finished, sizeof(scratch_space),
                                 sizeof(uint64_t), capacity, cudaMemcpyDeviceToHost, stream),
               "read the state of scratch");
  }

  std::mutex mutex_;
  std::array<slot, capacity> slots_;
  uint64_t clock_ = 0;
  scratch_space* spaces_ = nullptr;
  uint64_t* counts_seen_ = nullptr;
  cudaStream_t setup_ = nullptr;
};

/// Scratch for the next few kernels on a stream: the caller's, the stream's own, or failing those a stream-ordered
/// allocation. A captured call always allocates, as its graph may be replayed on any stream, and by several at once.
class scratch_lease {
 public:
  scratch_lease(scratch_pool& pool, const gpu& executor, bool capturing, int kernels)
      : pool_(pool), stream_(executor.stream), space_(static_cast<scratch_space*>(executor.scratch)), unused_(kernels) {
    if (kernels == 0 || space_ != nullptr) return;
    if (!capturing) slot_ = pool.take(stream_, kernels);
    if (slot_ != nullptr) {
      space_ = pool.space_of(*slot_);
      sequence_ = std::unique_lock(slot_->sequence);
      return;
    }
    const relaxed_capture_scope relaxed;
    check_cuda(cudaMallocAsync(&space_, sizeof(scratch_space), stream_), "allocate scratch");
    const cudaError_t cleared = cudaMemsetAsync(space_, 0, zeroed_scratch_bytes, stream_);
    if (cleared != cudaSuccess) cudaFreeAsync(space_, stream_);
    check_cuda(cleared, "clear scratch");
    allocated_ = true;
  }

  ~scratch_lease() {
    if (slot_ != nullptr && unused_ > 0) pool_.refund(*slot_, unused_);
    if (allocated_) {
      const relaxed_capture_scope relaxed;
      cudaFreeAsync(space_, stream_);
    }
  }

  scratch_lease(const scratch_lease&) = delete;
  scratch_lease& operator=(const scratch_lease&) = delete;

  /// Null if no kernel asked for any.
  scratch_space* space() const { return space_; }

  /// Where each kernel must count itself once it is done with the space, if anywhere.
  uint64_t* kernels_finished() const { return slot_ != nullptr ? &space_->kernels_finished : nullptr; }

  void kernel_launched() { --unused_; }

 private:
  scratch_pool& pool_;
  cudaStream_t stream_;
  scratch_space* space_;
  int unused_;
  scratch_pool::slot* slot_ = nullptr;
  std::unique_lock<std::mutex> sequence_;
  bool allocated_ = false;
};

}  // namespace gridfold::detail

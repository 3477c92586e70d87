// An accumulator's totals on a GPU: their memory, and the order of the calls that use it.
#pragma once

#include "accumulator/accumulation.hpp"
#include "gridfold/gpu/call.cuh"

namespace gridfold::detail {

/// What an all-reduce on a stream found.
struct verdict {
  coverage seen;
  fault found;
  char padding[8 - sizeof(fault)] = {};  ///< So that a kernel writes every byte that the host copies.
};

/// Partial totals on the GPU: `count` for each of some groups, in the order of their values.
struct partial_totals {
  const int64_t* words;
  int64_t count;
  int64_t stride;  ///< From the first group's partial total to its next.
  int64_t groups;
  int64_t first_group = 0;
  const int64_t* places = nullptr;  ///< Which group each is, if not the next from `first_group` on.
  int64_t shift = 0;                ///< For all indices,
  const int64_t* shifts = nullptr;  ///< or for each of the `count`.
  const verdict* unless = nullptr;  ///< If it has a fault, nothing is merged.
};

class gpu_totals {
 public:
  gpu_totals(const gpu_call& call, const state_layout& layout, int64_t groups);
  ~gpu_totals();
  gpu_totals(const gpu_totals&) = delete;
  gpu_totals& operator=(const gpu_totals&) = delete;

  /// A call's use of an accumulator's totals, ordered after the last on whatever stream. It makes them if there are
  /// none, and first brings home any that are on another GPU.
  class turn {
   public:
    turn(accumulation& state, gpu_call& call, int64_t groups);
    ~turn();
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;

    gpu_totals* operator->() const { return totals_.get(); }

    /// Moves the host's totals here, so that these are all, and exist.
    void take_all(accumulation& state) const;

    /// Into these totals, or in their place. If there are none yet, every group must then be given some.
    void merge(const partial_totals& partials, bool replaces) const;

   private:
    gpu_call& call_;
    std::shared_ptr<gpu_totals> totals_;
  };

  int64_t size() const { return groups * layout.words; }

  /// Waits for the last turn.
  void copy_to_host(void* to, const void* from, size_t bytes) const;

  state_layout layout;
  int64_t groups;
  int64_t* words = nullptr;
  int64_t* spare = nullptr;  ///< Room for one more group.
  verdict* last_verdict = nullptr;
  bool has_words = false;  ///< If not, they hold anything and stand for zeros.

 private:
  class own_stream;

  unsigned long long context_id_;
  CUcontext context_ = nullptr;
  allocator& pool_;
  cudaEvent_t last_turn_ = nullptr;
  unsigned long long last_stream_id_ = 0;
};

inline void check_not_captured(const gpu_call& call) {
  if (call.is_captured()) refuse("an accumulator cannot be captured in a graph, as the host counts its chunks");
}

/// Enqueues the kernels that merge partial totals into those at `to`, or replace them.
void enqueue_merge(gpu_call& call, const state_layout& layout, partial_totals partials, int64_t* to, bool replaces);

/// Enqueues the exact totals of a chunk, and calls `use` with some groups' at a time.
template <class T>
void enqueue_chunk(gpu_call& call, const state_layout& layout, const dynamic::groups& chunk, int64_t* spare,
                   const std::function<void(const partial_totals&)>& use);

}  // namespace gridfold::detail

// The memory of reductions that kernels launch.
#pragma once

#include "gridfold/gpu/device_launch.cuh"
#include "gridfold/gpu/scratch.cuh"
#include "gridfold/gpu/stream_local.cuh"

namespace gridfold {
namespace detail {

/// Where a block leaves its values, operation and continuation, and later finds the result.
struct request_place {
  alignas(16) char bytes[224];
  second_pass handover;
  enum : uint8_t { vacant, waiting, has_own_grid, continuing } state;
};

/// Tail launches run one after another, so they can all use one scratch.
struct nested_state {
  scratch_space scratch;
  alignas(128) char result[8 << 10];
  unsigned long long planner;  ///< The kernel that has been launched for the blocks' requests, or zero.
  bool is_continuing;          ///< One thread, of any rank, is running the continuation of a whole grid.
  status faults;
};

}  // namespace detail

/// What a kernel is given of a `nested_workspace`. Its members are the library's.
struct nested {
  using place = detail::request_place;

  detail::nested_state* state;
  place* places;
  int64_t blocks;
  int processors;
  int most_own_grids;
};

/// For the kernels of one stream that call `tail_reduce`, and for up to `blocks` that each reduce their own values.
class nested_workspace {
 public:
  explicit nested_workspace(cudaStream_t stream = nullptr, size_t blocks = 1)
      : state_(stream), places_(stream, detail::greatest<size_t>(blocks, 1)) {
    const detail::context_scope context(stream);
    size_t limit = 0;
    detail::check_cuda(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount), "query the GPU");
    // Each of those grids may take two launches, and half of the limit is left to the program.
    const auto most_own_grids = static_cast<int>(detail::least<size_t>(limit / 4, 64));
    view_ = {state_.get(), places_.get(), static_cast<int64_t>(blocks), detail::count_processors(), most_own_grids};
    stream_ = stream;
  }

  /// Pass the workspace itself at each launch, which is then refused if it is being captured.
  operator nested() const {
    detail::refuse_capture(stream_);
    return view_;
  }

  /// Waits for the stream, and throws if any nested reduction so far has faulted or could not be launched.
  void check() const { detail::read_in_order(&view_.state->faults, stream_).check(); }

 private:
  stream_local<detail::nested_state> state_;
  stream_local<nested::place> places_;
  nested view_{};
  cudaStream_t stream_ = nullptr;
};

}  // namespace gridfold

// Reductions that a kernel launches, to run once its whole grid has finished. The depth is at most 3, whatever the
// length.
#pragma once

#include "gridfold/gpu/block_requests.cuh"

namespace gridfold {
namespace detail {

/// One kernel is the whole request, so that no other's can come between its parts. Its last block continues, or
/// launches the `Second` pass if there is one and it is needed.
template <class Pass, class Then, class Result, class... Second>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    grid_request_kernel(const __grid_constant__ Pass pass, Then then, nested_state* state, const Result* result,
                        Second... second) {
  if (!in_single_pass<false>(pass)) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  if constexpr (sizeof...(Second) > 0) {
    if (state->scratch.handover.is_needed) {
      grid_request_kernel<<<gridDim, Pass::threads, nested_shared_bytes<Pass>(), cudaStreamTailLaunch>>>(
          second..., then, state, result);
      was_launched(&state->faults);
      return;
    }
  }
  state->is_continuing = true;
  then(*result);
  state->is_continuing = false;
}

template <class Reduction, class Then>
__device__ void submit_for_grid(const nested& with, const Reduction& reduction, const Then& then) {
  auto* result = reinterpret_cast<typename Reduction::result_type*>(with.state->result);
  static_assert(sizeof *result <= sizeof with.state->result, "gridfold: a nested result can have at most 8 KiB");
  using pass = typename Reduction::pass_type;
  const pass first = reduction.pass(with, result, with.state->scratch.handover, 0, with.processors);
  constexpr size_t bytes = nested_shared_bytes<pass>();
  if constexpr (Reduction::passes == 1) {
    grid_request_kernel<<<first.plan.blocks, pass::threads, bytes, cudaStreamTailLaunch>>>(first, then, with.state,
                                                                                           result);
  } else {
    const pass second = reduction.pass(with, result, with.state->scratch.handover, 1, with.processors);
    grid_request_kernel<<<first.plan.blocks, pass::threads, bytes, cudaStreamTailLaunch>>>(first, then, with.state,
                                                                                           result, second);
  }
  was_launched(&with.state->faults);
}

}  // namespace detail

/// Reduces values in global memory once the calling grid has finished, so that it sees all that the grid wrote. Then
/// one thread calls `then(result)`, before the stream's next kernel starts. `then` must capture by value.
///
/// The group is the grid, for one reduction, or a block, for one of the block's own. Its threads may all call this, but
/// the arguments that count are those of rank 0, and nobody waits. Faults go to the workspace.
template <class Result = void, class Group, class Reader, class Operation, class Then>
__device__ void tail_reduce(const Group& group, const nested& with, const input<Reader>& values, const Operation& op,
                            Then then) {
  using namespace detail;
  constexpr bool is_block = std::same_as<Group, cg::thread_block>;
  static_assert(is_block || std::same_as<Group, cg::grid_group>, "gridfold: tail_reduce is for a grid or a block");
  if (!is_block && is_blocks_continuation(with)) return report(&with.state->faults, fault::not_own_block);
  if (group.thread_rank() != 0 && !with.state->is_continuing) return;
  const nested_reduction<Reader, Operation, result_or<Result, Operation, value_of<Reader>>> reduction{values, op};
  if (const fault found = reduction.check(is_block); found != fault::none) return report(&with.state->faults, found);
  if constexpr (is_block) {
    submit_for_block(with, reduction, then);
  } else {
    submit_for_grid(with, reduction, then);
  }
}

}  // namespace gridfold

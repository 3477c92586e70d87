// Nested reductions of each block's own values.
//
// A launch for each block would pass CUDA's limit on pending ones. So blocks leave requests, and the first launches a
// planner, which launches the reductions and then the continuations.
#pragma once

#include "gridfold/gpu/nested_reduction.cuh"
#include "gridfold/group/collectives.cuh"

namespace gridfold::detail {

template <class Reduction>
struct block_work {
  Reduction reduction;
  uninitialised<typename Reduction::result_type> result;
};

/// nvcc cannot name a kernel by way of a lambda's type, so the kernels that reduce see only the first member.
template <class Reduction, class Then>
struct block_request {
  block_work<Reduction> work;
  Then then;
};

template <class Reduction>
__device__ __forceinline__ block_work<Reduction>& work_in(nested::place& place) {
  return *reinterpret_cast<block_work<Reduction>*>(place.bytes);
}

template <class Reduction>
__device__ __forceinline__ auto pass_in(const nested& with, nested::place& place, int which, int processors) {
  block_work<Reduction>& work = work_in<Reduction>(place);
  return work.reduction.pass(with, &work.result.value, place.handover, which, processors);
}

template <class Reduction, class Then>
__global__ void continuing_kernel(nested::place* places) {
  nested::place& place = places[blockIdx.x];
  if (place.state == nested::place::vacant) return;
  auto request = from_bytes<block_request<Reduction, Then>>(place.bytes);  // The continuation may fill the place again.
  place.state = nested::place::continuing;
  request.then(request.work.result.value);
  if (place.state == nested::place::continuing) place.state = nested::place::vacant;
}

template <class Reduction>
__device__ bool launch_own_grid(const nested& with, nested::place& place) {
  using pass = typename Reduction::pass_type;
  place.state = nested::place::has_own_grid;
  for (int which = 0; which < Reduction::passes; ++which) {
    const pass argument = pass_in<Reduction>(with, place, which, with.processors);
    single_pass_kernel<<<argument.plan.blocks, pass::threads, nested_shared_bytes<pass>(), cudaStreamTailLaunch>>>(
        argument);
    if (!was_launched(&with.state->faults)) return false;
  }
  return true;
}

/// A block for each request that has no grid of its own.
template <class Reduction>
__global__ void __launch_bounds__(Reduction::pass_type::threads, Reduction::pass_type::blocks_per_processor)
    short_requests_kernel(nested with, int which) {
  nested::place& place = with.places[blockIdx.x];
  if (place.state != nested::place::waiting) return;
  const auto pass = pass_in<Reduction>(with, place, which, 0);
  auto self = pass.start();
  pass.read(self, 0);
  pass.keep(self);
  pass.finish(self);
}

inline constexpr int planner_threads = 256;

/// A request gets a grid of its own only if it holds so large a share of all the values that few others can. That
/// bounds the launches, however many blocks the parent had. And it must be long enough to pay for those of all such.
template <class Reduction, class Then>
__global__ void __launch_bounds__(planner_threads) block_planner(nested with, unsigned blocks) {
  using pass = typename Reduction::pass_type;
  // H100: a launch costs as much as one block's reading this many values.
  constexpr double cost_of_launch = 512.0 * 1024 / sizeof(typename Reduction::job_type::value);
  __shared__ block_scratch scratch;
  const auto block = cg::this_thread_block();
  const auto size_in = [&](int64_t i) {
    return with.places[i].state == nested::place::waiting ? work_in<Reduction>(with.places[i]).reduction.values.size
                                                          : 0;
  };
  partial<plus, double> mine;
  for (const int64_t i : stride(block, blocks)) mine.add(static_cast<double>(size_in(i)));
  const double total = all_reduce(block, mine, scratch);

  bool launched = true;
  for (const int64_t i : stride(block, blocks)) {
    const int64_t size = size_in(i);
    const double share = static_cast<double>(size) / total;
    if ((share * with.most_own_grids > 1 && share * static_cast<double>(size) > cost_of_launch) ||
        size > pass::threads * max_values_per_thread) {
      launched &= launch_own_grid<Reduction>(with, with.places[i]);
    }
  }
  if (!all_reduce(block, launched, all{}, scratch) || threadIdx.x != 0) return;

  with.state->planner = 0;
  for (int which = 0; which < Reduction::passes; ++which) {
    short_requests_kernel<Reduction>
        <<<blocks, pass::threads, nested_shared_bytes<pass>(), cudaStreamTailLaunch>>>(with, which);
    if (!was_launched(&with.state->faults)) return;
  }
  continuing_kernel<Reduction, Then><<<blocks, 1, 0, cudaStreamTailLaunch>>>(with.places);
  was_launched(&with.state->faults);
}

/// The first block to come launches the planner.
template <class Reduction, class Then>
__device__ void submit_for_block(const nested& with, const Reduction& reduction, const Then& then) {
  const block_request<Reduction, Then> request{{reduction, {}}, then};
  static_assert(
      sizeof request <= sizeof(nested::place::bytes) && alignof(decltype(request)) <= 16,
      "gridfold: a block's values, operation, result and continuation take too many bytes; capture a pointer");
  const auto blocks = static_cast<int64_t>(cg::grid_group::num_blocks());
  if (blocks > least<int64_t>(with.blocks, INT32_MAX)) return report(&with.state->faults, fault::too_many_blocks);
  nested::place& place = with.places[cg::grid_group::block_rank()];
  const auto ours = reinterpret_cast<unsigned long long>(&block_planner<Reduction, Then>);
  const unsigned long long theirs = atomicCAS(&with.state->planner, 0, ours);
  if (theirs == 0) {
    block_planner<Reduction, Then>
        <<<1, planner_threads, 0, cudaStreamTailLaunch>>>(with, static_cast<unsigned>(blocks));
    was_launched(&with.state->faults);
  }
  if ((theirs != 0 && theirs != ours) || place.state == nested::place::waiting)
    return report(&with.state->faults, fault::workspace_in_use);
  memcpy(place.bytes, &request, sizeof request);
  place.state = nested::place::waiting;
}

/// The blocks' continuations run as one grid, of one thread to a block, and would lose all calls for it but the first.
__device__ __forceinline__ bool is_blocks_continuation(const nested& with) {
  return threads_in_block() == 1 && blockIdx.x < with.blocks &&
         with.places[blockIdx.x].state == nested::place::continuing;
}

}  // namespace gridfold::detail

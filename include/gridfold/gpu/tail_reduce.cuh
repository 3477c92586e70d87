// Reductions that a kernel launches, to run once its whole grid has finished.
//
// The parent launches only a planner, and that launches the reductions and then the continuations, all as tail
// launches. So the depth is 3, whatever the length.
#pragma once

#include "gridfold/gpu/device_launch.cuh"
#include "gridfold/gpu/nested_workspace.cuh"
#include "gridfold/gpu/strategies/single_pass.cuh"
#include "gridfold/group/collectives.cuh"

namespace gridfold {
namespace detail {

template <class Reader, class Operation, class Result>
struct nested_reduction {
  input<Reader> values;
  Operation op;
  uninitialised<Result> result;

  struct job_maker {
    template <class... Operations, class... Results>
    GRIDFOLD_INLINE auto operator()(const typed_task<Operations, Results>&... typed) const {
      (check_types<Reader, Operations, Results>(), ...);
      return make_job<value_of<Reader>>(dtype_of<value_of<Reader>>, false, typed.untyped...);
    }
  };

  using job_type = decltype(unbundle(job_maker{}, tasks_of(std::declval<Operation>(), std::declval<Result*>())));
  using pass_type = whole_pass<Reader, job_type>;
  static constexpr int passes = job_type::has_second_pass ? 2 : 1;

  __device__ fault check(bool may_be_empty) {
    bool reachable = values.size >= 0 && values.size <= max_size;
    const auto check_array = [&](const void* address, size_t alignment) {
      reachable &= values.size == 0 ||
                   (address != nullptr && __isGlobal(address) && reinterpret_cast<uintptr_t>(address) % alignment == 0);
    };
    for_each_array(values.reader, check_array);
    if (values.select.mask != nullptr) check_array(values.select.mask, 1);
    if (!reachable || pass_type::plan_for(values, 1, 1).blocks == 0) return fault::bad_values;
    fault found = fault::none;
    job().for_each_task([&]<class Part>(const task<Part>& part) {
      if (!is_valid(part.op)) found = fault::bad_correction;
      if (wants_values<Part> && values.size == 0 && !may_be_empty && !part.to.allow_empty) found = fault::no_values;
    });
    return found;
  }

  /// On as many blocks as suit `processors`, or with 0 on one.
  __device__ pass_type pass(const nested& with, second_pass& handover, int which, int processors) {
    job_type first = job();
    first.settings.skip_nan = values.select.skip_nan;
    first.settings.handover = &handover;
    first.faults = &with.state->faults;
    const gpu_plan plan =
        pass_type::plan_for(values, greatest(processors, 1), greatest(processors * pass_type::blocks_per_processor, 1));
    return {values, which == 0 ? first : second_pass_of(first), plan, &with.state->scratch, nullptr, {}};
  }

 private:
  __device__ job_type job() { return unbundle(job_maker{}, tasks_of(op, &result.value)); }
};

/// nvcc cannot name a kernel by way of a lambda's type, so the kernels that reduce see only the first member.
template <class Reduction, class Then>
struct nested_request {
  Reduction reduction;
  Then then;
};

template <class Request, class Place>
__device__ __forceinline__ Request& request_in(Place& place) {
  static_assert(sizeof(Request) <= sizeof(place.bytes) && alignof(Request) <= 16,
                "gridfold: the values, operation, result and continuation take too many bytes; capture a pointer");
  return *reinterpret_cast<Request*>(place.bytes);
}

template <class Reduction, class Then, class Place>
__global__ void continuing_kernel(Place* places) {
  Place& place = places[blockIdx.x];
  if (place.state == Place::vacant) return;
  auto request =
      from_bytes<nested_request<Reduction, Then>>(place.bytes);  // The continuation may fill the place again.
  place.state = Place::continuing;
  request.then(request.reduction.result.value);
  if (place.state == Place::continuing) place.state = Place::vacant;
}

template <class Reduction, class Place>
__device__ bool launch_own_grid(const nested& with, Place& place) {
  using pass = typename Reduction::pass_type;
  place.state = Place::has_own_grid;
  for (int which = 0; which < Reduction::passes; ++which) {
    const pass argument = request_in<Reduction>(place).pass(with, place.handover, which, with.processors);
    single_pass_kernel<<<argument.plan.blocks, pass::threads, nested_shared_bytes<pass>(), cudaStreamTailLaunch>>>(
        argument);
    if (!was_launched(&with.state->faults)) return false;
  }
  return true;
}

template <class Reduction, class Then>
__global__ void grid_planner(nested with, nested_request<Reduction, Then> request) {
  auto& place = with.state->of_grid;
  memcpy(static_cast<void*>(&request_in<nested_request<Reduction, Then>>(place)), &request, sizeof request);
  if (!launch_own_grid<Reduction>(with, place)) return;
  continuing_kernel<Reduction, Then><<<1, 1, 0, cudaStreamTailLaunch>>>(&place);
  was_launched(&with.state->faults);
}

/// A block for each request that has no grid of its own.
template <class Reduction>
__global__ void __launch_bounds__(Reduction::pass_type::threads, Reduction::pass_type::blocks_per_processor)
    short_requests_kernel(nested with, int which) {
  nested::place& place = with.places[blockIdx.x];
  if (place.state != nested::place::waiting) return;
  const auto pass = request_in<Reduction>(place).pass(with, place.handover, which, 0);
  auto self = pass.start();
  pass.read(self, 0);
  pass.keep(self);
  pass.finish(self);
}

inline constexpr int planner_threads = 256;

/// A request gets a grid of its own only if it holds so large a share of all the values that few others can. That
/// bounds the launches, however many blocks the parent had.
template <class Reduction, class Then>
__global__ void __launch_bounds__(planner_threads) block_planner(nested with, unsigned blocks) {
  using pass = typename Reduction::pass_type;
  constexpr int64_t too_short_for_a_grid = (int64_t{1} << 20) / sizeof(typename Reduction::job_type::value);
  __shared__ block_scratch scratch;
  const auto block = cg::this_thread_block();
  const auto size_in = [&](int64_t i) {
    return with.places[i].state == nested::place::waiting ? request_in<Reduction>(with.places[i]).values.size : 0;
  };
  partial<plus, double> mine;
  for (const int64_t i : stride(block, blocks)) mine.add(static_cast<double>(size_in(i)));
  const double total = all_reduce(block, mine, scratch);

  bool launched = true;
  for (const int64_t i : stride(block, blocks)) {
    const int64_t size = size_in(i);
    if ((size > too_short_for_a_grid && static_cast<double>(size) * with.most_own_grids > total) ||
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

template <class Reduction, class Then>
__device__ void submit(const cg::grid_group& /*grid*/, const nested& with,
                       const nested_request<Reduction, Then>& request) {
  grid_planner<<<1, 1, 0, cudaStreamTailLaunch>>>(with, request);
  was_launched(&with.state->faults);
}

/// The first block to come launches the planner.
template <class Reduction, class Then>
__device__ void submit(const cg::thread_block& /*block*/, const nested& with,
                       const nested_request<Reduction, Then>& request) {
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
  memcpy(static_cast<void*>(&request_in<nested_request<Reduction, Then>>(place)), &request, sizeof request);
  place.state = nested::place::waiting;
}

/// The blocks' continuations run as one grid, of one thread to a block, and would lose all calls for it but the first.
__device__ __forceinline__ bool is_blocks_continuation(const nested& with) {
  return threads_in_block() == 1 && blockIdx.x < with.blocks &&
         with.places[blockIdx.x].state == nested::place::continuing;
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
  if (group.thread_rank() != 0) return;
  using reduction = nested_reduction<Reader, Operation, result_or<Result, Operation, value_of<Reader>>>;
  nested_request<reduction, Then> request{{values, op, {}}, then};
  if (const fault found = request.reduction.check(is_block); found != fault::none)
    return report(&with.state->faults, found);
  submit(group, with, request);
}

}  // namespace gridfold

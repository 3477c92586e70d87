// An accumulator's results on the GPU: a thread for each.
#include "accumulator/finish.hpp"
#include "accumulator/gpu_totals.cuh"
#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {
namespace {

constexpr int most_requests = 16;

template <class S>
struct finish_step {
  state_layout layout;
  const int64_t* words;
  const int64_t* nothing;  ///< The words of no values, for results that a fault spoils.
  int64_t groups;
  const verdict* unchecked;
  status* faults;
  int count;
  dynamic::request requests[most_requests];

  /// Each request starts a warp of its own, as their code differs.
  __device__ __forceinline__ void run() const {
    const bool is_faulted = unchecked != nullptr && unchecked->found != fault::none;
    const int64_t places = divide_up<int64_t>(groups, warp_size) * warp_size;
    if (is_faulted) faults->seen = unchecked->found;
#pragma unroll 1
    for (int64_t i = int64_t{blockIdx.x} * preparing_threads + threadIdx.x; i < places * count;
         i += int64_t{gridDim.x} * preparing_threads) {
      if (const int64_t group = i % places; group < groups) {
        group_finisher<S>(layout, is_faulted ? nothing : words + group * layout.words)
            .finish(requests[i / places], group, faults);
      }
    }
  }
};

}  // namespace

void finish_on_gpu(accumulation& state, const gpu& executor, std::span<const dynamic::request> requests,
                   status* faults) {
  gpu_call call(executor, {false, faults});
  const int64_t groups = state.head.groups();
  if (groups == 0) return;
  for (const dynamic::request& request : requests) call.check_output(request.to);
  const gpu_totals::turn totals(state, call, groups);
  totals.take_all(state);
  if (state.is_unchecked) enqueue_merge(call, state.layout, {nullptr, 0, 0, 1}, totals->spare, true);
  visit_range(state.layout.type, [&]<class S>(S) {
    for (size_t first = 0; first < requests.size(); first += most_requests) {
      const auto count = static_cast<int>(least<size_t>(requests.size() - first, most_requests));
      finish_step<S> step{state.layout,
                          totals->words,
                          totals->spare,
                          groups,
                          state.is_unchecked ? totals->last_verdict : nullptr,
                          faults,
                          count,
                          {}};
      std::copy_n(&requests[first], count, step.requests);
      launch_step(call, (groups + warp_size) * count * items_in_flight, step);
    }
  });
  // With no shape yet, the one group of these results is no part of what later chunks will have.
  if (state.head.rank == header::no_shape) forget(*state.on_gpu);
}

}  // namespace gridfold::detail

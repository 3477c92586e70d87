// The traversal of a whole array: one pass, after which the last block to arrive finishes the operations.
#pragma once

#include "gridfold/gpu/call.cuh"
#include "gridfold/gpu/collector.cuh"
#include "gridfold/gpu/load.cuh"
#include "gridfold/ops/job.hpp"

namespace gridfold::detail {

template <class Reader, class Job, class Statistics = typename Job::statistics>
struct whole_pass;

template <class Reader, class Job, class... Statistics>
struct whole_pass<Reader, Job, type_list<Statistics...>> {
  using loader = batch_loader<Reader, typename Job::encoding>;
  using totals = typename Job::totals;

  /// A user's large type needs the registers that a smaller block leaves each thread.
  static constexpr size_t folded_bytes = ((folded<Statistics> ? sizeof(typename Statistics::total) : 0) + ...);
  static constexpr bool is_bulky = greatest(folded_bytes, bytes_read<Reader>) > 32;
  static constexpr int threads = is_bulky ? 128 : 512;
  static constexpr int blocks_per_processor = is_bulky ? 1 : 2;
  static_assert(folded_bytes <= 4096, "gridfold: on the GPU a fold's type can have at most 4,096 bytes");

  template <class Statistic>
  using collector_of = collector<Statistic, Job, threads>;
  struct collectors : entry<Statistics, collector_of<Statistics>>... {};
  struct workspaces : entry<Statistics, typename collector_of<Statistics>::in_shared>... {};
  struct sums : entry<Statistics, typename collector_of<Statistics>::in_sums>... {};
  struct partials : entry<Statistics, typename collector_of<Statistics>::in_partials>... {};
  static_assert(sizeof(sums) <= sizeof(scratch_space::sums));

  struct shared_memory {
    workspaces of;
    totals result;
  };

  input<Reader> values;
  Job job;
  gpu_plan plan;
  scratch_space* scratch;
  completion done;

  __device__ __forceinline__ void run(shared_memory& shared) const {
    collectors mine{{{job, get<Statistics>(shared.of)}}...};
    (get<Statistics>(mine).clear(), ...);
    __syncthreads();
    wait_for_previous_kernel();

    for_each_batch([&](const auto& batch) { (get<Statistics>(mine).add(batch), ...); });
    (get<Statistics>(mine).flush(), ...);
    __syncthreads();

    if (gridDim.x == 1) {
      (get<Statistics>(mine).keep(get<Statistics>(shared.result)), ...);
    } else {
      auto& grid_sums = *reinterpret_cast<sums*>(scratch->sums);
      auto* grid_partials = reinterpret_cast<partials*>(scratch->partials);
      (get<Statistics>(mine).publish(get<Statistics>(grid_sums), grid_partials), ...);
      if (!last_block(scratch->ticket)) return;
      (get<Statistics>(mine).gather(get<Statistics>(grid_sums), grid_partials, get<Statistics>(shared.result)), ...);
    }
    __syncthreads();

    // What is left is serial, so each statistic, and then each task, has a warp of its own.
    unsigned turn = 0;
    ((is_turn_of_warp(turn++) ? get<Statistics>(mine).settle(get<Statistics>(shared.result)) : void()), ...);
    __syncthreads();
    if (!Job::needs_peak) release_scratch();
    if (lane_index() == 0) job.finish(shared.result, warp_index(), threads / warp_size);

    if (done.flag == nullptr && !Job::needs_peak) return;
    __syncthreads();
    if (Job::needs_peak) release_scratch();
    if (done.flag != nullptr && threadIdx.x == 0) {
      asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(done.flag), "r"(done.value) : "memory");
    }
  }

 private:
  /// Warps take tiles in turn, and threads packs in turn, so that the grid reads one moving window of memory.
  /// If order matters, each warp has a stretch of tiles instead, and each thread a stretch of packs.
  template <class Use>
  __device__ __forceinline__ void for_each_batch(Use use) const {
    constexpr bool in_order = (ordered<Statistics> || ...);
    constexpr int batch_size = loader::batch_type::size;
    constexpr int tile_size = warp_size * batch_size;
    constexpr int pack_stride = in_order ? loader::per_pack : warp_size * loader::per_pack;
    const int offset = static_cast<int>(lane_index()) * (in_order ? batch_size : loader::per_pack);

    const int64_t warp = blockIdx.x * (threads / warp_size) + warp_index();
    const int64_t step = int64_t{tile_size} * (in_order ? 1 : gridDim.x * (threads / warp_size));
    const int64_t stretch = plan.tiles_per_warp * tile_size;
    const int64_t begin = warp * (in_order ? stretch : tile_size) - plan.skew;
    const int64_t end = in_order ? least(begin + stretch, values.size) : values.size;
#pragma unroll 1
    for (int64_t tile = begin; tile < end; tile += step) {
      const bool inside = tile >= 0 && tile + tile_size <= values.size;
      use(loader::load(values, job.settings.type, tile + offset, pack_stride, inside));
    }
  }

  __device__ __forceinline__ static bool is_turn_of_warp(unsigned turn) {
    return turn % (threads / warp_size) == warp_index();
  }

  /// This kernel's launch and first steps may have overlapped the one before it, and the next may overlap this.
  __device__ __forceinline__ static void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }

  /// Follows a barrier that comes after the block's last use of scratch.
  __device__ __forceinline__ void release_scratch() const {
    if (scratch == nullptr || threadIdx.x != threads - 1) return;
    asm volatile("red.release.gpu.add.u64 [%0], 1;" ::"l"(&scratch->kernels_finished) : "memory");
  }
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    whole_kernel(const __grid_constant__ Pass pass) {
  extern __shared__ __align__(128) char gridfold_shared_bytes[];
  pass.run(*reinterpret_cast<typename Pass::shared_memory*>(gridfold_shared_bytes));
}

/// A pass with its plan, ready to launch.
template <class Reader, class Job>
class whole_launch {
  using pass = whole_pass<Reader, Job>;
  static constexpr int shared_bytes = sizeof(typename pass::shared_memory);
  static const void* kernel() { return reinterpret_cast<const void*>(whole_kernel<pass>); }

 public:
  whole_launch(gpu_call& call, const input<Reader>& values)
      : call_(call), values_(values), facts_(call.state().facts_of(kernel(), pass::threads, shared_bytes)) {
    const kernel_shape shape{pass::threads, pass::loader::batch_type::size, facts_.resident_blocks,
                             sizeof(typename pass::partials)};
    plan_ = plan_on_gpu(values.size, values.size == 0 ? 0 : skew_of(values.reader, pass::loader::per_pack), shape);
  }

  bool needs_scratch() const { return plan_.blocks > 1; }

  void operator()(const Job& job, scratch_lease& scratch, completion done) const {
    pass argument{values_, job, plan_, scratch.space(), done};
    call_.launch(kernel(), plan_.blocks, pass::threads, shared_bytes, facts_.can_overlap, &argument);
    scratch.kernel_launched();
  }

 private:
  gpu_call& call_;
  const input<Reader>& values_;
  kernel_facts facts_;
  gpu_plan plan_{};
};

template <class Reader, class Job>
void enqueue_whole(gpu_call& call, const input<Reader>& values, Job job) {
  const whole_launch<Reader, Job> launch(call, values);
  scratch_lease scratch = call.lease_scratch(Job::needs_peak ? 2 : launch.needs_scratch() ? 1 : 0);
  if constexpr (Job::needs_peak) {
    job.settings.peak = &scratch.space()->peak;
    const auto first = peak_job<typename Job::value>(job.settings, &scratch.space()->peak);
    whole_launch<Reader, std::remove_const_t<decltype(first)>>(call, values)(first, scratch, {});
  }
  const completion done = call.address(job);
  launch(job, scratch, done);
}

}  // namespace gridfold::detail

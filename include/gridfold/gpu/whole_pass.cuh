// The steps of a pass over a whole array. A strategy is a kernel or two that take them in this order:
//   every block:                     read, and unless it is the only one, publish
//   one block, once all published:   (in a new kernel, wait;) collect; or, as the only block, keep
//   that block:                      finish
#pragma once

#include "gridfold/gpu/call.cuh"
#include "gridfold/gpu/collector.cuh"
#include "gridfold/gpu/tiles.cuh"
#include "gridfold/ops/job.hpp"

namespace gridfold::detail {

template <class Reader, class Job, class Statistics = typename Job::statistics>
struct whole_pass;

template <class Reader, class Job, class... Statistics>
struct whole_pass<Reader, Job, type_list<Statistics...>> {
  using tiles = warp_tiles<Reader, typename Job::encoding, (ordered<Statistics> || ...)>;
  using totals = typename Job::totals;

  /// A user's large type needs the registers that only a small block leaves each thread.
  static constexpr size_t folded_bytes = ((folded<Statistics> ? sizeof(typename Statistics::total) : 0) + ...);
  static constexpr bool is_bulky = greatest(folded_bytes, bytes_read<Reader>) > 32;

  /// Three statistics, or two of floats or 64-bit values, spill from the 64 registers that two blocks leave each
  /// thread. With one block, threads hide latency by loading a batch ahead instead. H100, describe of 1 GiB of float64:
  /// 50% of the floor with two blocks, 80% with one of 768 threads, 94% this way. logsumexp is 14% faster with two.
  static constexpr bool has_wide_lanes =
      (float_element<typename Job::value> || sizeof(typename Job::value) == 8) && !Job::has_second_pass;
  static constexpr bool loads_ahead = !is_bulky && sizeof...(Statistics) > (has_wide_lanes ? 1 : 2);

  /// H100, sum of 1 GiB of float32: 512 threads are 2% faster than 256, and as fast as 1,024.
  static constexpr int threads = is_bulky ? 160 : 512;
  static constexpr int blocks_per_processor = is_bulky || loads_ahead ? 1 : 2;
  static constexpr unsigned warps = threads / warp_size;
  static_assert(folded_bytes <= 4096, "gridfold: on the GPU a fold's type can have at most 4,096 bytes");

  template <class Statistic>
  using collector_of = collector<Statistic, Job, threads>;
  using collectors = record<entry<Statistics, collector_of<Statistics>>...>;
  using workspaces = record<entry<Statistics, typename collector_of<Statistics>::in_shared>...>;
  using sums = record<entry<Statistics, typename collector_of<Statistics>::in_sums>...>;
  using partials = record<entry<Statistics, typename collector_of<Statistics>::in_partials>...>;
  static_assert(sizeof(sums) <= sizeof(scratch_space::sums));

  struct shared_memory {
    workspaces of;
    totals result;
  };

  input<Reader> values;
  Job job;
  gpu_plan plan;
  scratch_space* scratch;
  uint64_t* kernels_finished;
  completion done;
  state_sink sink{};

  /// What a thread carries from step to step.
  struct worker {
    collectors mine;
    shared_memory& shared;
    unsigned warp;
    bool idle;
  };

  GRIDFOLD_INLINE static gpu_plan plan_for(const input<Reader>& values, int processors, int resident_blocks) {
    const int skew = values.size == 0 ? 0 : skew_of(values.reader, tiles::batch_type::per_pack);
    return plan_on_gpu(values.size, skew,
                       {threads, tiles::batch_type::size, processors, resident_blocks, sizeof(partials)});
  }

  __device__ __forceinline__ worker start() const {
    auto& shared = *dynamic_shared<shared_memory>();
    worker self{collectors::of(collector_of<Statistics>(job, get<Statistics>(shared.of))...), shared, warp_index(),
                false};
    (get<Statistics>(self.mine).clear(get<Statistics>(shared.result)), ...);
    __syncthreads();
    return self;
  }

  /// Comes before any use of global memory. A kernel that makes a tail launch must not allow overlap, or the tail would
  /// start early (H100, CUDA 13.0).
  template <bool Overlaps = true>
  __device__ __forceinline__ void wait(worker& self) const {
    if (Overlaps) wait_for_previous_kernel();
    // The host cannot know whether a second pass is needed, so it always launches one.
    self.idle = Job::has_second_pass && job.settings.is_second_pass && !job.settings.handover->is_needed;
  }

  template <bool Overlaps = true>
  __device__ __forceinline__ void read(worker& self, unsigned block) const {
    const tiles my_tiles(values, job.settings.type, plan, block, self.warp);
    wait<Overlaps>(self);
    if (!self.idle) add_tiles(self.mine, my_tiles);
    (get<Statistics>(self.mine).flush(), ...);
    __syncthreads();
  }

  __device__ __forceinline__ void keep(worker& self) const {
    (get<Statistics>(self.mine).keep(get<Statistics>(self.shared.result)), ...);
  }

  __device__ __forceinline__ void publish(worker& self) const {
    (get<Statistics>(self.mine).publish(get<Statistics>(grid_sums()), grid_partials()), ...);
  }

  __device__ __forceinline__ void collect(worker& self) const {
    (get<Statistics>(self.mine).fetch(get<Statistics>(grid_sums()), grid_partials(), plan.blocks), ...);
    (get<Statistics>(self.mine).gather(get<Statistics>(self.shared.result)), ...);
  }

  __device__ __forceinline__ void finish(worker& self) const {
    auto& [mine, shared, warp, idle] = self;
    __syncthreads();

    // What is left is serial, so each statistic, and then each task, has a warp of its own.
    if constexpr ((collector_of<Statistics>::must_settle || ...)) {
      ((Job::statistics::template index_of<Statistics> % warps == warp
            ? get<Statistics>(mine).settle(get<Statistics>(shared.result))
            : void()),
       ...);
      __syncthreads();
    }
    if (!Job::has_second_pass) release_scratch();
    if (!idle && lane_index() == 0) job.finish(shared.result, warp, warps);
    if (sink.words != nullptr) (sink.put<Statistics>(get<Statistics>(shared.result), threadIdx.x, threads), ...);

    if (done.flag == nullptr && !Job::has_second_pass) return;
    __syncthreads();
    if (Job::has_second_pass) release_scratch();
    if (done.flag != nullptr && threadIdx.x == 0) {
      asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(done.flag)), "r"(done.value)
                   : "memory");
    }
  }

 private:
  __device__ __forceinline__ sums& grid_sums() const { return *reinterpret_cast<sums*>(scratch->sums); }
  __device__ __forceinline__ partials* grid_partials() const { return reinterpret_cast<partials*>(scratch->partials); }

  template <class Statistic>
  static constexpr unsigned bit_of = 1U << Job::statistics::template index_of<Statistic>;

  __device__ __forceinline__ void add_tiles(collectors& mine, const tiles& my_tiles) const {
    typename tiles::batch_type ahead{};
    if (loads_ahead && my_tiles.is_inside(my_tiles.begin)) ahead = my_tiles.load_whole(my_tiles.begin);
#pragma unroll 1
    for (int64_t tile = my_tiles.begin; tile < my_tiles.end; tile += my_tiles.step) {
      auto whole = ahead;
      if (loads_ahead && my_tiles.is_inside(tile + my_tiles.step)) ahead = my_tiles.load_whole(tile + my_tiles.step);

      unsigned waiting = (bit_of<Statistics> | ...);  // The statistics that have not had the tile.
      if (my_tiles.is_inside(tile) && values.select.mask == nullptr) {
        whole = loads_ahead ? my_tiles.located(whole, tile) : my_tiles.load_whole(tile);
        ((waiting ^= get<Statistics>(mine).try_add(whole) ? bit_of<Statistics> : 0), ...);
      }
      // Each loads the batch again, from the cache, so that it can change its copy without needing twice the registers.
#pragma unroll 1
      for (; __builtin_expect(waiting != 0, 0); waiting &= waiting - 1) {
        const auto batch = my_tiles.load_any(tile);
        (void)(((waiting & bit_of<Statistics>) != 0 && (get<Statistics>(mine).add(batch), true)) || ...);
      }
    }
  }

  /// Follows a barrier that comes after the block's last use of scratch. Sums and the ticket were reset by atomics
  /// whose results have come back, and partials only read, so only a handover can still be on its way and need a fence.
  __device__ __forceinline__ void release_scratch() const {
    if (kernels_finished == nullptr || threadIdx.x != threads - 1) return;
    if (Job::has_second_pass) __threadfence();
    atomicAdd(reinterpret_cast<unsigned long long*>(kernels_finished), 1);
  }
};

template <class Pass>
kernel_facts facts_of(const gpu_call& call, void (*kernel)(Pass)) {
  return call.facts_of(kernel, Pass::threads, sizeof(typename Pass::shared_memory));
}

/// Plans the job, leases scratch, and calls `launch(pass, facts)` for each of its passes. `kernel` is the one that
/// reads. A strategy that `always_publishes` needs scratch even for one block.
template <class Reader, class Job, class Launch>
void enqueue_passes(gpu_call& call, const input<Reader>& values, Job job, void (*kernel)(whole_pass<Reader, Job>),
                    bool always_publishes, Launch launch) {
  using pass = whole_pass<Reader, Job>;
  const kernel_facts facts = facts_of(call, kernel);
  const gpu_plan plan = pass::plan_for(values, facts.processors, facts.resident_blocks);
  if (plan.blocks == 0) refuse("too many values for a fold over so large a type: " + std::to_string(values.size));

  scratch_lease scratch = call.lease_scratch(Job::has_second_pass ? 2 : plan.blocks > 1 || always_publishes ? 1 : 0);
  const auto enqueue = [&](const Job& what, completion done) {
    pass argument{values, what, plan, scratch.space(), scratch.kernels_finished(), done, call.sink()};
    launch(argument, facts);
    scratch.kernel_launched();
  };
  const completion done = call.address(job);
  if constexpr (Job::has_second_pass) {
    job.settings.handover = &scratch.space()->handover;
    enqueue(job, {});
    enqueue(second_pass_of(job), done);
  } else {
    enqueue(job, done);
  }
}

template <class Pass>
void launch_pass(const gpu_call& call, void (*kernel)(Pass), int blocks, launch_kind kind, Pass& pass) {
  call.launch(kernel, blocks, Pass::threads, sizeof(typename Pass::shared_memory), pass, kind);
}

}  // namespace gridfold::detail

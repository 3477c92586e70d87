// The kernel that follows a traversal of groups, and sums exactly those that it left in doubt. Each warp has a table in
// shared memory with a column for each lane. A lane takes a short group, a warp a longer one, and many warps the
// longest.
#pragma once

#include "gridfold/gpu/groups/doubts.cuh"
#include "gridfold/gpu/groups/exact_lanes.cuh"
#include "gridfold/gpu/groups/group_scratch.cuh"
#include "gridfold/gpu/groups/portions.cuh"

namespace gridfold::detail {

enum class redo_phase : uint8_t {
  few_values,  ///< With no tables, where they are so large that they would leave an SM only a few warps.
  in_tables,
  second_pass,  ///< Of logsumexp, for groups that have slots.
};

template <class Reader, class Job, class Statistics = typename Job::statistics>
struct redo_pass;

template <class Reader, class Job, class... Statistics>
struct redo_pass<Reader, Job, type_list<Statistics...>> {
  using T = typename Job::encoding;
  using totals = typename Job::totals;
  using slot = typename doubts<Job>::slot;
  using tables = record<entry<Statistics, typename redo_table<Statistics>::type>...>;
  static constexpr bool has_large_tables = sizeof(tables) > 12'000;
  static constexpr int64_t few = has_large_tables ? 64 : 0;
  static constexpr int warps = least<int>(greatest<int>(40'000 / sizeof(tables), 1), 8);
  static constexpr int threads = warps * warp_size;

  group_source<Reader, T, traversal::either> source;
  Job job;
  doubts<Job> in_doubt;
  redo_phase phase;
  int span;  ///< How many groups' bits a lane looks at together: a power of two, or 0 for one far from its neighbour's.
  tidying tidy;

  __device__ __forceinline__ void run() const {
    wait_for_previous_kernel();
    if (in_doubt.count->any == 0) return;
    const unsigned warp = blockIdx.x * warps + warp_index();
    if (phase != redo_phase::few_values) {
      auto* const cells = reinterpret_cast<int32_t*>(&my_tables());
      for (unsigned i = lane_index(); i < sizeof(tables) / sizeof *cells; i += warp_size) cells[i] = 0;
      __syncwarp();
      redo_long_groups(warp, gridDim.x * warps);
    }
    if (phase != redo_phase::second_pass) redo_other_groups(warp, gridDim.x * warps);
  }

 private:
  __device__ __forceinline__ static tables& my_tables() { return dynamic_shared<tables>()[threadIdx.x / warp_size]; }

  __device__ __forceinline__ int64_t length_of(int64_t group) const {
    return source.length_of(group / source.map.features);
  }

  /// The pieces of all slots go round the warps.
  __device__ __forceinline__ void redo_long_groups(unsigned warp, unsigned all_warps) const {
    const unsigned used = least<unsigned>(in_doubt.count->slots, in_doubt.plan.slots);
    const int64_t each = in_doubt.plan.piece_length;
    for (unsigned first = 0; first < used; first += warp_size) {
      const slot& mine = in_doubt.slots[least(first + lane_index(), used - 1)];
      const bool is_wanted =
          first + lane_index() < used && (phase != redo_phase::second_pass || mine.handover.is_needed);
      const int64_t start = (warp + all_warps - mine.first_piece % all_warps) % all_warps * each;
      for (unsigned left = __ballot_sync(whole_warp, is_wanted && start < length_of(mine.group)); left != 0;
           left &= left - 1) {
        slot& next = in_doubt.slots[first + trailing_zeros(left)];
        const int64_t length = length_of(next.group);
        for (int64_t at = __shfl_sync(whole_warp, start, trailing_zeros(left)); at < length; at += all_warps * each) {
          redo(next.group, at, least(each, length - at), false, &next);
        }
      }
    }
  }

  /// The groups whose bits a warp finds are dealt out to its lanes, so that a few in doubt keep only a few warps busy.
  __device__ __forceinline__ void redo_other_groups(unsigned warp, unsigned all_warps) const {
    const int64_t groups = source.map.groups();
    const int bits = greatest(span, 1);
    const int64_t in_round =
        span == 0 ? int64_t{lane_index()} * all_warps + warp : (int64_t{warp} * warp_size + lane_index()) * span;
    for (int64_t round = 0; round < groups; round += int64_t{all_warps} * warp_size * bits) {
      const int64_t first = round + in_round;
      const uint32_t mine = first < groups ? in_doubt.bits[first / 32] >> (first & 31) & low_bits(bits) : 0;
      int through = __popc(mine);
      for (int distance = 1; distance < warp_size; distance *= 2) {
        const int earlier = __shfl_up_sync(whole_warp, through, distance);
        through += lane_index() >= distance ? earlier : 0;
      }
      const int found = __shfl_sync(whole_warp, through, warp_size - 1);
      for (int dealt = 0; dealt < found; dealt += warp_size) {
        const int wanted = dealt + static_cast<int>(lane_index());
        int finder = 0;
        for (int step = warp_size / 2; step > 0; step /= 2)
          finder += __shfl_sync(whole_warp, through, finder + step - 1) <= wanted ? step : 0;
        const int from_top = __shfl_sync(whole_warp, through, finder) - wanted;
        const int64_t group =
            __shfl_sync(whole_warp, first, finder) + __fns(__shfl_sync(whole_warp, mine, finder), 31, -from_top);
        redo_one_each(wanted < found ? group : -1);
      }
    }
  }

  __device__ __forceinline__ void redo_one_each(int64_t group) const {
    const int64_t length = group >= 0 ? length_of(group) : 0;
    const bool is_wanted = group >= 0 && (length <= few) == (phase == redo_phase::few_values);
    // With few to do, what counts is how soon they are done.
    const bool are_few = phase == redo_phase::in_tables && count_ones(__ballot_sync(whole_warp, is_wanted)) <= 2;
    const bool is_short = is_wanted && length <= (are_few ? warp_size : longest_for_one_lane);
    if (warp_any(is_short)) redo(is_short ? group : -1, 0, is_short ? length : 0, true, nullptr);
    for (unsigned left = __ballot_sync(whole_warp, is_wanted && !is_short); left != 0; left &= left - 1) {
      const int lane = trailing_zeros(left);
      redo(__shfl_sync(whole_warp, group, lane), 0, __shfl_sync(whole_warp, length, lane), false, nullptr);
    }
  }

  /// Sums `count` of a group's values from its `first` on. All lanes call it: with a group each or -1, or with the
  /// same.
  __device__ __noinline__ void redo(int64_t group, int64_t first, int64_t count, bool is_alone, slot* shared) const {
    const int64_t part = greatest<int64_t>(group, 0) / source.map.features;
    const int64_t feature = greatest<int64_t>(group, 0) - part * source.map.features.value;
    second_pass handover = phase == redo_phase::second_pass ? shared->handover : second_pass{};
    settings chosen = job.settings;
    chosen.handover = &handover;
    chosen.is_second_pass = phase == redo_phase::second_pass;
    bool writes = is_alone ? group >= 0 : lane_index() == 0;
    while (true) {
      uninitialised<totals> found;
      const int64_t begin = source.first_position(part) + first;
      if (has_large_tables && phase == redo_phase::few_values) {
        add_up<!has_large_tables>(part, feature, begin, count, true, chosen, found.value);
      } else {
        add_up<true>(part, feature, begin, count, is_alone, chosen, found.value);
      }
      if (shared != nullptr && !(writes && meet(*shared, found.value))) return;
      if (writes) finish(found.value, chosen, source.output_of(part, feature));
      if (!Job::has_second_pass || chosen.is_second_pass) return;
      if (shared != nullptr) {
        shared->handover = handover;
        return;
      }
      if (!is_alone) handover = shuffled(handover, [](uint32_t word) { return __shfl_sync(whole_warp, word, 0); });
      if (!warp_any(handover.is_needed)) return;
      chosen.is_second_pass = true;
      writes &= handover.is_needed;
      count = handover.is_needed ? count : 0;
    }
  }

  /// The other tasks have their results already.
  __device__ __forceinline__ void finish(const totals& found, const settings& chosen, int64_t index) const {
    job.for_each_task([&]<class Operation>(const task<Operation>& task) {
      constexpr bool is_logsumexp = std::same_as<Operation, logsumexp>;
      if constexpr (on_sums<Operation> || is_logsumexp) {
        if (task.to.address == nullptr || (chosen.is_second_pass && !is_logsumexp)) return;
        task.op.template finish<T>(found, chosen, writer_at(task, index, job.faults));
      }
    });
  }

  template <bool InTables>
  __device__ __forceinline__ void add_up(int64_t part, int64_t feature, int64_t begin, int64_t count, bool is_alone,
                                         const settings& chosen, totals& into) const {
    using extremes = extremes_statistic<T>;
    auto columns = record<entry<Statistics, exact_lane<Statistics, InTables>>...>::of(
        exact_lane<Statistics, InTables>(get<Statistics>(my_tables()), get<Statistics>(into))...);
    auto ends = extremes::identity();
    const int sharing = is_alone ? 0 : log_warp_size;
    for (int64_t done = 0; done < count; done += longest_piece) {
      quick_lane<extremes, T> ends_of_piece{extremes{}};
      const share mine{part,
                       feature,
                       begin + done,
                       static_cast<int>(least(count - done, +longest_piece)),
                       is_alone ? 0 : static_cast<int>(lane_index()),
                       sharing,
                       false};
      source.template read<InTables && sizeof(T) >= 4 ? 2 : 1>(mine, [&](auto& values, [[maybe_unused]] int step) {
        batch_loader<Reader, T>::clean_bools(values, source.type);
        (get<Statistics>(columns).add(values, chosen), ...);
        if constexpr (Job::has_second_pass) {
          for_each_portion<1, false>(
              values, step, [&](const auto& one, pack_place place) { ends_of_piece.add({}, one, place, chosen); });
        }
      });
      (get<Statistics>(columns).flush(), ...);
      ends = extremes::merge(ends, ends_of_piece.summary(0));
    }
    (get<Statistics>(columns).gather(is_alone), ...);
    if constexpr (Job::has_second_pass) get<extremes>(into) = is_alone ? ends : extremes::merge_warp(ends);
  }

  /// Adds a piece's totals to its slot. For the last to arrive it is true, and they become the group's.
  __device__ __forceinline__ bool meet(slot& shared, totals& mine) const {
    const auto for_each_word = [&](auto use) {
      const auto one = [&]<class Statistic>(type_list<Statistic>) {
        if constexpr (summed<Statistic>) {
#pragma unroll 1
          for (int i = 0; i < Statistic::total::words; ++i) {
            use(reinterpret_cast<unsigned long long*>(&get<Statistic>(shared.totals).word(i)),
                get<Statistic>(mine).word(i));
          }
          get<Statistic>(mine).finite.settle();
        }
      };
      (one(type_list<Statistics>{}), ...);
    };
    for_each_word([](unsigned long long* sum, int64_t word) {
      if (word != 0) atomicAdd(sum, static_cast<unsigned long long>(word));
    });
    __threadfence();
    const auto others = static_cast<unsigned>((length_of(shared.group) - 1) / in_doubt.plan.piece_length);
    if (atomicInc(&shared.arrivals, others) != others) return false;
    __threadfence();
    for_each_word([](unsigned long long* sum, int64_t& word) { word = static_cast<int64_t>(atomicExch(sum, 0)); });
    if constexpr (Job::has_second_pass) get<extremes_statistic<T>>(mine) = get<extremes_statistic<T>>(shared.summary);
    return true;
  }
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads) redo_kernel(const __grid_constant__ Pass pass) {
  pass.run();
  pass.tidy.run();
}

/// It ends the call's use of scratch.
template <class Reader, class T, traversal Kind, class Job, class Scratch>
void enqueue_redo(const gpu_call& call, const group_source<Reader, T, Kind>& source, const Job& job,
                  const doubts<Job>& in_doubt, Scratch& scratch) {
  using pass = redo_pass<Reader, Job>;
  constexpr size_t shared_bytes = pass::warps * sizeof(typename pass::tables);
  const kernel_facts facts = call.facts_of(redo_kernel<pass>, pass::threads, shared_bytes);
  const group_map& map = source.map;
  pass argument{{source.reader, source.mask, source.type, map, source.table}, job, in_doubt};
  const auto launch = [&](redo_phase phase, tidying tidy) {
    const bool has_tables = phase != redo_phase::few_values;
    const redo_shape shape = shape_redo(map, has_tables ? facts.resident_blocks * pass::warps : facts.processors * 16);
    argument.phase = phase;
    argument.span = shape.span;
    argument.tidy = tidy;
    call.launch(redo_kernel<pass>, divide_up<int64_t>(shape.warps, pass::warps), pass::threads,
                has_tables ? shared_bytes : 0, argument);
  };
  const bool has_few = pass::few > 0 && (Kind == traversal::segments || map.length <= pass::few);
  const redo_phase last = Job::has_second_pass && in_doubt.plan.slots > 0 ? redo_phase::second_pass
                          : has_few && map.length <= pass::few            ? redo_phase::few_values
                                                                          : redo_phase::in_tables;
  if (has_few && last != redo_phase::few_values) launch(redo_phase::few_values, {});
  if (last == redo_phase::second_pass) launch(redo_phase::in_tables, {});
  scratch.end_with([&](tidying tidy) { launch(last, tidy); });
}

/// `launch()` launches a traversal of `pass`. The host cannot know whether that leaves any group in doubt, so if it
/// encloses sums a redo of `source` always follows.
template <class Pass, class Source, class Scratch, class Launch>
void enqueue_with_redo(const gpu_call& call, Pass& pass, const Source& source, Scratch& scratch, Launch launch) {
  if constexpr (has_sums<decltype(pass.job)>) {
    launch();
    enqueue_redo(call, source, pass.job, pass.in_doubt, scratch);
  } else {
    scratch.end_with([&](tidying tidy) {
      pass.tidy = tidy;
      launch();
    });
  }
}

}  // namespace gridfold::detail

// What a team does with a piece of a group, whichever traversal dealt it: it reads and merges the piece, meets the
// teams that had the others, and writes the results or leaves the group in doubt. No team ever waits for another.
#pragma once

#include "gridfold/gpu/groups/doubts.cuh"
#include "gridfold/gpu/groups/group_scratch.cuh"
#include "gridfold/gpu/groups/plain_runs.cuh"
#include "gridfold/gpu/groups/portions.cuh"
#include "gridfold/plan/groups.hpp"
#include "gridfold/plan/short_runs.hpp"

namespace gridfold::detail {

/// Which of a group's pieces a team has.
struct piece {
  int64_t part;
  int64_t feature;
  int index;
  int count;  ///< Zero for a team that has none.
};

template <class Reader, class Job, traversal Kind, class Statistics = typename Job::statistics>
struct group_pass;

template <class Reader, class Job, traversal Kind, class... Statistics>
struct group_pass<Reader, Job, Kind, type_list<Statistics...>> {
  using T = typename Job::encoding;
  using source_type = group_source<Reader, T, Kind>;
  using summary = group_summary<Job>;
  static constexpr bool in_order = is_ordered<Job>;
  static constexpr bool has_runs = may_be_plain<Reader>;
  using runs_type = plain_runs<T, is_zipped<Reader>>;

  static constexpr int threads = 128;
  static constexpr int warps = threads / warp_size;

  /// H100, 256 MiB of rows: 8 blocks are 2% faster for long ones and 6% slower for columns, and make var spill.
  static constexpr int blocks_per_processor = sizeof(summary) > 128 || bytes_read<Reader> > 32 ? 1
                                              : sizeof(summary) > 64 && sizeof(T) != 4         ? 5
                                                                                               : 6;

  source_type source;
  Job job;
  runs_type runs;
  doubts<Job> in_doubt;
  summary* partials;   ///< Where the pieces of split groups meet,
  unsigned* arrivals;  ///< and a counter beside each.
  crossed_run crossed{};
  tidying tidy{};

  /// A large call never borrows, as it gains more from the pause that `clear` makes. The map is the redo's.
  auto take_scratch(gpu_call& call, const group_map& map, bool may_borrow, int64_t places, const auto& take_more_zeroed,
                    const auto& take_more) {
    in_doubt.plan = plan_redo(map);
    const bool is_small = map.length * map.features.value <= int64_t{16 << 20} / int64_t{sizeof(T)};
    return group_scratch<dependent<Job, void>>(call, may_borrow && is_small, [&](arena& from) {
      take_more_zeroed(from);
      in_doubt.take_zeroed(from, source.map.groups());
      arrivals = from.take_zeroed<unsigned>(places);
      in_doubt.take_rest(from);
      partials = from.take<summary>(places);
      take_more(from);
    });
  }

  /// Every thread of a traversal calls this last. With no sums, no redo follows that could tidy.
  __device__ __forceinline__ void end() const {
    if constexpr (!has_sums<Job>) tidy.run();
  }

  /// In a list of pairs, each has its own distance to its second array.
  __device__ __forceinline__ decltype(auto) runs_of([[maybe_unused]] int64_t part) const {
    if constexpr (Kind == traversal::segments && is_zipped<Reader>) {
      return runs.shifted(source.table.second_shifts != nullptr ? source.table.second_shifts[part] : 0);
    } else {
      return (runs);
    }
  }

  template <class Statistic>
  using lane = quick_lane<Statistic, typename Job::value>;

  /// What a lane has read.
  class gathering {
   public:
    __device__ __forceinline__ explicit gathering(const group_pass& pass)
        : pass_(pass), lanes_(decltype(lanes_)::of(lane<Statistics>(pass.statistic<Statistics>())...)) {}

    /// `Count` is as for `for_each_portion`.
    template <int Count = 0, bool Unrolls = float_element<T> && !Job::has_second_pass, class Batch>
    __device__ __forceinline__ void add(Batch& values, int step) {
      source_type::loader::clean_bools(values, pass_.source.type);
      kept_ += count_ones(values.keep);
      constexpr int packs = Count > 0                                       ? divide_up(Count, +Batch::per_pack)
                            : Unrolls && Batch::size >= 2 * Batch::per_pack ? 2
                                                                            : 1;
      for_each_portion<packs, Unrolls || (Count > 0), Count>(values, step, [&](const auto& one, pack_place place) {
        if (place.nans != 0) nans_ += count_ones(place.nans);
        auto terms = one;
        if constexpr (has_sums<Job>) terms = as_terms(one, place.nans);
        (get<Statistics>(lanes_).add(pass_.statistic<Statistics>(), summed<Statistics> ? terms : one, place,
                                     pass_.job.settings),
         ...);
      });
      (get<Statistics>(lanes_).end_batch(), ...);
    }

    __device__ __forceinline__ summary summary_from(int64_t origin) const {
      return summary::of(census{kept_ - nans_, nans_}, get<Statistics>(lanes_).summary(origin)...);
    }

   private:
    const group_pass& pass_;
    record<entry<Statistics, quick_lane<Statistics, typename Job::value>>...> lanes_;
    unsigned kept_ = 0;
    unsigned nans_ = 0;
  };

  /// All of a warp must call it, with one shape of team. `whole` is what the team reads, and `identify()` tells which
  /// piece that was. `place_of(piece, i)` is where its group's piece with index i can leave a summary.
  template <class Identify, class Place>
  __device__ __forceinline__ void reduce(team_shape team, share whole, Identify identify, Place place_of) const {
    const int member = static_cast<int>(lane_index() >> team.spacing) & ((1 << team.width) - 1);
    const int place = member & ((1 << team.crossing) - 1);
    const int along = member >> team.crossing;
    whole.rank = along & ((1 << team.sharing) - 1);
    if (const int sets = team.width - team.crossing - team.sharing; sets > 0) {
      const int each = (whole.count + (1 << sets) - 1) >> sets;
      const int before = least((along >> team.sharing) * each, whole.count);
      whole.begin += before;
      whole.count = least(each, whole.count - before);
    }
    if (team.crossing > 0 && place >= crossed.extent) whole.count = 0;
    summary found = summarise(whole, place * crossed.stride);
    if (team.crossing > 0) renumber(found, [&](int64_t position) { return position * crossed.extent + place; });
    const piece mine = identify();

    // Each round merges a team's lanes. Then, of up to `fan_in` pieces, the team that is last to arrive takes them all.
    bool holds = mine.count > 0;
    const int fan_in = greatest(team.width, 3);
#pragma unroll 1
    for (int level = 0;; level += fan_in) {
      const bool has_more = holds && (mine.count - 1) >> level != 0;
      merge_team(team, found);
      if (holds && !has_more && member == 0) conclude_group(mine.part, mine.feature, found);
      if (!warp_any(has_more)) return;

      const int first = mine.index >> level >> fan_in << fan_in;
      const int children = least(((mine.count - 1) >> level) + 1 - first, 1 << fan_in);
      holds = false;
      if (has_more && member == 0) {
        partials[place_of(mine, mine.index >> level << level)] = found;
        holds = children == 1 || arrive(arrivals[place_of(mine, (first + 1) << level)]) == children - 1;
      }
      __syncwarp();
      holds = __shfl_sync(whole_warp, static_cast<int>(holds), lane_index() - (member << team.spacing)) != 0;
      const int each = 1 << (fan_in - team.width);
      found = merge_partials(member * each, holds ? least((member + 1) * each, children) : 0,
                             [&](int child) { return place_of(mine, (first + child) << level); });
    }
  }

  template <class Statistic>
  __device__ __forceinline__ decltype(auto) statistic() const {
    return job.template statistic<Statistic>();
  }

  __device__ __forceinline__ void conclude_group(int64_t part, int64_t feature, summary found) const {
    if (Kind == traversal::segments && (source.table.rows != nullptr || source.table.outputs != nullptr)) {
      renumber(found, [&](int64_t position) { return source.index_of(part, position); });
    }
    const int64_t index = source.output_of(part, feature);
    bool decided = true;
    job.for_each_task([&](const auto& task) {
      if (task.to.address != nullptr) decided &= conclude(job, task, found, index);
    });
    if constexpr (has_sums<Job>) {
      if (!decided) {
        in_doubt.add(part * source.map.features.value + feature, source.length_of(part) * crossed.extent, found);
      }
    }
  }

 private:
  template <class Change>
  __device__ __forceinline__ static void renumber([[maybe_unused]] summary& found, [[maybe_unused]] Change change) {
    if constexpr (Job::statistics::template contains<extremes_statistic<T>>) {
      auto& ends = get<extremes_statistic<T>>(found);
      const auto one = [&](int64_t& index) {
        if (index != extremes_statistic<T>::nowhere) index = change(index);
      };
      one(ends.lowest_index);
      one(ends.highest_index);
      one(ends.nan_index);
    }
  }

  /// The offset is to the lane's place in a crossed run.
  __device__ __forceinline__ summary summarise(share mine, [[maybe_unused]] int64_t offset) const {
    if constexpr (has_runs) {
      if (runs.values == nullptr) return summarise_apart(mine);
      gathering all(*this);
      const runs_type& my_runs = runs_of(mine.part);
      if constexpr (is_zipped<Reader>) mine.in_packs &= my_runs.can_pack;
      const T* const origin = runs.values + source.map.feature_offset(of_values, mine.feature) + offset;
      source.for_each_run(mine, [&](int64_t position, int length, int done) {
        my_runs.read(origin + source.position_offset(of_values, position), length, done, mine,
                     [&](auto& values, int step) { all.add(values, step); });
      });
      return all.summary_from(mine.begin);
    } else {
      return summarise_any(mine);
    }
  }

  __device__ __forceinline__ summary summarise_any(const share& mine) const {
    gathering all(*this);
    constexpr int packs = least(packs_in_flight<Reader, T>, greatest(8 / pack_size<T>, 1));
    source.template read<packs>(mine, [&](auto& values, int step) { all.template add<0, false>(values, step); });
    return all.summary_from(mine.begin);
  }

  /// A call, so that the general way costs the quick one no registers.
  __device__ __noinline__ summary summarise_apart(share mine) const { return summarise_any(mine); }

  /// It loads several before it merges any.
  template <class Place>
  __device__ __forceinline__ summary merge_partials(int begin, int end, Place place_of) const {
    constexpr int together = sizeof(summary) <= 64 ? 4 : sizeof(summary) <= 128 ? 2 : 1;
    summary all = identity();
#pragma unroll 1
    for (int first = begin; first < end; first += together) {
      uninitialised<summary> next[together];
#pragma unroll
      for (int i = 0; i < together; ++i) next[i].value = partials[place_of(least(first + i, end - 1))];
#pragma unroll
      for (int i = 0; i < together; ++i) {
        if (first + i < end) all = merged(all, next[i].value);
      }
    }
    return all;
  }

  /// Returns how many came before. It publishes what this thread wrote, and shows it what they did.
  __device__ __forceinline__ static int arrive(unsigned& counter) {
    int earlier = 0;
    asm volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;"
                 : "=r"(earlier)
                 : "l"(__cvta_generic_to_global(&counter))
                 : "memory");
    return earlier;
  }

  __device__ __forceinline__ summary identity() const {
    return summary::of(census{}, lane<Statistics>(statistic<Statistics>()).summary(0)...);
  }

  __device__ __forceinline__ summary merged(const summary& a, const summary& b) const {
    const auto one = [&]<class Statistic>(type_list<Statistic>) {
      if constexpr (summed<Statistic>) {
        return get<Statistic>(a) + get<Statistic>(b);
      } else {
        return statistic<Statistic>().merge(get<Statistic>(a), get<Statistic>(b));
      }
    };
    return summary::of(census::merge(get<census>(a), get<census>(b)), one(type_list<Statistics>{})...);
  }

  /// For the team's first lane.
  __device__ __forceinline__ void merge_team(team_shape team, summary& mine) const {
#pragma unroll 1
    for (int i = team.spacing; i < team.spacing + team.width; ++i) {
      mine = merged(mine, shuffled(mine, [=](uint32_t word) { return __shfl_down_sync(whole_warp, word, 1U << i); }));
    }
  }
};

template <class Pass>
team_limits limits_of(const Pass& pass, const kernel_facts& facts) {
  return {facts.resident_blocks * Pass::warps, sizeof(typename Pass::T), pass.runs.can_pack, Pass::in_order,
          sizeof(typename Pass::summary) > 48};
}

}  // namespace gridfold::detail

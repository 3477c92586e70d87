// The groups whose enclosures did not settle their results, as one kernel leaves them for the next.
#pragma once

#include "gridfold/gpu/workspace.cuh"
#include "gridfold/ops/summary.hpp"
#include "gridfold/plan/teams.hpp"

namespace gridfold::detail {

template <class Job>
inline constexpr bool has_sums = []<class... Statistics>(type_list<Statistics...>) {
  return (summed<Statistics> || ...);
}(typename Job::statistics{});

template <class Job>
struct doubts {
  /// For a group so long that several warps must redo it.
  struct slot {
    int64_t group;
    unsigned first_piece;  ///< Counted over all slots.
    unsigned arrivals;
    second_pass handover;
    group_summary<Job> summary;
    typename Job::totals totals;  ///< Of the exact sums only.
  };

  struct counters {
    unsigned any;
    unsigned slots;
    unsigned pieces;
  };

  redo_plan plan;
  counters* count;
  uint32_t* bits;  ///< One for each of the other groups.
  slot* slots;

  void take_zeroed(arena& from, int64_t groups) {
    count = from.take_zeroed<counters>(has_sums<Job> ? 1 : 0);
    bits = from.take_zeroed<uint32_t>(has_sums<Job> ? divide_up<int64_t>(groups, 32) : 0);
  }

  void take_rest(arena& from) { slots = from.take<slot>(has_sums<Job> ? plan.slots : 0); }

  __device__ __forceinline__ void add(int64_t group, int64_t length, const group_summary<Job>& summary) const {
    // A plain load, which the cache can answer, saves all but the first few from storing to one address.
    if (count->any == 0) count->any = 1;
    const unsigned place = length > plan.piece_length ? atomicAdd(&count->slots, 1) : ~0U;
    if (place >= plan.slots) {
      atomicOr(&bits[group / 32], 1U << (group & 31));
      return;
    }
    slot& mine = slots[place];
    auto* const words = reinterpret_cast<uint32_t*>(&mine.totals);
#pragma unroll 1
    for (unsigned i = 0; i < sizeof mine.totals / sizeof *words; ++i) words[i] = 0;
    mine.group = group;
    mine.first_piece = atomicAdd(&count->pieces, static_cast<unsigned>(divide_up(length, plan.piece_length)));
    mine.arrivals = 0;
    mine.summary = summary;
  }
};

}  // namespace gridfold::detail

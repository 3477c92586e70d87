// The kernel that merges partial totals: a warp for each group and up to 32 of them.
#include "accumulator/gpu_totals.cuh"
#include "accumulator/totals.hpp"
#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {
namespace {

struct merge_step {
  state_layout layout;
  partial_totals from;
  int64_t* to;
  bool replaces;
  bool is_last;  ///< If not, `to` is for the next step's partial totals.

  __device__ __forceinline__ void run() const {
    if (from.unless != nullptr && from.unless->found != fault::none) return;
    constexpr int warps = preparing_threads / warp_size;
    const int64_t outputs = from.groups * greatest<int64_t>(divide_up<int64_t>(from.count, warp_size), 1);
#pragma unroll 1
    for (int64_t i = int64_t{blockIdx.x} * warps + warp_index(); i < outputs; i += int64_t{gridDim.x} * warps) {
      const int64_t group = i % from.groups;
      const int64_t first = i / from.groups * warp_size;
      const int count = static_cast<int>(least<int64_t>(from.count - first, warp_size));
      const int64_t place = !is_last ? i : from.places != nullptr ? from.places[group] : from.first_group + group;
      const int64_t* const partials = from.words + first * from.stride + group * layout.words;
      add_words(partials, count, to + place * layout.words);
      if (layout.additive < layout.words) merge_others(partials, first, count, to + place * layout.words);
    }
  }

 private:
  /// Each limb but a sum's last keeps a digit and hands the rest to the next, which leaves all under 2^33. A whole
  /// pass's limbs are under 2^62, and come one at a time; all others are under 2^57.
  __device__ __forceinline__ void add_words(const int64_t* partials, int count, int64_t* total) const {
    int64_t carry_in = 0;
#pragma unroll 1
    for (int first = 0; first < layout.additive; first += warp_size) {
      const int i = first + static_cast<int>(lane_index());
      const bool exists = i < layout.additive;
      int64_t word = exists && !replaces ? total[i] : 0;
#pragma unroll 8
      for (int k = 0; exists && k < count; ++k) word += partials[k * from.stride + i];
      const auto hands_on = [=](int sum, int words) {
        return sum != state_layout::absent && i >= sum + tally_count && i < sum + words - 1;
      };
      const bool carries = hands_on(layout.sum, layout.sum_words) || hands_on(layout.products, layout.products_words);
      const int64_t kept = carries ? static_cast<int32_t>(word) : word;
      const int64_t carry = (word - kept) >> limb_bits;
      const int64_t neighbours = __shfl_up_sync(whole_warp, carry, 1);
      if (exists) total[i] = kept + (lane_index() == 0 ? carry_in : neighbours);
      carry_in = __shfl_sync(whole_warp, carry, warp_size - 1);
    }
  }

  __device__ __forceinline__ void merge_others(const int64_t* partials, int64_t first, int count,
                                               int64_t* total) const {
    const other_totals_rule rule{layout};
    const auto lane = static_cast<int>(lane_index());
    other_totals mine;
    if (lane < count) {
      mine = other_totals::load(layout, partials + lane * from.stride,
                                from.shifts != nullptr ? from.shifts[first + lane] : from.shift);
    }
    if (count > 1) mine = merge_lanes<to::first>(aligned_lanes<warp_size>{whole_warp}, mine, rule);
    if (lane == 0) (replaces ? mine : rule.merge(other_totals::load(layout, total, 0), mine)).store(layout, total);
  }
};

}  // namespace

void enqueue_merge(gpu_call& call, const state_layout& layout, partial_totals partials, int64_t* to, bool replaces) {
  const auto launch = [&](int64_t outputs, const merge_step& step) {
    launch_step(call, outputs * warp_size * items_in_flight, step);
  };
  while (partials.count > warp_size) {
    const int64_t left = divide_up<int64_t>(partials.count, warp_size);
    auto* const merged = call.scratch().take<int64_t>(left * partials.groups * layout.words);
    launch(left * partials.groups, {layout, partials, merged, true, false});
    partials = {merged,
                left,
                partials.groups * layout.words,
                partials.groups,
                partials.first_group,
                partials.places,
                0,
                nullptr,
                partials.unless};
  }
  launch(partials.groups, {layout, partials, to, replaces, true});
}

}  // namespace gridfold::detail

// A chunk's exact totals on the GPU, compiled once for each encoding. A plain array goes to the whole-array kernels.
// For any other, and for logsumexp, each warp sums pieces in tables of its own, as a redo does.
#include "accumulator/gpu_totals.cuh"
#include "gpu/kernels.cuh"
#include "gridfold/gpu/groups/exact_lanes.cuh"
#include "gridfold/gpu/groups/portions.cuh"
#include "gridfold/plan/pieces.hpp"

namespace gridfold::detail {
namespace {

/// It has every statistic, and skips those that the layout lacks. A block is one warp.
template <class Reader, class T>
struct pieces_pass {
  using sum = sum_statistic<T>;
  using products = products_statistic<T>;
  using exponentials = exponentials_statistic<T>;
  using extremes = extremes_statistic<T>;
  template <class Statistic>
  using table = typename redo_table<Statistic>::type;

  group_source<Reader, T, traversal::axes> source;
  state_layout layout;
  pieces_plan plan;
  int64_t first_group;
  int64_t groups;
  int64_t* partials;
  int64_t* places;

  /// The exponentials' table takes the place of the other two, once they have been read.
  GRIDFOLD_INLINE static size_t shared_bytes(bool has_sum, bool has_products, bool has_exponentials) {
    return greatest((has_sum ? sizeof(table<sum>) : 0) + (has_products ? sizeof(table<products>) : 0),
                    has_exponentials ? sizeof(table<exponentials>) : 0);
  }

  GRIDFOLD_INLINE size_t shared_bytes() const {
    return shared_bytes(has(layout.sum), has(layout.products), has(layout.exponentials));
  }

  __device__ __forceinline__ void run() const {
    for (unsigned i = lane_index(); i < shared_bytes() / sizeof(int4); i += warp_size) dynamic_shared<int4>()[i] = {};
    __syncwarp();
    wait_for_previous_kernel();
    const int64_t teams = plan.teams_for(groups);
    const int64_t piece = blockIdx.x / teams;
    const int64_t group = plan.lanes_are_alone ? blockIdx.x % teams * warp_size + lane_index() : blockIdx.x % teams;
    const int64_t begin = piece * plan.length;
    const share mine{0,
                     first_group + least(group, groups - 1),
                     begin,
                     group < groups ? static_cast<int>(least(plan.length, source.map.length - begin)) : 0,
                     plan.lanes_are_alone ? 0 : static_cast<int>(lane_index()),
                     plan.lanes_are_alone ? 0 : log_warp_size,
                     false};
    const bool writes = group < groups && mine.rank == 0;
    if (writes && piece == 0) places[group] = source.output_of(0, mine.feature);
    total(mine, {writes ? partials + (piece * groups + group) * layout.words : nullptr, layout});
  }

 private:
  GRIDFOLD_INLINE static bool has(int offset) { return offset != state_layout::absent; }

  template <class Use>
  __device__ __forceinline__ void read(const share& mine, Use use) const {
    source.template read<sizeof(T) >= 4 ? 2 : 1>(mine, [&](auto& values, int step) {
      batch_loader<Reader, T>::clean_bools(values, layout.type);
      use(values, step);
    });
  }

  template <class Statistic>
  __device__ __forceinline__ void put_sum(exact_lane<Statistic, true>& lane, const typename Statistic::total& total,
                                          const state_sink& sink) const {
    lane.flush();
    lane.gather(plan.lanes_are_alone);
    if (sink.words != nullptr) sink.put<Statistic>(total);
  }

  /// Returns the team's total, in each of its lanes.
  template <class Statistic>
  __device__ __forceinline__ auto put_other(const quick_lane<Statistic, T>& lane, const share& mine,
                                            const state_sink& sink) const {
    auto total = lane.summary(mine.begin);
    if (!plan.lanes_are_alone) total = merge_crosswise(whole_warp, warp_size, total, Statistic{});
    if (sink.words != nullptr) sink.put<Statistic>(total);
    return total;
  }

  __device__ __forceinline__ void total(const share& mine, const state_sink& sink) const {
    const settings chosen{
        .type = layout.type, .skip_nan = layout.skip_nan, .finds_lowest = true, .finds_highest = true};
    char* const tables = dynamic_shared<char>();
    uninitialised<typename sum::total> sum_total;
    uninitialised<typename products::total> products_total;
    exact_lane<sum, true> of_values(*reinterpret_cast<table<sum>*>(tables), sum_total.value);
    exact_lane<products, true> of_products(
        *reinterpret_cast<table<products>*>(tables + shared_bytes(has(layout.sum), false, false)),
        products_total.value);
    quick_lane<extremes, T> ends{extremes{}};
    quick_lane<counts_statistic<T>, T> counts{counts_statistic<T>{}};
    quick_lane<running_product_statistic<T>, T> product{running_product_statistic<T>{}};

    read(mine, [&](auto& values, [[maybe_unused]] int step) {
      if (has(layout.products)) of_products.add(values, chosen);
      if constexpr (!is_zipped<Reader>) {
        if (has(layout.sum)) of_values.add(values, chosen);
        if (has(layout.counts)) counts.add({}, values, {}, chosen);
        if (has(layout.product)) product.add({}, values, {}, chosen);
        if (has(layout.extremes)) {
          for_each_portion<1, false>(values, step,
                                     [&](const auto& one, pack_place place) { ends.add({}, one, place, chosen); });
        }
      }
    });
    if (has(layout.products)) put_sum(of_products, products_total.value, sink);
    if constexpr (!is_zipped<Reader>) {
      if (has(layout.sum)) put_sum(of_values, sum_total.value, sink);
      put_other(counts, mine, sink);
      put_other(product, mine, sink);
      const auto peak = put_other(ends, mine, sink).highest;
      if (has(layout.exponentials)) total_around(ordering<T>(layout.type).value(peak), mine, sink);
    }
  }

  __device__ __noinline__ void total_around(uint64_t peak, const share& mine, const state_sink& sink) const {
    second_pass handover{peak, true};
    const settings chosen{.type = layout.type,
                          .skip_nan = layout.skip_nan,
                          .is_second_pass = true,
                          .term_precision = format_of<double>().precision,
                          .handover = &handover};
    uninitialised<typename exponentials::total> found;
    __syncwarp();
    exact_lane<exponentials, true> terms(*dynamic_shared<table<exponentials>>(), found.value);
    read(mine, [&](auto& values, int /*step*/) { terms.add(values, chosen); });
    terms.gather(plan.lanes_are_alone);
    if (sink.words != nullptr) sink.put_exponentials(found.value);
  }
};

template <class Pass>
__global__ void __launch_bounds__(warp_size) pieces_kernel(const __grid_constant__ Pass pass) {
  pass.run();
}

template <class T, class Reader>
void enqueue_pieces(gpu_call& call, const state_layout& layout, const input<Reader>& values, const group_map& map,
                    const std::function<void(const partial_totals&)>& use) {
  using pass = pieces_pass<Reader, T>;
  call.check_input(values);
  const kernel_facts facts = call.facts_of(pieces_kernel<pass>, warp_size, pass::shared_bytes(true, true, true));
  pass work{{values.reader, values.select.mask, layout.type, map, {}}, layout};
  work.plan = plan_pieces(map, facts.processors, static_cast<int64_t>(work.shared_bytes()));
  call.scratch().carve([&](arena& from) {
    work.partials = from.take<int64_t>(work.plan.count * work.plan.most_groups * layout.words);
    work.places = from.take<int64_t>(work.plan.most_groups);
  });
  for (; work.first_group < map.groups(); work.first_group += work.groups) {
    work.groups = least(work.plan.most_groups, map.groups() - work.first_group);
    call.launch(pieces_kernel<pass>, work.plan.teams_for(work.groups) * work.plan.count, warp_size, work.shared_bytes(),
                work);
    use({work.partials, work.plan.count, work.groups * layout.words, work.groups, 0, work.places});
  }
}

}  // namespace

template <class T>
void enqueue_chunk(gpu_call& call, const state_layout& layout, const dynamic::groups& chunk, int64_t* spare,
                   const std::function<void(const partial_totals&)>& use) {
  const operands_in_use used{layout.has_pairs, chunk.values.select.has_flag_per_value(), layout.has_indices};
  const group_map map = map_groups(chunk.shape, chunk.by, used);
  if (layout.exponentials == layout.absent && is_flat(map, used, chunk.by)) {
    call.sink() = {spare, layout};
    run_requests_on_gpu<T>(call, chunk.values, requests_for(layout));
    use({spare, 1, 0, 1});
  } else if (layout.has_pairs) {
    enqueue_pieces<T>(call, layout, input_of<T, true>(chunk.values), map, use);
  } else {
    enqueue_pieces<T>(call, layout, input_of<T, false>(chunk.values), map, use);
  }
}

template void enqueue_chunk<GRIDFOLD_ENCODING>(gpu_call&, const state_layout&, const dynamic::groups&, int64_t*,
                                               const std::function<void(const partial_totals&)>&);

}  // namespace gridfold::detail

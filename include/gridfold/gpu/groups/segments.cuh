// Groups of any lengths. A warp takes a chunk, looks at 32 of its segments at a time, and chooses teams to suit them.
// A segment is its first chunk's, unless it is longer than an eighth of one: then each has the piece that lies within
// it.
#pragma once

#include "gridfold/gpu/groups/chunks.cuh"
#include "gridfold/gpu/groups/group_pass.cuh"
#include "gridfold/gpu/groups/redo.cuh"

namespace gridfold::detail {

template <class Pass>
struct segments_work {
  Pass pass;
  segments_plan plan;
  const segment_state* state;
  int64_t* first_segment;
  int lane_values;  ///< A team grows until half of the segments have no more than this for each lane.
  unsigned longest_tiny;
  int64_t ahead;  ///< How many elements beyond a tiny segment to prefetch.
};

/// A warp's place in its chunk. It is in shared memory, which leaves the registers to the values.
struct chunk_cursor {
  int64_t chunk;
  int64_t first_feature;
  int64_t first;  ///< Of the 32 segments in hand.
  int64_t last;
  int64_t begin[warp_size];
  int count[warp_size];     ///< Of the chunk's rows; plus `is_split`.
  uint8_t lane[warp_size];  ///< That looked at it.

  static constexpr int is_split = INT32_MIN;
};

template <class Pass>
class chunk_reader {
 public:
  __device__ __forceinline__ chunk_reader(const segments_work<Pass>& work, chunk_cursor& at) : work_(work), at_(at) {}

  __device__ __forceinline__ void run(int64_t chunk, int64_t tile) const {
    // After a fault the offsets mean nothing, and every segment is given the result for no values.
    const bool is_faulted = work_.state->is_faulted != 0;
    const int64_t parts = source().map.parts;
    const int64_t each = is_faulted ? divide_up(parts, work_.plan.chunks) : 0;
    const int64_t own = is_faulted ? least(chunk * each, parts) : work_.first_segment[chunk];
    const int64_t last = is_faulted ? least(own + each, parts) : work_.first_segment[chunk + 1];
    const int cost = is_faulted ? 0 : static_cast<int>(work_.state->chunk_cost.value);
    bool inherits = !is_faulted && own > 0;
    if (lane_index() == 0) {
      at_.chunk = chunk;
      at_.first_feature = tile << work_.plan.spacing;
      at_.first = inherits ? own - 1 : own;
      at_.last = last;
    }
#pragma unroll 1
    for (__syncwarp(); at_.first < at_.last; inherits = false) {
      stretch mine = look_at(at_.first + lane_index(), cost, inherits && lane_index() == 0);
      if constexpr (Pass::has_runs) reduce_tiny(mine);
      if (warp_any(mine.count != absent)) reduce_in_teams(mine);
      const int64_t next = at_.first + warp_size;
      __syncwarp();
      if (lane_index() == 0) at_.first = next;
      __syncwarp();
    }
  }

 private:
  static constexpr int offsets_ahead = 2 * warp_size;
  static constexpr int absent = INT32_MAX;

  /// What the chunk has of a segment.
  struct stretch {
    int64_t begin;
    int count;  ///< Plus `is_split`; or `absent`.
  };

  __device__ __forceinline__ const auto& source() const { return work_.pass.source; }

  __device__ __forceinline__ int64_t feature() const {
    return at_.first_feature + (lane_index() & ((1U << work_.plan.spacing) - 1));
  }

  __device__ __forceinline__ int64_t cost_before(int64_t segment) const {
    return source().table.offsets[segment] - work_.state->first_offset + segment_cost * segment;
  }

  /// The cost is zero after a fault.
  __device__ __forceinline__ stretch look_at(int64_t segment, int cost, bool is_inherited) const {
    if (segment >= at_.last) return {0, absent};
    if (cost == 0) return {0, 0};
    const segment_table& table = source().table;
    int64_t offset = 0;
    int64_t length = 0;
    const auto read = [&](const auto* offsets) {
      offset = offsets[segment];
      length = offsets[segment + 1] - offsets[segment];
      if (segment + offsets_ahead >= at_.last) return;
      asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(offsets + segment + offsets_ahead)));
    };
    // They have been checked, so none is negative.
    table.offsets.is_wide() ? read(static_cast<const int64_t*>(table.offsets.data))
                            : read(static_cast<const uint32_t*>(table.offsets.data));
    int64_t begin = table.begins.data != nullptr ? table.begins[segment] : offset;
    int count = is_inherited ? absent : static_cast<int>(length);
    if (__builtin_expect(length > cost / 8, 0)) {
      const int64_t start = at_.chunk * cost - cost_before(segment);
      const int64_t skipped = greatest<int64_t>(start, 0);
      begin += skipped;
      count =
          start < length ? static_cast<int>(least(start + cost, length) - skipped) + chunk_cursor::is_split : absent;
    }
    return {begin, count};
  }

  __device__ __forceinline__ static unsigned lanes_up_to(const stretch& mine, unsigned most) {
    return __ballot_sync(whole_warp, static_cast<unsigned>(mine.count) <= most);
  }

  /// If most of the segments are tiny, teams would cost far more than their values. Then a lane takes each group that
  /// is short enough, eight values at a time, and its segment becomes `absent`.
  __device__ __forceinline__ void reduce_tiny(stretch& mine) const {
    const Pass& pass = work_.pass;
    constexpr int few = least(8, +Pass::runs_type::batch_type::size);
    if (pass.runs.values == nullptr || count_ones(lanes_up_to(mine, few)) < warp_size / 2) return;
    const int spacing = work_.plan.spacing;
    const bool is_mine = static_cast<unsigned>(mine.count) <= work_.longest_tiny;
    const int64_t my_feature = feature();
    const auto* const column = pass.runs.values + source().map.feature_offset(of_values, my_feature);
#pragma unroll 1
    for (unsigned owner = lane_index() >> spacing; owner < warp_size; owner += warp_size >> spacing) {
      const int count = __shfl_sync(whole_warp, is_mine ? mine.count : -1, owner);
      const int64_t begin = __shfl_sync(whole_warp, mine.begin, owner);
      if (count < 0 || my_feature >= source().map.features.value) continue;
      typename Pass::gathering all(pass);
      const auto& runs = pass.runs_of(at_.first + owner);
      const auto* from = column + begin * pass.runs.stride;
#pragma unroll 1
      for (int done = 0; done < count; done += few, from += few * pass.runs.stride) {
        typename Pass::runs_type::batch_type values;
        values.locate(done, values.per_pack);
        runs.template read_values<false, few>(values, from, pass.runs.stride, least(count - done, +few));
        runs.prefetch(from + work_.ahead + (lane_index() & ((1U << spacing) - 1) & (few - 1)) * pass.runs.stride);
        all.template add<few>(values, 1);
      }
      pass.conclude_group(at_.first + owner, my_feature, all.summary_from(begin));
    }
    if (is_mine) mine.count = absent;
  }

  /// Segments of ordinary length get the narrowest teams that suit half of them, and then the others the widest.
  __device__ __forceinline__ void reduce_in_teams(stretch mine) const {
    const int spacing = work_.plan.spacing;
    const int widest = log_warp_size - spacing;
    const int present = count_ones(__ballot_sync(whole_warp, mine.count != absent));
    int width = 0;
#pragma unroll 1
    while (width < widest && 2 * count_ones(lanes_up_to(mine, work_.lane_values << width)) < present) ++width;
    // A step lasts as long as its longest segment, so if there are several steps of several, like goes with like.
    const unsigned place = spacing + width > 0 && width < widest ? rank_by_length(mine) : lane_index();
    at_.begin[place] = mine.begin;
    at_.count[place] = mine.count;
    at_.lane[place] = lane_index();
    __syncwarp();
    mine.count = at_.count[lane_index()];
    unsigned waiting = lanes_up_to(mine, 2 * work_.lane_values << width);
    unsigned later = __ballot_sync(whole_warp, mine.count != absent) ^ waiting;

#pragma unroll 1
    while ((waiting | later) != 0) {
      if (waiting == 0) {
        waiting = later;
        later = 0;
        width = widest;
      }
      const int start = trailing_zeros(waiting);
      int owner = start + static_cast<int>(lane_index() >> (spacing + width));
      if (owner >= warp_size || (waiting >> owner & 1) == 0 || feature() >= source().map.features.value) owner = -1;
      waiting &= static_cast<unsigned>(~uint64_t{0} << (start + (warp_size >> (spacing + width))));
      reduce_step(width, owner);
    }
  }

  /// Lanes break ties.
  __device__ __forceinline__ static unsigned rank_by_length(const stretch& mine) {
    const unsigned key = least(static_cast<unsigned>(mine.count), 1U << 20) * warp_size + lane_index();
    unsigned rank = 0;
#pragma unroll 8
    for (int lane = 0; lane < warp_size; ++lane) rank += __shfl_sync(whole_warp, key, lane) < key ? 1 : 0;
    return rank;
  }

  /// `owner` is the cursor's place for this team's segment, or -1 if it has none.
  __device__ __forceinline__ void reduce_step(int width, int owner) const {
    const team_shape team{width, work_.plan.spacing, Pass::in_order ? 0 : width, work_.pass.runs.can_pack, 0};
    share whole{0, feature(), 0, 0, 0, team.sharing, team.in_packs};
    if (owner >= 0) {
      whole.part = at_.first + at_.lane[owner];
      whole.count = at_.count[owner] & INT32_MAX;
      if (whole.count > 0) whole.begin = at_.begin[owner];
    }
    const auto identify = [&] {
      __syncwarp();
      piece mine{owner >= 0 ? at_.first + at_.lane[owner] : 0, feature(), 0, owner >= 0 ? 1 : 0};
      if (owner >= 0 && __builtin_expect(at_.count[owner] < 0, 0)) {
        const int64_t before = cost_before(mine.part);
        const int64_t first_chunk = before / work_.state->chunk_cost;
        mine.index = static_cast<int>(at_.chunk - first_chunk);
        mine.count =
            static_cast<int>((before + source().length_of(mine.part) - 1) / work_.state->chunk_cost - first_chunk + 1);
      }
      return mine;
    };
    // A chunk can end one split segment and begin another, so it has two places.
    work_.pass.reduce(team, whole, identify, [&](const piece& of, int index) {
      return (2 * (at_.chunk - of.index + index) + (index == 0 ? 1 : 0)) * source().map.features.value + of.feature;
    });
  }

  const segments_work<Pass>& work_;
  chunk_cursor& at_;
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, Pass::blocks_per_processor)
    segments_kernel(const __grid_constant__ segments_work<Pass> work) {
  __shared__ chunk_cursor cursors[Pass::warps];
  const unsigned warp = warp_index();
  const int64_t turn = int64_t{blockIdx.x} * Pass::warps + warp;
  const int64_t chunk = turn / work.plan.tiles;
  wait_for_previous_kernel();
  if (chunk < work.plan.chunks)
    chunk_reader<Pass>(work, cursors[warp]).run(chunk, turn - chunk * work.plan.tiles.value);
  work.pass.end();
}

/// `prepare(source, chunking&)` enqueues whatever makes the table, and fills in that and the limits on its offsets.
/// `take_table(arena&)` takes memory for it beforehand. If that is all that it needs, the call `may_borrow` its
/// scratch.
template <class Reader, class Job, class Take, class Prepare>
void enqueue_segments(gpu_call& call, const input<Reader>& values, const group_map& map, const Job& job,
                      bool may_borrow, Take take_table, Prepare prepare) {
  using pass = group_pass<Reader, Job, traversal::segments>;
  const kernel_facts facts = call.facts_of(segments_kernel<pass>, pass::threads, 0);
  segments_work<pass> work{{{values.reader, values.select.mask, job.settings.type, map, {}}, job}};
  const segments_plan plan = work.plan = plan_segments(map, limits_of(work.pass, facts));
  const int64_t blocks = divide_up<int64_t>(plan.chunks * plan.tiles.value, pass::warps);
  if (blocks > INT32_MAX) refuse("too many features for a grouping by rows: " + std::to_string(map.features.value));

  segment_state* state = nullptr;
  auto scratch = work.pass.take_scratch(
      call, map, may_borrow, plan.chunks > 1 ? 2 * plan.chunks * map.features.value : 0,
      [&](arena& from) { state = from.take_zeroed<segment_state>(1); },
      [&](arena& from) {
        work.first_segment = from.take<int64_t>(plan.chunks + 1);
        take_table(from);
      });
  work.state = state;

  auto& source = work.pass.source;
  chunking cuts{{}, map.parts, map.length, fault::bad_offsets, plan.chunks, work.first_segment, {state, job.faults}};
  prepare(source, cuts);
  cuts.offsets = source.table.offsets;
  work.pass.runs = pass::runs_type::of(source);
  constexpr int value_bytes = sizeof(typename pass::T);
  work.lane_values = static_cast<int>(lane_bytes_for(map, value_bytes) / value_bytes) + 1;
  work.longest_tiny = plan.spacing == 0 ? 64 : 24;
  const bool is_in_sequence = source.table.begins.data == nullptr && runs_forward(map);
  work.ahead = is_in_sequence ? (1024 / value_bytes >> plan.spacing) * work.pass.runs.stride : 0;

  cut_into_chunks<dependent<Job, void>>(call, cuts);
  if (map.groups() == 0) return scratch.end();
  enqueue_with_redo(call, work.pass, source, scratch,
                    [&] { call.launch(segments_kernel<pass>, blocks, pass::threads, 0, work); });
}

}  // namespace gridfold::detail

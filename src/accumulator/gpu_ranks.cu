// all_reduce by collectives on a stream. The first gathers a message of one size from every rank, whatever its
// accumulator: its header, and its totals if they fit, as any one group's do. The host waits only if they do not, since
// it must then know that all ranks will join the next collective.
#include "accumulator/gpu_totals.cuh"
#include "gpu/upload.cuh"
#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {
namespace {

struct message {
  static constexpr int64_t words = 256;
  static constexpr int64_t room = words - header_words;

  header head;
  int64_t totals[room];
};

struct write_message {
  header head;
  const int64_t* totals;
  int64_t count;
  message* to;

  __device__ __forceinline__ void run() const {
    if (blockIdx.x == 0 && threadIdx.x == 0) to->head = head;
    for_each_index(message::room, [&](int64_t i) { to->totals[i] = i < count ? totals[i] : 0; });
  }
};

struct judge_messages {
  const message* all;
  int ranks;
  int64_t* shifts;
  verdict* to;

  __device__ __forceinline__ void run() const {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    header joined = all[0].head;
    fault found = fault::none;
    shifts[0] = 0;
    for (int rank = 1; rank < ranks && found == fault::none; ++rank) {
      shifts[rank] = joined.seen.shift_for(all[rank].head.seen);
      found = joined.join(all[rank].head, shifts[rank]);
    }
    *to = {joined.seen, found};
  }
};

bool fits_message(const header& head, const state_layout& layout) {
  return head.rank != header::no_shape && head.groups() * layout.words <= message::room;
}

const message* gather_messages(accumulation& state, gpu_call& call, communicator& ranks) {
  auto* const all = call.scratch().take<message>(ranks.size() + 1);
  message* const mine = all + ranks.size();
  if (fits_message(state.head, state.layout)) {
    const gpu_totals::turn totals(state, call, state.head.groups());
    totals.take_all(state);
    launch_step(call, 1, write_message{state.head, totals->words, totals->size(), mine});
  } else {
    launch_step(call, 1, write_message{state.head, nullptr, 0, mine});
  }
  ranks.gather(reinterpret_cast<const int64_t*>(mine), reinterpret_cast<int64_t*>(all), message::words);
  return all;
}

std::vector<header> fetch_headers(const gpu_call& call, const message* all, int ranks) {
  const relaxed_capture_scope relaxed;
  std::vector<header> heads(ranks);
  check_cuda(cudaMemcpy2DAsync(heads.data(), sizeof(header), all, sizeof(message), sizeof(header), ranks,
                               cudaMemcpyDeviceToHost, call.stream()),
             "copy the ranks' headers");
  check_cuda(cudaStreamSynchronize(call.stream()), "wait for the other ranks");
  return heads;
}

void merge_messages(accumulation& state, gpu_call& call, const message* all, int ranks, int64_t groups) {
  const gpu_totals::turn totals(state, call, groups);
  totals.take_all(state);
  auto* const shifts = call.scratch().take<int64_t>(ranks);
  launch_step(call, 1, judge_messages{all, ranks, shifts, totals->last_verdict});
  totals.merge({all->totals, ranks, message::words, groups, 0, nullptr, 0, shifts, totals->last_verdict}, true);
}

void exchange_totals(accumulation& state, gpu_call& call, communicator& ranks, int64_t groups,
                     std::span<const int64_t> shifts) {
  const state_layout& layout = state.layout;
  const gpu_totals::turn totals(state, call, groups);
  totals.take_all(state);
  if (layout.additive == layout.words) {
    sum_over_ranks(ranks, totals->words, totals->size());
    return totals.merge({nullptr, 0, 0, groups}, false);  // Only to carry.
  }
  const int64_t* const shifts_on_gpu = upload(call, shifts);
  const int64_t step = least(groups_per_message(layout, ranks.size()), groups);
  auto* const all = call.scratch().take<int64_t>(step * layout.words * ranks.size());
  for (int64_t first = 0; first < groups; first += step) {
    const int64_t count = least(step, groups - first);
    ranks.gather(totals->words + first * layout.words, all, count * layout.words);
    totals.merge({all, ranks.size(), count * layout.words, count, first, nullptr, 0, shifts_on_gpu}, true);
  }
}

}  // namespace

void all_reduce_on_gpu(accumulation& state, const gpu& executor, communicator& ranks) {
  gpu_call call(executor, {false, nullptr});
  check_not_captured(call);
  const message* const all = gather_messages(state, call, ranks);
  if (fits_message(state.head, state.layout)) {
    merge_messages(state, call, all, ranks.size(), state.head.groups());
    state.is_unchecked = true;
    return;
  }

  std::vector<int64_t> shifts;
  const header joined = join_ranks(fetch_headers(call, all, ranks.size()), shifts);
  if (fits_message(joined, state.layout)) {
    merge_messages(state, call, all, ranks.size(), joined.groups());
  } else if (joined.seen.size > 0) {
    exchange_totals(state, call, ranks, joined.groups(), shifts);
  }
  state.head = joined;
  state.next = joined.seen.end;
}

}  // namespace gridfold::detail

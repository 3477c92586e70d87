// What an accumulator holds. Its totals are the merge of those on the host and any on one GPU.
#pragma once

#include "accumulator/header.hpp"
#include "accumulator/words.hpp"

namespace gridfold::detail {

class gpu_totals;

struct accumulation {
  static constexpr int64_t most_loose_merges = 1 << 20;

  explicit accumulation(const dynamic::accumulator_kind& its_kind)
      : kind(its_kind), head(header_of(its_kind)), layout(layout_of(its_kind)) {}

  dynamic::accumulator_kind kind;
  header head;
  state_layout layout;
  int64_t next = 0;  ///< The default start of a chunk.

  std::vector<int64_t> on_host;  ///< Empty if there are none.
  int64_t loose_merges = 0;      ///< Since they were canonical.
  std::shared_ptr<gpu_totals> on_gpu;

  /// After an all-reduce on a stream, only the GPU knows `head.seen`, and whether the ranks agreed.
  bool is_unchecked = false;

  int64_t words() const { return head.groups() * layout.words; }

  /// Waits for the GPU if it is unchecked, and throws a fault that it found.
  void check();

  /// Of words whose limbs are under 2^33, and as many as `words()`.
  void merge_on_host(std::span<const int64_t> later, int64_t shift);

  /// Moves the GPU's totals to the host, and leaves limbs there under 2^38, so that 2^24 ranks' can be added.
  void bring_home();

  /// All the totals, canonical. They stay where they are.
  std::vector<int64_t> snapshot();

  /// Becomes these totals, whose limbs are the sums of at most `merges` digits.
  void assign(const header& its_head, std::span<const int64_t> words, int64_t merges);
};

/// A checked chunk, with its axes set.
std::vector<int64_t> total_on_cpu(const cpu& executor, const state_layout& layout, const dynamic::groups& chunk);

void all_reduce_on_host(accumulation& state, communicator& ranks);

/// In as many collectives as the engines' 32-bit counts need.
void sum_over_ranks(communicator& ranks, int64_t* words, int64_t count);

/// So that what a rank gathers at once is at most 64 MiB, unless that is less than one group from each.
inline int64_t groups_per_message(const state_layout& layout, int ranks) {
  return greatest<int64_t>((int64_t{8} << 20) / ranks / layout.words, 1);
}

// A build without CUDA has these too, and they throw.

/// `groups` is what the accumulator will have once the chunk is added.
void add_on_gpu(accumulation& state, const gpu& executor, const dynamic::groups& chunk, int64_t groups, int64_t start);
void finish_on_gpu(accumulation& state, const gpu& executor, std::span<const dynamic::request> requests,
                   status* faults);
void all_reduce_on_gpu(accumulation& state, const gpu& executor, communicator& ranks);

/// Calls `add(on_gpu, first_row)` for pieces of a contiguous chunk, each of which is whole rows of `row_size` values.
void feed_to_gpu(const gpu& executor, const dynamic::array& on_host, int64_t row_size,
                 const std::function<void(const dynamic::array&, int64_t)>& add);

/// These two wait for the GPU. There are no words if it has no totals.
std::vector<int64_t> fetch_words(const gpu_totals& totals);
std::pair<fault, coverage> fetch_verdict(const gpu_totals& totals);
void forget(gpu_totals& totals);

}  // namespace gridfold::detail

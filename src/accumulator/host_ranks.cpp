// all_reduce by collectives that block. The first has one size for every accumulator, so that ranks that differ find
// that out together, and never wait in collectives that do not match.
#include <array>

#include "accumulator/accumulation.hpp"
#include "gridfold/cpu/loops.hpp"

namespace gridfold::detail {
namespace {

/// Of all but the header's coverage. Ranks agree if their hashes add up to each one's multiple.
uint64_t hash_of(const header& head) {
  const auto words = detail::bit_cast<std::array<uint64_t, header_words>>(head);
  uint64_t hash = 0;
  for (const uint64_t word : std::span(words).first(offsetof(header, extent) / sizeof(int64_t) + head.shape().size())) {
    hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash;
}

/// It has room for any one sum.
struct first_message {
  static constexpr size_t room = total_of_products<double, 1>::words;

  uint64_t hash;
  int64_t size;
  int64_t words[room];
};

std::vector<header> gather_headers(const header& mine, communicator& ranks) {
  std::vector<header> heads(ranks.size());
  ranks.gather(reinterpret_cast<const int64_t*>(&mine), reinterpret_cast<int64_t*>(heads.data()), header_words);
  return heads;
}

std::vector<int64_t> gather_and_merge(const state_layout& layout, std::span<const int64_t> mine,
                                      std::span<const int64_t> shifts, communicator& ranks) {
  const default_float_environment environment;
  const int64_t step = groups_per_message(layout, ranks.size()) * layout.words;
  std::vector<int64_t> merged(mine.size());
  std::vector<int64_t> all(least<int64_t>(step, std::ssize(mine)) * ranks.size());
  for (int64_t first = 0; first < std::ssize(mine); first += step) {
    const int64_t count = least(step, std::ssize(mine) - first);
    ranks.gather(&mine[first], all.data(), count);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      merge_words(layout, std::span(merged).subspan(first, count), &all[rank * count], shifts[rank]);
    }
  }
  return merged;
}

}  // namespace

void sum_over_ranks(communicator& ranks, int64_t* words, int64_t count) {
  constexpr int64_t step = int64_t{1} << 28;
  for (int64_t first = 0; first < count; first += step) ranks.sum(words + first, least(step, count - first));
}

void all_reduce_on_host(accumulation& state, communicator& ranks) {
  state.bring_home();
  std::vector<int64_t>& words = state.on_host;
  const state_layout& layout = state.layout;
  const bool is_additive = layout.additive == layout.words;
  const bool fits = is_additive && words.size() <= first_message::room;
  const uint64_t hash = hash_of(state.head);
  first_message message{hash, state.head.seen.size, {}};
  if (fits) std::ranges::copy(words, message.words);
  ranks.sum(reinterpret_cast<int64_t*>(&message), sizeof message / sizeof(int64_t));

  header all = state.head;
  std::vector<int64_t> shifts;
  const bool do_agree = message.hash == hash * ranks.size();
  if (do_agree && is_additive) {
    if (message.size < 0 || message.size > most_accumulated) status{fault::accumulator_full}.check();
    all.seen.size = message.size;
  } else {
    all = join_ranks(gather_headers(state.head, ranks), shifts);
  }

  if (do_agree && fits) {
    std::copy_n(message.words, words.size(), words.begin());
  } else {
    // A copy, so that an engine's failure loses nothing.
    std::vector<int64_t> mine = words;
    mine.resize(all.groups() * layout.words);
    if (is_additive) sum_over_ranks(ranks, mine.data(), std::ssize(mine));
    words = is_additive ? std::move(mine) : gather_and_merge(layout, mine, shifts, ranks);
  }
  state.head = all;
  state.next = all.seen.end;
  state.loose_merges = state.most_loose_merges;
}

}  // namespace gridfold::detail

#include "accumulator/accumulation.hpp"

#include "gridfold/cpu/loops.hpp"

namespace gridfold::detail {

void accumulation::check() {
  if (!is_unchecked) return;
  const auto [found, seen] = fetch_verdict(*on_gpu);
  is_unchecked = false;
  status{found}.check();
  head.seen = seen;
  next = seen.end;
}

void accumulation::merge_on_host(std::span<const int64_t> later, int64_t shift) {
  if (later.empty()) return;
  const default_float_environment environment;
  on_host.resize(later.size());
  merge_words(layout, on_host, later.data(), shift);
  if (++loose_merges < most_loose_merges) return;
  make_canonical(layout, on_host);
  loose_merges = 0;
}

void accumulation::bring_home() {
  check();
  if (on_gpu) {
    merge_on_host(fetch_words(*on_gpu), 0);
    forget(*on_gpu);
  }
  on_host.resize(words());
  if (loose_merges <= 16) return;
  make_canonical(layout, on_host);
  loose_merges = 0;
}

std::vector<int64_t> accumulation::snapshot() {
  check();
  std::vector<int64_t> all = on_host;
  all.resize(words());
  const std::vector<int64_t> fetched = on_gpu ? fetch_words(*on_gpu) : std::vector<int64_t>{};
  if (!fetched.empty()) {
    const default_float_environment environment;
    merge_words(layout, all, fetched.data(), 0);
  }
  if (loose_merges > 0 || !fetched.empty()) make_canonical(layout, all);
  return all;
}

void accumulation::assign(const header& its_head, std::span<const int64_t> words, int64_t merges) {
  // Totals of no values are not kept, so that an accumulator with no shape yet has no words of the wrong one.
  on_host.assign(words.begin(), its_head.seen.size > 0 ? words.end() : words.begin());
  if (on_gpu) forget(*on_gpu);
  head = its_head;
  next = head.seen.end;
  loose_merges = merges;
  is_unchecked = false;
}

}  // namespace gridfold::detail

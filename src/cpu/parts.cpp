#include "gridfold/cpu/parts.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

namespace gridfold::detail {
namespace {

integers without_first(const integers& array) {
  return {static_cast<const char*>(array.data) + size_of(array.type), array.type, array.size - 1};
}

bool is_below(int64_t key, int64_t count) { return key >= 0 && key < count; }

/// Each row overwrites its key's end, which needs neither a branch nor the last row's result.
template <class Key>
std::vector<int64_t> offsets_of_sorted(std::span<const Key> keys, int64_t count) {
  std::vector<int64_t> offsets(count + 1);
  for (int64_t row = 0; row < std::ssize(keys); ++row) offsets[int64_t{keys[row]} + 1] = row + 1;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin(), greatest<int64_t>);
  return offsets;
}

/// A counting sort, which is stable. Returns the offsets.
template <class Key>
std::vector<int64_t> sort_rows(std::span<const Key> keys, int64_t count, int32_t* rows) {
  std::vector<int64_t> offsets(count + 2);
  int64_t* const next = offsets.data() + 1;
  for (const int64_t key : keys) ++next[key + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  // With many keys, both a key's cursor and the place that it names are far away.
  constexpr int64_t ahead = 16;
  for (int64_t row = 0, last = std::ssize(keys) - 1; row <= last; ++row) {
    __builtin_prefetch(next + keys[least(row + 2 * ahead, last)], 1);
    __builtin_prefetch(rows + next[keys[least(row + ahead, last)]], 1);
    rows[next[keys[row]]++] = static_cast<int32_t>(row);
  }
  return offsets;
}

}  // namespace

cpu_parts::cpu_parts(const grouping& by, const group_map& map, status* faults) : count_(map.parts) {
  fault found = fault::none;
  switch (by.kind) {
    case grouped_by::nothing:
    case grouped_by::axes: only_end_ = map.length; break;
    case grouped_by::offsets:
      found = by.first[0] < 0 || by.first[0] > map.length
                  ? fault::bad_offsets
                  : take_bounds(by.first, without_first(by.first), map.length, fault::bad_offsets);
      break;
    case grouped_by::bounds: found = take_bounds(by.first, by.second, map.length, fault::bad_bounds); break;
    case grouped_by::keys:
    case grouped_by::sorted_keys: found = take_keys(by); break;
    case grouped_by::runs: found = take_runs(by); break;
  }
  if (found == fault::none) return;
  faults->seen = found;
  begins_ = ends_ = {};
}

fault cpu_parts::take_bounds(integers begins, integers ends, int64_t rows, fault if_bad) {
  begins_ = begins;
  ends_ = ends;
  int64_t values = 0;
  for (int64_t part = 0; part < count_; ++part) {
    if (begins[part] < 0 || ends[part] < begins[part] || ends[part] > rows) return if_bad;
    values = least(values + ends[part] - begins[part], max_size + 1);
  }
  return values > max_size ? fault::too_many_values : fault::none;
}

fault cpu_parts::take_keys(const grouping& by) {
  const auto with = [&]<class Key>(const Key* first) {
    const std::span keys(first, by.first.size);
    if (std::ranges::is_sorted(keys)) {
      if (!keys.empty() && !(is_below(keys.front(), count_) && is_below(keys.back(), count_))) return fault::bad_keys;
      offsets_ = offsets_of_sorted(keys, count_);
      return fault::none;
    }
    if (!std::ranges::all_of(keys, [&](Key key) { return is_below(key, count_); })) return fault::bad_keys;
    if (by.kind == grouped_by::sorted_keys) return fault::unsorted_keys;
    rows_.resize(keys.size());
    offsets_ = sort_rows(keys, count_, rows_.data());
    return fault::none;
  };
  const void* const data = by.first.data;
  const fault found = by.first.is_wide()              ? with(static_cast<const int64_t*>(data))
                      : by.first.type == dtype::int32 ? with(static_cast<const int32_t*>(data))
                                                      : with(static_cast<const uint32_t*>(data));
  if (found == fault::none) use_own_offsets();
  return found;
}

fault cpu_parts::take_runs(const grouping& by) {
  const integers& keys = by.first;
  const int64_t bytes = size_of(keys.type);
  for (int64_t row = 0; row < keys.size; ++row) {
    if (row > 0 && keys[row] == keys[row - 1]) continue;
    if (std::ssize(offsets_) < count_) {
      std::memcpy(static_cast<char*>(by.run_keys) + std::ssize(offsets_) * bytes,
                  static_cast<const char*>(keys.data) + row * bytes, bytes);
    }
    offsets_.push_back(row);
  }
  *by.run_count = std::ssize(offsets_);
  if (*by.run_count > count_) return fault::too_many_runs;
  count_ = *by.run_count;
  offsets_.push_back(keys.size);
  use_own_offsets();
  return fault::none;
}

void cpu_parts::use_own_offsets() {
  begins_ = {offsets_.data(), dtype::int64, count_ + 1};
  ends_ = without_first(begins_);
}

}  // namespace gridfold::detail

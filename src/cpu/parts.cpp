#include "gridfold/cpu/parts.hpp"

#include <cstring>
#include <numeric>

namespace gridfold::detail {
namespace {

integers without_first(const integers& array) {
  return {static_cast<const char*>(array.data) + size_of(array.type), array.type, array.size - 1};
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

/// A counting sort, which is stable.
fault cpu_parts::take_keys(const grouping& by) {
  const integers& keys = by.first;
  offsets_.assign(count_ + 2, 0);
  bool is_sorted = true;
  for (int64_t row = 0; row < keys.size; ++row) {
    if (keys[row] < 0 || keys[row] >= count_) return fault::bad_keys;
    is_sorted &= row == 0 || keys[row - 1] <= keys[row];
    ++offsets_[keys[row] + 2];
  }
  if (!is_sorted && by.kind == grouped_by::sorted_keys) return fault::unsorted_keys;
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  if (is_sorted) {
    offsets_.erase(offsets_.begin());
  } else {
    rows_.resize(keys.size);
    for (int64_t row = 0; row < keys.size; ++row) rows_[offsets_[keys[row] + 1]++] = static_cast<int32_t>(row);
  }
  use_own_offsets();
  return fault::none;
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

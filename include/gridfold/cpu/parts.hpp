// The parts of a grouping, checked and ready for the CPU to read.
#pragma once

#include <vector>

#include "gridfold/plan/group_map.hpp"

namespace gridfold::detail {

class GRIDFOLD_API cpu_parts {
 public:
  /// It writes the keys and the count of runs. After a fault, every part is empty.
  cpu_parts(const grouping& by, const group_map& map, status* faults);

  int64_t count() const { return count_; }
  int64_t begin(int64_t part) const { return begins_.data != nullptr ? begins_[part] : 0; }
  int64_t end(int64_t part) const { return ends_.data != nullptr ? ends_[part] : only_end_; }

  /// The row at each position, or null if it is that very one.
  const int32_t* rows() const { return rows_.empty() ? nullptr : rows_.data(); }

 private:
  fault take_bounds(integers begins, integers ends, int64_t rows, fault if_bad);
  fault take_keys(const grouping& by);
  fault take_runs(const grouping& by);
  void use_own_offsets();

  int64_t count_;
  integers begins_;
  integers ends_;
  int64_t only_end_ = 0;
  std::vector<int64_t> offsets_;
  std::vector<int32_t> rows_;
};

}  // namespace gridfold::detail

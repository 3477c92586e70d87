// What the CPU's traversal of groups knows of a job: statistics for each column of a panel, and a way to reduce a group
// alone. The interface keeps the traversal from being compiled again for every job.
#pragma once

#include <functional>
#include <memory>

#include "gridfold/core/executor.hpp"
#include "gridfold/cpu/panel_loops.hpp"
#include "gridfold/statistics/extremes.hpp"

namespace gridfold::detail {

/// Which result is each column's.
struct output_places {
  int64_t first;
  int64_t step;
  const int64_t* each = nullptr;  ///< In place of steps: how far each lies from `first`.

  int64_t operator[](int c) const { return first + (each != nullptr ? each[c] : c * step); }
  bool are_adjacent() const { return each == nullptr && step == 1; }
};

/// Contiguous values of one group, the first of which has the position `first`.
struct stretch {
  const void* values;
  const void* second;
  const uint8_t* keep;
  int64_t size;
  int64_t first;
};

struct lone_group {
  using sink = std::function<void(const stretch&)>;

  int64_t output;
  int64_t size;
  std::function<void(int64_t begin, int64_t end, const sink&)> read;
  const int32_t* rows;  ///< The index for each position, or null if it is that very one.
  bool falls_back;
};

class columns {
 public:
  explicit columns(panel_totals::choice wanted) : totals_(new panel_totals) {
    totals_->wanted = wanted;
    totals_->looks_for_nans = false;
  }

  virtual ~columns() = default;

  /// Calls `add_all()`, which calls `add`; and again if the sums met a NaN that they were not looking for.
  template <class AddAll>
  void fill(int width, int64_t length, AddAll add_all) {
    totals_->may_tie = length <= 1024;
    for (bool is_spoilt = true; is_spoilt;) {
      loops_.clear(*totals_, width);
      clear(width);
      add_all();
      const bool has_nans = loops_.has_nans(*totals_, width);
      is_spoilt = has_nans && !totals_->looks_for_nans && (totals_->wanted.sum || totals_->wanted.products);
      totals_->looks_for_nans = has_nans;
    }
  }

  /// Turns the rows that the extremes of each column c name into `renumber(c, row)`.
  template <class Renumber>
  void renumber(int width, Renumber renumber) {
    if (!totals_->wanted.extremes) return;
    for (int64_t* rows : {totals_->lowest_row, totals_->highest_row, totals_->nan_row}) {
      for (int c = 0; c < width; ++c) rows[c] = rows[c] != widest::nowhere ? renumber(c, rows[c]) : rows[c];
    }
  }

  void merge(int to, const columns& later, int from) {
    loops_.merge(*totals_, to, *later.totals_, from);
    totals_->looks_for_nans |= later.totals_->looks_for_nans;
    merge_folds(to, later, from);
    if (!totals_->wanted.extremes) return;
    const auto both = widest::merge(extremes_of<uint64_t>(to), later.extremes_of<uint64_t>(from));
    totals_->lowest_row[to] = both.lowest_index;
    totals_->highest_row[to] = both.highest_index;
    totals_->nan_row[to] = both.nan_index;
    totals_->lowest[to] = both.lowest;
    totals_->highest[to] = both.highest;
  }

  virtual void add(const panel& values) = 0;

  /// Writes the results, and sets the flag of each column that has one in doubt. Returns whether it set any.
  virtual bool conclude(int width, output_places places, uint8_t* in_doubt) = 0;

  /// As a whole array is.
  virtual void reduce_alone(const cpu& executor, const lone_group& group) = 0;

  status faults;

 protected:
  virtual void clear(int width) = 0;
  virtual void merge_folds(int to, const columns& later, int from) = 0;

  template <class T>
  typename extremes_statistic<T>::total extremes_of(int c) const {
    return {totals_->lowest_row[c], totals_->highest_row[c], totals_->nan_row[c],
            static_cast<word_of<T>>(totals_->lowest[c]), static_cast<word_of<T>>(totals_->highest[c])};
  }

  const panel_loops& loops() const { return loops_; }
  panel_totals& totals() const { return *totals_; }

 private:
  using widest = extremes_statistic<uint64_t>;

  const panel_loops& loops_ = best_panel_loops();
  std::unique_ptr<panel_totals> totals_;
};

}  // namespace gridfold::detail

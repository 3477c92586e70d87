// How a thread sums floats exactly at the speed of memory.
#pragma once

#include "gridfold/core/vote.hpp"
#include "gridfold/exact/enclosure.hpp"
#include "gridfold/statistics/batch.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// Adds each batch to enclosures in registers, and keeps the outcome if they are still exact, as they are unless the
/// values span some 20 binades. Otherwise the warp redoes the batch term by term in the block's table, which takes any
/// value at a rate that does not depend on it. Either way nothing is rounded, so the choice cannot show in a result.
///
/// `Terms` says what is summed:
///   parts                      how many enclosures it needs
///   fill_gaps(batch)           makes the values left out harmless
///   gather(batch, enclosures)  adds the batch; false if it knows that something was lost
///   redo(batch, column)        adds the batch to the table, and tallies all but its number of terms
template <class Terms>
class float_lane {
 public:
  template <class Batch, class Column>
  GRIDFOLD_INLINE void add(Batch values, Column& column, const settings& /*settings*/) {
    terms_ += count_ones(values.keep);
    Terms::fill_gaps(values);
    if (batches_to_skip_ == 0) {
      enclosure<double> sums[Terms::parts];
      GRIDFOLD_UNROLL
      for (int i = 0; i < Terms::parts; ++i) sums[i] = {held_[i].head, held_[i].tail, held_[i].tail};
      bool exact = Terms::gather(values, sums);
      GRIDFOLD_UNROLL
      for (int i = 0; i < Terms::parts; ++i) exact &= sums[i].is_exact();

      if (!warp_any(!exact)) {
        GRIDFOLD_UNROLL
        for (int i = 0; i < Terms::parts; ++i) held_[i] = {sums[i].head, sums[i].low};
        penalty_ = 0;
        return;
      }
      // What the registers hold may be the obstacle. If it was the data, try less and less often.
      empty_registers(column);
      batches_to_skip_ = penalty_ + 1;
      penalty_ = least(4 * penalty_ + 3, max_penalty);
    }
    --batches_to_skip_;
    Terms::redo(values, column);
  }

  template <class Column>
  GRIDFOLD_INLINE void flush(Column& column, const settings& /*settings*/) {
    empty_registers(column);
    column.count(terms, terms_);
    terms_ = 0;
  }

 private:
  static constexpr int max_penalty = 63;

  struct exact_sum {
    double head = -0.0;
    double tail = 0;
  };

  template <class Column>
  GRIDFOLD_INLINE void empty_registers(Column& column) {
    if (to_bits(held_[0].head) != to_bits(-0.0)) column.count(zero_is_positive, 1);
    column.reserve(2 * Terms::parts);
    const auto add = [&](double part) {
      if (to_bits(part) << 1 != 0) column.template add<53>(as_scaled_integer(part).at_least(Column::lowest));
    };
    GRIDFOLD_UNROLL
    for (int i = 0; i < Terms::parts; ++i) {
      add(held_[i].head);
      add(held_[i].tail);
      held_[i] = {};
    }
  }

  exact_sum held_[Terms::parts];
  int terms_ = 0;
  int batches_to_skip_ = 0;
  int penalty_ = 0;
};

/// Tallies a batch's NaNs and infinities, and replaces them with -0.
template <class T, int Packs, class Column>
GRIDFOLD_INLINE void remove_nonfinite(batch<T, Packs>& values, Column& column) {
  using test = packed<T>;
  using word = word_of<T>;
  if (!values.any([](word w) { return test::nonfinite(w); })) return;
  const int nans = values.count([](word w) { return test::nan(w); });
  const int infinities = values.count([](word w) { return test::nonfinite(w); }) - nans;
  column.count(nan_terms, nans);
  if (infinities != 0) {
    const int negative = values.count([](word w) { return test::nonfinite(w) & ~test::nan(w) & w; });
    column.count(positive_infinities, infinities - negative);
    column.count(negative_infinities, negative);
  }
  GRIDFOLD_UNROLL
  for (int i = 0; i < values.words; ++i) {
    const word flags = test::nonfinite(values.word(i));
    values.word(i) = (values.word(i) & ~test::spread(flags)) | flags;
  }
}

}  // namespace gridfold::detail

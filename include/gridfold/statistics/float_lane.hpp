// How a thread sums floats exactly at the speed of memory.
#pragma once

#include "gridfold/core/vote.hpp"
#include "gridfold/exact/enclosure.hpp"
#include "gridfold/statistics/batch.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// Spaces out the attempts at something that keeps failing.
class backoff {
 public:
  /// Whether to attempt it this time.
  GRIDFOLD_INLINE bool is_due() {
    if (state_ % one_failure == 0) return true;
    --state_;
    return false;
  }

  GRIDFOLD_INLINE void succeeded() { state_ = 0; }

  /// The waits are 0, 3, 15, and then always 63 turns.
  GRIDFOLD_INLINE void failed() {
    const unsigned wait = state_ / one_failure;
    state_ = least(4 * wait + 3, 63U) * one_failure + wait;
  }

 private:
  static constexpr unsigned one_failure = 256;
  unsigned state_ = 0;  // The next wait and what is left of this one, in one register.
};

/// Adds each batch to enclosures in registers, and keeps the outcome if they are still exact, as they are unless the
/// values span some 20 binades. Otherwise the warp redoes the batch term by term in the block's table, which takes any
/// value at a rate that does not depend on it. Either way nothing is rounded, so the choice cannot show in a result.
///
/// `Terms` says what is summed:
///   parts                      how many enclosures it needs
///   clean(batch, column)       tallies what is not finite, and makes that and what is left out harmless
///   gather(batch, enclosures)  adds the batch; false if it knows that something was lost
///   redo(batch, column)        adds a clean batch to the table; true if every term was -0
template <class Terms>
class float_lane {
 public:
  template <class Batch, class Column>
  GRIDFOLD_INLINE bool try_add(const Batch& values, Column& /*column*/, const settings& /*settings*/) {
    if (!try_registers(values, as_loaded_)) return false;
    terms_ += Batch::size;
    return true;
  }

  template <class Batch, class Column>
  GRIDFOLD_INLINE void add(Batch values, Column& column, const settings& /*settings*/) {
    terms_ += count_ones(values.keep);
    Terms::clean(values, column);
    if (try_registers(values, as_cleaned_)) return;
    empty_registers(column);  // What they hold may be the obstacle.
    redo(values, column);
  }

  /// As `add`, for a thread that cannot vote with its warp.
  template <class Batch, class Column>
  GRIDFOLD_INLINE void add_alone(Batch values, Column& column) {
    terms_ += count_ones(values.keep);
    Terms::clean(values, column);
    redo(values, column);
  }

  template <class Column>
  GRIDFOLD_INLINE void flush(Column& column) {
    empty_registers(column);
    column.count(terms, terms_);
    terms_ = 0;
  }

 private:
  struct exact_sum {
    double head = -0.0;
    double tail = 0;
  };

  template <class Batch, class Column>
  GRIDFOLD_INLINE static void redo(Batch& values, Column& column) {
    column.reserve(Batch::size * Terms::parts);
    bool all_negative_zero = true;
    values.for_each_pack([&](const auto& one) { all_negative_zero &= Terms::redo(one, column); });
    if (!all_negative_zero) column.count(zero_is_positive, 1);
  }

  template <class Batch>
  GRIDFOLD_INLINE bool try_registers(const Batch& values, backoff& attempts) {
    if (!attempts.is_due()) return false;
    enclosure<double> sums[Terms::parts];
    GRIDFOLD_UNROLL
    for (int i = 0; i < Terms::parts; ++i) sums[i] = {held_[i].head, held_[i].tail, held_[i].tail};
    bool exact = Terms::gather(values, sums);
    GRIDFOLD_UNROLL
    for (int i = 0; i < Terms::parts; ++i) exact &= sums[i].is_exact();
    if (warp_any(!exact)) {
      attempts.failed();
      return false;
    }
    GRIDFOLD_UNROLL
    for (int i = 0; i < Terms::parts; ++i) held_[i] = {sums[i].head, sums[i].low};
    attempts.succeeded();
    return true;
  }

  template <class Column>
  GRIDFOLD_INLINE void empty_registers(Column& column) {
    if (to_bits(held_[0].head) == to_bits(-0.0)) return;
    column.count(zero_is_positive, 1);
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
  backoff as_loaded_;
  backoff as_cleaned_;
};

/// Replaces a batch's gaps, NaNs and infinities with -0, and tallies the last two.
template <class T, int Packs, class Column>
GRIDFOLD_INLINE void keep_only_finite(batch<T, Packs>& values, Column& column) {
  using test = packed<T>;
  using word = word_of<T>;
  values.fill_gaps(format_of<T>().sign_bit());
  if (!values.any([](word w) { return test::nonfinite(w); })) return;
  word nonfinite = 0;
  word nans = 0;
  word negative_infinite = 0;
  values.for_each_pack([&](batch<T, 1>& one) {
    GRIDFOLD_UNROLL
    for (word& w : one.packs[0].word) {
      const word flags = test::nonfinite(w);
      nonfinite += test::as_ones(flags);
      nans += test::as_ones(test::nan(w));
      negative_infinite += test::as_ones(flags & ~test::nan(w) & w);
      w = (w & ~test::spread(flags)) | flags;
    }
  });
  column.count(nan_terms, test::sum_of(nans));
  column.count(negative_infinities, test::sum_of(negative_infinite));
  column.count(positive_infinities, test::sum_of(nonfinite - nans - negative_infinite));
}

}  // namespace gridfold::detail

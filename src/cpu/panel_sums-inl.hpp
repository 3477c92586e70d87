// One column's totals in a panel. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_PANEL_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PANEL_SUMS_INL
#undef GRIDFOLD_PANEL_SUMS_INL
#else
#define GRIDFOLD_PANEL_SUMS_INL
#endif

#include <hwy/highway.h>

#include "gridfold/cpu/panel_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// The head's rounding errors are found exactly and summed in the tail, and the tail's are bounded in the doubt.
struct running_total : estimate {
  HWY_INLINE static running_total in(const auto& all, int c) { return {{all.head[c], all.tail[c], all.doubt[c]}}; }

  HWY_INLINE void store(auto& all, int c) const {
    all.head[c] = head;
    all.tail[c] = tail;
    all.doubt[c] = doubt;
  }

  HWY_INLINE void add(double term) { add_to_tail(add_to_head(term)); }

  /// Doubles nearly always leave errors, and a few of them often sum to a tie. So this finds the tail's errors too.
  HWY_INLINE void add_carefully(double term) {
    const double error = add_to_head(term);
    const double sum = ieee::add(tail, error);
    doubt += magnitude_of(ieee::error_of_sum(tail, error, sum));
    tail = sum;
  }

  HWY_INLINE void add_product(double x, double y) {
    const double product = ieee::multiply(x, y);
    const double errors = add_to_head(product) + ieee::fma(x, y, -product);
    tail += errors;
    const bool may_underflow = (magnitude_of(product) < underflow_slack) & (x != 0) & (y != 0);
    doubt += (magnitude_of(errors) + magnitude_of(tail)) * 0x1p-53 + (may_underflow ? underflow_slack : 0);
  }

  HWY_INLINE void merge(running_total later) {
    add(later.head);
    add_to_tail(later.tail);
    doubt += later.doubt;
  }

 private:
  HWY_INLINE double add_to_head(double term) {
    const double before = head;
    head = ieee::add(head, term);
    return ieee::error_of_sum(before, term, head);
  }

  HWY_INLINE void add_to_tail(double small) {
    tail += small;
    doubt += magnitude_of(tail) * 0x1p-53;
  }
};

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

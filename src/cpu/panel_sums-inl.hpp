// Sums down the columns of a panel, which keep their rounding errors. Highway compiles this once for each instruction set.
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

/// One column of `panel_totals::sums`. The head's rounding errors are found exactly and summed in the tail, whose own
/// errors are at most 2^-53 of the mass of those, for each addition.
struct running_total {
  double head;
  double tail;
  double mass;

  HWY_INLINE static running_total in(const panel_totals::sums& all, int c) { return {all.head[c], all.tail[c], all.mass[c]}; }

  HWY_INLINE void store(panel_totals::sums& all, int c) const {
    all.head[c] = head;
    all.tail[c] = tail;
    all.mass[c] = mass;
  }

  HWY_INLINE void add(double term) { add_to_tail(add_to_head(term)); }

  /// Doubles nearly always leave errors, and a few of them often sum to a tie. So this finds the tail's errors too.
  HWY_INLINE void add_carefully(double term) {
    const double error = add_to_head(term);
    const double sum = ieee::add(tail, error);
    mass += magnitude_of(ieee::error_of_sum(tail, error, sum)) * 0x1p52;
    tail = sum;
  }

  HWY_INLINE void add_product(double x, double y) {
    const double product = ieee::multiply(x, y);
    add(product);
    add_to_tail(ieee::fma(x, y, -product));
    mass += (magnitude_of(product) < underflow_slack) & (x != 0) & (y != 0) ? underflow_slack : 0;
  }

  HWY_INLINE void merge(running_total later) {
    add(later.head);
    add_to_tail(later.tail);
    mass += later.mass + magnitude_of(tail);
  }

  HWY_INLINE estimate after(double terms) const { return {head, tail, mass * ((terms + 2) * 0x1p-51)}; }

 private:
  HWY_INLINE double add_to_head(double term) {
    const double before = head;
    head = ieee::add(head, term);
    return ieee::error_of_sum(before, term, head);
  }

  HWY_INLINE void add_to_tail(double small) {
    tail += small;
    mass += magnitude_of(small);
  }
};

template <int Rows, int Factors, class F>
HWY_INLINE void add_terms(panel_totals::sums& HWY_RESTRICT sums, const F* HWY_RESTRICT x, const F* HWY_RESTRICT y,
                          int64_t stride, int width) {
  for (int c = 0; c < width; ++c) {
    running_total sum = running_total::in(sums, c);
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const double a = x[row * stride + c];
      const double b = y[row * stride + c];
      if constexpr (sizeof(F) == 4) {
        sum.add(Factors == 1 ? a : a * b);
      } else {
        Factors == 1 ? sum.add_carefully(a) : sum.add_product(a, b);
      }
    }
    sum.store(sums, c);
  }
}

template <int Rows, class F>
HWY_NOINLINE void add_rows(panel_totals& totals, const F* x, const F* y, int64_t stride, int width) {
  if (y != nullptr) return add_terms<Rows, 2>(totals.products, x, y, stride, width);
  if (totals.wanted.sum) add_terms<Rows, 1>(totals.sum, x, x, stride, width);
  if (totals.wanted.products) add_terms<Rows, 2>(totals.products, x, x, stride, width);
}

template <class F>
void add_all_rows(panel_totals& totals, const panel& in) {
  const auto row_of = [&](const void* array, int row) {
    return array == nullptr ? nullptr : static_cast<const F*>(array) + row * in.stride;
  };
  int row = 0;
  for (; row + 4 <= in.rows; row += 4) add_rows<4>(totals, row_of(in.values, row), row_of(in.second, row), in.stride, in.width);
  for (; row < in.rows; ++row) add_rows<1>(totals, row_of(in.values, row), row_of(in.second, row), in.stride, in.width);
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

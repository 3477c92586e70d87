// Loops with a group in each lane, written for the compiler to vectorise once for each instruction set.
#include "gridfold/cpu/panel_loops.hpp"

#include "families.hpp"
#include "gridfold/statistics/quick_lanes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panel_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/panel_results-inl.hpp"
#include "cpu/tile_others-inl.hpp"
#include "cpu/tile_sums-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {
namespace {

template <class Totals, class Visit>
HWY_INLINE void for_each_wanted_sum(Totals& totals, Visit visit) {
  if (totals.wanted.sum) visit(&panel_totals::sum);
  if (totals.wanted.products) visit(&panel_totals::products);
  if (totals.wanted.exponentials) visit(&panel_totals::exponentials);
}

void clear(panel_totals& totals, int width) {
  std::fill_n(totals.numbers, width, 0);
  std::fill_n(totals.nans, width, 0);
  for_each_wanted_sum(totals, [&](auto member) {
    std::fill_n((totals.*member).head, width, -0.0);
    std::fill_n((totals.*member).tail, width, 0);
    std::fill_n((totals.*member).doubt, width, 0);
  });
  if (totals.wanted.counts) std::fill_n(totals.nonzero, width, 0);
  if (totals.wanted.product) {
    std::fill_n(totals.real_product, width, running_product_statistic<double>::identity());
    std::fill_n(totals.whole_product, width, running_product_statistic<uint64_t>::identity());
  }
  if (!totals.wanted.extremes) return;
  std::fill_n(totals.lowest, width, ~uint64_t{0});
  std::fill_n(totals.highest, width, 0);
  for (int64_t* rows : {totals.lowest_row, totals.highest_row, totals.nan_row}) std::fill_n(rows, width, nowhere);
}

/// False, with nothing added, if it must be cleaned of a NaN first.
template <class T, int Width>
HWY_NOINLINE bool try_add(panel_totals& totals, const tile<T, Width>& values, int64_t first_row,
                          const settings& settings) {
  const panel_totals::choice wanted = totals.wanted;
  if (wanted.extremes) {
    const ordering<T> order(settings.type);
    const bool finds_rows = settings.finds_lowest || settings.finds_highest;
    if (!(finds_rows ? try_add_extremes<true>(totals, values, order, first_row)
                     : try_add_extremes<false>(totals, values, order, first_row)))
      return false;
  }
  if (wanted.sum || wanted.products) tile_sums(values).add_to(totals, settings);
  if (wanted.counts) count_nonzero(totals, values);
  if (wanted.product) multiply(totals, values, settings.type);
  return true;
}

template <class T, int Width>
HWY_NOINLINE void add_cleaned(panel_totals& totals, const panel& in, int row, int column, const settings& settings) {
  const uint8_t* const keep = in.keep != nullptr ? in.keep + row * in.stride + column : nullptr;
  tile_cleaner<T, Width> room;
  const tile<T, Width> values = room.clean({in, row, column}, keep, settings.type, in.first_row + row, totals);
  try_add(totals, values, in.first_row + row, settings);
  for (int at = 0; totals.wanted.exponentials && at < values.rows * Width; at += Width) {
    with_term_precision<T>(settings, [&](auto precision) {
      add_exponentials<decltype(precision)::value>(totals.exponentials, column, Width, values.x + at,
                                                   values.is_number + at, settings.type);
    });
  }
}

/// Adds as many tiles of this width as fit from `column` on, and returns the next column.
template <class T, int Width>
HWY_INLINE int add_tiles(panel_totals& totals, const panel& in, int row, int column, bool needs_cleaning,
                         const settings& settings) {
  for (; column + Width <= in.width; column += Width) {
    const tile<T, Width> values(in, row, column);
    if (needs_cleaning || !try_add(totals, values, in.first_row + row, settings)) {
      add_cleaned<T, Width>(totals, in, row, column, settings);
    } else {
      for (int c = 0; c < Width; ++c) totals.numbers[column + c] += values.rows;
    }
  }
  return column;
}

template <class T>
void add_panel(panel_totals& totals, const panel& in, const settings& settings) {
  // A NaN spoils a sum, and the extremes notice one. Counts and products take it as it comes, unless it is skipped.
  const panel_totals::choice wanted = totals.wanted;
  const bool seeks_nans = wanted.sum || wanted.products ? totals.looks_for_nans : !wanted.extremes && settings.skip_nan;
  const bool needs_cleaning =
      in.keep != nullptr || wanted.exponentials || settings.type == dtype::boolean || (float_element<T> && seeks_nans);
  for (int row = 0; row < in.rows; row += tile_rows) {
    int column = add_tiles<T, 64>(totals, in, row, 0, needs_cleaning, settings);
    column = add_tiles<T, 16>(totals, in, row, column, needs_cleaning, settings);
    column = add_tiles<T, 4>(totals, in, row, column, needs_cleaning, settings);
    add_tiles<T, 1>(totals, in, row, column, needs_cleaning, settings);
  }
}

void add(panel_totals& totals, const panel& in, const settings& settings) {
  visit_encoding(settings.type, [&]<class T>(std::type_identity<T>) { add_panel<T>(totals, in, settings); });
}

bool has_nans(const panel_totals& totals, int width) {
  int64_t found = 0;
  const double* heads = totals.wanted.products ? totals.products.head
                        : totals.wanted.sum    ? totals.sum.head
                                               : totals.nans;
  for (int c = 0; c < width; ++c) found |= (totals.nans[c] != 0) | __builtin_isnan(heads[c]);
  return found != 0;
}

void merge(panel_totals& totals, int to, const panel_totals& later, int from) {
  totals.numbers[to] += later.numbers[from];
  totals.nans[to] += later.nans[from];
  for_each_wanted_sum(totals, [&](auto member) {
    running_total sum = running_total::in(totals.*member, to);
    sum.merge(running_total::in(later.*member, from));
    sum.store(totals.*member, to);
  });
  if (totals.wanted.counts) totals.nonzero[to] += later.nonzero[from];
  if (!totals.wanted.product) return;
  totals.real_product[to] = running_product_statistic<double>::merge(totals.real_product[to], later.real_product[from]);
  totals.whole_product[to] =
      running_product_statistic<uint64_t>::merge(totals.whole_product[to], later.whole_product[from]);
}

const panel_loops* all_loops() {
  static constexpr panel_loops loops{clear, add, has_nans, merge, decide_panel, decide_logsumexp, transpose};
  return &loops;
}

}  // namespace
}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridfold::detail {

HWY_EXPORT(all_loops);

const panel_loops& best_panel_loops() { return *HWY_DYNAMIC_DISPATCH(all_loops)(); }

}  // namespace gridfold::detail
#endif
